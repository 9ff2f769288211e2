package owner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

// ForeignRule is another tool's decision, with the time at which it was made there.
type ForeignRule struct {
	policy.Rule
	// Automatic means that no person decided it.
	Automatic bool `json:"automatic,omitempty"`
	// Restore means that the owner wants it even if it would be held.
	Restore bool `json:"restore,omitempty"`
}

// ForeignRules is decisions on one channel, at most one for each subject.
type ForeignRules struct {
	Channel string        `json:"channel"`
	Rules   []ForeignRule `json:"rules"`
}

// HeldRule is an approval that is imported only if the owner chooses it.
type HeldRule struct {
	Channel string          `json:"channel"`
	Subject address.Address `json:"subject"`
	Label   string          `json:"label,omitempty"`
	Reason  string          `json:"reason"`
}

// RulesImported is what became of ForeignRules.
type RulesImported struct {
	Allowed   int        `json:"allowed"`
	Blocked   int        `json:"blocked"`
	Unchanged int        `json:"unchanged"`
	Held      []HeldRule `json:"held"`
	Skipped   []Skipped  `json:"skipped"`
	Warnings  []string   `json:"warnings"`
}

// ImportRules saves the decisions that nothing here contradicts. It never lifts a
// block, and never undoes what the owner has decided since.
func (c *Console) ImportRules(ctx context.Context, by hub.Owner, f ForeignRules) (done RulesImported, _ error) {
	if err := by.Require(hub.Fresh, "importing"); err != nil {
		return done, err
	}
	by.Via = importDoor
	news, err := c.undecided(ctx, by, f, &done)
	if err != nil {
		return done, err
	}
	smsOnly, err := c.smsOnly(ctx, by, f.Channel, news)
	if err != nil {
		done.Warnings = append(done.Warnings, fmt.Sprintf("Could not tell who on %s writes only by SMS (%v). Their messages stay withheld until you allow them with --unverified.", f.Channel, err))
	}
	var rules []policy.Rule
	for _, r := range news {
		var doubts []string
		if r.Automatic {
			doubts = append(doubts, "approved by a send, not by you")
		}
		if r.Status == policy.Approved && smsOnly[r.Subject] {
			r.Rights.Unverified, doubts = true, append(doubts, "writes only by SMS, whose sender can be forged")
		}
		switch {
		case len(doubts) > 0 && !r.Restore:
			done.Held = append(done.Held, HeldRule{f.Channel, r.Subject, r.AgentLabel, strings.Join(doubts, "; ")})
			continue
		case r.Status == policy.Approved:
			done.Allowed++
		default:
			done.Blocked++
		}
		rules = append(rules, r.Rule)
	}
	if len(rules) == 0 {
		return done, nil
	}
	_, err = c.Account.SetRules(ctx, by, rules...)
	return done, err
}

// undecided returns the rules that are news here, and accounts for the rest.
func (c *Console) undecided(ctx context.Context, by hub.Owner, f ForeignRules, done *RulesImported) (news []ForeignRule, _ error) {
	before, err := c.history(ctx, by)
	if err != nil {
		return nil, err
	}
	rules, err := c.Account.Rules(ctx, f.Channel)
	if err != nil {
		return nil, err
	}
	all := policy.NewSet(rules, nil, c.Gate.Now())
	own := policy.NewSet(slices.DeleteFunc(slices.Clone(rules), func(r policy.Rule) bool { return strings.HasSuffix(r.DecidedBy, " "+importDoor) }), nil, c.Gate.Now())
	for _, r := range f.Rules {
		r.Channel = f.Channel
		now, owners := all.Match(r.Subject), own.Match(r.Subject)
		exact := now.Subject == r.Subject && now.Status != policy.Unknown
		last := before[past{"rule", f.Channel, r.Subject}]
		var reason string
		switch {
		case exact && now.Status == r.Status:
			done.Unchanged++
			continue
		case r.Status == policy.Approved && (exact || owners.Status == policy.Denied):
			reason = "it is blocked here"
		case !last.IsZero() && last.After(r.DecidedAt), owners.Status != policy.Unknown && owners.Status != r.Status && owners.DecidedAt.After(r.DecidedAt):
			reason = "you have decided otherwise here since"
		case r.Status == policy.Approved && owners.Status == policy.Approved:
			// A rule of its own would replace the rights that the owner gave its domain.
			done.Unchanged++
			continue
		default:
			news = append(news, r)
			continue
		}
		done.Skipped = append(done.Skipped, Skipped{string(r.Subject), f.Channel, reason})
	}
	return news, nil
}

// smsOnly finds the approved senders whom a plain Allow would leave unread. Even
// with an error it has those whose address says so.
func (c *Console) smsOnly(ctx context.Context, by hub.Owner, channel string, rules []ForeignRule) (map[address.Address]bool, error) {
	desk, err := c.Gate.Desk(by)
	if err != nil {
		return nil, err
	}
	if spec, _ := config.Find(desk.Settings().Channels, channel); spec.IsMail() {
		return nil, nil
	}
	found := map[address.Address]bool{}
	var people []address.Address
	for _, r := range rules {
		switch kind := r.Subject.Kind(); {
		case r.Status != policy.Approved:
		case kind == address.Code, kind == address.Name:
			found[r.Subject] = true
		case kind == address.Phone, kind == address.Email:
			people = append(people, r.Subject)
		}
	}
	unverifiable, err := desk.Unverifiable(ctx, channel, people)
	maps.Copy(found, unverifiable)
	return found, err
}
