package gate

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
)

// runner is this process's part in running requests. One process per state
// folder runs them, under an OS lock that a crash releases: the service for as
// long as it lives, or else whichever command needs one run.
type runner struct {
	// leading means that Lead holds the lock.
	leading atomic.Bool
	// active holds the ids being run. Any other running request was cut off.
	active sync.Map
	work   sync.WaitGroup
}

const (
	// lockRetry is how soon a waiting command tries for the lock again.
	lockRetry = 100 * time.Millisecond
	// housekeeping is the longest that the service leaves expiries and notices alone.
	housekeeping = 5 * time.Second
	// longestRun stops a request that hangs. Its outcome is then unknown.
	longestRun = 20 * time.Minute
)

func (g *Gate) runLock() *flock.Flock { return flock.New(g.Home.Path(config.RunLock)) }

// Lead runs requests as they are approved until ctx ends, and then lets those
// under way finish.
func (g *Gate) Lead(ctx context.Context) error {
	lock := g.runLock()
	if held, err := lock.TryLockContext(ctx, lockRetry); !held {
		if ctx.Err() != nil {
			return nil //nolint:nilerr // being told to stop is no failure
		}
		return fmt.Errorf("cannot take the lock on running requests: %w", err)
	}
	g.runner.leading.Store(true)
	for version := int64(0); ctx.Err() == nil; {
		g.tend(ctx)
		version = g.pause(ctx, version, housekeeping)
	}
	g.runner.work.Wait()
	g.runner.leading.Store(false)
	return lock.Unlock()
}

// Settle does now what is due, unless another process is in charge: it runs
// what is approved, erases ended drafts and tells the owner what is waiting.
func (g *Gate) Settle(ctx context.Context) {
	if !g.runner.leading.Load() {
		lock := g.runLock()
		if held, err := lock.TryLock(); held {
			g.tend(ctx)
			g.runner.work.Wait()
			g.logFailure("cannot release the lock on running requests", lock.Unlock())
		} else {
			g.logFailure("cannot take the lock on running requests", err)
		}
	}
	g.sweep(ctx)
}

// pause waits for a change in the hub, for at most a while.
func (g *Gate) pause(ctx context.Context, seen int64, most time.Duration) int64 {
	ctx, cancel := context.WithTimeout(ctx, most)
	defer cancel()
	version, err := g.Hub.Wait(ctx, seen)
	if err != nil {
		<-ctx.Done()
		return seen
	}
	return version
}

// Await returns a request once it has ended or waits for the owner, running it
// if nobody else will.
func (g *Gate) Await(ctx context.Context, id string) (hub.Request, error) {
	pulse := lockRetry
	if g.Joined.Joined() {
		// Each round is a few calls, and the hub wakes us at any change.
		pulse = time.Second
	}
	for version := int64(0); ; version = g.pause(ctx, version, pulse) {
		g.Settle(ctx)
		r, err := persist(ctx, g, func() (hub.Request, error) { return g.Hub.Request(ctx, id) })
		if err != nil && ctx.Err() == nil {
			return r, fault.Uncertain.Errorf("request %s was made, but its outcome cannot be read (%w); do not repeat it, and check `whogoes requests show %[1]s`", id, err)
		}
		if err != nil || r.Status == hub.Pending {
			return r, err
		}
		if r.Status.Ended() {
			g.release(r)
			return r, nil
		}
	}
}

// tend starts whatever is due. The caller holds the lock.
func (g *Gate) tend(ctx context.Context) {
	open, err := g.Hub.Requests(ctx, hub.RequestQuery{Open: true})
	if err != nil {
		if ctx.Err() == nil {
			g.Log.Error("cannot read the requests", "error", err)
		}
		return
	}
	// What has begun must not be cut off because a caller hung up.
	lasting := context.WithoutCancel(ctx)
	var pending []hub.Request
	for _, r := range open {
		switch r.Status {
		case hub.Pending:
			pending = append(pending, r)
		case hub.Approved:
			g.alone(r.ID, func() { g.run(lasting, r) })
		case hub.Running:
			g.alone(r.ID, func() { g.conclude(lasting, r) })
		}
	}
	if len(pending) > 0 {
		g.alone("notice", func() { g.logFailure("cannot tell the owner of a request", g.notify(lasting, pending)) })
	}
	g.alone("sweep", func() { g.sweep(lasting) })
}

// alone starts a job, unless one of that name is under way.
func (g *Gate) alone(name string, job func()) {
	if _, busy := g.runner.active.LoadOrStore(name, nil); !busy {
		g.runner.work.Go(func() {
			defer g.runner.active.Delete(name)
			job()
		})
	}
}

func (g *Gate) run(ctx context.Context, r hub.Request) {
	payload, err := g.held(r)
	if err != nil {
		g.finish(ctx, r, nil, err)
		return
	}
	// From here on a crash leaves it running, and so unknown: never run twice.
	claimed, err := g.claim(ctx, r)
	if err != nil {
		if fault.KindOf(err) != fault.Conflict {
			g.Log.Error("cannot start a request", "error", err)
		}
		return
	}
	switch first, err := g.begin(r); {
	case err != nil:
		g.finish(ctx, r, nil, err)
	case first:
		result, err := g.execute(ctx, claimed, payload)
		g.finish(ctx, r, result, err)
	default:
		g.conclude(ctx, r)
	}
}

// execute runs a payload as its agent, under the policy as it stands now.
func (g *Gate) execute(ctx context.Context, r hub.Request, payload []byte) (_ any, err error) {
	defer func() {
		if recover() != nil {
			err = fault.Uncertain.Errorf("whogoes failed while this was running, so it may or may not have happened")
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, longestRun)
	defer cancel()
	if r.Kind == kindTurnTool || r.Kind == kindTerminalTool {
		return runTyped(ctx, r, payload, g.runPermit)
	}
	c, err := g.identify(Caller{name: r.Agent}, r.Kind)
	if err != nil {
		return nil, fault.Refused.Errorf("nothing was done, because agent %s is no longer known: %w", r.Agent, err)
	}
	if r.Kind == kindTest {
		return struct{}{}, nil
	}
	if strings.HasPrefix(r.Kind, capabilityKind) {
		return c.runCapability(ctx, r, payload)
	}
	v, err := persist(ctx, g, func() (*view, error) { return c.on(ctx, r.Channel) })
	if err != nil {
		return nil, err
	}
	switch r.Kind {
	case kindSend:
		return runTyped(ctx, r, payload, v.runSend)
	case kindAction:
		return runTyped(ctx, r, payload, v.runAction)
	case kindFilter:
		return runTyped(ctx, r, payload, v.runFilter)
	case kindPolicy:
		return runTyped(ctx, r, payload, v.runPolicy)
	case kindEvent:
		return runTyped(ctx, r, payload, v.runEvent)
	}
	return nil, fault.Unsupported.Errorf("this whogoes cannot run a request of kind %s; upgrade it", r.Kind)
}

func runTyped[Payload, Result any](ctx context.Context, r hub.Request, raw []byte, run func(context.Context, hub.Request, Payload) (Result, error)) (any, error) {
	var payload Payload
	if err := json.Unmarshal(raw, &payload); err != nil {
		return nil, errNotHeld
	}
	return run(ctx, r, payload)
}

// finish ends a request with what came of it.
func (g *Gate) finish(ctx context.Context, r hub.Request, result any, err error) {
	var outcome hub.Outcome
	if err == nil {
		if outcome.Result, err = json.Marshal(result); err != nil {
			err = fault.Uncertain.Errorf("it ran, but its result cannot be kept: %w", err)
		}
	}
	if err != nil {
		outcome = hub.Outcome{Error: err.Error(), ErrorKind: fault.KindOf(err)}
	}
	g.report(ctx, r, outcome)
}

func (g *Gate) logFailure(what string, err error) {
	if err != nil {
		g.Log.Error(what, "error", err)
	}
}
