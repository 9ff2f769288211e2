package hub

import (
	"context"
	"sync"
	"time"
)

// otherProcesses is how soon a change that another process made to a SQLite file is noticed.
const otherProcesses = 250 * time.Millisecond

// Wait returns the account's version as soon as it differs from seen. Every
// change but an audit entry moves it, and it is never 0.
func (a *Account) Wait(ctx context.Context, seen int64) (int64, error) {
	// Joining before reading means that no change falls between the two.
	changed, leave := a.hub.waiters.join(a.id)
	defer leave()
	var poll <-chan time.Time
	asking := ctx
	if a.hub.postgres == nil {
		// A local read is quick, and one that can be cancelled wakes two more goroutines.
		poll, asking = time.Tick(otherProcesses), context.WithoutCancel(ctx)
	}
	for {
		var version int64
		err := a.hub.db.QueryRowContext(asking, `SELECT version FROM accounts WHERE id = $1`, a.id).Scan(&version)
		switch {
		case ctx.Err() != nil:
			return seen, ctx.Err()
		case err != nil:
			return seen, unavailable(err)
		case version != seen:
			return version, nil
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-poll:
		}
	}
}

// waiters are the calls of Wait in this process, by account.
type waiters struct {
	mu        sync.Mutex
	byAccount map[string]map[chan struct{}]struct{}
}

func (w *waiters) join(account string) (changed chan struct{}, leave func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byAccount[account] == nil {
		w.byAccount[account] = map[chan struct{}]struct{}{}
	}
	changed = make(chan struct{}, 1)
	w.byAccount[account][changed] = struct{}{}
	return changed, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if delete(w.byAccount[account], changed); len(w.byAccount[account]) == 0 {
			delete(w.byAccount, account)
		}
	}
}

func (w *waiters) wake(account string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	nudge(w.byAccount[account])
}

func (w *waiters) wakeAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, waiting := range w.byAccount {
		nudge(waiting)
	}
}

func nudge(waiting map[chan struct{}]struct{}) {
	for changed := range waiting {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
}
