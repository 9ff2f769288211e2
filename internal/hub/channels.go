package hub

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/whogoes/whogoes/internal/fault"
)

// Channels lists those that the owner has registered. A gate's own are in its Profile.
func (a *Account) Channels(ctx context.Context) ([]Channel, error) { return a.channels(ctx, a.hub.db) }

func (a *Account) channels(ctx context.Context, q querier) ([]Channel, error) {
	return collect(ctx, q, func(rows *sql.Rows) (c Channel, err error) {
		err = rows.Scan(&c.ID, &c.Name, &c.Type)
		return c, err
	}, `SELECT id, name, type FROM channels WHERE account_id = $1 ORDER BY id`, a.id)
}

// RegisterChannel lets a channel have rules before any gate has it, or renames it.
func (a *Account) RegisterChannel(ctx context.Context, by Owner, c Channel) (err error) {
	if err := by.Require(SignedIn, "registering a channel"); err != nil {
		return err
	}
	if !IsName(c.ID) || !IsName(c.Type) {
		return notAName("a channel's id or type", c.ID)
	}
	if c.Name, err = CleanLabel(c.Name); err != nil {
		return err
	}
	return a.change(ctx, func(t *txn) error {
		known, err := t.channels(ctx, t.tx)
		if err != nil {
			return err
		}
		if len(known) >= MaxChannels && !(Profile{Channels: known}).Has(c.ID) {
			return fault.TooLarge.Errorf("this account has %d channels, which is the limit; remove one", MaxChannels)
		}
		if err := t.exec(ctx, `INSERT INTO channels (account_id, id, name, type) VALUES ($1, $2, $3, $4)
			ON CONFLICT (account_id, id) DO UPDATE SET name = $3, type = $4`, c.ID, c.Name, c.Type); err != nil {
			return err
		}
		return t.audit(ctx, Entry{Actor: by.actor(), Action: "channels add", Channel: c.ID, Outcome: OK})
	})
}

// DropChannel forgets a channel's rules and passes, so that a later channel with
// the same id starts with none. They stay while it is another gate's, or is
// registered; without a gate, this is what ends its registration.
func (a *Account) DropChannel(ctx context.Context, by Owner, channel string) error {
	if err := by.Require(SignedIn, "removing a channel"); err != nil {
		return err
	}
	return a.change(ctx, func(t *txn) error {
		if a.gate.ID == "" {
			if err := t.exec(ctx, `DELETE FROM channels WHERE account_id = $1 AND id = $2`, channel); err != nil {
				return err
			}
		}
		registered, err := t.channels(ctx, t.tx)
		if err != nil || (Profile{Channels: registered}).Has(channel) {
			return err
		}
		gates, err := t.gates(ctx, t.tx, "")
		if err != nil || slices.ContainsFunc(gates, func(g Gate) bool { return g.ID != a.gate.ID && g.Has(channel) }) {
			return err
		}
		return errors.Join(
			t.exec(ctx, `DELETE FROM rules WHERE account_id = $1 AND channel = $2`, channel),
			t.exec(ctx, `DELETE FROM passes WHERE account_id = $1 AND channel = $2`, channel),
			t.policyChanged(ctx, Entry{Actor: by.actor(), Action: "channels remove", Channel: channel}))
	})
}
