package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

// ListQuery asks who wrote lately.
type ListQuery struct {
	Channel string `json:"channel,omitempty" jsonschema:"the channel's id; by default imessage, or the only one"`
	Since   Span   `json:"since,omitempty" jsonschema:"how far back: minutes, or 2h, 3d; by default 60"`
}

// Senders is who wrote lately, the latest first.
type Senders struct {
	Channel      string   `json:"channel"`
	SinceMinutes int      `json:"since_minutes"`
	Senders      []Sender `json:"senders"`
}

// Sender is all that an agent learns of someone without reading them.
type Sender struct {
	Sender       address.Address   `json:"sender"`
	MessageCount int               `json:"message_count"`
	LatestAt     string            `json:"latest_at"`
	Status       policy.Status     `json:"status"`
	Label        *string           `json:"label"`
	ContactName  *string           `json:"contact_name"`
	Withheld     int               `json:"withheld" jsonschema:"how many of the messages cannot be read"`
	Unverified   int               `json:"unverified,omitempty" jsonschema:"how many could not be authenticated"`
	Authors      []address.Address `json:"authors,omitempty" jsonschema:"who wrote in a group, or into this chat from another address; each is allowed separately"`
}

// ListNew says who wrote, how often and when, and never what.
func (g *Gate) ListNew(ctx context.Context, caller Caller, q ListQuery) (Senders, error) {
	v, err := g.view(ctx, caller, "list-new", config.Read, q.Channel)
	if err != nil {
		return Senders{}, err
	}
	w, err := g.window(q.Since, defaultWindow)
	if err != nil {
		return Senders{}, err
	}
	heard, err := v.hear(ctx, w.since)
	if err != nil {
		return Senders{}, err
	}
	if err := v.record(ctx, "", hub.OK, count(len(heard.tallies), "sender")); err != nil {
		return Senders{}, err
	}
	return Senders{v.spec.ID, w.minutes, v.senders(ctx, heard)}, nil
}

// tally counts one conversation's incoming envelopes.
type tally struct {
	chat                                   address.Address
	latest                                 time.Time
	messages, withheld, unverified, failed int
	authors                                []address.Address
	// doubt is why the latest message that was not verified was not.
	doubt string
}

// hearing tallies envelopes that come newest first.
type hearing struct {
	tallies []*tally
	byChat  map[string]*tally
}

func (v *view) hear(ctx context.Context, since time.Time) (h hearing, _ error) {
	for e, err := range v.ch.Envelopes(ctx, channel.Query{Since: since, Incoming: true}) {
		if err != nil {
			return h, err
		}
		h.add(e, v.set.Judge(e).Released)
	}
	return h, nil
}

func (h *hearing) add(e channel.Envelope, released bool) {
	t := h.byChat[string(e.Chat)]
	if t == nil {
		t = &tally{chat: cmp.Or(e.Chat, address.FromProvider("(no single sender)", "")), latest: e.Time}
		h.tallies = append(h.tallies, t)
		remember(&h.byChat, string(e.Chat), t)
	}
	t.messages++
	if !released {
		t.withheld++
	}
	switch e.Trust {
	case channel.Unverified:
		t.unverified++
	case channel.Failed:
		t.failed++
	}
	t.doubt = cmp.Or(t.doubt, e.Doubt)
	if e.Chat != "" && e.Author != e.Chat && e.Author != "" && !slices.Contains(t.authors, e.Author) {
		t.authors = append(t.authors, e.Author)
	}
}

func (v *view) senders(ctx context.Context, h hearing) []Sender {
	chats := make([]address.Address, len(h.tallies))
	for i, t := range h.tallies {
		chats[i] = t.chat
	}
	names := v.names(ctx, chats...)
	senders := make([]Sender, len(h.tallies))
	for i, t := range h.tallies {
		senders[i] = Sender{
			Sender: t.chat.Public(), MessageCount: t.messages, LatestAt: stamp(t.latest),
			Status: v.set.Match(t.chat).Status, Label: v.label(t.chat), ContactName: orNull(names[t.chat]),
			Withheld: t.withheld, Unverified: t.unverified + t.failed, Authors: public(t.authors),
		}
	}
	return senders
}

// ownRule returns the rule made for exactly this subject. A domain's label is not inherited.
func (v *view) ownRule(a address.Address) policy.Rule {
	if r := v.set.Match(a); r.Subject == a.Public() {
		return r
	}
	return policy.Rule{}
}

func (v *view) label(a address.Address) *string {
	r := v.ownRule(a)
	return orNull(cmp.Or(r.AgentLabel, r.Label))
}

func public(addresses []address.Address) (shown []address.Address) {
	for _, a := range addresses {
		shown = append(shown, a.Public())
	}
	return shown
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
