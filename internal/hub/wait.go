package hub

import (
	"context"
	"sync"
	"time"
)

// otherProcesses is how soon a change made by another process is noticed.
const otherProcesses = 250 * time.Millisecond

// Wait returns the account's version as soon as it differs from seen. Every
// change but an audit entry moves it, and it is never 0.
func (a *Account) Wait(ctx context.Context, seen int64) (int64, error) {
	for {
		changed := a.hub.changes.next()
		var version int64
		err := a.hub.db.QueryRowContext(ctx, `SELECT version FROM accounts WHERE id = $1`, a.id).Scan(&version)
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
		case <-time.After(otherProcesses):
		}
	}
}

// signal wakes all who wait on it.
type signal struct {
	mu      sync.Mutex
	waiting chan struct{}
}

func (s *signal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting == nil {
		s.waiting = make(chan struct{})
	}
	return s.waiting
}

func (s *signal) broadcast() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting != nil {
		close(s.waiting)
		s.waiting = nil
	}
}
