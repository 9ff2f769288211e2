package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// Serve speaks MCP, one message a line, until in or ctx ends.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	conn := &lines{in: bufio.NewReader(in), out: out, closed: make(chan struct{})}
	if s.Terminal != nil {
		defer s.Terminal.begin(ctx, conn, s.Log)()
	}
	err := s.protocol().Run(ctx, conn)
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// lastCalls is how long the calls in progress get once the input has ended.
const lastCalls = 10 * time.Second

// lines is the connection on stdio. The SDK's own ends at the first bad line, and
// at the end of its input drops the calls in progress, and so the outcome of a send.
type lines struct {
	in      *bufio.Reader
	out     io.Writer
	writing sync.Mutex
	// unanswered maps a call's id to a channel that its answer closes.
	unanswered sync.Map
	closing    sync.Once
	closed     chan struct{}
	// notified, if set, sees each notification first, and reports whether it has dealt with it.
	notified func(*jsonrpc.Request) bool
	// ended, if set, is called at the end of the input, before the last answers are awaited.
	ended func()
}

func (l *lines) Connect(context.Context) (sdk.Connection, error) { return l, nil }

func (l *lines) SessionID() string { return "" }

func (l *lines) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}

// Read returns on Close too, which cannot interrupt a read of stdin.
func (l *lines) Read(ctx context.Context) (jsonrpc.Message, error) {
	var message jsonrpc.Message
	done := make(chan error, 1)
	go func() {
		var err error
		if message, err = l.next(); err != nil {
			if l.ended != nil {
				l.ended()
			}
			l.awaitAnswers(ctx)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return message, err
	case <-l.closed:
		return nil, io.EOF
	}
}

// next returns the next message, having refused each line before it that is not one.
func (l *lines) next() (jsonrpc.Message, error) {
	for {
		line, err := l.line()
		if err != nil {
			return nil, err
		}
		code, why := jsonrpc.CodeInvalidRequest, fmt.Sprintf("a request is at most %d MiB; attach a large file by its path", MaxRequest>>20)
		if len(line) <= MaxRequest {
			if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); len(line) == 0 {
				continue
			}
			if message, err := jsonrpc.DecodeMessage(line); err == nil {
				call, ok := message.(*jsonrpc.Request)
				if ok && !call.IsCall() && l.notified != nil && l.notified(call) {
					continue
				}
				// A subscription is answered only when it ends.
				if ok && call.IsCall() && call.Method != "subscriptions/listen" {
					l.unanswered.LoadOrStore(call.ID, make(chan struct{}))
				}
				return message, nil
			}
			code, why = jsonrpc.CodeParseError, "each line must be one JSON-RPC message"
		}
		if err := l.write(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":%q}}`, code, why)); err != nil {
			return nil, err
		}
	}
}

// line reads a line, and keeps little more of it than MaxRequest.
func (l *lines) line() (line []byte, _ error) {
	for {
		part, more, err := l.in.ReadLine()
		if err != nil && len(line) == 0 {
			return nil, err
		}
		if len(line) <= MaxRequest {
			line = append(line, part...)
		}
		if !more {
			return line, nil
		}
	}
}

func (l *lines) awaitAnswers(ctx context.Context) {
	grace, cancel := context.WithTimeout(ctx, lastCalls)
	defer cancel()
	for _, answered := range l.unanswered.Range {
		select {
		case <-answered.(chan struct{}):
		case <-grace.Done():
		}
	}
}

func (l *lines) Write(_ context.Context, message jsonrpc.Message) error {
	if response, ok := message.(*jsonrpc.Response); ok {
		defer func() {
			if answered, ok := l.unanswered.LoadAndDelete(response.ID); ok {
				close(answered.(chan struct{}))
			}
		}()
	}
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	return l.write(line)
}

func (l *lines) write(line []byte) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	_, err := l.out.Write(append(line, '\n'))
	return err
}
