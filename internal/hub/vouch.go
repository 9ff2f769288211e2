package hub

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/policy"
)

// What comes through a joined gate is checked here, since anybody with the read
// token can join one.

// TokenHolder is the actor for whoever gave the read token and nothing else. No agent can have this name.
const TokenHolder = "read token"

const (
	maxName = 48
	// maxOpenPerGate holds however many agents a gate claims to have, and whatever it says needs no asking.
	maxOpenPerGate = 10 * MaxPending
)

// IsName reports whether s can name a gate, a channel or an agent.
func IsName(s string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	return s != "" && len(s) <= maxName && strings.Trim(s, allowed) == ""
}

func notAName(what, s string) error {
	return fault.Invalid.Errorf("%s is 1 to %d letters, digits, _ or -, and %.64q is not", what, maxName, s)
}

// agentActor keeps a name that a joined gate gives from reading as the owner's.
func (a *Account) agentActor(name string) string {
	if bare := strings.TrimPrefix(name, "@"); a.gate.ID == "" || IsName(bare) && !strings.EqualFold(bare, "owner") {
		return name
	}
	return "agent " + strconv.QuoteToASCII(clip(name, maxName/2))
}

// vouchEntry refuses a joined gate's entry that would pass for a change made in the hub.
func (a *Account) vouchEntry(e Entry) (Entry, error) {
	if a.gate.ID == "" {
		return e, nil
	}
	if isHubsOwn(e.Action) || e.Outcome == string(Approved) || e.Outcome == string(Denied) {
		return e, errHubsOwn
	}
	e.Gate = a.gate.Name
	return e, cmp.Or(checkWords(e.Action, e.Channel, e.Outcome, e.Request), checkSubject(e.Subject))
}

var errHubsOwn = fault.Refused.Errorf("only the hub records its own changes and the owner's decisions")

func isHubsOwn(action string) bool {
	return slices.Contains([]string{
		"allow", "block", "remove", "let write", "release", "revoke pass", "grant", "revoke grant", "channels remove",
		"pause", "resume", "password", "sign-in", "sign-out", "pair", "rotate token", "gate join", "gate confirm", "gate remove",
	}, strings.ToLower(strings.TrimSpace(action)))
}

// vouchFiling checks a joined gate's filing. Rules are shared between gates, so
// a card that could make one says only what the hub itself knows, unless the
// owner has confirmed the gate.
func (t *txn) vouchFiling(ctx context.Context, f *Filing) error {
	if t.gate.ID == "" {
		return nil
	}
	if !IsName(f.ID) || f.Agent == "" || f.Hash == "" || f.Card.Edit != nil {
		return fault.Invalid.Errorf("a request has an id, an agent and a hash, and no edit of the owner's")
	}
	// A request's kind is the action of its entries.
	if isHubsOwn(f.Kind) {
		return errHubsOwn
	}
	if err := f.checkSizes(); err != nil {
		return err
	}
	var waiting int
	if err := t.tx.QueryRowContext(ctx, `SELECT count(*) FROM requests r WHERE account_id = $1 AND gate_id = $2 AND `+isOpen,
		t.id, t.gate.ID).Scan(&waiting); err != nil {
		return err
	} else if waiting >= maxOpenPerGate {
		return fault.Throttled.Errorf("%d requests from this gate are waiting already, which is the limit; wait for the owner to decide some", maxOpenPerGate)
	}
	if t.gate.Confirmed {
		return nil
	}
	set, err := t.ruleSet(ctx, f.Channel)
	if err != nil {
		return err
	}
	f.Card.Parties = asTheHubKnows(f.Card.Parties, set)
	if f.Card.Standing == StandingRule {
		f.Card = Card{Title: SendersTitle(f.Card.Parties), Parties: f.Card.Parties, Standing: StandingRule, Mailboxes: f.Card.Mailboxes, Draft: Draft{Why: f.Card.Why}}
	}
	f.Card.Warnings = slices.Insert(f.Card.Warnings, 0, fmt.Sprintf(
		"Gate %s joined with the read token alone, which an agent can have. If it is yours, run `whogoes pair` on it; if not, remove it and rotate the token.", t.gate.Name))
	return nil
}

// asTheHubKnows takes labels and verdicts from the rules. Any other name becomes a quote.
func asTheHubKnows(claimed []Party, set policy.Set) (parties []Party) {
	for _, p := range claimed {
		rule := set.Match(p.Address)
		p.AgentLabel, p.Contact, p.Label, p.Status = cmp.Or(p.Contact, p.AgentLabel), "", "", rule.Status
		if rule.Subject == p.Address.Public() {
			p.Label = rule.Label
		}
		p.Members = asTheHubKnows(p.Members, set)
		parties = append(parties, p)
	}
	return parties
}

// SendersTitle is the title of a card that asks to read these parties.
func SendersTitle(parties []Party) string {
	if len(parties) == 1 {
		return "Read messages from " + string(parties[0].Address.Public())
	}
	return fmt.Sprintf("Read %d conversations", len(parties))
}
