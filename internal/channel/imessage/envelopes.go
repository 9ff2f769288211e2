package imessage

import (
	"context"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/whogoes/whogoes/internal/channel"
)

// Envelopes yields the messages that match, newest first.
func (c *Channel) Envelopes(ctx context.Context, q channel.Query) iter.Seq2[channel.Envelope, error] {
	return func(yield func(channel.Envelope, error) bool) {
		more := true
		_, err := use(ctx, c, func(db *database) (struct{}, error) {
			return struct{}{}, db.walk(ctx, q, firstPage, func(r *row) bool {
				more = yield(r.envelope(), nil)
				return more
			})
		})
		if err != nil && more {
			yield(channel.Envelope{}, err)
		}
	}
}

// Envelope finds a message. What is hidden, or is no message, is simply not found.
func (c *Channel) Envelope(ctx context.Context, id string) (channel.Envelope, error) {
	return use(ctx, c, func(db *database) (channel.Envelope, error) {
		r, err := db.find(ctx, id)
		if err != nil {
			return channel.Envelope{}, err
		}
		return r.envelope(), nil
	})
}

func (db *database) find(ctx context.Context, id string) (*row, error) {
	column, key := "m.guid", any(id)
	if n, err := strconv.ParseInt(strings.TrimPrefix(id, rowPrefix), 10, 64); err == nil {
		column, key = "m.ROWID", n
	}
	r, err := db.message(ctx, column, key)
	if err == nil && (r == nil || r.publicID() != id) {
		return nil, errNoMessage()
	}
	return r, err
}

// message returns the first row of the message that holds the row with this key, or nil.
func (db *database) message(ctx context.Context, column string, key any) (*row, error) {
	found, err := db.rows(ctx, 1, db.selectRows(byDate, isMessage+" AND "+column+" = ?"), key)
	if len(found) == 0 {
		return nil, err
	}
	return db.head(ctx, found[0])
}

// rowOf returns the row behind an envelope, also one that lost its Ref on the way.
func (db *database) rowOf(ctx context.Context, e channel.Envelope) (*row, error) {
	if r, ok := e.Ref.(*row); ok {
		return r, nil
	}
	return db.find(ctx, e.ID)
}

const (
	firstPage = 104 // a default read, and the few more that tell whether it is truncated
	lastPage  = 1024
)

// walk visits the first row of each matching message, newest first.
func (db *database) walk(ctx context.Context, q channel.Query, page int, visit func(*row) bool) error {
	since, before := dateOf(q.Since), position{math.MaxInt64 - int64(searchMargin), 0}
	if q.Before != nil {
		r, err := db.rowOf(ctx, *q.Before)
		if err != nil {
			return err
		}
		before = r.position
	}
	words := searchWords(q.Words)
	cursors, err := db.cursors(ctx, q, words, since, before, page)
	if err != nil {
		return err
	}
	wanted := func(r *row) bool {
		return r.date >= since && r.compare(before) < 0 && (!q.Incoming || !r.sent && !r.self) && (q.Chat == "" || covers(q.Chat, r.chat))
	}
	if words != "" {
		return db.search(ctx, cursors, func(r *row) bool { return !wanted(r) || visit(r) })
	}
	for last := int64(0); ; {
		r, err := cursors.next(ctx, db)
		if r == nil {
			return err
		}
		if r.id == last || !wanted(r) {
			continue
		}
		last = r.id
		if head, err := db.head(ctx, r); err != nil || head == r && !visit(r) {
			return err
		}
	}
}

// cursor pages through one index.
type cursor struct {
	query  string
	args   []any // after those for the range
	since  int64
	before position
	page   int // 0 once there is no more
	rows   []*row
	// sweeps means that the query runs oldest first, and that a page counts the
	// rows that it looks at, not those that it finds.
	sweeps bool
}

type cursors []*cursor

// cursors returns one cursor on the date index, or one for each chat row of a conversation.
func (db *database) cursors(ctx context.Context, q channel.Query, words string, since int64, before position, page int) (cursors, error) {
	filter, args := isMessage, []any(nil)
	if words != "" {
		filter, args, page = mayMatch+" AND "+filter, []any{words}, firstHits
		since, before.date = max(since, math.MinInt64+int64(searchMargin))-int64(searchMargin), before.date+int64(searchMargin)
	}
	if q.Incoming {
		filter += " AND +m.is_from_me IS NOT 1"
	}
	along := func(i index, filter string, args ...any) *cursor {
		sweeps, direction := words != "" && i == dateIndex, " DESC"
		if sweeps {
			direction = ""
		}
		// There is no LIMIT, because SQLite would compile the statement again for each value.
		query := db.selectRows(i.from, i.date+" BETWEEN ?1 AND ?2 AND ("+i.date+" < ?2 OR "+i.id+" < ?3) AND "+filter+i.order(direction))
		return &cursor{query, args, since, before, page, nil, sweeps}
	}
	if q.Chat == "" {
		return cursors{along(dateIndex, filter, args...)}, nil
	}
	ids, err := db.chatRows(ctx, q.Chat)
	var all cursors
	for _, chat := range ids {
		i := chatIndex
		if undated, err := db.hasUndated(ctx, chat); err != nil {
			return nil, err
		} else if undated {
			i = dateIndex
		}
		all = append(all, along(i, filter+" AND c.ROWID = ?", append(slices.Clone(args), chat)...))
	}
	return all, err
}

// next returns the newest row that is left, or nil.
func (all cursors) next(ctx context.Context, db *database) (*row, error) {
	var newest *cursor
	for _, c := range all {
		if err := c.fill(ctx, db); err != nil {
			return nil, err
		}
		if len(c.rows) > 0 && (newest == nil || c.rows[0].compare(newest.rows[0].position) > 0) {
			newest = c
		}
	}
	if newest == nil {
		return nil, nil
	}
	r := newest.rows[0]
	newest.rows = newest.rows[1:]
	return r, nil
}

func (c *cursor) fill(ctx context.Context, db *database) (err error) {
	if c.sweeps {
		return c.sweep(ctx, db)
	}
	if len(c.rows) > 0 || c.page == 0 {
		return nil
	}
	c.rows, err = db.rows(ctx, c.page, c.query, append([]any{c.since, c.before.date, c.before.id}, c.args...)...)
	if len(c.rows) < c.page {
		c.page = 0
	} else {
		c.before, c.page = c.rows[len(c.rows)-1].position, min(2*c.page, lastPage)
	}
	return err
}
