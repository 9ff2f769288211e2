package gatetest

import (
	"context"
	"iter"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/gate"
)

// Listener is an open stream, read one event at a time. It gives up after two minutes.
type Listener struct {
	// Last is the id of the last event read.
	Last string
	// Close ends the stream, as the end of the test does.
	Close func()

	tb   testing.TB
	pull func() (gate.WatchEvent, error, bool)
}

// Listen opens a stream, and waits until it is ready.
func Listen(tb testing.TB, client *api.Client, q gate.WatchQuery) *Listener {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), 2*time.Minute)
	l := &Listener{tb: tb}
	l.pull, l.Close = iter.Pull2(client.Watch(ctx, q))
	tb.Cleanup(func() {
		cancel()
		l.Close()
	})
	l.Expect(gate.EventReady, "")
	return l
}

// Next returns the next event.
func (l *Listener) Next() gate.WatchEvent {
	l.tb.Helper()
	e, err, ok := l.pull()
	if err != nil || !ok {
		l.tb.Fatalf("no event came: %v", err)
	}
	l.Last = e.ID
	return e
}

// Expect checks the next event's kind, and the text of its message or that it has none.
func (l *Listener) Expect(kind, text string) gate.WatchEvent {
	l.tb.Helper()
	e := l.Next()
	if e.Event != kind || e.Message == nil && text != "" || e.Message != nil && e.Message.Text != text {
		got, _ := api.Marshal(e) // it came as JSON
		l.tb.Fatalf("got %s want %s %q", got, kind, text)
	}
	return e
}

// End returns the error that ends the stream, which must come before any further event.
func (l *Listener) End() error {
	l.tb.Helper()
	e, err, _ := l.pull()
	if err == nil {
		l.tb.Fatalf("got %+v, want the stream to end", e)
	}
	return err
}
