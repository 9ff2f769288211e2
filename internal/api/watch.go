package api

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
)

const (
	// keepAlive is how often a stream says something, so that proxies keep it open.
	keepAlive = 15 * time.Second
	// longestSilence is when a client takes the connection for dead.
	longestSilence = 4 * keepAlive
)

// The operations of watching, beside the stream itself.
var (
	Acknowledge = agentOp(http.MethodPost, "/watch/ack", "Move a watch's cursor past an event", (*gate.Gate).Acknowledge)
	Next        = op(Route{Method: http.MethodPost, Path: "/watch/next", Summary: "Wait for the next events, for a client that cannot stream"}, next)
)

var watch = Route{
	Method: http.MethodGet, Path: "/watch", Summary: "Stream events as they happen",
	In: reflect.TypeFor[gate.WatchQuery](), Out: reflect.TypeFor[gate.WatchEvent](), Streams: true, serve: serveWatch,
}

func watchRoutes() []Route { return []Route{watch, Acknowledge.Route, Next.Route} }

type stoppingKey struct{}

// WithStopping gives a server's calls the context that ends when it begins to
// stop. Watching ends then, while other calls get time to finish.
func WithStopping(calls, stopping context.Context) context.Context {
	return context.WithValue(calls, stoppingKey{}, stopping)
}

func untilStopping(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if stopping, ok := ctx.Value(stoppingKey{}).(context.Context); ok {
		forget := context.AfterFunc(stopping, cancel)
		context.AfterFunc(ctx, func() { forget() })
	}
	return ctx, cancel
}

func next(s *Server, ctx context.Context, who identity, q gate.NextQuery) (gate.News, error) { //nolint:revive // shaped as op takes it
	ctx, cancel := untilStopping(ctx)
	defer cancel()
	return s.Gate.Next(ctx, who.caller, q)
}

func serveWatch(s *Server, w http.ResponseWriter, r *http.Request, who identity) error {
	var q gate.WatchQuery
	if err := Decode(w, r, MaxBody, &q); err != nil {
		return err
	}
	q.After = cmp.Or(r.Header.Get("Last-Event-ID"), q.After)
	return stream(w, r, func(ctx context.Context, out *eventWriter) error { return s.Gate.Watch(ctx, who.caller, q, out.event) })
}

// stream answers with the events that run writes, and then with why it failed, if it did.
func stream(w http.ResponseWriter, r *http.Request, run func(context.Context, *eventWriter) error) error {
	out := &eventWriter{w: w, control: http.NewResponseController(w)}
	// It fails where there are no deadlines, as in a call in this process.
	_, _ = out.control.SetWriteDeadline(time.Time{}), out.control.SetReadDeadline(time.Time{})
	ctx, cancel := untilStopping(r.Context())
	var helpers sync.WaitGroup
	helpers.Go(func() { out.keepAlive(ctx) })
	helpers.Go(func() {
		<-ctx.Done()
		deadline(out.control.SetWriteDeadline, time.Second) // frees a write to a client that has stopped reading
	})

	err := run(ctx, out)
	cancel()
	helpers.Wait()
	if err != nil && out.begun {
		deadline(out.control.SetWriteDeadline, patience)
		// It fails only when the caller has gone.
		_ = out.event(gate.WatchEvent{Event: gate.EventError, Error: err.Error(), Code: fault.KindOf(err)})
		return nil
	}
	return err
}

// eventWriter writes server-sent events. Until its first write, a refusal can
// still be an ordinary answer.
type eventWriter struct {
	w       http.ResponseWriter
	control *http.ResponseController

	mu    sync.Mutex
	begun bool
}

func (out *eventWriter) write(frame []byte) error {
	out.mu.Lock()
	defer out.mu.Unlock()
	if !out.begun {
		out.begun = true
		out.w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		out.w.Header().Set("X-Accel-Buffering", "no")
	}
	if _, err := out.w.Write(frame); err != nil {
		return err
	}
	return out.control.Flush()
}

func (out *eventWriter) event(e gate.WatchEvent) error { return out.send(e.ID, e) }

func (out *eventWriter) send(id string, event any) error {
	data, err := Marshal(event)
	if err != nil {
		return err
	}
	if id != "" {
		id = "id: " + id + "\n"
	}
	return out.write(fmt.Appendf(nil, "%sdata: %s\n", id, data))
}

func (out *eventWriter) keepAlive(ctx context.Context) {
	for ticks := time.Tick(keepAlive); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			if out.write([]byte(": keep-alive\n\n")) != nil {
				return
			}
		}
	}
}

// Watch yields the events of one connection, and then why it ended, unless ctx
// did. After fault.Unavailable, watch again with the last event's ID as After.
func (c *Client) Watch(ctx context.Context, q gate.WatchQuery) iter.Seq2[gate.WatchEvent, error] {
	return func(yield func(gate.WatchEvent, error) bool) {
		err := follow(ctx, c, watch, encodeQuery(q), nil, func(id string, e gate.WatchEvent) bool {
			e.ID = cmp.Or(e.ID, id)
			return yield(e, nil)
		})
		if err != nil && ctx.Err() == nil {
			yield(gate.WatchEvent{}, err)
		}
	}
}

// follow reads a route's stream until each returns false.
func follow[Event any](ctx context.Context, c *Client, route Route, query string, body io.Reader, each func(id string, e Event) bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(longestSilence, cancel)
	defer silence.Stop()
	response, err := c.send(ctx, route, query, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var id string
	for lines := bufio.NewReader(response.Body); ; {
		silence.Reset(longestSilence)
		line, err := lines.ReadString('\n')
		if silence.Stop(); errors.Is(err, io.EOF) {
			err = errors.New("it ended the stream")
		}
		if err != nil {
			return c.lost(route, err)
		}
		switch field, value, _ := strings.Cut(strings.TrimSpace(line), ": "); field {
		case "id":
			id = value
		case "data":
			var e Event
			if err := json.Unmarshal([]byte(value), &e); err != nil {
				return c.lost(route, fmt.Errorf("an event cannot be read: %w", err))
			}
			var end struct {
				Event, Channel, Error string
				Code                  fault.Kind
			}
			if strings.Contains(value, `"error":`) && json.Unmarshal([]byte(value), &end) == nil && end.Event == gate.EventError && end.Channel == "" {
				return &Problem{Message: end.Error, Code: end.Code, HTTPStatus: httpStatus(end.Code)}
			}
			if !each(id, e) {
				return nil
			}
		}
	}
}
