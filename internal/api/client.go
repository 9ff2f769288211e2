package api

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
	"net/url"
	"reflect"
	"strings"

	"github.com/whogoes/whogoes/internal/fault"
)

// Client calls the API.
type Client struct {
	// Token names the agent; without one, a local call is the agent "local".
	Token string
	// Password goes with the owner's operations.
	Password string

	base, name string
	transport  http.RoundTripper
}

const localBase = "http://gate"

// Remote returns a client of the gate at a URL.
func Remote(base string) *Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DialContext = (&net.Dialer{Timeout: patience}).DialContext
	return &Client{base: strings.TrimRight(base, "/"), name: base, transport: transport}
}

// Socket returns a client of the gate that listens on a Unix socket.
func Socket(path string) *Client {
	return &Client{base: localBase, name: path, transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", path)
		},
	}}
}

// InProcess returns a client that calls a handler directly.
func InProcess(handler http.Handler) *Client {
	return &Client{base: localBase, name: "this process", transport: direct{handler}}
}

// As returns the same client with an agent's token.
func (c Client) As(token string) *Client {
	c.Token = token
	return &c
}

// HangUp closes the connections that no call is using.
func (c *Client) HangUp() { (&http.Client{Transport: c.transport}).CloseIdleConnections() }

func (c *Client) call(ctx context.Context, route Route, in, out any) error {
	ctx, cancel := context.WithTimeout(ctx, longestCall)
	defer cancel()
	var query string
	var body io.Reader
	if hasBody(route.Method) {
		raw, err := Marshal(in)
		if err != nil {
			return fault.Invalid.Errorf("the request cannot be written as JSON: %w", err)
		}
		if body = bytes.NewReader(raw); len(raw) > MaxBody {
			return bodyTooLarge(MaxBody)
		}
	} else {
		query = encodeQuery(in)
	}
	response, err := c.send(ctx, route, query, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if raw, wanted := out.(*json.RawMessage); wanted {
		*raw, err = io.ReadAll(response.Body)
	} else {
		err = json.NewDecoder(response.Body).Decode(out)
	}
	if err != nil {
		return c.lost(route, fmt.Errorf("its answer cannot be read: %w", err))
	}
	return nil
}

// send returns a successful response, or the problem. It follows no redirect,
// so a token goes only where it was told to.
func (c *Client) send(ctx context.Context, route Route, query string, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, route.Method, strings.TrimSuffix(c.base+route.Path+"?"+query, "?"), body)
	if err != nil {
		return nil, fault.Config.Errorf("%s is not a gate's URL: %w", c.name, err)
	}
	if route.Access != ForOwner && c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	if route.Access == ForOwner && c.Password != "" && c.base == localBase {
		request.Header.Set(passwordHeader, base64.StdEncoding.EncodeToString([]byte(c.Password)))
	}
	if route.In != nil && body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, c.lost(route, err)
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	defer response.Body.Close()
	problem := &Problem{HTTPStatus: response.StatusCode}
	if json.NewDecoder(io.LimitReader(response.Body, MaxBody)).Decode(problem) != nil || problem.Message == "" {
		return nil, c.lost(route, fmt.Errorf("it answered %s, and not as a gate does", response.Status))
	}
	return nil, problem
}

// lost explains a call that got no answer. One that may have acted must not look like a plain failure.
func (c *Client) lost(route Route, err error) error {
	if dial, ok := errors.AsType[*net.OpError](err); route.Holds && (!ok || dial.Op != "dial") {
		return fault.Uncertain.Errorf("lost the gate at %s (%w), so this may or may not have happened; check `whogoes requests list` before repeating it", c.name, err)
	}
	return fault.Unavailable.Errorf("cannot use the gate at %s: %w; check that it runs, with `whogoes status` on its machine", c.name, err)
}

func encodeQuery(in any) string {
	query := url.Values{}
	for name, field := range Fields(reflect.ValueOf(in)) {
		if !field.IsZero() {
			query.Set(name, fmt.Sprint(field.Interface()))
		}
	}
	return strings.ReplaceAll(query.Encode(), "+", "%20")
}
