package imessage

import (
	"bytes"
	"context"
	"database/sql/driver"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/unicode/norm"
	"modernc.org/sqlite"

	"github.com/whogoes/whogoes/internal/channel/imessage/typedstream"
)

// mayMatch runs inside SQLite, so that only likely rows pay for joins and for
// the trip through the driver. A preview is enough with one of the words, since
// the others may be in its text; a poll's options are in later rows. SQLite tests
// a condition with a subquery last, so the first line rejects plain rows early.
const mayMatch = `(has_words(?4, m.attributedBody, m.text, m.subject) OR +m.cache_has_attachments OR m.balloon_bundle_id NOTNULL)
	AND (has_words(?4, m.attributedBody, m.text, m.subject)
	OR +m.cache_has_attachments AND has_words(?4, m.attributedBody, m.text, m.subject, m.attributedBody,
		(SELECT unhex(group_concat(hex(a.transfer_name) || hex(iif(m.is_audio_message, a.user_info, NULL)), '20'))
		FROM message_attachment_join ma CROSS JOIN attachment a ON a.ROWID = ma.attachment_id WHERE ma.message_id = m.ROWID))
	OR m.balloon_bundle_id NOTNULL AND (` + isPoll + ` OR ` + isLink + ` AND has_a_word(?4, m.attributedBody, m.text, m.subject, m.payload_data)))`

const (
	firstHits = 32
	// sharedSweep is the length from which two stretches are read at once, which pays for a second connection.
	sharedSweep = 1024
	// longestSweep bounds how many hits are held at once.
	longestSweep = 8192
	// searchMargin is how far in time a row can be from its message's head.
	searchMargin = maxPreviews*namedPreviewGap + mirrorGap + time.Second
)

func searchWords(words []string) string {
	return strings.Join(strings.Fields(norm.NFC.String(strings.ToLower(strings.Join(words, " ")))), " ")
}

// search visits the heads of the rows that the cursors find. A head waits until
// no row that is still to come could belong to a newer one.
func (db *database) search(ctx context.Context, hits cursors, visit func(*row) bool) error {
	var waiting []*row // oldest first
	for {
		hit, err := hits.next(ctx, db)
		if err != nil {
			return err
		}
		for n := len(waiting) - 1; n >= 0 && (hit == nil || waiting[n].date-int64(mirrorGap) > hit.date); n-- {
			if !visit(waiting[n]) {
				return nil
			}
			waiting = waiting[:n]
		}
		if hit == nil {
			return nil
		}
		head, err := db.head(ctx, hit)
		if err != nil {
			return err
		}
		if i, found := slices.BinarySearchFunc(waiting, head, func(a, b *row) int { return a.compare(b.position) }); !found {
			waiting = slices.Insert(waiting, i, head)
		}
	}
}

// sweep goes back through history in growing stretches, until one has a hit. It
// reads each stretch forwards, since SQLite finds the next row far sooner than the one before.
func (c *cursor) sweep(ctx context.Context, db *database) error {
	for len(c.rows) == 0 && c.page > 0 {
		stretches, err := c.nextStretches(ctx, db)
		if err != nil {
			return err
		}
		found := make([][]*row, len(stretches))
		var readers errgroup.Group
		for i, args := range stretches {
			readers.Go(func() (err error) {
				found[i], err = db.rows(ctx, 0, c.query, args...)
				slices.Reverse(found[i])
				return err
			})
		}
		if err := readers.Wait(); err != nil {
			return err
		}
		c.rows = slices.Concat(found...)
	}
	return nil
}

// nextStretches moves the cursor back by a page or two, and returns the query's arguments for each.
func (c *cursor) nextStretches(ctx context.Context, db *database) (stretches [][]any, _ error) {
	atOnce := 1
	if c.page >= sharedSweep {
		atOnce = 2
	}
	for len(stretches) < atOnce && c.page > 0 {
		start, err := db.number(ctx, `SELECT CAST(ifnull((SELECT date FROM message WHERE date >= ?1 AND date < ?2 ORDER BY date DESC LIMIT 1 OFFSET ?3 + 0), ?1) AS INTEGER)`,
			c.since, c.before.date, c.page)
		if err != nil {
			return nil, err
		}
		stretches = append(stretches, append([]any{start, c.before.date, c.before.id}, c.args...))
		c.before, c.page = position{start, math.MinInt64}, min(2*c.page, longestSweep)
		if start <= c.since {
			c.page = 0
		}
	}
	return stretches, nil
}

// registerSearch adds has_words and has_a_word. Their arguments are the words,
// a typedstream, and then any number of texts and of blobs with text in them.
func registerSearch(d *sqlite.Driver) {
	for name, all := range map[string]bool{"has_words": true, "has_a_word": false} {
		d.MustRegisterFunction(name, &sqlite.FunctionImpl{
			NArgs: -1, VolatileArgs: true,
			Scalar: func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
				return matches(args, all), nil
			},
		})
	}
}

func matches(args []driver.Value, all bool) bool {
	words, _ := args[0].(string)
	// Joining accents to their letters can make no new match for ASCII.
	asciiOnly := utf8.RuneCountInString(words) == len(words)
	var space [1024]byte
	text := space[:0]
	if body, _ := args[1].([]byte); len(body) > 0 {
		if body = typedstream.Text(body); !asciiOnly {
			body = norm.NFC.Bytes(body)
		}
		text = appendLower(text, body)
	}
	for _, arg := range args[2:] {
		switch arg := arg.(type) {
		case string:
			if !asciiOnly {
				arg = norm.NFC.String(arg)
			}
			text = appendLower(append(text, ' '), []byte(arg))
		case []byte:
			if !asciiOnly && utf8.Valid(arg) { // the names of files
				arg = norm.NFC.Bytes(arg)
			}
			text = appendStrings(text, arg, asciiOnly)
		}
	}
	for word := range strings.SplitSeq(words, " ") {
		if bytes.Contains(text, []byte(word)) != all {
			return !all
		}
	}
	return all
}

// appendLower agrees with strings.ToLower.
func appendLower(dst, s []byte) []byte {
	for i := 0; i < len(s); {
		if c := s[i]; c < utf8.RuneSelf {
			if c-'A' < 26 {
				c += 'a' - 'A'
			}
			dst, i = append(dst, c), i+1
			continue
		}
		r, size := utf8.DecodeRune(s[i:])
		dst, i = utf8.AppendRune(dst, unicode.ToLower(r)), i+size
	}
	return dst
}

// appendStrings appends whatever text an archive may hold, without parsing what
// a stranger may have made. It is there as UTF-8, or as big-endian UTF-16 at
// either alignment, in which ASCII is itself with a zero before each letter.
func appendStrings(dst, archive []byte, asciiOnly bool) []byte {
	dst = append(dst, ' ')
	if asciiOnly {
		for _, c := range archive {
			if c-'A' < 26 {
				c += 'a' - 'A'
			}
			if c != 0 {
				dst = append(dst, c)
			}
		}
		return dst
	}
	dst = appendLower(dst, archive)
	for start := range 2 {
		units := make([]uint16, 0, len(archive)/2)
		for i := start; i+1 < len(archive); i += 2 {
			units = append(units, binary.BigEndian.Uint16(archive[i:]))
		}
		dst = appendLower(dst, []byte(string(utf16.Decode(units))))
	}
	return dst
}
