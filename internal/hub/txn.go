package hub

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/store"
)

// querier is a database or a transaction.
type querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// txn is one change to an account.
type txn struct {
	*Account
	tx      *sql.Tx
	now     time.Time
	stamped int64
	erased  bool
}

// exec runs a statement whose $1 is the account's id.
func (t *txn) exec(ctx context.Context, query string, args ...any) error {
	_, err := t.count(ctx, query, args...)
	return err
}

// count is exec that also says how many rows changed.
func (t *txn) count(ctx context.Context, query string, args ...any) (int64, error) {
	result, err := t.tx.ExecContext(ctx, query, append([]any{t.id}, args...)...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// write runs do in a transaction.
func (h *Hub) write(ctx context.Context, do func(*sql.Tx) error) error {
	if h.postgres == nil {
		h.writer.Lock()
		defer h.writer.Unlock()
	}
	tx, err := h.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it is a no-op after Commit, and a failed one commits nothing
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// change runs do in a transaction that has the account to itself.
func (a *Account) change(ctx context.Context, do func(*txn) error) error {
	t := &txn{Account: a}
	a.hub.changed.Store(true)
	if err := a.hub.write(ctx, func(tx *sql.Tx) error {
		// The row lock that this takes is what serialises an account's changes.
		if err := tx.QueryRowContext(ctx, `UPDATE accounts SET version = version + 1 WHERE id = $1 RETURNING version`, a.id).Scan(new(int64)); err != nil {
			return err
		}
		t.tx, t.now = tx, a.hub.Now()
		if err := do(t); err != nil {
			return err
		}
		return t.announce(ctx)
	}); err != nil {
		return unavailable(err)
	}
	a.hub.waiters.wake(a.id)
	if a.hub.postgres == nil && (t.erased || a.hub.unscrubbed.Load()) {
		a.hub.writer.Lock()
		defer a.hub.writer.Unlock()
		// The change stands whatever happens here; the next one tries again.
		a.hub.unscrubbed.Store(store.Scrub(context.WithoutCancel(ctx), a.hub.db) != nil)
	}
	return nil
}

// unavailable gives a database's error its kind, and lets our own through.
func unavailable(err error) error {
	switch {
	case fault.KindOf(err) != fault.Internal:
		return err
	case errors.Is(err, sql.ErrNoRows):
		return fault.Config.Errorf("there is no owner's account yet; run `whogoes init`")
	case store.BadValue(err):
		return fault.Invalid.Errorf("a name or an id is too long, or is not plain text; check what was sent")
	case store.Unreachable(err):
		return fault.Unavailable.Errorf("the hub cannot reach its database, so the answer is no; try again shortly")
	}
	return fault.Unavailable.Errorf("the rules and audit trail cannot be used, so the answer is no: %w", err)
}

// collect runs a query and scans each row.
func collect[T any](ctx context.Context, q querier, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, unavailable(err)
	}
	defer rows.Close()
	all := []T{}
	for rows.Next() {
		one, err := scan(rows)
		if err != nil {
			return nil, unavailable(err)
		}
		all = append(all, one)
	}
	return all, unavailable(rows.Err())
}

func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func fromMillis(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}
