package hubapi

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
)

const (
	dialPatience = 5 * time.Second
	callPatience = 15 * time.Second
	// maxAnswer holds a few hundred thousand rules.
	maxAnswer = 256 << 20
)

// Credentials are what a gate shows its hub.
type Credentials struct {
	Token string `json:"token"`
	Key   string `json:"key"`
}

// Client is one gate's account on a hosted hub. It only ever calls out, follows
// no redirect, and keeps no answer.
type Client struct {
	base string
	// credentials is asked at each call, so that a new token needs no restart.
	credentials func() (Credentials, error)
	transport   *http.Transport
	polls       polls
}

// NewClient returns a client of the hub at a URL, without I/O.
func NewClient(base string, credentials func() (Credentials, error)) (*Client, error) {
	if err := config.CheckHubURL("the hub's URL", base); err != nil {
		return nil, fault.Invalid.Errorf("%w", err)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DialContext = (&net.Dialer{Timeout: dialPatience}).DialContext
	transport.MaxIdleConnsPerHost = 16
	// Otherwise every call would go on using a connection that the network has dropped.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: callPatience, PingTimeout: dialPatience}
	c := &Client{base: strings.TrimRight(base, "/"), credentials: credentials, transport: transport}
	c.polls.open, c.polls.stop = context.WithCancel(context.Background())
	return c, nil
}

// Close ends the waits and the connections.
func (c *Client) Close() {
	c.polls.stop()
	c.transport.CloseIdleConnections()
}

func (o op[In, Out]) call(ctx context.Context, c *Client, in In) (Out, error) {
	return o.callAs(ctx, c, hub.Owner{}, in)
}

func (o op[In, Out]) callAs(ctx context.Context, c *Client, by hub.Owner, in In) (out Out, _ error) {
	body, err := api.Marshal(in)
	if err != nil {
		return out, err
	}
	header, err := c.header(by)
	if err != nil {
		return out, err
	}
	patience := callPatience
	if o.name == "wait" {
		patience += longestWait
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err = c.post(limited, o.path(), header, body, &out)
	if fault.KindOf(err) == fault.Unavailable && o.traits&repeatable != 0 && limited.Err() == nil {
		// One replica has gone, perhaps, and the others' connections are as stale.
		c.transport.CloseIdleConnections()
		err = c.post(limited, o.path(), header, body, &out)
	}
	return out, err
}

func (c *Client) header(by hub.Owner) (http.Header, error) {
	credentials, err := c.credentials()
	if err != nil {
		return nil, err
	}
	header := http.Header{"Content-Type": {"application/json"}, TokenHeader: {credentials.Token}, GateHeader: {credentials.Key}}
	if by.Password != nil {
		header.Set(PasswordHeader, base64.StdEncoding.EncodeToString([]byte(*by.Password)))
		header.Set(viaHeader, by.Via)
	}
	return header, nil
}

// send waits its turn while the hub holds this address back, since such a call was not carried out.
func (c *Client) send(ctx context.Context, path string, header http.Header, body []byte) (*http.Response, error) {
	for {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base+path, bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		request.Header = header
		response, err := c.transport.RoundTrip(request)
		if err != nil || response.StatusCode != http.StatusTooManyRequests || response.Header.Get("Retry-After") == "" {
			return response, err
		}
		_ = response.Body.Close() // nothing in it is needed
		select {
		case <-ctx.Done():
			return nil, errors.New("it takes no more requests from this address just now")
		case <-time.After(time.Second):
		}
	}
}

func (c *Client) post(ctx context.Context, path string, header http.Header, body []byte, out any) error {
	response, err := c.send(ctx, path, header, body)
	if err != nil {
		return c.unreachable(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return c.unreachable(err)
	}
	var problem api.Problem
	switch status := response.StatusCode; {
	case status == http.StatusOK && json.Unmarshal(answer, out) == nil:
		return nil
	case status == http.StatusOK || json.Unmarshal(answer, &problem) != nil || problem.Code == "":
		return c.unreachable(fmt.Errorf("it answered %s, and not as a whogoes hub does", response.Status))
	case status >= http.StatusInternalServerError:
		return c.unreachable(errors.New(problem.Message))
	case status == http.StatusUnauthorized && problem.Code == fault.Config:
		return fault.Refused.Errorf("the hub at %s refuses this gate, so the answer is no: %s", c.base, problem.Message)
	}
	return problem.Code.Errorf("%s", problem.Message)
}

func (c *Client) unreachable(cause error) error {
	return fault.Unavailable.Errorf("cannot use the hub at %s, which holds the rules, so the answer is no (%w); check that it runs and that this machine can reach it, then try again", c.base, cause)
}
