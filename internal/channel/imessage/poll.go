package imessage

import (
	"context"
	"maps"
	"slices"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
)

// tally replays a poll's later rows.
func (db *database) tally(ctx context.Context, m *body, rows []*row, released channel.Released) (*channel.Poll, error) {
	// A vote may name the row that last changed the options.
	var updates []string
	for _, r := range rows {
		if r.kind < placedSticker {
			updates = append(updates, r.guid, "bp:"+r.guid, "p:0/"+r.guid)
		}
	}
	if len(updates) > 0 {
		more, err := db.responses(ctx, updates)
		if err != nil {
			return nil, err
		}
		rows = append(rows, slices.DeleteFunc(more, func(r *row) bool { return !r.sameChat(m.row) })...)
		slices.SortStableFunc(rows, func(a, b *row) int { return a.compare(b.position) })
	}
	later, err := db.bodies(ctx, slices.DeleteFunc(rows, func(r *row) bool { return r.kind >= placedSticker && r.kind != pollVote }))
	if err != nil {
		return nil, err
	}

	type wording struct{ id, text string }
	seen := map[wording]bool{}
	texts := map[string]string{}
	choices := map[address.Address]*pollItem{}
	latest := m.poll
	for _, b := range append([]*body{m}, later...) {
		if b.poll == nil {
			continue
		}
		e := b.row.envelope()
		allowed := b == m || released(e)
		if b.row.kind == pollVote {
			if allowed {
				choices[e.Author] = b.poll
			}
			continue
		}
		// Each row repeats everybody's options, so the words belong to whoever
		// brought them in, and to whomever that row credits.
		for _, o := range b.poll.Options {
			if w := (wording{o.ID, o.Text}); !seen[w] {
				seen[w] = true
				if allowed && (o.Creator == "" || o.Creator == b.poll.Creator || released(db.credit(e, o.Creator))) {
					texts[o.ID] = o.Text
				}
			}
		}
		if allowed {
			latest = b.poll
		}
	}

	poll := &channel.Poll{Title: m.poll.Title}
	voters := map[string][]address.Address{}
	for _, voter := range slices.Sorted(maps.Keys(choices)) {
		for _, vote := range choices[voter].Votes {
			voters[vote.Option] = append(voters[vote.Option], voter)
		}
	}
	for _, o := range latest.Options {
		if text, ok := texts[o.ID]; ok {
			poll.Options = append(poll.Options, channel.PollOption{Text: text, Voters: slices.Compact(voters[o.ID])})
		}
	}
	return poll, nil
}

// credit returns the envelope that a row would have if a handle had written it.
func (db *database) credit(e channel.Envelope, handle string) channel.Envelope {
	e.Author, e.FromMe = db.person(handle), false
	if db.isMe(e.Author) {
		e.Author, e.FromMe = "", true
	}
	return e
}
