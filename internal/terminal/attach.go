package terminal

import (
	"context"
	"slices"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
)

const (
	minKey   = 16
	maxChats = 20
)

// Session names a terminal in every call.
type Session struct {
	Key string `json:"session" jsonschema:"16 or more random characters that the terminal makes up, and keeps until it exits"`
}

// Hello attaches a terminal.
type Hello struct {
	Session
	Project string `json:"project,omitempty" jsonschema:"what to name it after, such as its folder's name"`
	Place   string `json:"place,omitempty" jsonschema:"anything that is the same each time it starts in that folder, so that it gets its old name"`
}

// The kinds of event.
const (
	Registered = "registered"
	Renamed    = "renamed"
	// Changed means that it has become or ceased to be main, or was switched on or off.
	Changed   = "changed"
	Message   = "message"
	Interrupt = "interrupt"
)

// Event is something that a terminal is told.
type Event struct {
	Event string `json:"event" jsonschema:"registered, renamed, changed, message or interrupt"`
	// Terminal is its own standing, in every event.
	Terminal Terminal      `json:"terminal,omitzero"`
	Channel  string        `json:"channel,omitempty"`
	Message  *gate.Message `json:"message,omitempty"`
	CatchUp  bool          `json:"catch_up,omitempty" jsonschema:"the message came while the gate was not running"`
}

// Terminal is one terminal's standing.
type Terminal struct {
	Name    string `json:"name"`
	Running bool   `json:"running"`
	On      bool   `json:"on"`
	Main    bool   `json:"main"`
}

func (s *state) standing(t *record) Terminal { return Terminal{t.Name, t.Live, !t.Off, s.main() == t} }

// line is one open stream.
type line struct {
	bell
	interrupt bool
	told      Terminal
	handed    map[*delivery]bool
}

type bell chan struct{}

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

var (
	errNotServing  = fault.Unavailable.Errorf("terminals need the gate to be running; start it with `whogoes start`")
	errNotAttached = fault.Conflict.Errorf("this terminal is not attached; wait for it to be registered")
)

// Attach registers a terminal, and tells it its events until ctx ends.
func (b *Board) Attach(ctx context.Context, caller gate.Caller, hello Hello, tell func(Event) error) error {
	agent, err := b.Gate.AttachTerminal(ctx, caller)
	if err != nil {
		return err
	}
	l := &line{bell: make(bell, 1), handed: map[*delivery]bool{}}
	t, err := b.register(agent, hello, l)
	if err != nil {
		return err
	}
	defer func() {
		b.lock()
		defer b.mu.Unlock()
		// If it is the gate that is stopping, the terminal keeps its place.
		if b.lines[t.Session] == l && b.running.Err() == nil {
			b.end(t)
		}
	}()
	for ctx.Err() == nil {
		if _, err := b.Gate.TerminalAgent(ctx, caller, ""); err != nil {
			return err
		}
		e, d, open := b.next(t, l)
		switch {
		case !open:
			return nil
		case d != nil:
			err = b.hand(ctx, caller, t, d, e, tell)
		case e.Event != "":
			err = tell(e)
		default:
			select {
			case <-l.bell:
			case <-ctx.Done():
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// next returns what a terminal is to be told now, if anything. Open is false once the line is not its own.
func (b *Board) next(t *record, l *line) (e Event, d *delivery, open bool) {
	b.lock()
	defer b.mu.Unlock()
	if b.lines[t.Session] != l {
		return e, nil, false
	}
	e.Terminal = b.state.standing(t)
	switch {
	case l.told.Name == "":
		e.Event = Registered
	case l.told.Name != t.Name:
		e.Event = Renamed
	case l.told != e.Terminal:
		e.Event = Changed
	case l.interrupt:
		e.Event, l.interrupt = Interrupt, false
	default:
		d = first(t.Waiting, func(d *delivery) bool { return !l.handed[d] })
	}
	l.told = e.Terminal
	return e, d, true
}

// hand gives a terminal a message, if the rules still allow it.
func (b *Board) hand(ctx context.Context, caller gate.Caller, t *record, d *delivery, e Event, tell func(Event) error) error {
	heard, refusal := b.Gate.Rehear(ctx, caller, d.Origin)
	b.lock()
	l := b.lines[t.Session]
	if ctx.Err() != nil || l == nil || t.waiting(d.Envelope.ID) != d {
		b.mu.Unlock()
		return nil //nolint:nilerr // the message has been, or will be, dealt with
	}
	if refusal == nil {
		d.Handed, l.handed[d] = true, true
		others := slices.DeleteFunc(t.Heard, func(o gate.Origin) bool { return o.Envelope.Chat == d.Envelope.Chat })
		t.Heard = append(others[max(0, len(others)+1-maxChats):], d.Origin)
		b.forgetReplies(t)
		refusal = b.save()
	}
	if refusal != nil {
		b.lost(d.Origin, "did not reach @"+t.Name+": "+refusal.Error())
		b.settle(t, d)
	}
	b.mu.Unlock()
	if refusal != nil {
		return nil //nolint:nilerr // the owner is told, and the terminal goes on
	}
	e.Event, e.Channel, e.Message, e.CatchUp = Message, d.Channel, &heard.Message, d.CatchUp
	return tell(e)
}

func (b *Board) settle(t *record, d *delivery) {
	t.Waiting = slices.DeleteFunc(t.Waiting, func(other *delivery) bool { return other == d })
	if l := b.lines[t.Session]; l != nil {
		delete(l.handed, d)
	}
	b.state.finish(d)
	b.saveOrLog()
}
