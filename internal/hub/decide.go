package hub

import (
	"context"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/policy"
)

const maxNote = 1000

// Decision is the owner's answer to a request.
type Decision struct {
	// Hash is that of the request whose card the owner saw.
	Hash    string `json:"hash,omitempty"`
	Approve bool   `json:"approve"`
	// Note goes to the agent.
	Note string `json:"note,omitempty"`

	// For or Always leaves the card's Standing behind; neither means once.
	// Senders are allowed always, unless For is set.
	For    time.Duration `json:"for,omitempty"`
	Always bool          `json:"always,omitempty"`

	// Edit replaces an editable card's text.
	Edit *string `json:"edit,omitempty"`

	// Senders picks among a sender card's parties; nil is all of them.
	Senders []address.Address `json:"senders,omitempty"`
	// Rights are given to those senders; nil is policy.Plain.
	Rights *policy.Rights `json:"rights,omitempty"`
	// Block, in a denial, also blocks them.
	Block bool `json:"block,omitempty"`
	// Everywhere applies it to the card's Mailboxes too.
	Everywhere bool `json:"everywhere,omitempty"`

	// Consent is the words that the owner typed, where the card or level full asks for some.
	Consent string `json:"consent,omitempty"`

	// Limits bound a standing grant.
	Limits GrantLimits `json:"limits,omitzero"`
}

func (d Decision) standing() bool { return d.For > 0 || d.Always }

func (d Decision) until(now time.Time) time.Time {
	if d.For > 0 {
		return now.Add(d.For)
	}
	return time.Time{}
}

// Decide answers a pending request. Of any number of answers, the first counts.
func (a *Account) Decide(ctx context.Context, by Owner, id string, d Decision) (r Request, err error) {
	if utf8.RuneCountInString(d.Note) > maxNote {
		return r, fault.Invalid.Errorf("a note has at most %d characters", maxNote)
	}
	if d.For < 0 || d.For > 0 && d.Always {
		return r, fault.Invalid.Errorf("approve once, for a while or always: choose one")
	}
	if err := checkAmount(d.Limits.Money); err != nil {
		return r, err
	}
	err = a.viewOf(by).change(ctx, func(t *txn) error {
		if r, err = t.request(ctx, id); err != nil {
			return err
		}
		if r.overdue(t.now) {
			r.Status = Expired
		}
		if r.Status != Pending {
			return fault.Conflict.Errorf("request %s is no longer waiting: it is %s", id, r.Status)
		}
		r.DecidedBy = by.actor()
		if by.Proof > Unproven {
			r.Note = d.Note
		} else if d.Note != "" {
			// The agent takes a note for the owner's word, so another agent must not write one.
			r.Note = "(not confirmed as the owner's) " + d.Note
		}
		answer := t.deny
		if d.Approve {
			answer = t.approve
		}
		if r.Card.Standing == StandingRule {
			return t.boundRules(ctx, by, func() error { return answer(ctx, by, &r, d) })
		}
		return answer(ctx, by, &r, d)
	})
	return r, err
}

func (t *txn) deny(ctx context.Context, by Owner, r *Request, d Decision) error {
	if err := t.move(ctx, r, Denied, by.actor()); err != nil || !d.Block {
		return err
	}
	if r.Card.Standing != StandingRule {
		return fault.Invalid.Errorf("only a request about senders can block them; use `whogoes block`")
	}
	d.For = 0
	if _, err := t.ruleOnSenders(ctx, by, *r, d, policy.Denied); err != nil {
		return err
	}
	return t.settleSenders(ctx, by)
}

func (t *txn) approve(ctx context.Context, by Owner, r *Request, d Decision) error {
	need := SignedIn
	if r.Card.Money {
		need = Fresh
	}
	if err := by.Require(need, "approving this request"); err != nil {
		return err
	}
	if d.Hash != r.Hash {
		return fault.Conflict.Errorf("that approval is for another request; look at the card again")
	}
	d, err := d.consented(r.Card)
	if err != nil {
		return err
	}
	if err := t.applyEdit(ctx, r, d.Edit); err != nil {
		return err
	}
	if r.Card.Standing == StandingRule {
		allowed, err := t.ruleOnSenders(ctx, by, *r, d, policy.Approved)
		if err != nil {
			return err
		}
		if err := t.sendersDone(ctx, by, r, allowed); err != nil {
			return err
		}
		return t.settleSenders(ctx, by)
	}
	if r.Kind == KindQuestion {
		if d.standing() {
			return fault.Invalid.Errorf("this request can only be approved once")
		}
		return t.move(ctx, r, Done, by.actor())
	}
	var paused bool
	if err := t.tx.QueryRowContext(ctx, `SELECT paused FROM accounts WHERE id = $1`, t.id).Scan(&paused); err != nil {
		return err
	} else if paused {
		return fault.Conflict.Errorf("whogoes is paused, so nothing runs; resume it, then approve this again")
	}
	if err := t.leaveStanding(ctx, by, r, d); err != nil {
		return err
	}
	r.ExpiresAt = fromMillis(millis(t.now.Add(runWithin)))
	return t.move(ctx, r, Approved, by.actor())
}

func (t *txn) applyEdit(ctx context.Context, r *Request, edit *string) error {
	switch {
	case edit == nil || *edit == r.Card.Text:
		return nil
	case !r.Card.Editable:
		return fault.Invalid.Errorf("this request has no text that can be edited; approve it as it is, or deny it with a note")
	case strings.TrimSpace(*edit) == "":
		return fault.Invalid.Errorf("the edited text is empty; to send nothing, deny the request")
	}
	r.Card.Edit = edit
	if err := t.saveDraft(ctx, r.ID, r.Card.Draft); err != nil {
		return err
	}
	gates, err := t.gates(ctx, t.tx, r.GateID)
	if err != nil || len(gates) == 0 {
		return err
	}
	return t.roomForOpen(ctx, t.hub.poolOf(gates[0]))
}

func (t *txn) leaveStanding(ctx context.Context, by Owner, r *Request, d Decision) error {
	switch {
	case !d.standing() && d.Limits.isZero():
		return nil
	case r.Card.Standing == StandingGrant:
		return t.grant(ctx, by, r, d)
	case r.Card.Standing != StandingWrite || !d.Limits.isZero():
		return fault.Invalid.Errorf("this request can only be approved once")
	}
	for _, party := range r.Card.Parties {
		if err := t.setPass(ctx, by, "let write", policy.Pass{Channel: r.Channel, Subject: party.Address, Expires: d.until(t.now)}); err != nil {
			return err
		}
	}
	return nil
}
