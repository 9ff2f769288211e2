package gate

import (
	"context"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

const (
	kindSender = "sender"
	maxAsked   = 200
	// recently is how far back a card and the door look for a sender's messages.
	recently = 7 * 24 * time.Hour
)

// Asking asks the owner to allow senders.
type Asking struct {
	Senders []string `json:"senders" jsonschema:"phone numbers, email addresses, *@domain or group:ID, as list_new shows them"`
	Channel string   `json:"channel,omitempty"`
	Why     string   `json:"why,omitempty" jsonschema:"your reason, which the owner sees as a quote"`
}

// Asked is the answer to an Asking.
type Asked struct {
	OK      bool   `json:"ok"`
	Channel string `json:"channel"`
	// Status is pending, or approved if nobody needed asking for.
	Status  hub.Status   `json:"status"`
	Request *RequestLink `json:"request,omitempty"`
	// Allowed and Blocked were left off the card, since the owner has decided.
	Allowed []address.Address `json:"already_allowed,omitempty"`
	Blocked []address.Address `json:"blocked,omitempty"`
}

// Ask puts senders before the owner, on one card.
func (g *Gate) Ask(ctx context.Context, caller Caller, q Asking) (Asked, error) {
	v, err := g.view(ctx, caller, "ask", config.Ask, q.Channel)
	if err != nil {
		return Asked{}, err
	}
	if len(q.Senders) == 0 || len(q.Senders) > maxAsked {
		return Asked{}, fault.Invalid.Errorf("ask for 1 to %d senders at a time", maxAsked)
	}
	subjects := make([]address.Address, len(q.Senders))
	for i, typed := range q.Senders {
		if subjects[i], err = v.subject(ctx, typed); err != nil {
			return Asked{}, err
		}
		if err := (policy.Rule{Subject: subjects[i], Status: policy.Approved}).Validate(); err != nil {
			return Asked{}, err
		}
	}
	slices.Sort(subjects)
	// Without envelopes the card only lacks its hints, so the owner can still be asked.
	heard, err := v.hear(ctx, g.Now().Add(-recently))
	if err != nil {
		g.Log.Warn("drawing a card without the sender's recent envelopes", "channel", v.spec.ID, "error", err)
	}

	answer := Asked{OK: true, Channel: v.spec.ID, Status: hub.Approved}
	var open []address.Address
	for _, subject := range slices.Compact(subjects) {
		rule, t := v.set.Match(subject), heard.byChat[string(subject)]
		switch {
		case rule.Status == policy.Denied:
			answer.Blocked = append(answer.Blocked, subject.Public())
		case rule.Rights.Read && !t.needsMoreThan(rule.Rights):
			answer.Allowed = append(answer.Allowed, subject.Public())
		default:
			open = append(open, subject)
		}
	}
	if len(open) == 0 && len(answer.Allowed) == 0 {
		return Asked{}, v.refuse(ctx, hub.Entry{Channel: v.spec.ID, Subject: answer.Blocked[0]}, "the owner has blocked this sender", "only they can undo that, with `whogoes allow`")
	}
	if len(open) == 0 {
		return answer, v.record(ctx, answer.Allowed[0], hub.OK, "allowed already")
	}

	card, err := v.senderCard(ctx, open, heard)
	if err != nil {
		return Asked{}, err
	}
	r, err := v.file(ctx, proposal{kind: kindSender, channel: v.spec.ID, payload: open, card: card, why: q.Why})
	if err != nil {
		return Asked{}, err
	}
	g.Settle(ctx)
	answer.Status, answer.Request = r.Status, new(linkTo(r))
	return answer, nil
}

// needsMoreThan reports whether a wider rule for a readable chat would release
// more of it. In a direct chat, another author takes a rule of their own.
func (t *tally) needsMoreThan(rights policy.Rights) bool {
	if t == nil || t.withheld == t.failed {
		return false
	}
	return t.chat.Kind() == address.Group || t.unverified > 0 && !rights.Unverified
}

func (v *view) senderCard(ctx context.Context, subjects []address.Address, heard hearing) (hub.Card, error) {
	parties, err := v.parties(ctx, "", subjects)
	if err != nil {
		return hub.Card{}, err
	}
	for i, party := range parties {
		t := heard.byChat[string(party.Address)]
		parties[i].Unverified = t != nil && t.unverified > 0 && !v.set.Match(party.Address).Rights.Unverified
	}
	card := hub.Card{Title: hub.SendersTitle(parties), Parties: parties, Standing: hub.StandingRule}
	for _, other := range v.cfg.Channels {
		if v.spec.IsMail() && other.IsMail() && other.ID != v.spec.ID {
			card.Mailboxes = append(card.Mailboxes, other.ID)
		}
	}
	return card, nil
}
