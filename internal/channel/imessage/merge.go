package imessage

import (
	"context"
	"time"
)

// Messages can store one message as several rows: a text and its link preview,
// or a note to self and its received copy. The first row is the message's head.
// Others' rows are put together by time and author, never by words, which strangers choose.
const (
	previewGap = 3 * time.Second
	// namedPreviewGap is for a preview whose reply_to_guid names the text. Any row
	// may name the one before it so, however old that is.
	namedPreviewGap = 10 * time.Second
	mirrorGap       = 2 * time.Second

	// maxNeighbours bounds the work that a flood of rows in one chat can cause.
	maxNeighbours = 64
	// maxPreviews is how many previews in a row can belong to one message.
	maxPreviews = 8
)

func (r *row) isCopy() bool { return r.self && !r.sent }

// head returns the first row of the message that r belongs to.
func (db *database) head(ctx context.Context, r *row) (*row, error) {
	if r.isCopy() {
		sent, err := db.original(ctx, r)
		if err != nil {
			return nil, err
		}
		if sent != nil {
			r = sent
		}
	}
	for at, steps := r, 0; steps <= maxPreviews; steps++ {
		if !at.link {
			return at, nil
		}
		earlier, err := db.adjacent(ctx, at, backward)
		if err != nil || earlier == nil || !previews(at, earlier) {
			return at, err
		}
		at = earlier
	}
	return r, nil // too far along a run of links to be part of its first message
}

// tail returns the further rows of the message that starts with head.
func (db *database) tail(ctx context.Context, head *row, maybePreview bool) (links, copies []*row, err error) {
	for at := head; maybePreview && len(links) < maxPreviews; {
		later, err := db.adjacent(ctx, at, forward)
		if err != nil {
			return nil, nil, err
		}
		if later == nil || !previews(later, at) {
			break
		}
		first, err := db.head(ctx, later)
		if err != nil {
			return nil, nil, err
		}
		if first.id != head.id {
			break
		}
		links, at = append(links, later), later
	}
	if !head.self || !head.sent {
		return links, nil, nil
	}
	for _, sent := range append([]*row{head}, links...) {
		more, err := db.copiesOf(ctx, sent)
		if err != nil {
			return nil, nil, err
		}
		copies = append(copies, more...)
	}
	return links, copies, nil
}

func previews(link, earlier *row) bool {
	gap := time.Duration(link.date - earlier.date)
	return link.link && (gap <= previewGap || gap <= namedPreviewGap && link.follows == earlier.guid)
}

// The rows within ?4 of a position, the nearest first.
func backward(i index) string {
	return i.date + " BETWEEN ?1 - ?4 AND ?1 AND (" + i.date + " < ?1 OR " + i.id + " < ?2)" + i.order(" DESC")
}

func forward(i index) string {
	return i.date + " BETWEEN ?1 AND ?1 + ?4 AND (" + i.date + " > ?1 OR " + i.id + " > ?2)" + i.order("")
}

// adjacent returns the nearest row by the same author in the same chat, or nil.
// A row that could be forged is never by the same author as one that could not.
func (db *database) adjacent(ctx context.Context, r *row, direction func(index) string) (nearest *row, err error) {
	i, passed := chatIndex, 0
	if r.undated {
		i = dateIndex
	}
	err = db.eachRow(ctx, db.selectRows(i.from, isMessage+" AND c.ROWID = ?3 AND "+direction(i)),
		[]any{r.date, r.id, r.chatID, int64(namedPreviewGap)}, func(other *row) bool {
			// Both ends must see each other, or a preview would belong to a text that does not show it.
			if other.sent == r.sent && other.trusted == r.trusted && (r.sent || other.handle == r.handle) && other.undated == r.undated {
				nearest = other
			}
			passed++
			return nearest == nil && passed < maxNeighbours
		})
	return nearest, err
}
