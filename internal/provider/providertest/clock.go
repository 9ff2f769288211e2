// Package providertest has a clock for tests of code that calls providers.
package providertest

import (
	"context"
	"sync"
	"time"

	"github.com/whogoes/whogoes/internal/provider"
)

// Clock stands still until it is advanced or slept on.
type Clock struct {
	mu  sync.Mutex
	now time.Time
}

// NewClock returns a clock that shows the present second.
func NewClock() *Clock { return &Clock{now: time.Now().Truncate(time.Second)} }

// Now tells the time.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

// Advance moves the clock on.
func (c *Clock) Advance(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = c.now.Add(d)
}

// Provider returns the clock in the form that a client takes. Sleeping on it
// advances it and returns at once.
func (c *Clock) Provider() provider.Clock {
	return provider.Clock{Now: c.Now, Sleep: func(ctx context.Context, d time.Duration) error {
		c.Advance(d)
		return ctx.Err()
	}}
}
