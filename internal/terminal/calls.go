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
	// IfAllowed is for a terminal that has yet to give its agent the message.
	IfAllowed bool `json:"if_allowed,omitempty" jsonschema:"refuse the acknowledgement, and tell the owner, if a pause or a rule has since ruled the message out"`
}

// Done is the answer of a call that has nothing more to say.
type Done struct {
	OK bool `json:"ok"`
}

// Acknowledge notes that the agent has a message. Doing it twice changes nothing.
func (b *Board) Acknowledge(ctx context.Context, caller gate.Caller, r Receipt) (Done, error) {
	var refusal error
	if r.IfAllowed {
		if _, _, refusal = b.rehear(ctx, caller, r.Session, r.ID); refusal != nil && !isFinal(refusal) {
			return Done{}, refusal
		}
	}
	return Done{true}, b.with(ctx, caller, r.Session, func(t *record) error {
		if d := t.waiting(r.ID); d != nil && d.Handed {
			if b.settle(t, d); refusal != nil {
				b.lost(d.Origin, "did not reach @"+t.Name+": "+refusal.Error())
			}
		}
		if refusal != nil {
			return fault.Refused.Errorf("%w", refusal)
		}
		return nil
	})
}

func isFinal(err error) bool {
	return fault.KindOf(err) == fault.Refused || fault.KindOf(err) == fault.NotFound
}

// rehear reads again, under the present rules, a message that a terminal holds unacknowledged.
func (b *Board) rehear(ctx context.Context, caller gate.Caller, s Session, id string) (name string, heard gate.Heard, err error) {
	var from gate.Origin
	if err = b.with(ctx, caller, s, func(t *record) error {
		d := t.waiting(id)
		if d == nil || !d.Handed {
			return fault.NotFound.Errorf("no such message is waiting for this terminal; fetch files before acknowledging")
		}
		name, from = t.Name, d.Origin
		return nil
	}); err == nil {
		heard, err = b.Gate.Rehear(ctx, caller, from)
	}
	return name, heard, err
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
	id, _, _ := strings.Cut(r.ID, "/")
	name, heard, err := b.rehear(ctx, caller, r.Session, id)
	if err != nil {
		return nil, err
	}
	index := slices.IndexFunc(heard.Message.Attachments, func(a gate.Attachment) bool { return a.ID == r.ID })
	if index < 0 {
		return nil, fault.NotFound.Errorf("that message has no such attachment; take the id from its attachments")
	}
	return b.Gate.SummonsFile(ctx, name, heard.Origin, index)
}
