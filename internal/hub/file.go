package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/store"
)

const (
	// MaxPending is how many requests one agent may have waiting.
	MaxPending = 50
	// RequestLasts is the longest that a request, and its link, waits for the owner.
	RequestLasts = 24 * time.Hour
	// runWithin is how long an approval waits for a gate to run it.
	runWithin = 15 * time.Minute
)

// Filing is a new request.
type Filing struct {
	// ID is chosen by the gate. Filing an ID again returns the first request.
	ID string `json:"id"`
	// Keyed means that the ID stands for the agent's key, so that no request but
	// the one with this ID counts as the same.
	Keyed      bool   `json:"keyed,omitempty"`
	Agent      string `json:"agent"`
	Kind       string `json:"kind"`
	Channel    string `json:"channel,omitempty"`
	Hash       string `json:"hash"`
	InputHash  string `json:"input_hash,omitempty"`
	PayloadRef string `json:"payload_ref,omitempty"`
	Card       Card   `json:"card"`
	// Lasts shortens RequestLasts.
	Lasts time.Duration `json:"lasts,omitempty"`
	// Allowance, if set, says that the rules allow this without asking. It is a
	// gate's word to itself: no other gate runs the request, and it makes no rule.
	Allowance *Allowance `json:"allowance,omitempty"`
	// Undrafted means that the card's draft was left out, since nobody should need
	// to see it. If the owner must be asked after all, filing fails with a conflict.
	Undrafted bool `json:"undrafted,omitempty"`
}

// Allowance bounds how much an agent does without asking. Past a limit, its
// request waits for the owner like any other.
type Allowance struct {
	// Name groups the requests that count together, such as "send".
	Name   string  `json:"name"`
	Weight int     `json:"weight"`
	Limits []Limit `json:"limits,omitempty"`
}

// Limit is the most weight in a sliding window.
type Limit struct {
	Most   int           `json:"most"`
	Window time.Duration `json:"window"`
	// Warning tells the owner why a request past this limit is held.
	Warning string `json:"warning"`
}

// File returns the request that a filing means: an earlier one for the same
// thing, or a new one that is pending, or approved by a rule or a grant.
func (a *Account) File(ctx context.Context, f Filing) (r Request, err error) {
	err = a.change(ctx, func(t *txn) error {
		if err := t.expire(ctx); err != nil {
			return err
		}
		if r, err = t.request(ctx, f.ID); fault.KindOf(err) != fault.NotFound {
			return err
		}
		if err := t.vouchFiling(ctx, &f); err != nil {
			return err
		}
		waiting, err := t.requests(ctx, t.tx, `r.status = 'pending' AND r.agent = $2 AND r.gate_id = $3`, f.Agent, t.gate.ID)
		if err != nil {
			return err
		}
		leave, err := t.leaveFor(ctx, &f)
		if err != nil {
			return err
		}
		same := slices.IndexFunc(waiting, func(r Request) bool { return r.Hash == f.Hash && !f.Keyed })
		switch {
		case same >= 0 && leave.by == "":
			f.ID = waiting[same].ID
		case same >= 0:
			// It has become allowed. The waiting request runs, so that it cannot go a second time.
			f.ID, f.PayloadRef = waiting[same].ID, waiting[same].PayloadRef
			if err = t.exec(ctx, `DELETE FROM requests WHERE account_id = $1 AND id = $2`, f.ID); err == nil {
				err = t.insert(ctx, f, leave)
			}
		case leave.by == "" && f.Undrafted:
			err = fault.Conflict.Errorf("this must wait for the owner, so its card needs the draft")
		case leave.by == "" && len(waiting) >= MaxPending:
			err = fault.Throttled.Errorf("%d requests from this agent are waiting already, which is the limit; wait for the owner to decide some", MaxPending)
		default:
			err = t.insert(ctx, f, leave)
		}
		if err != nil {
			return err
		}
		if r, err = t.request(ctx, f.ID); err != nil {
			return err
		}
		return t.audit(ctx, r.entry(t.agentActor(f.Agent)))
	})
	return r, err
}

// leave is what lets a request run without asking. Its zero value is nothing.
type leave struct {
	by, grant string
	used      Allowance
}

// leaveFor looks for a rule or a grant that approves a filing, and reserves from the grant.
func (t *txn) leaveFor(ctx context.Context, f *Filing) (leave, error) {
	switch {
	case f.Card.Standing == StandingRule:
	case f.Allowance != nil:
		warning, err := t.exceeded(ctx, f.Agent, *f.Allowance)
		if warning == "" {
			return leave{by: ByRule, used: *f.Allowance}, err
		}
		f.Card.Warnings = append(f.Card.Warnings, warning)
	case f.Card.Standing == StandingGrant:
		if grant, err := t.reserve(ctx, *f); grant != "" || err != nil {
			return leave{by: ByGrant, grant: grant}, err
		}
	}
	return leave{}, nil
}

func (t *txn) insert(ctx context.Context, f Filing, leave leave) error {
	status, lasts := Approved, runWithin
	if leave.by == "" {
		status, lasts = Pending, min(cmp.Or(f.Lasts, RequestLasts), RequestLasts)
		if err := t.saveDraft(ctx, f.ID, f.Card.Draft); err != nil {
			return err
		}
	}
	f.Card.Draft = Draft{}
	card, err := json.Marshal(f.Card)
	if err != nil {
		return err
	}
	made, err := t.stamp(ctx)
	if err != nil {
		return err
	}
	n, err := t.count(ctx, `INSERT INTO requests (account_id, id, agent, kind, channel, hash, input_hash, payload_ref, card, status,
			allowance, weight, grant_id, created_at, expires_at, decided_by, gate_id, gate)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18) ON CONFLICT DO NOTHING`,
		f.ID, f.Agent, f.Kind, f.Channel, f.Hash, f.InputHash, f.PayloadRef, string(card), string(status),
		leave.used.Name, leave.used.Weight, leave.grant, millis(made), millis(t.now.Add(lasts)), leave.by, t.gate.ID, t.gate.Name)
	if err != nil {
		return err
	} else if n == 0 {
		return fault.Conflict.Errorf("another gate's request has that id; ask again, with a new key if you gave one")
	}
	if err := t.roomForOpen(ctx, t.hub.poolOf(t.gate)); err != nil {
		return err
	}
	return t.wrote(ctx, rowBytes+len(card))
}

// exceeded returns the warning of the first limit that the allowance would pass.
func (t *txn) exceeded(ctx context.Context, agent string, allowance Allowance) (string, error) {
	for _, limit := range allowance.Limits {
		var used int
		if err := t.tx.QueryRowContext(ctx, `SELECT coalesce(sum(weight), 0) FROM requests
			WHERE account_id = $1 AND agent = $2 AND created_at > $3 AND allowance = $4 AND gate_id = $5`,
			t.id, agent, millis(t.now.Add(-limit.Window)), allowance.Name, t.gate.ID).Scan(&used); err != nil {
			return "", err
		}
		if used+allowance.Weight > limit.Most {
			return cmp.Or(limit.Warning, "This is past a limit."), nil
		}
	}
	return "", nil
}

func (t *txn) saveDraft(ctx context.Context, id string, draft Draft) error {
	body, err := json.Marshal(draft)
	if err != nil {
		return err
	}
	return t.exec(ctx, `INSERT INTO drafts (account_id, request_id, body) VALUES ($1, $2, $3)
		ON CONFLICT (account_id, request_id) DO UPDATE SET body = $3`, id, store.Erasable(body))
}
