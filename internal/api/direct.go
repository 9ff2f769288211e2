package api

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
)

// direct is a transport that runs a handler in this process, and streams its answer.
type direct struct{ handler http.Handler }

func (d direct) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(r.Context())
	if r = r.Clone(ctx); r.Body == nil {
		r.Body = http.NoBody
	}
	reader, writer := io.Pipe()
	w := &pipedResponse{header: http.Header{}, body: writer, started: make(chan struct{})}
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		defer func() {
			var err error
			if cause := recover(); cause != nil {
				err = fmt.Errorf("the answer broke off: %v", cause)
				w.WriteHeader(http.StatusInternalServerError)
			}
			w.WriteHeader(http.StatusOK)
			writer.CloseWithError(err)
		}()
		d.handler.ServeHTTP(w, r)
	}()
	<-w.started
	body := pipedBody{reader, func() {
		cancel()
		<-finished
	}}
	return &http.Response{StatusCode: w.status, Status: http.StatusText(w.status), Header: w.header, Body: body}, nil
}

type pipedResponse struct {
	header  http.Header
	body    *io.PipeWriter
	status  int
	once    sync.Once
	started chan struct{}
}

func (p *pipedResponse) Header() http.Header { return p.header }

func (p *pipedResponse) WriteHeader(status int) {
	p.once.Do(func() {
		p.status = status
		close(p.started)
	})
}

func (p *pipedResponse) Write(b []byte) (int, error) {
	p.WriteHeader(http.StatusOK)
	return p.body.Write(b)
}

func (p *pipedResponse) Flush() { p.WriteHeader(http.StatusOK) }

// pipedBody's Close waits for the handler, so that the caller may then close the databases.
type pipedBody struct {
	*io.PipeReader
	stop func()
}

func (p pipedBody) Close() error {
	defer p.stop()
	return p.PipeReader.Close()
}
