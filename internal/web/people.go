package web

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

const peoplePerPage = 50

// person is a rule with the names of its subject.
type person struct {
	policy.Rule
	Party hub.Party
}

// pass is a pass with the names of its subject.
type pass struct {
	policy.Pass
	Party hub.Party
}

type peopleView struct {
	clock
	Channels       []channelView
	Channel, Query string
	// Texts means that the channel may carry iMessages, which alone summon an agent.
	Texts  bool
	People []person
	// Total counts those who match, on every page.
	Total, Previous, Next int
	Passes                []pass
	Grants                []hub.Grant
}

// FullConsent is the words that let someone reach the terminals.
func (peopleView) FullConsent() string { return hub.ConsentFull }

// FullMeans is what the owner must know before typing them.
func (peopleView) FullMeans() string { return hub.FullMeans }

func (v *visit) peoplePage() error {
	cfg, err := v.settings()
	if err != nil {
		return err
	}
	rules, err := v.account().Rules(v.ctx, "")
	if err != nil {
		return err
	}
	view := peopleView{clock: v.clock(), Channels: channels(cfg, rules), Channel: v.form.Get("channel"), Query: strings.TrimSpace(v.form.Get("q"))}
	if len(view.Channels) > 0 && !slices.ContainsFunc(view.Channels, func(c channelView) bool { return c.ID == view.Channel }) {
		view.Channel = view.Channels[0].ID
	}
	spec, known := config.Find(cfg.Channels, view.Channel)
	view.Texts = view.Channel == config.IMessage && !known || known && !spec.IsMail()
	if view.Grants, err = v.account().Grants(v.ctx); err != nil {
		return err
	}
	passes, err := v.account().Passes(v.ctx, view.Channel)
	if err != nil {
		return err
	}
	rules = slices.DeleteFunc(rules, func(r policy.Rule) bool { return r.Channel != view.Channel })
	var subjects []address.Address
	for _, r := range rules {
		subjects = append(subjects, r.Subject)
	}
	for _, p := range passes {
		subjects = append(subjects, p.Subject)
	}
	names := v.Local.names(v.ctx, v.owner(), subjects)
	for _, p := range passes {
		view.Passes = append(view.Passes, pass{p, hub.Party{Address: p.Subject, Contact: names[p.Subject]}})
	}
	matches := matcher(view.Query, cfg.Region)
	for _, r := range rules {
		if party := (hub.Party{Address: r.Subject, Contact: names[r.Subject], Label: r.Label, AgentLabel: r.AgentLabel}); matches(party) {
			view.People = append(view.People, person{r, party})
		}
	}
	view.turnTo(v.form.Get("page"))
	return v.page(http.StatusOK, "people", "People", view)
}

// turnTo keeps one page of the people: the nearest there is to the one asked for.
func (p *peopleView) turnTo(typed string) {
	p.Total = len(p.People)
	last := max(1, (p.Total+peoplePerPage-1)/peoplePerPage)
	page, err := strconv.Atoi(typed)
	if err != nil {
		page = 1
	}
	page = min(max(page, 1), last)
	p.People, p.Previous = p.People[(page-1)*peoplePerPage:min(page*peoplePerPage, p.Total)], page-1
	if page < last {
		p.Next = page + 1
	}
}

// matcher finds people by part of a name, or by an address however it is typed.
func matcher(query, region string) func(hub.Party) bool {
	words := strings.ToLower(query)
	digits := strings.NewReplacer(" ", "", "-", "", "(", "", ")", "", ".", "").Replace(words)
	whole, err := address.Parse(query, region)
	return func(p hub.Party) bool {
		return err == nil && whole.Is(p.Address) ||
			p.Address.Kind() == address.Phone && strings.Contains(string(p.Address), cmp.Or(digits, words)) ||
			strings.Contains(strings.ToLower(strings.Join([]string{string(p.Address), p.Contact, p.Label, p.AgentLabel}, "\n")), words)
	}
}

func (v *visit) revokePass() error {
	channel, subject, err := v.subject()
	if err != nil {
		return err
	}
	return v.done(v.account().RevokePass(v.ctx, v.owner(), channel, subject, v.form.Get("message")), "Revoked.")
}

func (v *visit) revokeGrant() error {
	_, err := v.account().RevokeGrants(v.ctx, v.owner(), func(g hub.Grant) bool { return g.ID == v.form.Get("id") })
	return v.done(err, "Revoked.")
}
