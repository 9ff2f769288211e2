package gate

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
)

// A hub on a server can go away between any two calls, and a call whose answer
// was lost may have been carried out. Two files beside a payload see to it that
// nothing then runs twice, and that no outcome is lost.
const (
	begunFile   = "begun"
	outcomeFile = "outcome.json"
)

const (
	// hubPatience is how long a request that is under way waits for its hub to come back.
	hubPatience = 30 * time.Second
	hubRetry    = 250 * time.Millisecond
)

// ErrMoved stops a process that would otherwise go on obeying the former hub's rules.
var ErrMoved = fault.Unavailable.Errorf("this gate has changed hubs since this process began; start it again, and the service with `whogoes start`")

// persist repeats a call while a hub on a server is away, for a while.
func persist[T any](ctx context.Context, g *Gate, call func() (T, error)) (T, error) {
	for deadline := time.Now().Add(hubPatience); ; {
		answer, err := call()
		if !g.hubIsAway(err) || time.Now().After(deadline) {
			return answer, err
		}
		select {
		case <-ctx.Done():
			return answer, err
		case <-time.After(hubRetry):
		}
	}
}

func (g *Gate) hubIsAway(err error) bool {
	return g.Joined.Joined() && fault.KindOf(err) == fault.Unavailable
}

// submit files a request, which its id makes safe to repeat.
func (g *Gate) submit(ctx context.Context, f hub.Filing) (hub.Request, error) {
	r, err := persist(ctx, g, func() (hub.Request, error) { return g.Hub.File(ctx, f) })
	if g.hubIsAway(err) && f.PayloadRef != "" {
		// If it arrived, a rule or a grant may have approved it, and it will run.
		err = fault.Uncertain.Errorf("the hub went away while taking this, so it may yet happen; check `whogoes requests list` before repeating it")
	}
	return r, err
}

// claim moves a request to running. The caller holds the lock throughout, so a
// request that is running after a lost answer was claimed by this very call.
func (g *Gate) claim(ctx context.Context, approved hub.Request) (hub.Request, error) {
	lost := false
	return persist(ctx, g, func() (hub.Request, error) {
		r, err := g.Hub.Claim(ctx, approved.ID, approved.Hash)
		if lost && fault.KindOf(err) == fault.Conflict {
			if now, err := g.Hub.Request(ctx, approved.ID); err != nil || now.Status == hub.Running {
				return now, err
			}
		}
		lost = lost || g.hubIsAway(err)
		return r, err
	})
}

// begin reports whether this is the first time that a payload runs, whatever the hub remembers.
func (g *Gate) begin(r hub.Request) (first bool, _ error) {
	err := os.Mkdir(g.outbox(r.PayloadRef, begunFile), 0o700)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return false, errNotHeld
	}
	return err == nil, nil
}

// report tells the hub of an outcome, or else keeps it for the next round.
func (g *Gate) report(ctx context.Context, r hub.Request, outcome hub.Outcome) {
	err := g.Hub.Finish(ctx, r.ID, outcome)
	if err == nil {
		g.release(r)
	}
	if err == nil || fault.KindOf(err) == fault.Conflict {
		return
	}
	g.Log.Error("cannot record a request's outcome yet", "request", r.ID, "error", err)
	if kept, err := json.Marshal(outcome); err == nil && isRefOf(r) {
		g.logFailure("cannot keep a request's outcome", config.WriteFile(g.outbox(r.PayloadRef, outcomeFile), kept, 0o600))
	}
}

// conclude ends a request that has begun and that nothing is running: with the
// outcome that was kept, or else as unknown.
func (g *Gate) conclude(ctx context.Context, r hub.Request) {
	var outcome hub.Outcome
	if isRefOf(r) {
		if kept, err := os.ReadFile(g.outbox(r.PayloadRef, outcomeFile)); err == nil && json.Unmarshal(kept, &outcome) == nil {
			g.report(ctx, r, outcome)
			return
		}
	}
	g.finish(ctx, r, nil, fault.Uncertain.Errorf("whogoes stopped while this was running, so it may or may not have happened; check before asking again"))
}
