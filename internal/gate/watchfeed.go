package gate

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
)

const (
	// feedOwner holds the feeds' cursors. No agent can have this name.
	feedOwner = "(feed)"
	// lateAfter is the age at which a message counts as caught up on, as after sleep.
	lateAfter = 15 * time.Minute
	// settling is how long Messages may go on correcting a row.
	settling = 300 * time.Millisecond
)

// Arrival is a new message's envelope. It has not been judged.
type Arrival struct {
	channel.Envelope
	// Self means that the owner's account wrote it to its own address.
	Self bool
	// CatchUp means that it came while the feed was not running, or is over 15 minutes old.
	CatchUp bool
	// Grown means that it has come before, and that a link has joined it since.
	Grown bool
	Seen  time.Time
}

// Missed is the error by which a feed tells of a gap.
type Missed struct{ channel.Gap }

func (m *Missed) Error() string {
	return fmt.Sprintf("messages from %s to %s may have been missed: %s", stamp(m.Since), stamp(m.Until), m.Cause)
}

// Feed yields the envelope of every new message on a channel, strangers' and the
// owner's too, in order and however slow its consumer is. It is for the router in
// this process, never for an agent, and goes on during a pause.
//
// A new cursor starts at the moment of this call. It is saved past an arrival
// when the loop's body ends other than by leaving the loop, so a crash repeats at
// most the one in hand. An error does not end the feed: a failure is yielded once
// and tried again, and a gap is a *Missed. It ends with ctx, or when the gate closes.
func (g *Gate) Feed(ctx context.Context, channelID, cursorName string) iter.Seq2[Arrival, error] {
	start := &feed{Gate: g, channelID: channelID, name: channelID + "/" + cursorName}
	start.run(ctx, true, func(Arrival, error) bool { return false }) // a failure here shows again below
	return func(yield func(Arrival, error) bool) {
		(&feed{Gate: g, channelID: channelID, name: start.name, begunNow: start.begunNow}).run(ctx, false, yield)
	}
}

type feed struct {
	*Gate
	follower
	channelID, name string
	at              channel.Position
	// begunNow means that the cursor is new, so there is nothing to catch up on.
	begunNow bool
}

// run follows the channel, or with onlyStart, returns once the cursor exists.
func (f *feed) run(ctx context.Context, onlyStart bool, yield func(Arrival, error) bool) {
	f.follower = follower{all: &f.watchers, bell: newBell()}
	defer f.leave()
	owner := newBell()
	f.watchers.join(f.Gate, f.watchOwner, owner)
	defer f.watchers.leave(f.Gate, owner)

	for ctx.Err() == nil && !f.watchers.closed() {
		var due time.Time
		var err error
		if f.at == "" {
			err = f.loadCursor(ctx, feedOwner, f.name, &f.at)
			f.catchingUp = f.at != "" && !f.begunNow
		}
		if err == nil && (!onlyStart || f.at == "") {
			var more bool
			if due, more, err = f.step(ctx, yield); !more {
				return
			}
		}
		switch {
		case ctx.Err() != nil, onlyStart && f.at != "":
			return
		case err != nil:
			if due = time.Now().Add(troubleRetry); f.isNewTrouble(err) && !yield(Arrival{}, err) {
				return
			}
		}
		sleep(ctx, f.bell, owner, due)
	}
}

// step yields one batch. More is false if the consumer has left.
func (f *feed) step(ctx context.Context, yield func(Arrival, error) bool) (due time.Time, more bool, _ error) {
	ch, err := f.currentChannel(f.channelID)
	if err != nil {
		return due, true, err
	}
	source, ok := ch.(channel.Watcher)
	if !ok {
		return due, true, fault.Unsupported.Errorf("channel %s cannot be watched", f.channelID)
	}
	set, _, err := f.currentPolicy(ctx, f.channelID)
	if err != nil {
		return due, true, err
	}
	batch, awake, err := f.next(ctx, source, f.at, func(e channel.Envelope) bool { return e.FromMe || set.Released(e) })
	if !awake {
		return due, true, err
	}
	f.begunNow = f.begunNow || f.at == ""
	seen := time.Now()
	for _, c := range batch.Changes {
		switch {
		case ctx.Err() != nil:
			return due, false, ctx.Err()
		case c.Kind == channel.Missed:
			more = yield(Arrival{}, &Missed{c.Gap})
		case c.Kind == channel.Arrived, c.Grown:
			more = yield(Arrival{c.Message, c.Self, f.catchingUp || seen.Sub(c.Message.Time) > lateAfter, c.Grown, seen}, nil)
		default:
			continue
		}
		if !more {
			return due, false, nil
		}
		if err := f.advance(ctx, c.Position); err != nil {
			return due, true, err
		}
	}
	if err := f.advance(ctx, batch.Position); err != nil {
		return due, true, err
	}
	if f.trouble, f.catchingUp = "", f.catchingUp && batch.More; batch.More {
		f.bell.ring()
	}
	return batch.Due, true, nil
}

// advance moves on even if it cannot save, so that nothing is yielded twice.
func (f *feed) advance(ctx context.Context, to channel.Position) error {
	if to == f.at {
		return nil
	}
	f.at = to
	return f.saveCursor(context.WithoutCancel(ctx), feedOwner, f.name, to)
}

func (g *Gate) currentChannel(id string) (channel.Channel, error) {
	cfg, err := g.Home.Load()
	if err != nil {
		return nil, err
	}
	spec, err := cfg.Channel(id)
	if err != nil {
		return nil, err
	}
	return g.channel(cfg, spec)
}

// Settled waits until an arrival is 300 ms old and reads its envelope again, as
// one message with any preview and copy that have come by then. Use it before
// acting on a command. One that has gone meanwhile is fault.NotFound.
func (g *Gate) Settled(ctx context.Context, channelID string, a Arrival) (Arrival, error) {
	ch, err := g.currentChannel(channelID)
	settler, ok := ch.(channel.Settler)
	if !ok {
		return a, err
	}
	select {
	case <-ctx.Done():
		return Arrival{}, ctx.Err()
	case <-time.After(time.Until(a.Seen.Add(settling))):
	}
	now, err := settler.Reread(ctx, a.Envelope)
	a.Envelope, a.Self = now.Message, now.Self
	return a, err
}
