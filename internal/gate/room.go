package gate

import (
	"cmp"
	"context"
	"slices"

	"github.com/whogoes/whogoes/internal/channel"
)

// maxPageBytes bounds the words of one listing, and so the memory of all that carries it.
const maxPageBytes = 16 << 20

// room is what a listing can still take.
type room struct{ messages, bytes int }

func (g *Gate) roomFor(messages int) *room { return &room{messages, cmp.Or(g.PageBytes, maxPageBytes)} }

// take bounds a message and reports whether it goes in. The last may overhang,
// so that every page gets somewhere.
func (r *room) take(m *Message) bool {
	if r.full() {
		return false
	}
	m.bound(0)
	r.messages--
	for _, word := range m.words() {
		r.bytes -= len(*word)
	}
	return true
}

func (r *room) full() bool { return r.messages <= 0 || r.bytes <= 0 }

// fill opens envelopes in order, a few at a time, while there is room. It also
// returns how many it got through.
func (v *view) fill(ctx context.Context, r *room, envelopes []channel.Envelope) (all []opened, done int, _ error) {
	for done < len(envelopes) && !r.full() {
		batch := envelopes[done:min(len(envelopes), done+min(defaultLimit, r.messages))]
		messages, err := v.open(ctx, batch)
		if err != nil {
			return nil, 0, err
		}
		for _, m := range messages {
			if !r.take(&m.Message) {
				return all, done + slices.IndexFunc(batch, func(e channel.Envelope) bool { return e.ID == m.ID }), nil
			}
			all = append(all, m)
		}
		done += len(batch)
	}
	return all, done, nil
}
