package router

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/whogoes/whogoes/internal/gate"
)

// Messages can write the link that ends a text as a row of its own, and nothing in
// the first row says that a second will follow.
const (
	// LinkLag is the longest that the second row is known to take.
	LinkLag = 2 * time.Second
	// datingLag allows for the time between a message's date and its row.
	datingLag = time.Second
	// givenLasts outlasts the time in which a link can join a text.
	givenLasts = time.Minute
)

// withLink lets a summons wait for its link, and hears it again.
func (r *Router) withLink(ctx context.Context, a gate.Arrival, h gate.Heard) (_ gate.Heard, audible bool, _ error) {
	if text := h.Message.Text; r.LinkWait == 0 || text == "" || strings.Contains(text, "://") {
		return h, true, nil
	}
	select {
	case <-ctx.Done():
		return h, false, ctx.Err()
	case <-time.After(min(time.Until(a.Seen.Add(r.LinkWait)), time.Until(a.Time.Add(r.LinkWait+datingLag)))):
	}
	return r.Gate.Hear(ctx, h.Channel, a)
}

// given is the messages that have just gone to a responder, by id.
type given struct {
	mu   sync.Mutex
	byID map[string]gift
}

type gift struct {
	name string
	size int
	at   time.Time
}

func (g *given) add(s Summons) {
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.byID, func(_ string, old gift) bool { return time.Since(old.at) > givenLasts })
	if g.byID == nil {
		g.byID = map[string]gift{}
	}
	g.byID[s.Envelope.ID] = gift{s.Name, len(s.Message.Text), time.Now()}
}

func (g *given) find(id string) (gift, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	was, ok := g.byID[id]
	return was, ok
}

// grown tells the owner of a link that has joined a message after it went.
func (r *Router) grown(ctx context.Context, channelID string, a gate.Arrival) error {
	was, ok := r.given.find(a.ID)
	if !ok {
		return nil
	}
	h, audible, err := r.Gate.Hear(ctx, channelID, a)
	if !audible || len(h.Message.Text) <= was.size {
		return err
	}
	if h.Owner {
		r.Tell(h.Origin, fmt.Sprintf("Your message reached @%s without the link that followed it. Send the link again, after some words.", was.name))
	} else {
		r.Warn(channelID, fmt.Sprintf("A message from %s reached @%s without the link that followed it.", h.Speaker(), was.name))
	}
	return nil
}
