package router

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/gate"
)

const (
	// warnEvery keeps a lasting trouble, or a guest, from flooding the owner.
	warnEvery = 10 * time.Minute
	// lastWords is how long a stopping router goes on telling the owner things.
	lastWords  = 3 * time.Second
	maxNotices = 100
)

type notice struct {
	channel string
	chat    address.Address
	text    string
}

// notices wait here, so that a slow send holds up no command.
type notices struct {
	mu      sync.Mutex
	waiting []notice
	warned  map[string]time.Time
	more    chan struct{}
}

func (n *notices) bell() chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.more == nil {
		n.more = make(chan struct{}, 1)
	}
	return n.more
}

// Tell says something to the owner alone, in their own chat, and returns at once.
// It is about a message, of which only the channel need be set. The text must be
// our own words, never a message's.
func (r *Router) Tell(about gate.Origin, text string) {
	n, next := &r.notices, notice{about.Channel, about.Envelope.Chat, text}
	n.mu.Lock()
	if len(n.waiting) < maxNotices && !slices.Contains(n.waiting, next) {
		n.waiting = append(n.waiting, next)
	}
	n.mu.Unlock()
	select {
	case n.bell() <- struct{}{}:
	default:
	}
}

// Warn is Tell for something that may keep happening: it says the same at most once in ten minutes.
func (r *Router) Warn(channelID, text string) {
	n, now := &r.notices, r.Gate.Now()
	n.mu.Lock()
	maps.DeleteFunc(n.warned, func(_ string, at time.Time) bool { return now.Sub(at) > warnEvery })
	_, told := n.warned[text]
	if n.warned == nil {
		n.warned = map[string]time.Time{}
	}
	if !told {
		n.warned[text] = now
	}
	n.mu.Unlock()
	if !told {
		r.Tell(gate.Origin{Channel: channelID}, text)
	}
}

func (r *Router) sendNotices(ctx context.Context) {
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	context.AfterFunc(ctx, func() { time.AfterFunc(lastWords, cancel) })
	for n, last := &r.notices, false; !last; {
		select {
		case <-n.bell():
		case <-ctx.Done():
			last = true
		}
		n.mu.Lock()
		batch := n.waiting
		n.waiting = nil
		n.mu.Unlock()
		for _, next := range batch {
			if err := r.Gate.Tell(sending, next.channel, next.chat, next.text); err != nil {
				r.Gate.Log.Error("cannot tell the owner", "notice", next.text, "error", err)
			}
		}
	}
}
