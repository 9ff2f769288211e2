package hub

import (
	"context"
	"database/sql"
	"errors"
	"sync"
)

// entryQueue lets the audit entries that arrive during one commit share the next,
// since SQLite commits one at a time and most of a commit is waiting for the disk.
type entryQueue struct {
	mu      sync.Mutex
	waiting []*queuedEntry
	// turn is held by whoever commits.
	turn sync.Mutex
}

type queuedEntry struct {
	account *Account
	entry   Entry
	settled bool
	err     error
}

// commitEntry returns once the entry is durable.
func (a *Account) commitEntry(ctx context.Context, e Entry) error {
	mine, q := &queuedEntry{account: a, entry: e}, &a.hub.entries
	if a.hub.postgres != nil {
		return a.hub.commitEntries(ctx, mine)
	}
	q.mu.Lock()
	q.waiting = append(q.waiting, mine)
	q.mu.Unlock()

	q.turn.Lock()
	defer q.turn.Unlock()
	if mine.settled {
		return mine.err
	}
	q.mu.Lock()
	batch := q.waiting
	q.waiting = nil
	q.mu.Unlock()
	// One caller's hanging up, or one's deleted account, must not fail the others.
	ctx = context.WithoutCancel(ctx)
	err := a.hub.commitEntries(ctx, batch...)
	for _, queued := range batch {
		if queued.settled, queued.err = true, err; errors.Is(err, sql.ErrNoRows) {
			queued.err = a.hub.commitEntries(ctx, queued)
		}
	}
	return mine.err
}

func (h *Hub) commitEntries(ctx context.Context, batch ...*queuedEntry) error {
	return h.write(ctx, func(tx *sql.Tx) error {
		for _, queued := range batch {
			if err := queued.account.record(ctx, tx, queued.entry); err != nil {
				return err
			}
		}
		return nil
	})
}
