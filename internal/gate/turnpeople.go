package gate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

// Participants is who is in a turn's chat, beside the owner.
type Participants struct {
	Title  string        `json:"title,omitempty"`
	People []Participant `json:"people"`
}

// Participant is someone in a chat.
type Participant struct {
	Address address.Address `json:"address"`
	Name    string          `json:"name,omitempty"`
}

// Participants lists the chat's people.
func (t *Turn) Participants(ctx context.Context, _ struct{}) (Participants, error) {
	v, err := t.view(ctx, "participants")
	if err != nil {
		return Participants{}, err
	}
	if err := v.record(ctx, t.chat(), hub.OK, ""); err != nil {
		return Participants{}, err
	}
	result := Participants{People: []Participant{}}
	var people []address.Address
	if directory, ok := v.ch.(channel.Directory); ok && t.chat().Kind() == address.Group {
		chats, err := directory.Chats(ctx, func(a address.Address) bool { return a == t.chat() }, t.witness(v).of(v.set.Released))
		if err != nil {
			return Participants{}, err
		}
		for _, chat := range chats {
			result.Title, people = chat.Title, chat.Members
		}
	} else if !v.cfg.IsMe(t.chat()) {
		people = []address.Address{t.chat()}
	}
	names := t.Names(ctx, people)
	for _, a := range people {
		result.People = append(result.People, Participant{a.Public(), names[a]})
	}
	return result, nil
}

// Names looks people up in Contacts, for the owner's own turns only: what the
// owner calls someone is none of a guest's business.
func (t *Turn) Names(ctx context.Context, people []address.Address) map[address.Address]string {
	cfg, err := t.gate.Home.Load()
	if err != nil || !t.spec.Owner || len(people) == 0 {
		return nil
	}
	return (&call{Gate: t.gate, cfg: cfg}).names(ctx, people...)
}

// AskToRead gives the owner a card for those whose words a history withheld.
// What we sent, and the messages that the turn has by other means, do not count.
func (t *Turn) AskToRead(ctx context.Context, h History, known []string) error {
	if len(h.hidden) == 0 {
		return nil
	}
	v, err := t.view(ctx, "ask")
	if err != nil || v.set.Match(t.chat()).Status == policy.Denied {
		return err
	}
	ours, err := v.ownSends(ctx, t.chat(), h.hidden[len(h.hidden)-1].Time)
	if err != nil {
		return err
	}
	var subjects, unverified []address.Address
	for _, e := range h.hidden {
		if ours[e.ID] || slices.Contains(known, e.ID) || e.Trust == channel.Failed || v.set.Match(e.Author).Status == policy.Denied {
			continue
		}
		if e.Author != "" {
			subjects = append(subjects, e.Author)
		}
		if !v.set.Match(e.Chat).Rights.Read {
			subjects = append(subjects, e.Chat)
		}
		if e.Trust == channel.Unverified {
			unverified = append(unverified, e.Author)
		}
	}
	if len(subjects) == 0 {
		return nil
	}
	if t.chat().Kind() == address.Group {
		subjects = append(subjects, t.chat())
	}
	card := hub.Card{Title: fmt.Sprintf("Read what %s was not shown of %s", v.agent.Name, t.chat().Public())}
	_, err = v.askOnce(ctx, card, slices.Compact(slices.Sorted(slices.Values(subjects))), unverified, hub.Denied, hub.Done)
	return err
}

// AskToCommand gives the owner a card for a guest who named a tag without the
// right. The request has ended already if the owner has lately said no.
func (g *Gate) AskToCommand(ctx context.Context, tag string, o Origin) (hub.Request, error) {
	v, _, err := g.routing(ctx, "@"+tag, "ask", o.Channel)
	if err != nil {
		return hub.Request{}, err
	}
	guest := o.Envelope.Author
	card := hub.Card{Title: fmt.Sprintf("Let %s summon tags", guest.Public()), Summoner: guest.Public(),
		Warnings: []string{"Allowing also lets them summon your tags, at level chat: an agent sees that conversation, and nothing on your machine. The message that is waiting then runs."}}
	subjects := slices.Compact([]address.Address{guest, o.Envelope.Chat})
	if o.Envelope.Chat.Kind() == address.Group {
		card.Warnings = append(card.Warnings, "With \"everyone\", the whole group may summon them there.")
	}
	return v.askOnce(ctx, card, subjects, nil, hub.Denied)
}

// askOnce files a card about senders, unless the owner has answered the same within a day.
func (v *view) askOnce(ctx context.Context, card hub.Card, subjects, unverified []address.Address, answers ...hub.Status) (r hub.Request, err error) {
	asking := []any{card.Title, subjects}
	payload, err := json.Marshal(asking)
	if err != nil {
		return r, err
	}
	hash, err := v.payloadHash(v.agent.Name, kindSender, v.spec.ID, payload)
	if err != nil {
		return r, err
	}
	recent, err := v.Hub.Requests(ctx, hub.RequestQuery{Agent: v.agent.Name, Limit: defaultLimit})
	if err != nil {
		return r, err
	}
	for _, r := range recent {
		if r.Hash == hash && (r.Status == hub.Pending || slices.Contains(answers, r.Status) && v.Now().Sub(r.CreatedAt) < hub.RequestLasts) {
			return r, nil
		}
	}
	if card.Parties, err = v.parties(ctx, "", subjects); err != nil {
		return r, err
	}
	for i, party := range card.Parties {
		card.Parties[i].Unverified = slices.Contains(unverified, party.Address)
	}
	card.Standing = hub.StandingRule
	return v.file(ctx, proposal{kind: kindSender, channel: v.spec.ID, payload: asking, card: card})
}
