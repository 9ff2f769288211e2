package imessage

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// A note to self and its received copy share no key. The owner and an agent can
// both write there within a second, so time alone would join one's words to the
// other's. Only the owner's account writes these rows, so their words may decide.

// note is a row in the owner's own chats.
type note struct {
	*body
	gist string
}

func (n note) isBlank() bool { return n.gist == "" && len(n.files) == 0 && !n.isChanged() }

// isChanged means that it may no longer read as it was sent.
func (n note) isChanged() bool { return n.Edited || n.Unsent || n.Unreadable }

func (n note) saysTheSameAs(other note) bool {
	return n.gist == other.gist && (n.gist != "" || len(n.files) > 0 && len(other.files) > 0)
}

func (n note) isOriginalNear(received note) bool {
	return n.row.sent && time.Duration(n.row.date-received.row.date).Abs() <= mirrorGap
}

// notesNear looks in every chat, since a note to one own address can arrive from another.
func (db *database) notesNear(ctx context.Context, r *row, gap time.Duration) ([]*row, error) {
	near, err := db.rows(ctx, 0, db.selectRows(byDate, isMessage+" AND m.date BETWEEN ?1 - ?2 AND ?1 + ?2 ORDER BY m.date, m.ROWID"), r.date, int64(gap))
	return slices.DeleteFunc(near, func(other *row) bool { return !other.self }), err
}

// pairable reads the notes near a row, in the order of writing, if any is a copy.
func (db *database) pairable(ctx context.Context, r *row, gap time.Duration) ([]note, error) {
	rows, err := db.notesNear(ctx, r, gap)
	if err != nil || !slices.ContainsFunc(rows, (*row).isCopy) {
		return nil, err
	}
	slices.SortFunc(rows, func(a, b *row) int { return cmp.Compare(a.id, b.id) })
	bodies, err := db.bodies(ctx, rows)
	notes := make([]note, len(bodies))
	for i, b := range bodies {
		notes[i] = note{b, gist(b.Text)}
	}
	return notes, err
}

// original returns the sent row that a received note to self repeats, or nil.
func (db *database) original(ctx context.Context, received *row) (*row, error) {
	notes, err := db.pairable(ctx, received, 2*mirrorGap)
	if i := slices.IndexFunc(notes, func(n note) bool { return n.row.id == received.id }); i >= 0 {
		return originalOf(notes, i), err
	}
	return nil, err
}

// copiesOf returns the received rows that repeat a sent one.
func (db *database) copiesOf(ctx context.Context, sent *row) (copies []*row, _ error) {
	notes, err := db.pairable(ctx, sent, 3*mirrorGap)
	for i, n := range notes {
		if n.row.isCopy() && time.Duration(n.row.date-sent.date).Abs() <= mirrorGap {
			if original := originalOf(notes, i); original != nil && original.id == sent.id {
				copies = append(copies, n.row)
			}
		}
	}
	return copies, err
}

// originalOf returns nil for a received row that is a note of its own.
func originalOf(notes []note, i int) *row {
	received := notes[i]
	if sent := nearest(notes, i, received.saysTheSameAs); sent != nil {
		return sent
	}
	if received.row.link || received.isBlank() || received.isChanged() {
		return nearest(notes, i, func(note) bool { return true })
	}
	if sent := blankInTurn(notes, i); sent != nil {
		return sent
	}
	return nearest(notes, i, func(n note) bool {
		return n.isChanged() || n.isBlank() && n.row.id > received.row.id && !hasLaterCopy(notes, n.row)
	})
}

func hasLaterCopy(notes []note, blank *row) bool {
	for i, n := range notes {
		if n.row.isCopy() && n.row.id > blank.id && nearest(notes, i, n.saysTheSameAs) == nil && blankInTurn(notes, i) == blank {
			return true
		}
	}
	return false
}

// nearest picks the fitting sent row written last before a copy, or failing that, first after it.
func nearest(notes []note, i int, fits func(note) bool) (sent *row) {
	for j, n := range notes {
		if (j < i || sent == nil) && n.isOriginalNear(notes[i]) && fits(n) {
			sent = n.row
		}
	}
	return sent
}

// blankInTurn pairs a run of sent rows that lack words with the copies after it, in order.
func blankInTurn(notes []note, i int) *row {
	j, ahead := i-1, 0
	for ; j >= 0 && !notes[j].row.sent; j-- {
		if !notes[j].row.link && nearest(notes, j, notes[j].saysTheSameAs) == nil {
			ahead++
		}
	}
	var blanks []*row
	for ; j >= 0 && notes[j].isOriginalNear(notes[i]); j-- {
		if notes[j].isBlank() {
			blanks = append(blanks, notes[j].row)
		}
	}
	if ahead >= len(blanks) {
		return nil
	}
	return blanks[len(blanks)-1-ahead]
}
