package gate

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
)

const (
	// A watcher that fails is started again after a wait that doubles between these.
	firstRetry = 250 * time.Millisecond
	lastRetry  = time.Minute
	// settingsPulse is how soon a change of the settings is noticed when nothing else happens.
	settingsPulse = 500 * time.Millisecond
	maxStreams    = 100
)

// bell wakes one listener. Ringing never waits, so a slow listener stalls nobody.
type bell chan struct{}

func newBell() bell { return make(bell, 1) }

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// watchers is the one watcher of each channel that has listeners.
type watchers struct {
	mu      sync.Mutex
	running map[any]*watcher
	streams map[string]int // by agent
	stopped bool
	work    sync.WaitGroup
}

type watcher struct {
	bells  map[bell]bool
	cancel func()
	// awake means that it is up to date. If not, err is why, unless it is still starting.
	awake bool
	err   error
}

// join has b rung by the watcher of a source, and starts that if b is its first listener.
func (all *watchers) join(source any, watch func(context.Context, func()) error, b bell) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.stopped {
		return
	}
	w := all.running[source]
	if w == nil {
		ctx, cancel := context.WithCancel(context.Background())
		w = &watcher{bells: map[bell]bool{}, cancel: cancel}
		if all.running == nil {
			all.running = map[any]*watcher{}
		}
		all.running[source] = w
		all.work.Go(func() { all.keep(ctx, w, watch) })
	}
	w.bells[b] = true
}

// leave stops a watcher with its last listener.
func (all *watchers) leave(source any, b bell) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if w := all.running[source]; w != nil {
		if delete(w.bells, b); len(w.bells) == 0 {
			w.cancel()
			delete(all.running, source)
		}
	}
}

func (all *watchers) keep(ctx context.Context, w *watcher, watch func(context.Context, func()) error) {
	report := func(err error) {
		all.mu.Lock()
		defer all.mu.Unlock()
		w.awake, w.err = err == nil, err
		for b := range w.bells {
			b.ring()
		}
	}
	for wait := firstRetry; ; wait = min(2*wait, lastRetry) {
		began := time.Now()
		err := watch(ctx, func() { report(nil) })
		if ctx.Err() != nil {
			return
		}
		if report(err); time.Since(began) > lastRetry {
			wait = firstRetry
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

func (all *watchers) state(source any) (awake bool, _ error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if w := all.running[source]; w != nil {
		return w.awake, w.err
	}
	return false, nil
}

func (all *watchers) closed() bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.stopped
}

func (all *watchers) stop() {
	all.mu.Lock()
	all.stopped = true
	for _, w := range all.running {
		w.cancel()
		for b := range w.bells {
			b.ring()
		}
	}
	all.running = nil
	all.mu.Unlock()
	all.work.Wait()
}

func (all *watchers) openStream(agent string) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.streams[agent] == maxStreams {
		return fault.Throttled.Errorf("agent %s has %d streams open, which is the most; close one", agent, maxStreams)
	}
	remember(&all.streams, agent, all.streams[agent]+1)
	return nil
}

func (all *watchers) closeStream(agent string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.streams[agent]--
}

// watchOwner wakes its caller when the rules, the requests or the settings
// change, or can no longer be read.
func (g *Gate) watchOwner(ctx context.Context, wake func()) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		for seen := int64(0); err == nil; wake() {
			seen, err = g.Hub.Wait(ctx, seen)
		}
		return err
	})
	group.Go(func() error {
		var seen *config.Config
		for ticks := time.Tick(settingsPulse); ; {
			cfg, err := g.Home.Load()
			if err != nil {
				return err
			}
			if cfg != seen {
				seen = cfg
				wake()
			}
			select {
			case <-ctx.Done():
				return nil
			case <-ticks:
			}
		}
	})
	return group.Wait()
}

// follower is one listener's hold on one channel.
type follower struct {
	all    *watchers
	bell   bell
	source channel.Watcher
	// catchingUp lasts from a saved position until the first batch with no more after it.
	catchingUp bool
	// trouble is the failure that the listener was last told of.
	trouble string
	// retryAt keeps one channel's news from hurrying the retries of another.
	retryAt time.Time
}

// next returns the changes after a position, unless the watcher is still
// starting. Source is the channel under the present settings.
func (f *follower) next(ctx context.Context, source channel.Watcher, at channel.Position, released channel.Released) (_ channel.Batch, awake bool, err error) {
	if source != f.source {
		f.leave()
		f.source = source
		f.all.join(source, source.Watch, f.bell)
	}
	if awake, err = f.all.state(source); !awake {
		return channel.Batch{}, false, err
	}
	batch, err := source.Changes(ctx, channel.Reader{Position: at, CatchingUp: f.catchingUp, Released: released})
	return batch, err == nil, err
}

func (f *follower) leave() { f.all.leave(f.source, f.bell) }

// isNewTrouble keeps a listener from hearing of one failure again and again.
func (f *follower) isNewTrouble(err error) bool {
	known := f.trouble
	f.trouble = err.Error()
	return f.trouble != known
}

// troubleRetry is how soon a listener reads again after a failure.
const troubleRetry = 2 * time.Second

// sleep waits for either bell, for due if it is set, or for ctx to end. It
// reports whether the owner's bell rang.
func sleep(ctx context.Context, news, owner bell, due time.Time) bool {
	var timer <-chan time.Time
	if !due.IsZero() {
		timer = time.After(time.Until(due))
	}
	select {
	case <-owner:
		return true
	case <-news:
	case <-timer:
	case <-ctx.Done():
	}
	return false
}
