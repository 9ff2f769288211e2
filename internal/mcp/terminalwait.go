package mcp

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/terminal"
	"github.com/whogoes/whogoes/internal/terminal/link"
)

// stopsListening is how long after its last wait a client is still a terminal.
const stopsListening = 30 * time.Minute

const stopPrompt = "The owner has texted stop. Drop what you are doing, and do nothing more until they write again."

// waiter holds what has come for a client that fetches its texts, of which the gate allows only so many.
type waiter struct {
	events []link.Event
	// arrived is closed when there are more.
	arrived chan struct{}
	// calls counts the waits begun, so that an idle timer knows whether one has come since.
	calls int
}

type waiting struct {
	Wait int `json:"wait,omitempty" jsonschema:"the most seconds to wait; 50 by default, and at most"`
}

type waited struct {
	Event    string      `json:"event" jsonschema:"message, interrupt, or nothing"`
	Terminal string      `json:"terminal" jsonschema:"this terminal's name"`
	Prompt   string      `json:"prompt,omitempty"`
	Chat     string      `json:"chat_id,omitempty"`
	Files    []link.File `json:"files,omitempty"`
}

func (t *Terminal) wait(ctx context.Context, q waiting) (waited, error) {
	if q.Wait < 0 || q.Wait > int(gate.MaxWait.Seconds()) {
		return waited{}, fault.Invalid.Errorf("wait at most %.0f seconds at a time", gate.MaxWait.Seconds())
	}
	timeout := time.After(cmp.Or(time.Duration(q.Wait)*time.Second, gate.MaxWait))
	t.mu.Lock()
	a := t.attach(t.keep)
	t.waiter.calls++
	call := t.waiter.calls
	t.mu.Unlock()
	time.AfterFunc(stopsListening, func() { t.leave(a, call) })

	answer, err := a.Access(ctx, terminal.Order{})
	if err != nil {
		t.leave(a, call)
		return waited{}, err
	}
	nothing := waited{Event: "nothing", Terminal: answer.Status.Terminal.Name}
	for ctx.Err() == nil && t.serving.Err() == nil {
		e, arrived := t.take()
		switch {
		case e.Message != nil:
			// It may have been here since before a pause or a revocation.
			if err := a.Claim(ctx, e.Message.ID); fault.KindOf(err) == fault.Refused {
				continue
			} else if err != nil {
				t.putBack(e)
				return waited{}, err
			}
			return waited{terminal.Message, e.Terminal.Name, e.Prompt, string(e.Message.Chat), e.Files}, nil
		case arrived == nil:
			return waited{Event: terminal.Interrupt, Terminal: e.Terminal.Name, Prompt: stopPrompt}, nil
		}
		select {
		case <-arrived:
		case <-timeout:
			return nothing, nil
		case <-ctx.Done():
		case <-t.serving.Done():
		}
	}
	return nothing, nil
}

func (t *Terminal) keep(_ context.Context, _ *link.Link, e link.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	w := &t.waiter
	repeated := len(w.events) > 0 && w.events[len(w.events)-1].Message == nil
	if e.Message == nil && (e.Event.Event != terminal.Interrupt || repeated) {
		return
	}
	if w.events = append(w.events, e); w.arrived != nil {
		close(w.arrived)
		w.arrived = nil
	}
}

// take returns the next event, or else a channel to wait on.
func (t *Terminal) take() (e link.Event, arrived chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	w := &t.waiter
	if len(w.events) > 0 {
		e, w.events = w.events[0], slices.Clone(w.events[1:])
		return e, nil
	}
	if w.arrived == nil {
		w.arrived = make(chan struct{})
	}
	return e, w.arrived
}

func (t *Terminal) putBack(e link.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waiter.events = slices.Insert(t.waiter.events, 0, e)
}

// leave ends the terminal unless a later wait has begun. The gate tells the owner of what it still held.
func (t *Terminal) leave(a *attachment, call int) {
	t.mu.Lock()
	idle := t.current == a && t.waiter.calls == call
	if idle {
		t.current, t.waiter.events = nil, nil
	}
	t.mu.Unlock()
	if idle {
		a.end()
	}
}
