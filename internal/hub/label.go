package hub

import (
	"context"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/policy"
)

const maxLabel = 64

// Relabel sets an agent's label on an existing rule. It never makes one.
func (a *Account) Relabel(ctx context.Context, agent, channel string, subject address.Address, label string) (policy.Rule, error) {
	return a.relabel(ctx, a.agentActor(agent), channel, subject, label, `agent_label = $4`)
}

// Rename sets the owner's own label on an existing rule.
func (a *Account) Rename(ctx context.Context, by Owner, channel string, subject address.Address, label string) (policy.Rule, error) {
	if err := by.Require(SignedIn, "renaming"); err != nil {
		return policy.Rule{}, err
	}
	return a.relabel(ctx, by.actor(), channel, subject, label, `label = $4, agent_label = ''`)
}

func (a *Account) relabel(ctx context.Context, actor, channel string, subject address.Address, label, assignment string) (r policy.Rule, err error) {
	if label, err = CleanLabel(label); err != nil {
		return r, err
	}
	subject = subject.Public()
	err = a.change(ctx, func(t *txn) error {
		if err := t.exec(ctx, `UPDATE rules SET `+assignment+` WHERE account_id = $1 AND channel = $2 AND subject = $3`, channel, string(subject), label); err != nil {
			return err
		}
		set, err := t.ruleSet(ctx, channel)
		if err != nil {
			return err
		}
		if r = set.Match(subject); r.Subject != subject {
			return noRule(channel, subject)
		}
		return t.policyChanged(ctx, Entry{Actor: actor, Action: "label", Channel: channel, Subject: subject})
	})
	return r, err
}

// CleanLabel makes a label one plain line, or refuses it.
func CleanLabel(label string) (string, error) {
	label = strings.Join(strings.Fields(strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Bidi_Control, r) {
			return -1
		}
		return r
	}, label)), " ")
	if utf8.RuneCountInString(label) > maxLabel || strings.ContainsFunc(label, unicode.IsControl) {
		return "", fault.Invalid.Errorf("a label has at most %d characters, and no control characters", maxLabel)
	}
	return label, nil
}
