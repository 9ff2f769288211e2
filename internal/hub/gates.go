package hub

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
)

const (
	// MaxGates is how many gates one account can have.
	MaxGates = 50
	// MaxChannels is how many channels one gate can register.
	MaxChannels = 200
	minGateKey  = 32
)

// Gate is a machine that has joined an account. It proves itself with a key of
// its own, because agents may hold the account's read token.
type Gate struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Profile
	// Confirmed means that the owner has given their password through it. Until
	// then anybody with the read token may be behind it.
	Confirmed bool      `json:"confirmed"`
	CreatedAt time.Time `json:"created_at"`
	// SeenAt is right to within an hour.
	SeenAt time.Time `json:"seen_at"`
}

// Profile is what a gate tells the hub of its settings.
type Profile struct {
	// Region reads phone numbers that lack a country code.
	Region   string    `json:"region"`
	Channels []Channel `json:"channels"`
	// ReportsKnocks is the owner's choice that the hub may know who is at this gate's door.
	ReportsKnocks bool `json:"reports_knocks,omitempty"`
}

// Channel is a gate's channel. Rules belong to its ID, so gates that use the same ID share them.
type Channel struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	Type string `json:"type"`
}

// Has reports whether the gate has a channel.
func (p Profile) Has(channel string) bool {
	return slices.ContainsFunc(p.Channels, func(c Channel) bool { return c.ID == channel })
}

func (p Profile) encodeChannels() (string, error) {
	if !address.KnownRegion(p.Region) || len(p.Channels) > MaxChannels {
		return "", fault.Invalid.Errorf("a gate has a two-letter region and at most %d channels", MaxChannels)
	}
	channels := make([]Channel, len(p.Channels))
	for i, c := range p.Channels {
		if !IsName(c.ID) || !IsName(c.Type) {
			return "", notAName("a channel's id or type", c.ID)
		}
		channels[i] = Channel{c.ID, fmt.Sprintf("%.*s", maxLabel, c.Name), c.Type}
	}
	encoded, err := json.Marshal(channels)
	return string(encoded), err
}

// ErrNoGate is the answer to a key that is not, or no longer, one of the account's gates.
var ErrNoGate = fault.Unauthorized.Errorf("this gate is not one of the account's; to join it again, run `whogoes init --api-url URL --token READ_TOKEN`")

// Join registers the gate that holds a key, or brings its profile up to date.
// A name that is taken gets a number, so that no gate can pose as another.
func (a *Account) Join(ctx context.Context, key, name string, p Profile) (*Account, error) {
	if len(key) < minGateKey {
		return nil, fault.Invalid.Errorf("a gate's key has at least %d characters", minGateKey)
	}
	if !IsName(name) {
		return nil, notAName("a gate's name", name)
	}
	channels, err := p.encodeChannels()
	if err != nil {
		return nil, err
	}
	id := tokenHash(key)
	if err := a.change(ctx, func(t *txn) error {
		gates, err := t.gates(ctx, t.tx, "")
		if err != nil {
			return err
		}
		if slices.ContainsFunc(gates, func(g Gate) bool { return g.ID == id }) {
			return t.setProfile(ctx, id, p, channels)
		}
		if len(gates) >= MaxGates {
			return fault.Throttled.Errorf("this account has %d gates, which is the limit; remove one in the hub's settings", MaxGates)
		}
		free := name
		for n := 2; slices.ContainsFunc(gates, func(g Gate) bool { return strings.EqualFold(g.Name, free) }); n++ {
			free = fmt.Sprintf("%s-%d", name, n)
		}
		if err := t.exec(ctx, `INSERT INTO gates (account_id, id, name, region, channels, reports_knocks, created_at, seen_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $7)`,
			id, free, p.Region, channels, p.ReportsKnocks, millis(t.now)); err != nil {
			return err
		}
		return t.audit(ctx, Entry{Actor: TokenHolder, Action: "gate join", Outcome: OK, Gate: free})
	}); err != nil {
		return nil, err
	}
	return a.Through(ctx, key)
}

// Through returns the account as the gate with this key sees it: with only that
// gate's requests and grants, and with its name on what it records.
func (a *Account) Through(ctx context.Context, key string) (*Account, error) {
	found, err := a.gates(ctx, a.hub.db, tokenHash(key))
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, ErrNoGate
	}
	g := found[0]
	if now := a.hub.Now(); now.Sub(g.SeenAt) > seenEvery {
		if _, err := a.hub.db.ExecContext(ctx, `UPDATE gates SET seen_at = $3 WHERE account_id = $1 AND id = $2`, a.id, g.ID, millis(now)); err != nil {
			return nil, unavailable(err)
		}
	}
	return &Account{hub: a.hub, id: a.id, gate: g}, nil
}

// Gate returns the gate that this handle acts through, or the zero Gate.
func (a *Account) Gate() Gate { return a.gate }

// sees reports whether something of a gate's is within this handle's view.
func (a *Account) sees(gateID string) bool { return a.gate.ID == "" || a.gate.ID == gateID }

// viewOf is the whole account for the proven owner, whichever gate they come through.
func (a *Account) viewOf(by Owner) *Account {
	if by.Proof == Unproven {
		return a
	}
	return a.hub.Account(a.id)
}

// Gates lists the account's gates, oldest first.
func (a *Account) Gates(ctx context.Context) ([]Gate, error) { return a.gates(ctx, a.hub.db, "") }

func (a *Account) gates(ctx context.Context, q querier, id string) ([]Gate, error) {
	return collect(ctx, q, func(rows *sql.Rows) (g Gate, err error) {
		var channels []byte
		var created, seen int64
		if err := rows.Scan(&g.ID, &g.Name, &g.Region, &channels, &g.ReportsKnocks, &g.Confirmed, &created, &seen); err != nil {
			return g, err
		}
		g.CreatedAt, g.SeenAt = fromMillis(created), fromMillis(seen)
		err = json.Unmarshal(channels, &g.Channels)
		return g, err
	}, `SELECT id, name, region, channels, reports_knocks, confirmed, created_at, seen_at FROM gates
		WHERE account_id = $1 AND ($2 = '' OR id = $2) ORDER BY created_at, name`, a.id, id)
}

// SetProfile brings the profile of this handle's gate up to date. An embedded
// hub has none, since its pages read the settings themselves.
func (a *Account) SetProfile(ctx context.Context, p Profile) error {
	if a.gate.ID == "" {
		return nil
	}
	channels, err := p.encodeChannels()
	if err != nil {
		return err
	}
	return a.change(ctx, func(t *txn) error { return t.setProfile(ctx, a.gate.ID, p, channels) })
}

func (t *txn) setProfile(ctx context.Context, id string, p Profile, channels string) error {
	err := t.exec(ctx, `UPDATE gates SET region = $3, channels = $4, reports_knocks = $5 WHERE account_id = $1 AND id = $2`, id, p.Region, channels, p.ReportsKnocks)
	if err != nil || p.ReportsKnocks {
		return err
	}
	erased, err := t.count(ctx, `DELETE FROM doorsteps WHERE account_id = $1 AND gate_id = $2`, id)
	t.erased = t.erased || erased > 0
	return err
}

// ConfirmGate records that a gate is the owner's own.
func (a *Account) ConfirmGate(ctx context.Context, by Owner, id string) error {
	return a.changeGate(ctx, by, id, "gate confirm", func(t *txn) error {
		return t.exec(ctx, `UPDATE gates SET confirmed = TRUE WHERE account_id = $1 AND id = $2`, id)
	})
}

// RemoveGate shuts a gate out, and ends its grants and its open requests. Its channels' rules stay.
func (a *Account) RemoveGate(ctx context.Context, by Owner, id string) error {
	return a.changeGate(ctx, by, id, "gate remove", func(t *txn) error {
		grants, err := t.grants(ctx, t.tx)
		for i := 0; err == nil && i < len(grants); i++ {
			if grants[i].GateID == id {
				err = t.revoke(ctx, by, grants[i])
			}
		}
		if err != nil {
			return err
		}
		open, err := t.requests(ctx, t.tx, isOpen+` AND r.gate_id = $2`, id)
		for i := 0; err == nil && i < len(open); i++ {
			end := Denied
			if open[i].Status == Running {
				end = Unknown
			}
			err = t.move(ctx, &open[i], end, by.actor())
		}
		if err != nil {
			return err
		}
		return t.exec(ctx, `DELETE FROM gates WHERE account_id = $1 AND id = $2`, id)
	})
}

func (a *Account) changeGate(ctx context.Context, by Owner, id, action string, do func(*txn) error) error {
	if err := by.Require(SignedIn, "changing the account's gates"); err != nil {
		return err
	}
	return a.viewOf(by).change(ctx, func(t *txn) error {
		found, err := t.gates(ctx, t.tx, id)
		if err != nil {
			return err
		}
		if id == "" || len(found) == 0 {
			return fault.NotFound.Errorf("that gate is gone already; reload the page")
		}
		if err := do(t); err != nil {
			return err
		}
		return t.audit(ctx, Entry{Actor: by.actor(), Action: action, Outcome: OK, Gate: found[0].Name})
	})
}
