package gate

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/mention"
	"github.com/whogoes/whogoes/internal/policy"
)

// The methods in this file are for the router and its responders, never for an agent.

// Origin is who spoke, where, and with what right. It holds no words.
type Origin struct {
	Channel string
	// Envelope has the message's id, its chat, and its author unless that is the owner.
	Envelope channel.Envelope
	// Owner means the owner's own sent row, in any chat and on any service.
	Owner bool
	// SelfChat means the owner's iMessage to an address confirmed as their own.
	SelfChat bool
	// Level is the most that the speaker may ask for: Full for the owner, and
	// empty for a guest without the command right.
	Level policy.Level
}

// Heard is a message as the router sees it. Its words may go on only after Release.
type Heard struct {
	Origin
	Message Message
	// Answer is set if a text in the owner's own chat holds a code, which Message hides.
	Answer *mention.Answer
	// Acquainted means that the owner has written in this chat.
	Acquainted bool
	// Stranger means a direct message from someone who has no rule.
	Stranger bool
	Door     config.Door
	// Static means that nobody is to be let in by text.
	Static bool
	Paused bool
}

// ErrPaused refuses a responder while the owner has stopped every agent.
var ErrPaused = fault.Refused.Errorf("every agent is paused; the owner can text \"resume\" to themselves, or run `whogoes resume`")

// routing is a responder's view of a channel. It does not refuse during a pause.
func (g *Gate) routing(ctx context.Context, responder, action, channelID string) (_ *view, paused bool, _ error) {
	cfg, err := g.Home.Load()
	if err != nil {
		return nil, false, err
	}
	spec, err := cfg.Channel(channelID)
	if err != nil {
		return nil, false, err
	}
	set, paused, err := g.currentPolicy(ctx, spec.ID)
	if err != nil {
		return nil, false, err
	}
	ch, err := g.channel(cfg, spec)
	return &view{&call{Gate: g, cfg: cfg, agent: config.Agent{Name: responder}, action: action}, spec, ch, set}, paused, err
}

func (v *view) level(e channel.Envelope) policy.Level {
	switch {
	case e.FromMe:
		return policy.Full
	case v.isStranger(e) && v.cfg.Door(v.spec.ID).Policy == config.OpenToAll:
		return policy.Chat
	}
	return v.set.Commanding(e)
}

func (v *view) isStranger(e channel.Envelope) bool {
	return v.set.MayAsk(e) && e.Author == e.Chat && v.set.Match(e.Author).Status == policy.Unknown
}

// Hear says who wrote a message and what it says. It is false for one that can
// summon nobody: unverified, blocked, marked as ours, a poll or unsent. The words
// of someone with no right are left unread in a chat where the owner never wrote.
func (g *Gate) Hear(ctx context.Context, channelID string, a Arrival) (h Heard, _ bool, _ error) {
	v, paused, err := g.routing(ctx, "", "", channelID)
	e := a.Envelope
	if err != nil || !e.FromMe && !v.set.MayAsk(e) {
		return h, false, err
	}
	h = Heard{Origin: Origin{v.spec.ID, e, e.FromMe, a.Self && v.cfg.IsMe(e.Chat), v.level(e)},
		Stranger: v.isStranger(e), Door: v.cfg.Door(v.spec.ID), Static: v.cfg.Access.Static, Paused: paused}
	if h.Stranger && h.Door.Policy == config.Pairing {
		return h, true, nil
	}
	if h.Acquainted, err = v.ownerWrote(ctx, e); err != nil || !h.Acquainted && h.Level == "" {
		return h, err == nil, err
	}
	contents, err := v.ch.Contents(ctx, []channel.Envelope{e}, v.set.Released)
	if err != nil {
		return h, false, err
	}
	c := contents[0]
	if answer, is := mention.ParseAnswer(c.Text); is && h.SelfChat {
		h.Answer = &answer
	}
	if h.Message = v.message(e, c); !h.Owner && !v.set.Judge(e).Codes {
		h.Message.mask(c.Codes)
	}
	h.Message.bound(0)
	h.Message.Text = strings.TrimSpace(h.Message.Text)
	empty := h.Message.Text == "" && len(c.Attachments) == 0
	return h, !empty && c.Poll == nil && !c.Unsent && !mention.HasPrefix(c.Text, Marker), nil
}

// acquaintanceReach bounds the search for a row of the owner's in a chat.
const acquaintanceReach = 5000

func (v *view) ownerWrote(ctx context.Context, in channel.Envelope) (bool, error) {
	if in.FromMe {
		return true, nil
	}
	seen := 0
	for e, err := range v.ch.Envelopes(ctx, channel.Query{Chat: in.Chat}) {
		if seen++; err != nil || e.FromMe || seen == acquaintanceReach {
			return e.FromMe, err
		}
	}
	return false, nil
}

// Recall finds a message again, so that it can be heard under the present rules.
func (g *Gate) Recall(ctx context.Context, channelID, id string) (Arrival, error) {
	ch, err := g.currentChannel(channelID)
	if err != nil {
		return Arrival{}, err
	}
	e, err := ch.Envelope(ctx, id)
	if err != nil {
		return Arrival{}, err
	}
	return g.Settled(ctx, channelID, Arrival{Envelope: e, CatchUp: time.Since(e.Time) > lateAfter})
}

// standing is a responder's view, if the speaker still has the level that they had.
func (g *Gate) standing(ctx context.Context, responder, action string, o Origin) (*view, error) {
	v, paused, err := g.routing(ctx, "@"+responder, action, o.Channel)
	switch {
	case err != nil:
		return nil, err
	case paused:
		return nil, ErrPaused
	case o.Level == "" || o.Level.Exceeds(v.level(o.Envelope)):
		return nil, fault.Refused.Errorf("%s no longer has the right to summon this agent", o.Envelope.Author.Public())
	}
	return v, nil
}

// Stands fails if every agent is paused, or the speaker's right has narrowed since they spoke.
func (g *Gate) Stands(ctx context.Context, o Origin) error {
	_, err := g.standing(ctx, "", "", o)
	return err
}

// Release records that a message goes to a responder, if it may.
func (g *Gate) Release(ctx context.Context, responder string, o Origin) error {
	v, err := g.standing(ctx, responder, "summons", o)
	if err != nil {
		return err
	}
	if err := g.withinLimits(ctx, chatKey(v.cfg, o.Envelope.Chat), kindReply, replyLimits(v.cfg, o.Envelope.Chat)); err != nil {
		return err
	}
	detail := "by the owner"
	if !o.Owner {
		detail = "by " + string(o.Envelope.Author.Public()) + ", at level " + string(o.Level)
	}
	return v.record(ctx, o.Envelope.Chat, hub.Released, detail)
}

// SummonsFile opens a file of the message that summoned a responder, counting from 0.
func (g *Gate) SummonsFile(ctx context.Context, responder string, o Origin, index int) (io.ReadCloser, error) {
	v, err := g.standing(ctx, responder, "attachment", o)
	if err != nil {
		return nil, err
	}
	if err := v.record(ctx, o.Envelope.Chat, hub.Released, count(1, "file")); err != nil {
		return nil, err
	}
	_, body, err := v.ch.Attachment(ctx, o.Envelope, index)
	return body, err
}

// Paused reports whether the owner has stopped every agent.
func (g *Gate) Paused(ctx context.Context) (bool, error) {
	_, paused, err := g.currentPolicy(ctx, "")
	return paused, err
}

// OnChange calls changed now, and whenever the rules, the requests or the
// settings may have changed, until ctx ends.
func (g *Gate) OnChange(ctx context.Context, changed func()) {
	owner := newBell()
	g.watchers.join(g, g.watchOwner, owner)
	defer g.watchers.leave(g, owner)
	for ctx.Err() == nil && !g.watchers.closed() {
		changed()
		select {
		case <-owner:
		case <-ctx.Done():
		}
	}
}

// Speaker is the address of whoever spoke, or "me" for the owner.
func (o Origin) Speaker() address.Address { return author(o.Envelope.Author) }
