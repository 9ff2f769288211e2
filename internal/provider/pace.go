package provider

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
)

// maxWait is the longest Retry-After that a call sits out. Past it, the caller
// is told when to come back.
const maxWait = 64 * time.Second

// Clock tells and passes time. The zero Clock is the system's.
type Clock struct {
	Now   func() time.Time
	Sleep func(ctx context.Context, d time.Duration) error
}

// OrSystem fills in what is missing from the system's clock.
func (c Clock) OrSystem() Clock {
	if c.Now == nil {
		c.Now = time.Now
	}
	if c.Sleep == nil {
		c.Sleep = func(ctx context.Context, d time.Duration) error {
			select {
			case <-time.After(d):
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return c
}

// Backoff waits before a retry: 2^attempt seconds and some jitter, or the
// provider's Retry-After if it gave one. Attempts count from 0.
func (c *Client) Backoff(ctx context.Context, attempt int, retryAfter time.Duration) error {
	if retryAfter > maxWait {
		return tooSoon(c.config.Name, retryAfter)
	}
	if retryAfter <= 0 {
		retryAfter = time.Second<<min(attempt, 5) + rand.N(time.Second)
	}
	return c.config.Clock.Sleep(ctx, retryAfter)
}

func tooSoon(name string, wait time.Duration) error {
	return fault.Throttled.Errorf("%s asked for a pause; try again in %s", name, wait.Round(time.Second))
}

// Quota allows Units in any stretch of time as long as Per. The zero Quota
// allows everything.
type Quota struct {
	Units int
	Per   time.Duration
}

// pacer keeps calls inside a quota. Its window slides, because a token bucket
// can spend twice the quota across the edge of a provider's fixed window.
type pacer struct {
	name  string
	quota Quota
	clock Clock

	mu        sync.Mutex
	spent     []spending // oldest first
	total     int
	notBefore time.Time
}

type spending struct {
	until time.Time
	units int
}

// hold makes every call wait, since a rate limit is the account's.
func (p *pacer) hold(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := p.clock.Now().Add(d); until.After(p.notBefore) {
		p.notBefore = until
	}
}

func (p *pacer) take(ctx context.Context, units int) error {
	if p.quota.Units > 0 && units > p.quota.Units {
		return fault.TooLarge.Errorf("one call cannot take %d units of %s's quota of %d", units, p.name, p.quota.Units)
	}
	for {
		wait := p.reserve(units)
		if wait <= 0 {
			return nil
		}
		if wait > max(maxWait, p.quota.Per) {
			return tooSoon(p.name, wait)
		}
		if err := p.clock.Sleep(ctx, wait); err != nil {
			return fault.Throttled.Errorf("gave up waiting for %s's quota: %w", p.name, err)
		}
	}
}

// reserve spends the units, or says how long to wait before asking again.
func (p *pacer) reserve(units int) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.clock.Now()
	if now.Before(p.notBefore) {
		return p.notBefore.Sub(now)
	}
	if p.quota.Units == 0 {
		return 0
	}
	for len(p.spent) > 0 && !p.spent[0].until.After(now) {
		p.total -= p.spent[0].units
		p.spent = p.spent[1:]
	}
	if excess := p.total + units - p.quota.Units; excess > 0 {
		for _, s := range p.spent {
			if excess -= s.units; excess <= 0 {
				return s.until.Sub(now)
			}
		}
	}
	p.spent = append(p.spent, spending{now.Add(p.quota.Per), units})
	p.total += units
	return 0
}
