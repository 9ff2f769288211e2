// Package provider is the one HTTP client for Gmail, Graph and Schwab. It owns
// timeouts, size limits, retries and rate limits, and guarantees that:
//
//   - A call that is not safe to repeat takes effect at most once. If it may
//     have arrived, its error is fault.Uncertain; any other error means that
//     it did not leave, or that the provider refused it.
//   - A token goes only to the provider's own origin, over TLS or loopback.
//     No redirect is followed.
//   - An error holds no token, no URL and no part of a response but its status
//     and a short code.
package provider

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
)

const (
	defaultTimeout  = 30 * time.Second
	defaultMaxBytes = 16 << 20
	defaultAtOnce   = 8
	maxAttempts     = 5
)

// Config describes one account at one provider.
type Config struct {
	// Name is the provider as errors name it: "Gmail".
	Name    string
	BaseURL string
	// Token returns an access token, other than the one rejected if that is not "".
	Token func(ctx context.Context, rejected string) (string, error)
	// Header goes on every call that carries the token.
	Header http.Header
	// Timeout bounds one attempt, body included. It defaults to 30 seconds.
	Timeout time.Duration
	// AtOnce caps the calls in flight. It defaults to 8.
	AtOnce int
	Quota  Quota
	// Explain finds the provider's own error code in a failed call's body, and
	// says whether it means a rate limit. A 429 always does.
	Explain func(status int, body []byte) (code string, rateLimited bool)
	Clock   Clock
}

// Request is one call.
type Request struct {
	// Method defaults to GET.
	Method string
	// Path is escaped already (see Segment) and follows the base URL. It may
	// also be a whole URL on the same origin, such as a next-link.
	Path   string
	Query  url.Values
	Header http.Header
	// JSON is encoded as the body. Otherwise Body is sent as it is.
	JSON any
	Body []byte
	// Repeatable marks a call that does no harm if it arrives twice. A GET always is.
	Repeatable bool
	// Anonymous sends no token, and lets Path be on another host, as an upload URL is.
	Anonymous bool
	// Cost is what each attempt takes from the quota. It defaults to 1.
	Cost int
	// MaxBytes bounds the response's body. It defaults to 16 MiB.
	MaxBytes int64
	// Timeout overrides the client's, for big bodies.
	Timeout time.Duration
}

func (r Request) repeatable() bool {
	return r.Repeatable || r.Method == "" || r.Method == http.MethodGet
}

// Response is a successful answer, read in full.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Stream is a successful answer that is still arriving. It counts against
// Config.AtOnce until it is closed.
type Stream struct {
	Status int
	Header http.Header
	io.ReadCloser
}

// Client calls one provider. It is safe for concurrent use.
type Client struct {
	config Config
	base   *url.URL
	pacer  *pacer
	slots  chan struct{}
}

// New checks the configuration and returns a client. It does no I/O.
func New(config Config) (*Client, error) {
	base, err := SecureURL(config.BaseURL)
	if err != nil {
		return nil, fault.Config.Errorf("the address for %s: %w", config.Name, err)
	}
	if config.Timeout <= 0 {
		config.Timeout = defaultTimeout
	}
	if config.AtOnce <= 0 {
		config.AtOnce = defaultAtOnce
	}
	config.Clock = config.Clock.OrSystem()
	return &Client{
		config: config,
		base:   base,
		pacer:  &pacer{name: config.Name, quota: config.Quota, clock: config.Clock},
		slots:  make(chan struct{}, config.AtOnce),
	}, nil
}

// Do makes a call and reads its answer. Any status but 2xx is an error.
func (c *Client) Do(ctx context.Context, req Request) (*Response, error) {
	var response *Response
	err := c.call(ctx, req, func(s *Stream) error {
		body, err := io.ReadAll(s)
		response = &Response{Status: s.Status, Header: s.Header, Body: body}
		return errors.Join(err, s.Close())
	})
	if err != nil {
		return nil, err
	}
	return response, nil
}

// JSON makes a call and decodes its answer into out.
func (c *Client) JSON(ctx context.Context, req Request, out any) error {
	response, err := c.Do(ctx, req)
	if err != nil {
		return err
	}
	// The decoder's own error can quote the body.
	if json.Unmarshal(response.Body, out) != nil {
		return c.afterArrival(req, fault.Upstream.Errorf("%s's answer is not the JSON that its API documents", c.config.Name))
	}
	return nil
}

// Stream makes a call and returns once its answer begins. The caller closes it.
func (c *Client) Stream(ctx context.Context, req Request) (*Stream, error) {
	var stream *Stream
	err := c.call(ctx, req, func(s *Stream) error {
		stream = s
		return nil
	})
	return stream, err
}

// call makes attempts until consume takes an answer, or no more may be made.
func (c *Client) call(ctx context.Context, req Request, consume func(*Stream) error) error {
	target, err := c.resolve(req)
	if err != nil {
		return err
	}
	if req.JSON != nil {
		if req.Body, err = json.Marshal(req.JSON); err != nil {
			return fault.Internal.Errorf("encoding a call to %s: %w", c.config.Name, err)
		}
	}
	var rejected string
	refreshed := false
	for attempt := 0; ; attempt++ {
		token, err := c.admit(ctx, req, rejected)
		if err != nil {
			return err
		}
		rejected = ""
		stream, err := c.send(ctx, req, target, token)
		if err == nil {
			if err = consume(stream); err == nil {
				return nil
			}
			err = c.afterArrival(req, err)
		}
		// A 401 shows that nothing was done, so any call may go again.
		if StatusOf(err) == http.StatusUnauthorized && token != "" && !refreshed {
			rejected, refreshed = token, true
			continue
		}
		wait, transient := retryAfter(err)
		if fault.KindOf(err) == fault.Throttled {
			c.pacer.hold(wait)
		}
		if !transient || !req.repeatable() || attempt+1 >= maxAttempts || ctx.Err() != nil {
			return err
		}
		if c.Backoff(ctx, attempt, wait) != nil {
			return err
		}
	}
}

// admit takes a slot, quota and a token, in that order, so that quota is
// counted when a call leaves and a token cannot go stale in a queue.
func (c *Client) admit(ctx context.Context, req Request, rejected string) (token string, err error) {
	select {
	case c.slots <- struct{}{}:
	case <-ctx.Done():
		return "", fault.Upstream.Errorf("gave up waiting to call %s: %w", c.config.Name, ctx.Err())
	}
	err = c.pacer.take(ctx, max(req.Cost, 1))
	if err == nil && !req.Anonymous && c.config.Token != nil {
		token, err = c.config.Token(ctx, rejected)
	}
	if err != nil {
		<-c.slots
	}
	return token, err
}

// afterArrival reports a failure of a call that may have taken effect.
func (c *Client) afterArrival(req Request, err error) error {
	if req.repeatable() {
		return err
	}
	return fault.Uncertain.Errorf("%w; it may have been carried out, so check before asking again", err)
}
