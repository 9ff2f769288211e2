package hub

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/policy"
)

// ruleOnSenders makes a rule for each chosen party of a sender request.
func (t *txn) ruleOnSenders(ctx context.Context, by Owner, r Request, d Decision, status policy.Status) ([]address.Address, error) {
	var chosen []address.Address
	for _, party := range r.Card.Parties {
		if d.Senders == nil || slices.ContainsFunc(d.Senders, party.Address.Is) {
			chosen = append(chosen, party.Address.Public())
		}
	}
	if len(chosen) == 0 || len(chosen) < len(d.Senders) {
		return nil, fault.Invalid.Errorf("choose at least one sender, and only from those on the card")
	}
	if status == policy.Denied && slices.Contains(chosen, r.Card.Summoner) {
		// One guest's asking is no reason to block their whole group.
		chosen = []address.Address{r.Card.Summoner}
	}
	channels := []string{r.Channel}
	if d.Everywhere {
		channels = append(channels, r.Card.Mailboxes...)
	}
	if len(channels)*len(chosen) > MaxRulesAtOnce {
		return nil, fault.TooLarge.Errorf("one answer makes at most %d rules; choose fewer senders, or only this channel", MaxRulesAtOnce)
	}
	for _, channel := range channels {
		set, err := t.ruleSet(ctx, channel)
		if err != nil {
			return nil, err
		}
		for _, subject := range chosen {
			rule := policy.Rule{Channel: channel, Subject: subject, Status: status, Rights: policy.Plain, Expires: d.until(t.now)}
			if d.Rights != nil {
				rule.Rights = *d.Rights
				rule.Rights.Everyone = rule.Rights.Everyone && subject.Kind() == address.Group
			}
			if r.Card.Summoner != "" && (subject == r.Card.Summoner || rule.Rights.Everyone) {
				rule.Rights = rule.Rights.Union(policy.Rights{Command: policy.Chat})
			}
			if old := set.Match(subject); old.Subject == subject && old.Status == policy.Approved && status == policy.Approved {
				// A card asks only to read, so it neither drops what they have nor undoes "read-only".
				rule.Rights.Write = false
				rule.Rights = rule.Rights.Union(old.Rights)
				if d.For == 0 && !d.Always {
					rule.Expires = old.Expires
				}
			}
			if set.Match(subject).Subject != subject {
				rule.AgentLabel = r.Card.agentLabel(subject)
			}
			if err := rule.Validate(); err != nil {
				return nil, err
			}
			if _, err := t.setRule(ctx, by, rule, r.ID); err != nil {
				return nil, err
			}
		}
	}
	return chosen, nil
}

func (t *txn) sendersDone(ctx context.Context, by Owner, r *Request, allowed []address.Address) (err error) {
	r.DecidedBy = by.actor()
	if len(allowed) == 0 {
		return t.move(ctx, r, Denied, by.actor())
	}
	if r.Result, err = json.Marshal(map[string]any{"allowed": allowed}); err != nil {
		return err
	}
	return t.move(ctx, r, Done, by.actor())
}

// settleSenders ends each request whose senders have all been decided since it
// was made, so that its agent stops waiting and its old link undoes no block.
func (t *txn) settleSenders(ctx context.Context, by Owner) error {
	pending, err := t.requests(ctx, t.tx, `r.status = 'pending'`)
	if err != nil {
		return err
	}
	sets := map[string]policy.Set{}
	for _, r := range pending {
		if r.Card.Standing != StandingRule {
			continue
		}
		if _, ok := sets[r.Channel]; !ok {
			if sets[r.Channel], err = t.ruleSet(ctx, r.Channel); err != nil {
				return err
			}
		}
		var allowed []address.Address
		decided := true
		for _, party := range r.Card.Parties {
			rule := sets[r.Channel].Match(party.Address)
			decided = decided && !rule.DecidedAt.Before(r.CreatedAt)
			if rule.Rights.Read {
				allowed = append(allowed, party.Address.Public())
			}
		}
		if decided {
			if err := t.sendersDone(ctx, by, &r, allowed); err != nil {
				return err
			}
		}
	}
	return nil
}
