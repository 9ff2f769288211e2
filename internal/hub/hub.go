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
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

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
	// MostBytes is what the ended requests of an account's confirmed gates may weigh. Other bounds are shares of it.
	MostBytes int64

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
	return &Hub{Now: time.Now, URL: func() string { return "" }, KeepEntries: 100_000, MostRules: 100_000, MostBytes: 256 << 20,
		db: db, hasher: newHasher(), stopListening: func() {}, waiters: waiters{byAccount: map[string]map[chan struct{}]struct{}{}}}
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

// IDLength is the length of a request's or a grant's id.
const IDLength = 12

// NewID returns a random id that is short enough to type.
func NewID() string { return strings.ToLower(rand.Text()[:IDLength]) }
