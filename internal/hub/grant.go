package hub

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/whogoes/whogoes/internal/fault"
)

// GrantLimits bound a standing grant. All of them hold together.
type GrantLimits struct {
	// Free names the card's terms that may vary. The rest must stay as they are.
	Free []string `json:"free,omitempty"`
	// Count and Money include the request on whose card the grant was made.
	Count int              `json:"count,omitempty"`
	Money *decimal.Decimal `json:"money,omitempty"`
}

func (l GrantLimits) isZero() bool { return len(l.Free) == 0 && l.Count == 0 && l.Money == nil }

// Grant lets one agent repeat one action without asking.
type Grant struct {
	ID     string `json:"id"`
	Agent  string `json:"agent"`
	Action string `json:"action"`
	// Gate is the joined gate whose agent it is.
	Gate   string `json:"gate,omitempty"`
	GateID string `json:"gate_id,omitempty"`
	// Terms must be met exactly; those named in Free may be anything.
	Terms []Fact `json:"terms"`
	GrantLimits
	Used      int             `json:"used"`
	Spent     decimal.Decimal `json:"spent"`
	CreatedAt time.Time       `json:"created_at"`
	Expires   time.Time       `json:"expires_at,omitzero"`
}

// pinned returns those of a card's values that may not vary. A limit on the
// number of times alone must not let one share become a million.
func (l GrantLimits) pinned(card Card) []Fact {
	terms := append([]Fact{}, card.Terms...)
	if l.Money == nil {
		terms = append(terms, card.Amounts...)
	}
	return slices.DeleteFunc(terms, func(term Fact) bool { return slices.Contains(l.Free, term.Name) })
}

// take counts a card against the grant, if it fits.
func (g *Grant) take(card Card) bool {
	// Comparing whole lists refuses a field that the granted request did not have.
	switch {
	case !slices.Equal(g.pinned(card), g.Terms), g.Count > 0 && g.Used >= g.Count, card.Cost != nil && card.Cost.IsNegative():
		return false
	case g.Money != nil && (card.Cost == nil || g.Spent.Add(*card.Cost).GreaterThan(*g.Money)):
		return false
	}
	g.Used++
	if card.Cost != nil {
		g.Spent = g.Spent.Add(*card.Cost)
	}
	return true
}

// Grants returns the grants that have not expired, oldest first.
func (a *Account) Grants(ctx context.Context) ([]Grant, error) {
	all, err := a.grants(ctx, a.hub.db)
	return slices.DeleteFunc(all, func(g Grant) bool { return !a.sees(g.GateID) }), err
}

func (a *Account) grants(ctx context.Context, q querier) ([]Grant, error) {
	all, err := a.storedGrants(ctx, q)
	slices.SortFunc(all, func(a, b Grant) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return slices.DeleteFunc(all, func(g Grant) bool { return g.expired(a.hub.Now()) }), err
}

func (g *Grant) expired(now time.Time) bool { return !g.Expires.IsZero() && !now.Before(g.Expires) }

func (t *txn) dropExpiredGrants(ctx context.Context) error {
	all, err := t.storedGrants(ctx, t.tx)
	for i := 0; err == nil && i < len(all); i++ {
		if all[i].expired(t.now) {
			err = t.exec(ctx, `DELETE FROM grants WHERE account_id = $1 AND id = $2`, all[i].ID)
		}
	}
	return err
}

func (a *Account) storedGrants(ctx context.Context, q querier) ([]Grant, error) {
	return collect(ctx, q, func(rows *sql.Rows) (g Grant, err error) {
		var body []byte
		if err := rows.Scan(&body); err != nil {
			return g, err
		}
		err = json.Unmarshal(body, &g)
		return g, err
	}, `SELECT body FROM grants WHERE account_id = $1`, a.id)
}

// RevokeGrants ends the grants that match, and what they approved that has not
// begun to run. It returns how many grants there were.
func (a *Account) RevokeGrants(ctx context.Context, by Owner, match func(Grant) bool) (n int, err error) {
	err = a.change(ctx, func(t *txn) error {
		grants, err := t.grants(ctx, t.tx)
		if err != nil {
			return err
		}
		for _, g := range grants {
			if a.sees(g.GateID) && match(g) {
				n++
				if err := t.revoke(ctx, by, g); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return n, err
}

func (t *txn) revoke(ctx context.Context, by Owner, g Grant) error {
	if err := t.exec(ctx, `DELETE FROM grants WHERE account_id = $1 AND id = $2`, g.ID); err != nil {
		return err
	}
	waiting, err := t.requests(ctx, t.tx, `r.status = 'approved' AND r.grant_id = $2 AND r.decided_by = $3`, g.ID, ByGrant)
	for i := 0; err == nil && i < len(waiting); i++ {
		err = t.move(ctx, &waiting[i], Denied, by.actor())
	}
	if err != nil {
		return err
	}
	return t.audit(ctx, Entry{Actor: by.actor(), Action: "revoke grant", Outcome: OK, Gate: g.Gate, Detail: g.Action + " for " + g.Agent})
}

// grant makes a standing grant from a request's card.
func (t *txn) grant(ctx context.Context, by Owner, r *Request, d Decision) error {
	g := Grant{ID: NewID(), Agent: r.Agent, Action: r.Kind, Gate: r.Gate, GateID: r.GateID, Terms: d.Limits.pinned(r.Card), GrantLimits: d.Limits, CreatedAt: t.now.UTC(), Expires: d.until(t.now).UTC()}
	var fields []string
	for _, term := range slices.Concat(r.Card.Terms, r.Card.Amounts) {
		fields = append(fields, term.Name)
	}
	switch {
	case !d.standing():
		return fault.Invalid.Errorf("say how long the grant lasts: for a while, or always")
	case slices.ContainsFunc(g.Free, func(name string) bool { return !slices.Contains(fields, name) }):
		return fault.Invalid.Errorf("only the fields on the card can be left free to vary: %s", strings.Join(fields, ", "))
	case g.Count < 0:
		return fault.Invalid.Errorf("the number of times cannot be negative")
	case r.Card.Money && g.Count == 0 && g.Money == nil:
		return fault.Invalid.Errorf("a grant over money needs a limit: a number of times, a total, or both")
	case g.Money != nil && r.Card.Cost == nil:
		return fault.Invalid.Errorf("this request's cost has no upper bound, so it fits no money limit; limit the number of times, or ask for a limit order")
	case !g.take(r.Card):
		return fault.Invalid.Errorf("this request alone can cost %s, which is more than the limit", r.Card.Cost)
	}
	r.Grant = g.ID
	if err := t.dropExpiredGrants(ctx); err != nil {
		return err
	}
	if err := t.saveGrant(ctx, g); err != nil {
		return err
	}
	if err := t.keepsFew(ctx, "grants", `octet_length(body)`, "revoke some, or approve this once"); err != nil {
		return err
	}
	return t.audit(ctx, Entry{Actor: by.actor(), Action: "grant", Outcome: OK, Gate: g.Gate, Request: r.ID, Detail: g.Action + " for " + g.Agent})
}

// reserve spends from the first grant that a filing fits, and returns its id.
func (t *txn) reserve(ctx context.Context, f Filing) (string, error) {
	grants, err := t.grants(ctx, t.tx)
	for _, g := range grants {
		if g.GateID == t.gate.ID && g.Agent == f.Agent && g.Action == f.Kind && g.take(f.Card) {
			return g.ID, t.saveGrant(ctx, g)
		}
	}
	return "", err
}

func (t *txn) refund(ctx context.Context, r Request) error {
	grants, err := t.grants(ctx, t.tx)
	for _, g := range grants {
		if g.ID == r.Grant {
			g.Used--
			if r.Card.Cost != nil {
				g.Spent = g.Spent.Sub(*r.Card.Cost)
			}
			return t.saveGrant(ctx, g)
		}
	}
	return err
}

func (t *txn) saveGrant(ctx context.Context, g Grant) error {
	body, err := json.Marshal(g)
	if err != nil {
		return err
	}
	return t.exec(ctx, `INSERT INTO grants (account_id, id, body) VALUES ($1, $2, $3) ON CONFLICT (account_id, id) DO UPDATE SET body = $3`, g.ID, string(body))
}
