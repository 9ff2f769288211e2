package web

import (
	"fmt"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

// subjects reads a form's channel and subjects, and returns that channel's rules.
func (v *visit) subjects() (channel string, subjects []address.Address, set policy.Set, err error) {
	cfg, err := v.settings()
	if err != nil {
		return "", nil, set, err
	}
	channel = v.form.Get("channel")
	rules, err := v.account().Rules(v.ctx, channel)
	if err != nil {
		return "", nil, set, err
	}
	if !slices.ContainsFunc(channels(cfg, rules), func(c channelView) bool { return c.ID == channel }) {
		return "", nil, set, fault.NotFound.Errorf("there is no channel %.64q; reload the page", channel)
	}
	for _, typed := range v.form["subject"] {
		subject, err := address.Parse(typed, cfg.Region)
		if err != nil {
			return "", nil, set, err
		}
		subjects = append(subjects, subject)
	}
	if len(subjects) == 0 {
		return "", nil, set, fault.Invalid.Errorf("choose at least one person")
	}
	return channel, subjects, policy.NewSet(rules, nil, v.Hub.Now()), nil
}

func (v *visit) subject() (channel string, _ address.Address, _ error) {
	channel, subjects, _, err := v.subjects()
	if err != nil {
		return "", "", err
	}
	return channel, subjects[0], nil
}

// extraRights are those that a card or a knock offers beside a plain Allow.
func (v *visit) extraRights() policy.Rights {
	return policy.Rights{Unverified: v.form.Has("unverified"), Everyone: v.form.Has("everyone")}
}

// addRules is Allow or Block, for one subject or a checklist.
func (v *visit) addRules() error {
	channel, subjects, set, err := v.subjects()
	if err != nil {
		return err
	}
	status := policy.Status(v.form.Get("status"))
	rules := make([]policy.Rule, len(subjects))
	for i, subject := range subjects {
		rule := policy.Rule{Channel: channel, Subject: subject, Status: status, Rights: policy.Plain, Label: v.form.Get("label")}
		if old := set.Match(subject); status == policy.Approved && old.Status == policy.Approved {
			// Allowing again adds what was ticked, and undoes neither "read-only" nor an expiry.
			rule.Rights, rule.Expires = old.Rights, old.Expires
			rule.Rights.Read = true
		}
		rule.Rights = rule.Rights.Union(v.extraRights())
		rules[i] = rule
	}
	verb, whom := "Allowed", string(subjects[0].Public())
	if status == policy.Denied {
		verb = "Blocked"
	}
	if len(subjects) > 1 {
		whom = fmt.Sprint(len(subjects), " people")
	}
	_, err = v.account().SetRules(v.ctx, v.owner(), rules...)
	return v.done(err, verb+" "+whom+".")
}

func (v *visit) saveRule() error {
	_, subjects, set, err := v.subjects()
	if err != nil {
		return err
	}
	old := set.Match(subjects[0])
	if old.Subject != subjects[0].Public() || v.form.Get("decided") != fmt.Sprint(old.DecidedAt.UnixMilli()) {
		// Otherwise a rename in an old tab would undo a block made since.
		return fault.Conflict.Errorf("this rule has changed since the page was drawn; reload it")
	}
	rule, err := v.edited(old)
	if err != nil {
		return err
	}
	if label := v.form.Get("label"); label != old.Label {
		if _, err := v.account().Rename(v.ctx, v.owner(), old.Channel, old.Subject, label); err != nil {
			return err
		}
	}
	if rule.Status != old.Status || rule.Rights != old.Rights || !rule.Expires.Equal(old.Expires) {
		_, err = v.account().SetRules(v.ctx, v.owner(), rule)
	}
	return v.done(err, "Saved.")
}

// edited lays a rule's form over the rule.
func (v *visit) edited(old policy.Rule) (policy.Rule, error) {
	rule := policy.Rule{Channel: old.Channel, Subject: old.Subject, Status: policy.Status(v.form.Get("status"))}
	if rule.Status == policy.Approved {
		rule.Rights = v.extraRights().Union(policy.Rights{Read: v.form.Has("read"), Write: v.form.Has("write"), Codes: v.form.Has("codes")})
		if rule.Rights.Command = policy.Level(v.form.Get("command")); rule.Rights.Command == policy.Full && old.Rights.Command != policy.Full {
			if err := hub.CheckConsent(v.form.Get("consent"), hub.ConsentFull); err != nil {
				return rule, err
			}
		}
	}
	switch span := v.form.Get("for"); span {
	case "":
		rule.Expires = old.Expires
	case "always":
		rule.Expires = time.Time{}
	default:
		lasts, err := gate.Span(span).Duration(0)
		if err != nil {
			return rule, err
		}
		rule.Expires = v.Hub.Now().Add(lasts)
	}
	return rule, rule.Validate()
}

func (v *visit) removeRule() error {
	channel, subject, err := v.subject()
	if err != nil {
		return err
	}
	return v.done(v.account().RemoveRule(v.ctx, v.owner(), channel, subject), "Removed "+string(subject)+".")
}
