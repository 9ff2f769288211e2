package provider

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/whogoes/whogoes/internal/fault"
)

var pooled = sync.OnceValue(func() *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.MaxIdleConnsPerHost = defaultAtOnce
	return t
})

// singleUse carries calls that must not be repeated. net/http resends only on
// a reused connection or over HTTP/2, and a stale pooled connection would make
// an outcome unknown for no reason.
var singleUse = sync.OnceValue(func() *http.Transport {
	t := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, Protocols: new(http.Protocols)}
	t.Protocols.SetHTTP1(true)
	return t
})

// send makes one attempt. It takes over the slot that admit took, and frees it
// on failure or when the stream is closed.
func (c *Client) send(ctx context.Context, req Request, target *url.URL, token string) (*Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(req.Timeout, c.config.Timeout))
	release := sync.OnceFunc(func() {
		cancel()
		<-c.slots
	})
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	out, err := http.NewRequestWithContext(ctx, req.Method, target.String(), bytes.NewReader(req.Body))
	if err != nil {
		release()
		return nil, fault.Internal.Errorf("a call to %s is malformed", c.config.Name)
	}
	c.setHeaders(out.Header, req, token)

	transport := singleUse()
	if req.repeatable() {
		transport = pooled()
	}
	in, err := transport.RoundTrip(out) //nolint:bodyclose // closed through body
	if err != nil {
		defer release()
		if !connected.Load() {
			return nil, fault.Upstream.Errorf("cannot reach %s: %w", c.config.Name, networkError{err})
		}
		return nil, c.afterArrival(req, brokenOff(ctx, c.config.Name))
	}
	limit := cmp.Or(req.MaxBytes, defaultMaxBytes)
	body := &body{ctx: ctx, name: c.config.Name, source: in.Body, limit: limit, release: release}
	if in.StatusCode/100 == 2 {
		return &Stream{Status: in.StatusCode, Header: in.Header, ReadCloser: body}, nil
	}
	// The status says enough where the body cannot be read.
	text, _ := io.ReadAll(io.LimitReader(in.Body, 64<<10))
	err = errors.Join(c.Failure(in.StatusCode, in.Header, text), body.Close())
	if in.StatusCode/100 != 4 || in.StatusCode == http.StatusRequestTimeout {
		err = c.afterArrival(req, err)
	}
	return nil, err
}

func (c *Client) setHeaders(header http.Header, req Request, token string) {
	header.Set("User-Agent", "whogoes")
	if req.JSON != nil {
		header.Set("Content-Type", "application/json")
	}
	add := func(more http.Header) {
		for name, values := range more {
			for _, value := range values {
				header.Add(name, value)
			}
		}
	}
	if !req.Anonymous {
		add(c.config.Header)
	}
	add(req.Header)
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
}

// brokenOff leaves out net/http's own error, which can quote what it read.
func brokenOff(ctx context.Context, name string) error {
	if err := ctx.Err(); err != nil {
		return fault.Upstream.Errorf("%s did not answer in time: %w", name, networkError{err})
	}
	return fault.Upstream.Errorf("%s: %w", name, networkError{errors.New("the connection broke before the answer was complete")})
}

// body fails past its limit, so that a cut answer is never taken for a whole one.
type body struct {
	ctx         context.Context
	name        string
	source      io.ReadCloser
	read, limit int64
	release     func()
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.source.Read(p)
	if b.read += int64(n); b.read > b.limit {
		return 0, fault.TooLarge.Errorf("%s's answer is over %d bytes; ask for less", b.name, b.limit)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = brokenOff(b.ctx, b.name)
	}
	return n, err
}

func (b *body) Close() error {
	defer b.release()
	return b.source.Close()
}
