package owner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

// Ruling allows or blocks subjects.
type Ruling struct {
	Subjects []string      `json:"subjects"`
	Channel  string        `json:"channel,omitempty"`
	Status   policy.Status `json:"status"`
	Rights   policy.Rights `json:"rights"`
	Label    string        `json:"label,omitempty"`
	For      gate.Span     `json:"for,omitempty"`
	// Consent is the words that the owner typed, which level full takes.
	Consent string `json:"consent,omitempty"`
}

// Ruled is the rules as they were saved.
type Ruled struct {
	OK       bool          `json:"ok"`
	Rules    []policy.Rule `json:"rules"`
	Warnings []string      `json:"warnings,omitempty"`
}

// Rule saves a rule for each subject, or none.
func (c *Console) Rule(ctx context.Context, by hub.Owner, r Ruling) (Ruled, error) {
	channel, subjects, warnings, err := c.subjects(ctx, r.Channel, r.Subjects)
	if err != nil {
		return Ruled{}, err
	}
	lasts, err := r.For.Duration(0)
	if err != nil {
		return Ruled{}, err
	}
	if r.Rights.Command == policy.Full {
		if err := hub.CheckConsent(r.Consent, hub.ConsentFull); err != nil {
			return Ruled{}, err
		}
	}
	rules := make([]policy.Rule, len(subjects))
	for i, subject := range subjects {
		rules[i] = policy.Rule{Channel: channel, Subject: subject, Status: r.Status, Rights: r.Rights, Label: r.Label}
		if lasts > 0 {
			rules[i].Expires = c.Gate.Now().Add(lasts)
		}
	}
	saved, err := c.Account.SetRules(ctx, by, rules...)
	if err != nil {
		return Ruled{}, err
	}
	c.Tagging.Obey(ctx)
	ruled := Ruled{OK: true, Rules: saved, Warnings: warnings}
	if r.Status == policy.Approved {
		ruled.Warnings = append(warnings, c.stillWithheld(ctx, by, channel, subjects)...)
	}
	return ruled, nil
}

// hintTime bounds the search for a hint, since a first look at a mailbox is slow.
const hintTime = 3 * time.Second

// stillWithheld warns of an allow that will not have the effect that the owner expects.
func (c *Console) stillWithheld(ctx context.Context, by hub.Owner, channel string, subjects []address.Address) (warnings []string) {
	desk, err := c.Gate.Desk(by)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, hintTime)
	defer cancel()
	knocks, err := desk.Knocks(ctx, channel)
	if err != nil {
		return nil
	}
	for _, knock := range knocks {
		if knock.Unverified && slices.ContainsFunc(subjects, knock.Address.Is) {
			warnings = append(warnings, fmt.Sprintf("Some messages from %s stay withheld, because the sender could be forged. To release them, add --unverified.", knock.Address.Public()))
		}
	}
	return warnings
}

// subjects reads typed subjects, and warns of one that is probably not whom the owner
// means, since a block that misses is otherwise silent.
func (c *Console) subjects(ctx context.Context, channelID string, typed []string) (channel string, subjects []address.Address, warnings []string, _ error) {
	cfg, err := c.Home.Load()
	if err != nil {
		return "", nil, nil, err
	}
	spec, err := cfg.Channel(channelID)
	if err != nil {
		return "", nil, nil, err
	}
	if len(typed) == 0 {
		return "", nil, nil, fault.Invalid.Errorf("name at least one subject")
	}
	subjects, err = parseAll(typed, cfg.Region)
	for i, subject := range subjects {
		switch kind := subject.Kind(); {
		case kind == address.Name:
			var known bool
			if subjects[i], known = c.Gate.Spelling(ctx, cfg, spec.ID, subject); !known {
				warnings = append(warnings, fmt.Sprintf("This rule is only for an SMS sender called %s, and none wrote lately. For a person give their address, which `whogoes resolve %[1]s` can find, and for a domain *@DOMAIN.", subject))
			}
		case subject.Misdialed():
			warnings = append(warnings, fmt.Sprintf("%s has too few or too many digits for its country. If it is mistyped, this rule applies to nobody.", subject))
		case kind == address.Group && c.Gate.LacksChat(ctx, cfg, spec.ID, subject):
			warnings = append(warnings, fmt.Sprintf("Channel %s has no message in %q, so this rule may apply to nobody. A group goes by its id, not its title; `whogoes list-new` shows it.", spec.ID, typed[i]))
		}
	}
	return spec.ID, subjects, warnings, err
}

func parseAll(typed []string, region string) (all []address.Address, _ error) {
	for _, one := range typed {
		a, err := address.Parse(one, region)
		if err != nil {
			return nil, err
		}
		all = append(all, a)
	}
	return all, nil
}

// Removed names the rule that is gone.
type Removed struct {
	OK      bool            `json:"ok"`
	Channel string          `json:"channel"`
	Subject address.Address `json:"subject"`
}

// Remove forgets a subject's rule and passes.
func (c *Console) Remove(ctx context.Context, by hub.Owner, q gate.SubjectQuery) (Removed, error) {
	channel, subjects, _, err := c.subjects(ctx, q.Channel, []string{q.Sender})
	if err != nil {
		return Removed{}, err
	}
	defer c.Tagging.Obey(ctx)
	return Removed{true, channel, subjects[0].Public()}, c.Account.RemoveRule(ctx, by, channel, subjects[0])
}

// Rules is what is in force.
type Rules struct {
	Rules  []policy.Rule `json:"rules"`
	Passes []policy.Pass `json:"passes"`
}

// Rules lists the rules and passes of one channel, or of all.
func (c *Console) Rules(ctx context.Context, _ hub.Owner, q gate.ChannelQuery) (all Rules, err error) {
	cfg, err := c.Home.Load()
	if err == nil && q.Channel != "" {
		var spec config.Channel
		spec, err = cfg.Channel(q.Channel)
		q.Channel = spec.ID
	}
	if err != nil {
		return all, err
	}
	if all.Rules, err = c.Account.Rules(ctx, q.Channel); err != nil {
		return all, err
	}
	all.Passes, err = c.Account.Passes(ctx, q.Channel)
	for i := range all.Passes {
		all.Passes[i].Digest = ""
	}
	return all, err
}
