package terminal

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
)

// with runs do under the lock, on the caller's own terminal.
func (b *Board) with(ctx context.Context, caller gate.Caller, s Session, do func(*record) error) error {
	agent, err := b.Gate.TerminalAgent(ctx, caller, "")
	if err != nil {
		return err
	}
	b.lock()
	defer b.mu.Unlock()
	if b.running == nil {
		return errNotServing
	}
	session := sessionOf(agent, s)
	if t := first(b.state.Terminals, func(t *record) bool { return t.Live && t.Session == session }); t != nil {
		return do(t)
	}
	return errNotAttached
}

// Receipt names a message that a terminal was handed.
type Receipt struct {
	Session
	ID string `json:"id"`
}

// Done is the answer of a call that has nothing more to say.
type Done struct {
	OK bool `json:"ok"`
}

// Acknowledge notes that the agent has a message. Doing it twice changes nothing.
func (b *Board) Acknowledge(ctx context.Context, caller gate.Caller, r Receipt) (Done, error) {
	return Done{true}, b.with(ctx, caller, r.Session, func(t *record) error {
		if d := t.waiting(r.ID); d != nil && d.Handed {
			b.settle(t, d)
		}
		return nil
	})
}

// Detach ends a terminal at once, even if the gate is about to stop with it.
func (b *Board) Detach(ctx context.Context, caller gate.Caller, s Session) (Done, error) {
	return Done{true}, b.with(ctx, caller, s, func(t *record) error {
		b.end(t)
		return nil
	})
}

// File opens an attachment, by its id, of a message that is not yet acknowledged.
func (b *Board) File(ctx context.Context, caller gate.Caller, r Receipt) (io.ReadCloser, error) {
	var name string
	var from gate.Origin
	if err := b.with(ctx, caller, r.Session, func(t *record) error {
		id, _, _ := strings.Cut(r.ID, "/")
		d := t.waiting(id)
		if d == nil || !d.Handed {
			return fault.NotFound.Errorf("no message with that attachment is waiting for this terminal; fetch files before acknowledging")
		}
		name, from = t.Name, d.Origin
		return nil
	}); err != nil {
		return nil, err
	}
	heard, err := b.Gate.Rehear(ctx, caller, from)
	if err != nil {
		return nil, err
	}
	index := slices.IndexFunc(heard.Message.Attachments, func(a gate.Attachment) bool { return a.ID == r.ID })
	if index < 0 {
		return nil, fault.NotFound.Errorf("that message has no such attachment; take the id from its attachments")
	}
	return b.Gate.SummonsFile(ctx, name, heard.Origin, index)
}
