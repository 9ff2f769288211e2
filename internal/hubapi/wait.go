package hubapi

import (
	"context"
	"sync"
)

// polls are the long waits under way, by the version that each has seen. They
// outlive their callers, who give up every second or so to look at other things.
type polls struct {
	open context.Context
	stop func()

	mu     sync.Mutex
	bySeen map[int64]*poll
}

type poll struct {
	done    chan struct{}
	version int64
	err     error
}

// Wait returns the account's version as soon as it differs from seen.
func (c *Client) Wait(ctx context.Context, seen int64) (int64, error) {
	for {
		p := c.poll(seen)
		select {
		case <-ctx.Done():
			return seen, ctx.Err()
		case <-p.done:
		}
		if p.err != nil {
			return seen, p.err
		}
		if p.version != seen {
			return p.version, nil
		}
	}
}

func (c *Client) poll(seen int64) *poll {
	all := &c.polls
	all.mu.Lock()
	defer all.mu.Unlock()
	if p := all.bySeen[seen]; p != nil {
		return p
	}
	if all.bySeen == nil {
		all.bySeen = map[int64]*poll{}
	}
	p := &poll{done: make(chan struct{})}
	all.bySeen[seen] = p
	go func() {
		p.version, p.err = opWait.call(all.open, c, waiting{seen})
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.bySeen, seen)
		close(p.done)
	}()
	return p
}
