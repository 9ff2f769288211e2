package owner

import (
	"context"
	"strings"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

// ForeignAccess is who could reach an agent through another tool.
type ForeignAccess struct {
	Channel string `json:"channel,omitempty"`
	// Guests have their subjects as that tool wrote them.
	Guests    []ForeignGuest `json:"guests"`
	Pairing   bool           `json:"pairing,omitempty"`
	Static    bool           `json:"static,omitempty"`
	Signature bool           `json:"signature,omitempty"`
	Consent   string         `json:"consent,omitempty"`
}

// ForeignGuest is a person or a group, with the rights that they would get.
type ForeignGuest struct {
	Subject string        `json:"subject"`
	Rights  policy.Rights `json:"rights"`
}

// AccessImported is what became of ForeignAccess.
type AccessImported struct {
	Rules     []policy.Rule `json:"rules"`
	Unchanged int           `json:"unchanged"`
	Skipped   []Skipped     `json:"skipped"`
	Access    Access        `json:"access"`
}

// ImportAccess lets the guests in, except where the owner has decided otherwise
// here. Running it again can raise the level of those whom it let in.
func (c *Console) ImportAccess(ctx context.Context, by hub.Owner, f ForeignAccess) (done AccessImported, _ error) {
	if err := by.Require(hub.Fresh, "importing"); err != nil {
		return done, err
	}
	by.Via, done.Rules, done.Skipped = importDoor, []policy.Rule{}, []Skipped{}
	cfg, err := c.Home.Load()
	if err != nil {
		return done, err
	}
	spec, err := messagesChannel(cfg, f.Channel)
	if err != nil {
		return done, err
	}
	before, err := c.history(ctx, by)
	if err != nil {
		return done, err
	}
	rules, err := c.Account.Rules(ctx, spec.ID)
	if err != nil {
		return done, err
	}
	var news []policy.Rule
	for _, guest := range f.Guests {
		if guest.Rights.Command == policy.Full {
			if err := hub.CheckConsent(f.Consent, hub.ConsentFull); err != nil {
				return done, err
			}
		}
		rule := policy.Rule{Channel: spec.ID, Status: policy.Approved, Rights: guest.Rights}
		subjects, err := parseAll([]string{guest.Subject}, cfg.Region)
		if err == nil {
			rule.Subject = subjects[0].Public()
			err = rule.Validate()
		}
		now := policy.NewSet(rules, nil, c.Gate.Now()).Match(rule.Subject)
		exact := now.Subject == rule.Subject
		var reason string
		switch rule.Rights = rule.Rights.Union(now.Rights); {
		case err != nil:
			reason = err.Error()
		case rule.Subject.Kind() == address.Domain:
			reason = "it is not one person's address"
		case cfg.IsMe(rule.Subject):
			reason = "it is your own address, which needs no rule to reach an agent"
		case now.Status == policy.Denied:
			reason = "it is blocked here"
		case now.Status == policy.Approved && rule.Rights == now.Rights:
			done.Unchanged++
		case exact && !strings.HasSuffix(now.DecidedBy, " "+importDoor):
			reason = "your own rule here stands; `whogoes allow --command` changes it"
		case !exact && !before[past{"rule", spec.ID, rule.Subject}].IsZero():
			reason = errRemovedHere.Error()
		default:
			rule.Expires, rule.DecidedBy = now.Expires, " "+importDoor
			rules, news = append(rules, rule), append(news, rule)
		}
		if reason != "" {
			done.Skipped = append(done.Skipped, Skipped{guest.Subject, spec.ID, reason})
		}
	}
	if len(news) > 0 {
		if done.Rules, err = c.Account.SetRules(ctx, by, news...); err != nil {
			return done, err
		}
	}
	// An entry for the channel means that the owner, or an earlier import, has chosen.
	if _, chosen := config.Find(cfg.Access.Doors, spec.ID); chosen {
		done.Access, err = c.Access(ctx, by, struct{}{})
		return done, err
	}
	change := AccessChange{Channel: spec.ID, Static: new(f.Static || cfg.Access.Static), Signature: new(f.Signature || cfg.Access.Signature)}
	if f.Pairing {
		change.Policy = new(config.Pairing)
	}
	done.Access, err = c.SetAccess(ctx, by, change)
	return done, err
}
