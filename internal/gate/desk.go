package gate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

// Desk is the owner's view of the gate's accounts. It needs a signed-in owner,
// and works while agents are paused.
type Desk struct {
	call *call
}

// Desk returns the owner's view.
func (g *Gate) Desk(by hub.Owner) (*Desk, error) {
	if err := by.Require(hub.SignedIn, "looking at the door"); err != nil {
		return nil, err
	}
	return g.desk("owner via " + by.Via)
}

func (g *Gate) desk(actor string) (*Desk, error) {
	cfg, err := g.Home.Load()
	if err != nil {
		return nil, err
	}
	return &Desk{&call{Gate: g, cfg: cfg, agent: config.Agent{Name: actor}, action: "peek"}}, nil
}

// Settings returns the gate's settings, which the caller must not change.
func (d *Desk) Settings() *config.Config { return d.call.cfg }

// Names looks people up in Contacts.
func (d *Desk) Names(ctx context.Context, people ...address.Address) map[address.Address]string {
	return d.call.names(ctx, people...)
}

func (d *Desk) view(ctx context.Context, channelID string) (*view, error) {
	spec, err := d.call.cfg.Channel(channelID)
	if err != nil {
		return nil, err
	}
	set, _, err := d.call.currentPolicy(ctx, spec.ID)
	if err != nil {
		return nil, err
	}
	ch, err := d.call.channel(d.call.cfg, spec)
	return &view{d.call, spec, ch, set}, err
}

// Knock is someone who wrote in the last week and was not read.
type Knock struct {
	hub.Knock
	// Doubt says why their messages could not be verified.
	Doubt string
}

// Knocks lists whose messages are withheld on a channel, other than the
// blocked, the latest first. An approved sender is there if some were unverified.
func (d *Desk) Knocks(ctx context.Context, channelID string) ([]Knock, error) {
	v, err := d.view(ctx, channelID)
	if err != nil {
		return nil, err
	}
	return v.knocks(ctx)
}

func (v *view) knocks(ctx context.Context) ([]Knock, error) {
	heard, err := v.hear(ctx, v.Now().Add(-recently))
	if err != nil {
		return nil, err
	}
	tallies := slices.DeleteFunc(heard.tallies, func(t *tally) bool {
		rule := v.set.Match(t.chat)
		doubted := t.failed > 0 || t.unverified > 0 && !rule.Rights.Unverified
		return t.withheld == 0 || rule.Status == policy.Denied || rule.Status == policy.Approved && !doubted
	})
	chats := make([]address.Address, len(tallies))
	for i, t := range tallies {
		chats[i] = t.chat
	}
	parties, err := v.parties(ctx, "", chats)
	knocks := make([]Knock, len(parties))
	for i, party := range parties {
		t := tallies[i]
		party.Unverified = t.unverified > 0 && !v.set.Match(t.chat).Rights.Unverified
		knocks[i] = Knock{hub.Knock{Party: party, Latest: t.latest, Withheld: t.withheld, Failed: t.failed}, t.doubt}
	}
	return knocks, err
}

// Acquaintance is someone whom the owner probably trusts, and has not ruled on.
type Acquaintance struct {
	hub.Party
	WrittenTo bool
}

// Acquaintances lists those whom the owner wrote to in the past year, the latest
// first, and then the rest of Contacts.
func (d *Desk) Acquaintances(ctx context.Context, channelID string) ([]Acquaintance, error) {
	v, err := d.view(ctx, channelID)
	if err != nil {
		return nil, err
	}
	var written []address.Address
	if correspondents, ok := v.ch.(channel.Correspondents); ok {
		if written, err = correspondents.WrittenTo(ctx, v.Now().AddDate(-1, 0, 0)); err != nil {
			return nil, err
		}
	}
	cards, err := v.contacts().Find(ctx, "")
	if err != nil {
		cards = nil
	}
	names := map[address.Address]string{}
	people := slices.Clone(written)
	for _, card := range cards {
		names[card.Address] = cmp.Or(names[card.Address], card.Name)
		people = append(people, card.Address)
	}
	var all []Acquaintance
	listed := map[address.Address]bool{}
	for i, a := range people {
		person := a.Kind() == address.Phone || a.Kind() == address.Email
		if person && !listed[a] && v.reaches(a) && !v.cfg.IsMe(a) && v.set.Match(a).Status == policy.Unknown {
			listed[a] = true
			all = append(all, Acquaintance{hub.Party{Address: a, Contact: names[a], Status: policy.Unknown}, i < len(written)})
		}
	}
	return all, nil
}

// Glimpse is a withheld message as its author wrote it, for the owner's eyes.
type Glimpse struct {
	Message
	Time  time.Time
	Doubt string
	// Digest releases these words; it is empty for a message that cannot be released.
	Digest   string
	Released bool
}

const maxGlimpses = 20

// Peek returns a chat's latest withheld messages, oldest first, and records that the owner looked.
func (d *Desk) Peek(ctx context.Context, channelID string, chat address.Address) ([]Glimpse, error) {
	v, err := d.view(ctx, channelID)
	if err != nil {
		return nil, err
	}
	if chat == "" {
		return nil, fault.Invalid.Errorf("say whose messages to look at")
	}
	var envelopes []channel.Envelope
	for e, err := range v.ch.Envelopes(ctx, channel.Query{Chat: chat, Incoming: true, Since: v.Now().Add(-recently)}) {
		if err != nil {
			return nil, err
		}
		if !v.set.Released(e) {
			if envelopes = append(envelopes, e); len(envelopes) == maxGlimpses {
				break
			}
		}
	}
	if err := v.record(ctx, chat, hub.OK, count(len(envelopes), "message")); err != nil || len(envelopes) == 0 {
		return nil, err
	}
	slices.Reverse(envelopes)
	contents, err := v.ch.Contents(ctx, envelopes, v.set.Released)
	if err != nil {
		return nil, err
	}
	glimpses := make([]Glimpse, len(envelopes))
	for i, e := range envelopes {
		glimpse := Glimpse{Message: v.message(e, contents[i]), Time: e.Time, Doubt: e.Doubt}
		if e.Trust != channel.Failed && v.set.Match(e.Chat).Status != policy.Denied && v.set.Match(e.Author).Status != policy.Denied {
			if glimpse.Digest, err = v.digest(glimpse.Message); err != nil {
				return nil, err
			}
			glimpse.Released = v.set.Judge(e).Digest == glimpse.Digest
		}
		glimpse.bound(0)
		glimpses[i] = glimpse
	}
	return glimpses, nil
}

// OwnAddresses returns the addresses that a channel believes to be the owner's,
// for them to confirm.
func (d *Desk) OwnAddresses(ctx context.Context, channelID string) ([]address.Address, error) {
	v, err := d.view(ctx, channelID)
	if err != nil {
		return nil, err
	}
	owned, err := ability[channel.Owned](v, "addresses of its own")
	if err != nil {
		return nil, err
	}
	return owned.OwnAddresses(ctx)
}
