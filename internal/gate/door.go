package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

const (
	kindPolicy  = "policy"
	kindPairing = "pairing"
	// pairingAgent files strangers' requests. No agent can have this name.
	pairingAgent = "(pairing)"
	pairingLasts = time.Hour
	maxPairings  = 3
	codeLength   = 6
)

// ErrStatic refuses a change of access from a terminal.
var ErrStatic = fault.Refused.Errorf("access is static, so it cannot be changed from here; the owner can undo that with `whogoes access set --static=false`")

// Doorway is who can reach an agent on a channel.
type Doorway struct {
	config.Door
	Static   bool    `json:"static"`
	Paused   bool    `json:"paused"`
	Guests   []Guest `json:"guests"`
	Pairings int     `json:"pairings" jsonschema:"how many strangers hold a code"`
	Trouble  string  `json:"trouble,omitempty" jsonschema:"why no text can arrive"`
}

// Guest is a subject with the command right.
type Guest struct {
	Subject address.Address `json:"subject"`
	Level   policy.Level    `json:"level"`
}

// Doorway tells a terminal who gets in, even during a pause.
func (g *Gate) Doorway(ctx context.Context, caller Caller, channelID string) (d Doorway, _ error) {
	v, paused, err := g.routing(ctx, "", "", channelID)
	if err == nil {
		_, err = g.TerminalAgent(ctx, caller, v.spec.ID)
	}
	if err != nil {
		return d, err
	}
	d = Doorway{Door: v.cfg.Door(v.spec.ID), Static: v.cfg.Access.Static, Paused: paused, Guests: []Guest{}}
	for rule := range v.set.Rules() {
		if rule.Rights.Command != "" {
			d.Guests = append(d.Guests, Guest{rule.Subject, rule.Rights.Command})
		}
	}
	slices.SortFunc(d.Guests, func(a, b Guest) int { return cmp.Compare(a.Subject, b.Subject) })
	if _, err := v.ownChat(""); err != nil {
		d.Trouble = err.Error()
	} else if err := v.ch.Probe(ctx); err != nil {
		d.Trouble = err.Error()
	}
	waiting, err := g.pairings(ctx, v.spec.ID)
	d.Pairings = len(waiting)
	return d, err
}

// letInCard asks for the command right, and leaves the owner to say what it reaches.
func (v *view) letInCard(ctx context.Context, subject address.Address) (card hub.Card, err error) {
	card = hub.Card{Title: fmt.Sprintf("Let %s summon an agent", subject.Public()), Standing: hub.StandingRule, LetIn: true}
	tag := "none is set, so they must name a tag"
	if name := v.cfg.Door(v.spec.ID).DefaultTag; name != "" {
		tag = "@" + name
	}
	card.Facts = []hub.Fact{{Name: "Default tag", Value: tag}}
	card.Parties, err = v.parties(ctx, "", []address.Address{subject})
	card.Warnings = blockedAmong(card.Parties)
	return card, err
}

// AskToLetIn asks the owner to give a person or a group the command right.
func (g *Gate) AskToLetIn(ctx context.Context, caller Caller, channelID, typed string) (none hub.Request, _ error) {
	v, err := g.view(ctx, caller, "ask", config.Terminal, channelID)
	if err != nil {
		return none, err
	}
	subject, err := parseChat(typed, v.cfg.Region)
	if err != nil {
		return none, err
	}
	switch kind := subject.Kind(); {
	case kind != address.Phone && kind != address.Email && kind != address.Group && kind != address.Alias:
		return none, fault.Invalid.Errorf("%s cannot send an iMessage; give a phone number, an Apple ID or a group", subject.Public())
	case v.set.Match(subject).Status == policy.Denied:
		return none, v.refuse(ctx, hub.Entry{Channel: v.spec.ID, Subject: subject}, "the owner has blocked this sender", "only they can undo that, with `whogoes allow`")
	}
	card, err := v.letInCard(ctx, subject)
	if err != nil {
		return none, err
	}
	return v.file(ctx, proposal{kind: kindSender, channel: v.spec.ID, payload: card.Title, card: card})
}

// AskForPolicy asks the owner for a wider direct-message policy.
func (g *Gate) AskForPolicy(ctx context.Context, caller Caller, channelID string, wanted config.Admission) (hub.Request, error) {
	v, err := g.view(ctx, caller, "ask", config.Terminal, channelID)
	if err != nil {
		return hub.Request{}, err
	}
	card := hub.Card{Title: "Set the direct-message policy to " + string(wanted), Warnings: []string{wanted.Meaning()}}
	if wanted == config.OpenToAll {
		card.Consent = hub.ConsentOpen
	}
	return v.file(ctx, proposal{kind: kindPolicy, channel: v.spec.ID, payload: wanted, card: card})
}

func (v *view) runPolicy(ctx context.Context, _ hub.Request, wanted config.Admission) (door config.Door, _ error) {
	if err := v.need(ctx, config.Terminal); err != nil {
		return door, err
	}
	err := v.Home.Update(func(cfg *config.Config) error {
		if cfg.Access.Static {
			return ErrStatic
		}
		door = cfg.Door(v.spec.ID)
		door.Policy = wanted
		cfg.Access.Doors = config.Put(cfg.Access.Doors, door)
		return nil
	})
	return door, err
}

// PairingCode is what a stranger tells the owner. Like a link, it only says which request is meant.
func PairingCode(r hub.Request) string { return strings.ToUpper(r.ID[:codeLength]) }

func (g *Gate) pairings(ctx context.Context, channelID string) ([]hub.Request, error) {
	open, err := g.Hub.Requests(ctx, hub.RequestQuery{Agent: pairingAgent, Open: true})
	return slices.DeleteFunc(open, func(r hub.Request) bool { return r.Channel != channelID }), err
}

// Pair asks the owner about a stranger, and sends the stranger the code, unless a
// limit is reached. Neither depends on what they wrote.
func (g *Gate) Pair(ctx context.Context, o Origin) error {
	v, _, err := g.routing(ctx, pairingAgent, kindPairing, o.Channel)
	if err != nil {
		return err
	}
	stranger, twiceADay := o.Envelope.Author, limit{2, 24 * time.Hour}
	waiting, err := g.pairings(ctx, o.Channel)
	if err != nil || len(waiting) >= maxPairings || slices.ContainsFunc(waiting, func(r hub.Request) bool { return r.Card.Parties[0].Address.Is(stranger) }) {
		return err
	}
	if err := g.withinLimits(ctx, chatKey(v.cfg, stranger), kindPairing, []limit{twiceADay}); errors.Is(err, ErrLoop) {
		return nil
	} else if err != nil {
		return err
	}
	card, err := v.letInCard(ctx, stranger)
	if err != nil {
		return err
	}
	id := hub.NewID()
	code := PairingCode(hub.Request{ID: id})
	card.Facts = append(card.Facts, hub.Fact{Name: "Their code", Value: code})
	if _, err := v.file(ctx, proposal{kind: kindSender, channel: v.spec.ID, payload: card.Title, card: card, lasts: pairingLasts, id: id}); err != nil {
		return err
	}
	_, err = v.say(ctx, channel.Draft{To: []address.Address{stranger},
		Text: "This is an automatic reply. To reach the assistant here, give its owner this code within an hour: " + code}, twiceADay)
	return err
}

// Pairing finds a waiting stranger's request by their code, or if byAddress, by their address too.
func (g *Gate) Pairing(ctx context.Context, channelID, typed string, byAddress bool) (none hub.Request, _ error) {
	v, _, err := g.routing(ctx, "", "", channelID)
	if err != nil {
		return none, err
	}
	waiting, err := g.pairings(ctx, v.spec.ID)
	// A code has no 0 or 1, so those are misread letters.
	code := strings.NewReplacer("0", "O", "1", "I", " ", "", "-", "").Replace(strings.ToUpper(typed))
	who, _ := parseChat(typed, v.cfg.Region) // a code need not be an address
	for _, r := range waiting {
		if PairingCode(r) == code || byAddress && r.Card.Parties[0].Address.Is(who) {
			return r, nil
		}
	}
	return none, cmp.Or(err, fault.NotFound.Errorf("no such pairing is waiting; a code lasts an hour, and they get a new one by writing again"))
}
