// Package terminal is the switchboard between the router and running agents.
//
// A terminal attaches under a session key of its own making, and gets a name. The
// one that has listened longest is main. Each message is queued for exactly one
// terminal, and stays in the state file, by id alone, until that terminal
// acknowledges it. One that a terminal never got is routed anew; if a terminal
// got one and ended without acknowledging it, the owner is told. Its words are
// fetched, and the speaker's right checked, only as it is handed over.
package terminal

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/router"
)

const (
	// comeBack is how long after the gate's start a terminal keeps its place without attaching.
	comeBack = 5 * time.Second
	// slowAck is when the owner hears that a terminal has not taken a message.
	slowAck = time.Minute
	// tooOld is the age at which an order is no longer carried out.
	tooOld = time.Hour
	// inUseFor is how long after a terminal's end the owner is told of what reaches nobody.
	inUseFor   = 7 * 24 * time.Hour
	maxWaiting = 50
)

// Board holds one gate's terminals. Set its exported fields before the first call.
type Board struct {
	Gate    *gate.Gate
	Router  *router.Router
	Console *owner.Console

	mu sync.Mutex
	// running ends with Run. Until Run, another process may own the state file.
	running context.Context
	began   time.Time
	state   state
	lines   map[string]*line // by session
	replies map[replyKey]time.Time
	// orphaned wakes Run, since the router cannot be called under the lock.
	orphaned bell
}

// lock takes the lock, with the state up to date.
func (b *Board) lock() {
	if b.mu.Lock(); b.running == nil {
		b.state, _ = b.read() // Run reports the damage
	}
}

// lockOnce is lock, but just after the gate's start it first waits for ready: the
// terminal that started the gate has yet to attach, while texts are caught up on.
func (b *Board) lockOnce(ready func() bool) {
	for b.lock(); !ready() && time.Since(b.began) < comeBack && b.running.Err() == nil; b.lock() {
		b.mu.Unlock()
		time.Sleep(comeBack / 200)
	}
}

// Names lists the terminals that are running or remembered.
func (b *Board) Names() (names []string) {
	b.lock()
	defer b.mu.Unlock()
	for _, t := range b.state.Terminals {
		names = append(names, t.Name)
	}
	return names
}

// Main returns the name of the terminal that gets what names nobody.
func (b *Board) Main() (name string, inUse bool) {
	b.lockOnce(func() bool { return len(b.state.Terminals) == 0 || len(b.state.list()) > 0 })
	defer b.mu.Unlock()
	if t := b.state.main(); t != nil {
		return t.Name, true
	}
	return "", slices.ContainsFunc(b.state.Terminals, func(t *record) bool { return t.Live || b.Gate.Now().Sub(t.Seen) < inUseFor })
}

// Summon queues a message for its terminal.
func (b *Board) Summon(_ context.Context, s router.Summons) error {
	b.lockOnce(func() bool { return b.state.named(s.Name) == nil || b.state.named(s.Name).Live })
	defer b.mu.Unlock()
	id, t := s.Envelope.ID, b.state.named(s.Name)
	switch {
	case slices.Contains(b.state.Done, id), slices.ContainsFunc(b.state.Terminals, func(t *record) bool { return t.waiting(id) != nil }):
		return nil
	case t == nil || !t.Live:
		return fault.Conflict.Errorf("it is not running")
	case t.Off:
		return fault.Conflict.Errorf("it is switched off; text \"@%s on\"", t.Name)
	case b.Gate.Now().Sub(s.Envelope.Time) > tooOld:
		return fault.Conflict.Errorf("it was over an hour old by the time that whogoes saw it")
	case len(t.Waiting) >= maxWaiting:
		return fault.Throttled.Errorf("%d messages are waiting for it already", maxWaiting)
	}
	s.Envelope.Ref = nil
	t.Waiting = append(t.Waiting, &delivery{Origin: s.Origin, CatchUp: s.CatchUp, Queued: b.Gate.Now()})
	if err := b.save(); err != nil {
		t.Waiting = t.Waiting[:len(t.Waiting)-1]
		return err
	}
	return nil
}

// Stop interrupts one terminal, or with "" all.
func (b *Board) Stop(name string) {
	b.lock()
	defer b.mu.Unlock()
	for _, t := range b.state.Terminals {
		if name == "" || name == t.Name {
			b.interrupt(t)
		}
	}
}

func (b *Board) interrupt(t *record) {
	if l := b.lines[t.Session]; l != nil {
		l.interrupt = true
		l.ring()
	}
}

// Begin takes charge of the state file, after which terminals can attach until ctx ends.
func (b *Board) Begin(ctx context.Context) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.running, b.lines, b.replies = ctx, map[string]*line{}, map[replyKey]time.Time{}
	b.began, b.orphaned = time.Now(), make(bell, 1)
	b.orphaned.ring()
	var err error
	if b.state, err = b.read(); err != nil {
		b.setAside(err)
	}
}

// Run ends the terminals that do not come back, and routes anew what they never got.
func (b *Board) Run(ctx context.Context) {
	var work sync.WaitGroup
	defer work.Wait()
	work.Go(func() {
		b.Gate.OnChange(ctx, func() {
			b.lock()
			defer b.mu.Unlock()
			b.ringAll()
		})
	})
	for ticks := time.Tick(comeBack); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			b.review()
		case <-b.orphaned:
			b.reroute(ctx)
		}
	}
}

func (b *Board) reroute(ctx context.Context) {
	b.lock()
	orphans := slices.Clone(b.state.Orphans)
	b.mu.Unlock()
	for _, o := range orphans {
		if err := b.Router.Again(ctx, o.Channel, o.Envelope.ID); ctx.Err() != nil {
			return
		} else if err != nil {
			b.lost(o, "reached no terminal: "+err.Error())
		}
		b.lock()
		b.state.Orphans = b.state.Orphans[1:]
		b.saveOrLog()
		b.mu.Unlock()
	}
}

func (b *Board) review() {
	b.lock()
	defer b.mu.Unlock()
	for _, t := range b.state.Terminals {
		if t.Live && b.lines[t.Session] == nil {
			b.end(t)
		}
		for _, d := range t.Waiting {
			if !d.Slow && b.Gate.Now().Sub(d.Queued) > slowAck {
				d.Slow = true
				b.lost(d.Origin, "is still waiting for @"+t.Name+" to take it")
			}
		}
	}
}

// end notes that a terminal has gone, and accounts for each message that it had not taken.
func (b *Board) end(t *record) {
	for _, d := range t.Waiting {
		if d.Handed {
			b.state.finish(d)
			b.lost(d.Origin, "may not have been read: @"+t.Name+" ended just as it arrived")
		} else {
			b.state.Orphans = append(b.state.Orphans, d.Origin)
			b.orphaned.ring()
		}
	}
	if l := b.lines[t.Session]; l != nil {
		l.ring()
		delete(b.lines, t.Session)
	}
	t.Live, t.Waiting, t.Seen = false, nil, b.Gate.Now()
	b.saveOrLog()
}

// lost tells the owner what became of a message, which it names by author and time.
func (b *Board) lost(d gate.Origin, what string) {
	whose := "Your message"
	if !d.Owner {
		whose = "The message from " + string(d.Speaker())
	}
	b.Router.Tell(d, fmt.Sprintf("%s of %s %s.", whose, d.Envelope.Time.Local().Format(time.TimeOnly), what))
}

func (b *Board) ringAll() {
	for _, l := range b.lines {
		l.ring()
	}
}
