package hub

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/policy"
)

// MaxRulesAtOnce keeps one call from holding the database for long.
const MaxRulesAtOnce = 2000

// Policy is all that governs one channel.
type Policy struct {
	Version int64 `json:"version"`
	Paused  bool  `json:"paused"`
	// Rules and Passes are left out if the caller has this version already.
	Rules  []policy.Rule `json:"rules,omitempty"`
	Passes []policy.Pass `json:"passes,omitempty"`
}

// Policy returns a channel's policy as it stands now, in one round trip however
// many senders it will judge. It tells the hub nothing of who wrote.
func (a *Account) Policy(ctx context.Context, channel string, have int64) (p Policy, err error) {
	// The version is read first, so it is never newer than the rules that it labels.
	err = a.hub.db.QueryRowContext(ctx, `SELECT policy_version, paused FROM accounts WHERE id = $1`, a.id).Scan(&p.Version, &p.Paused)
	if err != nil || p.Version == have || channel == "" {
		return p, unavailable(err)
	}
	if p.Rules, err = a.Rules(ctx, channel); err != nil {
		return p, err
	}
	p.Passes, err = a.Passes(ctx, channel)
	return p, err
}

// Rules returns the rules in force on a channel, or on all if it is empty,
// with the latest decision first.
func (a *Account) Rules(ctx context.Context, channel string) ([]policy.Rule, error) {
	return a.rules(ctx, a.hub.db, channel)
}

func (a *Account) rules(ctx context.Context, q querier, channel string) ([]policy.Rule, error) {
	// Few sets of rights are in use, however many rules there are.
	known := map[string]policy.Rights{}
	return collect(ctx, q, func(rows *sql.Rows) (r policy.Rule, err error) {
		var rights string
		var expires, decided int64
		if err := rows.Scan(&r.Channel, &r.Subject, &r.Status, &rights, &r.Label, &r.AgentLabel, &expires, &decided, &r.DecidedBy); err != nil {
			return r, err
		}
		r.Expires, r.DecidedAt = fromMillis(expires), fromMillis(decided)
		var ok bool
		if r.Rights, ok = known[rights]; !ok {
			err = json.Unmarshal([]byte(rights), &r.Rights)
			known[rights] = r.Rights
		}
		return r, err
	}, `SELECT channel, subject, status, rights, label, agent_label, expires_at, decided_at, decided_by FROM rules
		WHERE account_id = $1 AND ($2 = '' OR channel = $2) AND (expires_at = 0 OR expires_at > $3)
		ORDER BY decided_at DESC, channel, subject`, a.id, channel, millis(a.hub.Now()))
}

// SetRules saves all the rules or none, and returns them as saved. An empty
// label keeps the old one. Without proof, no rule may widen anything.
func (a *Account) SetRules(ctx context.Context, by Owner, rules ...policy.Rule) (saved []policy.Rule, err error) {
	err = a.change(ctx, func(t *txn) error {
		permit := t.permitter(ctx, by)
		return t.boundRules(ctx, by, func() error {
			for _, r := range rules {
				r.Subject = r.Subject.Public()
				if err := r.Validate(); err != nil {
					return err
				}
				if err := permit(r.Channel, r.Subject, &r); err != nil {
					return err
				}
				if r, err = t.setRule(ctx, by, r, ""); err != nil {
					return err
				}
				saved = append(saved, r)
			}
			return t.settleSenders(ctx, by)
		})
	})
	return saved, err
}

// permitter lets an unproven owner make only changes that widen nothing. It reads
// each channel's rules once, so that a long list does not hold the database.
func (t *txn) permitter(ctx context.Context, by Owner) func(channel string, subject address.Address, next *policy.Rule) error {
	before := map[string]policy.Set{}
	return func(channel string, subject address.Address, next *policy.Rule) (err error) {
		if by.Proof >= SignedIn {
			return nil
		}
		if _, read := before[channel]; !read {
			before[channel], err = t.ruleSet(ctx, channel)
		}
		if err != nil || !before[channel].Widens(subject, next) {
			return err
		}
		return by.Require(SignedIn, "a change that can widen access")
	}
}

func (t *txn) ruleSet(ctx context.Context, channel string) (policy.Set, error) {
	rules, err := t.rules(ctx, t.tx, channel)
	return policy.NewSet(rules, nil, t.now), err
}

func (t *txn) setRule(ctx context.Context, by Owner, r policy.Rule, request string) (policy.Rule, error) {
	label, err := CleanLabel(r.Label)
	quoted, badQuote := CleanLabel(r.AgentLabel)
	if err = cmp.Or(err, badQuote, checkWords(r.Channel), checkSubject(r.Subject)); err != nil {
		return r, err
	}
	if r.Expires.UTC().Year() > 9999 {
		// JSON cannot spell it, so no gate could read the channel's rules again.
		return r, fault.Invalid.Errorf("a rule cannot end after the year 9999; give it no end")
	}
	if r.Label, r.AgentLabel = label, quoted; by.Proof == Unproven {
		// Otherwise an agent could put its own words on the owner's cards.
		r.Label, r.AgentLabel = "", label
	}
	action := "allow"
	if r.Status == policy.Denied {
		action, r.Rights = "block", policy.Rights{}
	}
	rights, err := json.Marshal(r.Rights)
	if err != nil {
		return r, err
	}
	if r.DecidedAt, err = t.stamp(ctx); err != nil {
		return r, err
	}
	r.Expires, r.DecidedBy = fromMillis(millis(r.Expires)), by.actor()
	if err := t.tx.QueryRowContext(ctx, `INSERT INTO rules (account_id, channel, subject, status, rights, label, agent_label, expires_at, decided_at, decided_by)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
		ON CONFLICT (account_id, channel, subject) DO UPDATE SET status = $4, rights = $5, expires_at = $8, decided_at = $9, decided_by = $10,
			label = CASE WHEN $6 = '' THEN rules.label ELSE $6 END,
			agent_label = CASE WHEN $6 = '' AND $7 = '' THEN rules.agent_label ELSE $7 END
		RETURNING label, agent_label`,
		t.id, r.Channel, string(r.Subject), string(r.Status), string(rights), r.Label, r.AgentLabel, millis(r.Expires), millis(r.DecidedAt), r.DecidedBy,
	).Scan(&r.Label, &r.AgentLabel); err != nil {
		return r, err
	}
	if _, err := t.dropPasses(ctx, r.Channel, r.Subject); err != nil {
		return r, err
	}
	return r, t.policyChanged(ctx, Entry{Actor: r.DecidedBy, Action: action, Channel: r.Channel, Subject: r.Subject, Request: request, Detail: describe(r)})
}

// describe lists a rule's rights and expiry for the audit trail.
func describe(r policy.Rule) string {
	words := r.Rights.Names()
	if !r.Expires.IsZero() {
		words = append(words, "until "+r.Expires.Format(time.RFC3339))
	}
	return strings.Join(words, ", ")
}

// RemoveRule forgets a subject's rule and passes.
func (a *Account) RemoveRule(ctx context.Context, by Owner, channel string, subject address.Address) error {
	subject = subject.Public()
	return a.change(ctx, func(t *txn) error {
		if err := t.permitter(ctx, by)(channel, subject, nil); err != nil {
			return err
		}
		passes, err := t.dropPasses(ctx, channel, subject)
		if err != nil {
			return err
		}
		rules, err := t.count(ctx, `DELETE FROM rules WHERE account_id = $1 AND channel = $2 AND subject = $3`, channel, string(subject))
		if err != nil {
			return err
		}
		if rules+passes == 0 {
			return noRule(channel, subject)
		}
		return t.policyChanged(ctx, Entry{Actor: by.actor(), Action: "remove", Channel: channel, Subject: subject})
	})
}

// SetPaused stops every agent, or lets them go on.
func (a *Account) SetPaused(ctx context.Context, by Owner, paused bool) error {
	action := "pause"
	if !paused {
		action = "resume"
		if err := by.Require(SignedIn, "resuming"); err != nil {
			return err
		}
	}
	return a.change(ctx, func(t *txn) error {
		if err := t.exec(ctx, `UPDATE accounts SET paused = $2 WHERE id = $1`, paused); err != nil {
			return err
		}
		return t.policyChanged(ctx, Entry{Actor: by.actor(), Action: action})
	})
}

func (t *txn) policyChanged(ctx context.Context, e Entry) error {
	if err := t.exec(ctx, `UPDATE accounts SET policy_version = policy_version + 1 WHERE id = $1`); err != nil {
		return err
	}
	e.Outcome = OK
	return t.audit(ctx, e)
}

func noRule(channel string, subject address.Address) error {
	return fault.NotFound.Errorf("%s has no rule of its own on %s; `whogoes rules` lists them", subject, channel)
}
