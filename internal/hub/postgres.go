package hub

import (
	"context"
	"database/sql"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/whogoes/whogoes/internal/store"
)

const (
	// changesChannel carries the id of each account that has changed.
	changesChannel = "whogoes_changes"
	relistenAfter  = 250 * time.Millisecond
)

// OpenPostgres opens or creates a hub in a PostgreSQL database, which any number
// of processes can share. Losing and regaining the database is logged.
func OpenPostgres(ctx context.Context, url string, log *slog.Logger) (*Hub, error) {
	db, err := store.OpenPostgres(ctx, url, store.HubSchema())
	if err != nil {
		return nil, err
	}
	h := newHub(db.DB)
	h.postgres, h.hasher.keepMemory = db, true
	ctx, h.stopListening = context.WithCancel(context.WithoutCancel(ctx))
	h.listener.Go(func() { h.listen(ctx, log) })
	return h, nil
}

// listen wakes this process's waiters when any process changes their account.
// Whatever was missed while it was not connected, they find by looking again.
func (h *Hub) listen(ctx context.Context, log *slog.Logger) {
	lost := false
	for {
		err := h.postgres.Listen(ctx, changesChannel, func() {
			if lost {
				log.Info("the database is back")
			}
			lost = false
			h.waiters.wakeAll()
		}, h.waiters.wake)
		if ctx.Err() != nil {
			return
		}
		if !lost {
			log.Error("the database is lost", "error", err)
		}
		lost = true
		// Until it is back they poll, and so learn if nothing else works either.
		h.waiters.wakeAll()
		select {
		case <-ctx.Done():
		case <-time.After(relistenAfter + rand.N(relistenAfter)): //nolint:gosec // it only spreads replicas out
		}
	}
}

// announce tells every process of this change, if and when it commits.
func (t *txn) announce(ctx context.Context) error {
	if t.hub.postgres == nil {
		return nil
	}
	return t.exec(ctx, `SELECT pg_notify($2, $1)`, changesChannel)
}

// Ping fails unless the database answers.
func (h *Hub) Ping(ctx context.Context) error {
	return unavailable(h.db.QueryRowContext(ctx, `SELECT count(*) FROM accounts WHERE id = ''`).Scan(new(int)))
}

// Stats describes this process's connections to the database.
func (h *Hub) Stats() sql.DBStats { return h.db.Stats() }
