// Package hub keeps what the owner has decided: rules, requests, standing
// grants, sign-ins and the audit trail.
//
// Every row belongs to an account. A change and its audit entry commit together
// or not at all. Whatever can widen access takes an Owner with enough Proof.
// The hub holds no credential of a channel and no received message.
package hub

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/store"
)

// Hub is the store of any number of accounts.
type Hub struct {
	// Now is the clock.
	Now func() time.Time
	// URL returns where the owner's pages are served, without a final slash.
	URL func() string
	// KeepEntries is how many audit entries each actor keeps; an account keeps ten times that.
	KeepEntries int64
	// MostRules is how many rules an account can have.
	MostRules int

	db      *sql.DB
	hasher  *hasher
	waiters waiters

	// postgres is nil on SQLite.
	postgres      *store.Postgres
	listener      sync.WaitGroup
	stopListening func()

	// writer queues this process's writes to SQLite, which is quicker and fairer
	// than leaving them to sleep on its lock.
	writer  sync.Mutex
	entries entryQueue
	// unscrubbed means that the WAL may still hold an erased draft.
	unscrubbed atomic.Bool
	// changed means that this process has written more than audit entries.
	changed atomic.Bool
	path    string
}

// Open opens or creates a hub in a SQLite file.
func Open(ctx context.Context, path string) (*Hub, error) {
	db, err := store.OpenSQLite(ctx, path, store.HubSchema())
	if err != nil {
		return nil, err
	}
	h := newHub(db)
	h.path = path
	return h, nil
}

func newHub(db *sql.DB) *Hub {
	return &Hub{Now: time.Now, URL: func() string { return "" }, KeepEntries: 100_000, MostRules: 100_000, db: db, hasher: newHasher(), stopListening: func() {},
		waiters: waiters{byAccount: map[string]map[chan struct{}]struct{}{}}}
}

// Close releases the database.
func (h *Hub) Close() error {
	h.stopListening()
	h.listener.Wait()
	return h.db.Close()
}

// Leave is Close for a process that is about to exit. Closing folds SQLite's WAL
// into the file and deletes it, which takes a sixth of a quick command, so a short
// WAL of audit entries, durable as they are, is left for a later command to fold.
func (h *Hub) Leave() error {
	const shortWAL = 96 << 10
	if wal, err := os.Stat(h.path + "-wal"); err == nil && wal.Size() < shortWAL && !h.changed.Load() {
		return nil
	}
	return h.Close()
}

// Account is one owner's part of the hub.
type Account struct {
	hub *Hub
	id  string
	// email is set by AccountByEmail, whose caller must not learn whether the account exists.
	email string
	// gate, if set, is the joined gate that this handle acts through.
	gate Gate
}

// Embedded is the id of the only account in a gate's own hub.
const Embedded = "owner"

// Account returns the handle of an account, which need not exist.
func (h *Hub) Account(id string) *Account { return &Account{hub: h, id: id} }

// Proof is how sure we are that the owner is the one acting.
type Proof int

// The degrees of proof.
const (
	// Unproven may be an agent running the owner's commands. It can only narrow.
	Unproven Proof = iota
	// SignedIn is a signed-in browser.
	SignedIn
	// Fresh is the password or a passkey, given for this very act.
	Fresh
)

// Owner is whoever acts in the owner's name.
type Owner struct {
	// Via names the door or device for the audit trail, such as "terminal".
	Via   string
	Proof Proof
	// Password is kept only by a joined gate, whose hub wants the proof with each
	// act. As a pointer it is never printed.
	Password *string
}

func (o Owner) actor() string {
	if o.Proof == Unproven {
		return o.Via + " (no password)"
	}
	return "owner via " + o.Via
}

// Require refuses unless the owner has given at least this proof.
func (o Owner) Require(proof Proof, act string) error {
	if o.Proof < proof {
		return fault.NeedPassword.Errorf("%s needs the owner's password", act)
	}
	return nil
}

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

// IDLength is the length of a request's or a grant's id.
const IDLength = 12

// NewID returns a random id that is short enough to type.
func NewID() string { return strings.ToLower(rand.Text()[:IDLength]) }
