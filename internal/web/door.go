package web

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

// knocksShown is how many senders a channel lists before "show all".
const knocksShown = 25

// channelView is a channel as the pages name it.
type channelView struct {
	ID, Name string
	// Fresh means that it has no rule yet.
	Fresh bool
}

// channels lists those in the settings, and any other that has rules.
func channels(cfg *config.Config, rules []policy.Rule) []channelView {
	var all []channelView
	for _, spec := range cfg.Channels {
		all = append(all, channelView{spec.ID, cmp.Or(spec.Name, channelName(spec.ID)), true})
	}
	for _, rule := range rules {
		if i := slices.IndexFunc(all, func(c channelView) bool { return c.ID == rule.Channel }); i >= 0 {
			all[i].Fresh = false
		} else {
			all = append(all, channelView{rule.Channel, channelName(rule.Channel), false})
		}
	}
	return all
}

func channelName(id string) string {
	return cmp.Or(map[string]string{config.IMessage: "iMessage", config.Gmail: "Gmail", config.Outlook: "Outlook"}[id], id)
}

func (v *visit) pending() ([]hub.Request, error) {
	open, err := v.account().Requests(v.ctx, hub.RequestQuery{Open: true})
	return slices.DeleteFunc(open, func(r hub.Request) bool { return r.Status != hub.Pending }), err
}

// doorPage touches no channel. Each has its own part, which the script fetches.
func (v *visit) doorPage() error {
	pending, err := v.pending()
	if err != nil {
		return err
	}
	cfg, err := v.Local.settings()
	if err != nil {
		return err
	}
	rules, err := v.account().Rules(v.ctx, "")
	if err != nil {
		return err
	}
	door := struct {
		Cards        []card
		Channels     []channelView
		Latest       int64
		NoMe, Hosted bool
		Gates        []gateView
		Doorsteps    []doorstepView
	}{Channels: channels(cfg, rules)[:len(cfg.Channels)], NoMe: len(cfg.Me) == 0, Hosted: v.hosted()}
	if door.Gates, err = v.gates(); err != nil {
		return err
	}
	if door.Doorsteps, err = v.doorsteps(door.Gates); err != nil {
		return err
	}
	now := v.clock()
	for _, r := range pending {
		door.Cards, door.Latest = append(door.Cards, card{r, now}), r.CreatedAt.UnixMilli()
	}
	return v.page(http.StatusOK, "door", "At the door", door)
}

// waiting offers requests that came after the page was drawn. They are never put
// on it unasked, or an agent could slip a card under the owner's finger.
func (v *visit) waiting() error {
	after, err := strconv.ParseInt(v.form.Get("after"), 10, 64)
	if err != nil {
		return fault.Invalid.Errorf("say after when; reload the page")
	}
	pending, err := v.pending()
	if err != nil {
		return err
	}
	return v.part("waiting", len(slices.DeleteFunc(pending, func(r hub.Request) bool { return r.CreatedAt.UnixMilli() <= after })))
}

func (v *visit) knocks() error {
	knocks, err := consult(v, (*gate.Desk).Knocks)
	if err != nil {
		return err
	}
	return v.part("knocks", v.knocksOn(v.form.Get("channel"), knocks))
}

type knock struct {
	gate.Knock
	clock
	Channel string
	// Hosted means that their words are on another machine.
	Hosted bool
}

type knocksView struct{ Knocks, More []knock }

func (v *visit) knocksOn(channel string, knocks []gate.Knock) knocksView {
	var rows []knock
	now := v.clock()
	for _, k := range knocks {
		rows = append(rows, knock{k, now, channel, v.hosted()})
	}
	shown := min(len(rows), knocksShown)
	return knocksView{rows[:shown], rows[shown:]}
}

func (v *visit) checklist() error {
	people, err := consult(v, (*gate.Desk).Acquaintances)
	if err != nil {
		return err
	}
	return v.part("checklist", checklistOn(v.form.Get("channel"), people))
}

type checklistGroup struct {
	Title  string
	People []hub.Party
}

type checklistView struct {
	Channel string
	Groups  []checklistGroup
}

func checklistOn(channel string, people []gate.Acquaintance) checklistView {
	groups := []checklistGroup{{Title: "You wrote to them this past year"}, {Title: "In Contacts"}}
	for _, p := range people {
		into := &groups[1]
		if p.WrittenTo {
			into = &groups[0]
		}
		into.People = append(into.People, p.Party)
	}
	return checklistView{channel, slices.DeleteFunc(groups, func(g checklistGroup) bool { return len(g.People) == 0 })}
}

func (v *visit) proposedMe() error {
	own, err := consult(v, (*gate.Desk).OwnAddresses)
	if err != nil {
		// The channel's own part of the page says what is wrong with it.
		own = nil
	}
	return v.part("me", own)
}

func (v *visit) confirmMe() error {
	if len(v.form["me"]) == 0 {
		return fault.Invalid.Errorf("tick at least one address")
	}
	by, err := v.fresh()
	if err != nil {
		return err
	}
	return v.done(v.Local.setMe(v.ctx, by, v.form["me"]), "Saved. Agents may always write to you there.")
}

func (v *visit) peek() error {
	channel, chat, err := v.subject()
	if err != nil {
		return err
	}
	glimpses, err := consult(v, func(desk *gate.Desk, ctx context.Context, channel string) ([]gate.Glimpse, error) {
		return desk.Peek(ctx, channel, chat)
	})
	if err != nil {
		return err
	}
	return v.part("peek", struct {
		clock
		Channel  string
		Chat     address.Address
		Glimpses []gate.Glimpse
	}{v.clock(), channel, chat, glimpses})
}

func (v *visit) release() error {
	channel, chat, err := v.subject()
	if err != nil {
		return err
	}
	if err := v.account().Release(v.ctx, v.owner(), channel, chat, v.form.Get("message"), v.form.Get("digest")); err != nil {
		return err
	}
	return v.part("released", nil)
}
