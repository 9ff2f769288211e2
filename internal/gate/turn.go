package gate

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
)

// TurnSpec says what has summoned a tag.
type TurnSpec struct {
	Origin
	Tag string
	// Summons has been released to this tag, whatever the rules say of its chat.
	Summons Message
	// Folder is where the turn works, for the owner's cards.
	Folder string
}

// Turn is a tag's way to one chat. It reads as the agent "@NAME", under the
// rules of each moment, and can do nothing once its context has ended.
type Turn struct {
	spec  TurnSpec
	gate  *Gate
	ctx   context.Context
	asked atomic.Int32

	mu      sync.Mutex
	grounds Grounds
}

// Turn begins a turn that lasts as long as ctx, and builds on what was seen on earlier grounds.
func (g *Gate) Turn(ctx context.Context, spec TurnSpec, earlier Grounds) *Turn {
	// They were released under the rules of another moment.
	spec.Summons.Reactions = nil
	t := &Turn{spec: spec, gate: g, ctx: ctx, grounds: Grounds{Channel: spec.Channel}}
	t.grounds.add(earlier)
	return t
}

func (t *Turn) chat() address.Address { return t.spec.Envelope.Chat }

// ChatKey names a chat without giving away who is in it.
func (g *Gate) ChatKey(o Origin) (string, error) {
	key, err := g.hash("chat", o.Channel, o.Envelope.Chat)
	if err != nil {
		return "", err
	}
	return "c_" + key[:16], nil
}

// Grounds returns all that the turn has rested on so far.
func (t *Turn) Grounds() Grounds {
	t.mu.Lock()
	defer t.mu.Unlock()
	all := Grounds{Channel: t.spec.Channel}
	all.add(t.grounds)
	return all
}

// The reasons, beside those of Stands, for which a turn may not go on.
var (
	ErrTurnEnded = fault.Unauthorized.Errorf("this turn has ended")
	ErrNarrowed  = fault.Refused.Errorf("a rule for that chat was narrowed, or expired")
)

// Check fails if the turn may not go on, or if that cannot be known.
func (t *Turn) Check(ctx context.Context) error {
	_, err := t.view(ctx, "")
	return err
}

// view is the turn's channel under the present rules, if its grounds still stand.
func (t *Turn) view(ctx context.Context, action string) (*view, error) {
	if t.ctx.Err() != nil {
		return nil, ErrTurnEnded
	}
	v, err := t.gate.standing(ctx, t.spec.Tag, action, t.spec.Origin)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.grounds.stand(v.cfg, v.set) {
		return nil, ErrNarrowed
	}
	t.grounds.restOn(v.set, t.chat(), t.spec.Envelope.Author)
	t.grounds.OpenDoor = t.grounds.OpenDoor || v.isStranger(t.spec.Envelope)
	return v, nil
}

// witness makes whatever a view lets out join the grounds.
func (t *Turn) witness(v *view) witness {
	return witness{v.ch, func(e channel.Envelope) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.grounds.saw(v.set, e)
	}}
}
