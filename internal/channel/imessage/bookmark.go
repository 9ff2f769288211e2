package imessage

import (
	"context"
	"encoding/json"
	"hash/crc32"
	"maps"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/channel"
)

const (
	// iCloud adds old messages as new rows, so a row is news only if it is dated
	// at most this long before the newest one that the reader has passed.
	liveSlack    = 15 * time.Minute
	catchUpSlack = time.Hour
	// lullGrace is how long, after a quiet time ends, messages from within it may
	// still come. A Mac that slept or was offline fetches them in no set order.
	lullGrace = 10 * time.Minute

	// editReach is how many of the latest rows are watched for edits, which have no index.
	editReach = 500
	maxRecent = 16
)

// bookmark is a channel.Position. Its times are Messages' dates.
type bookmark struct {
	// High is the last ROWID passed. Anchor sums up that row's GUID, by which
	// another database is told from this one.
	High   int64  `json:"h"`
	Anchor uint32 `json:"a"`
	// Newest is the latest date passed, and at first the time of starting.
	Newest int64 `json:"n"`
	// Floor is a date up to which nothing is news.
	Floor int64 `json:"f,omitempty"`
	// Lull is what Newest was before a quiet time. It counts until LullEnds.
	Lull     int64 `json:"l,omitempty"`
	LullEnds int64 `json:"e,omitempty"`
	// Waiting is the rows up to High that were incomplete, with when each was first seen.
	Waiting map[int64]int64 `json:"w,omitempty"`
	// Edits is the revision of each edited row within editReach.
	Edits map[int64]int64 `json:"d,omitempty"`
	// Recent sums up the ids of the last messages told.
	Recent []uint32 `json:"r,omitempty"`
}

func readBookmark(p channel.Position) (b bookmark, ok bool) {
	b = bookmark{Waiting: map[int64]int64{}, Edits: map[int64]int64{}}
	return b, json.Unmarshal([]byte(p), &b) == nil && b.Newest != 0
}

func (b *bookmark) position() channel.Position {
	encoded, _ := json.Marshal(b) // numbers always encode
	return channel.Position(encoded)
}

func sum(id string) uint32 { return crc32.ChecksumIEEE([]byte(id)) }

func (b *bookmark) told(r *row) bool { return slices.Contains(b.Recent, sum(r.publicID())) }

func (b *bookmark) remember(r *row) {
	b.Recent = append(b.Recent[max(0, len(b.Recent)+1-maxRecent):], sum(r.publicID()))
}

// isHistory reports whether a date is too early to be news.
func (b *bookmark) isHistory(date, now int64, slack time.Duration) bool {
	latest := b.Newest
	if now < b.LullEnds {
		latest = b.Lull
	}
	return date <= b.Floor || date < latest-int64(slack)
}

// passDate keeps future dates out, which would make history of all that follows.
func (b *bookmark) passDate(date, now int64) {
	if date = min(date, now); date-b.Newest > int64(liveSlack) {
		if now >= b.LullEnds {
			b.Lull = b.Newest
		}
		b.LullEnds = now + int64(lullGrace)
	}
	b.Newest = max(b.Newest, date)
}

func (b *bookmark) forgetOldEdits() {
	maps.DeleteFunc(b.Edits, func(id, _ int64) bool { return id <= b.High-editReach })
}

// place puts a bookmark just before the first row dated after b.Newest, or else at the end.
func (db *database) place(ctx context.Context, b *bookmark, now int64) (err error) {
	var guid string
	b.High, b.Waiting = 0, map[int64]int64{}
	err = db.each(ctx, `SELECT ROWID, guid FROM message
		WHERE ROWID < ifnull((SELECT min(+ROWID) FROM message WHERE date > ? AND date <= ?), 1 << 62) ORDER BY ROWID DESC`,
		[]any{b.Newest, now}, []any{&b.High, &guid}, func() bool { return false })
	if err != nil {
		return err
	}
	b.Anchor = sum(guid)
	b.Edits, err = db.revisions(ctx, b.High)
	return err
}

// holds reports whether a bookmark was made in this database. ROWIDs are never
// reused in one, so a row that is gone was deleted if the sequence has passed it.
func (db *database) holds(ctx context.Context, b *bookmark) (bool, error) {
	var guid string
	var found bool
	err := db.each(ctx, "SELECT guid FROM message WHERE ROWID = ?", []any{b.High}, []any{&guid}, func() bool {
		found = true
		return false
	})
	if err != nil || found {
		return sum(guid) == b.Anchor, err
	}
	last, err := db.number(ctx, "SELECT seq FROM sqlite_sequence WHERE name = 'message'")
	return last >= b.High, err
}

// revision is 0 for a row as it was sent, and changes with each edit or unsend.
func (db *database) revision() string {
	return "CAST(max(ifnull(" + db.column("date_edited") + ", 0), ifnull(" + db.column("date_retracted") + ", 0)) / 1000000 AS INTEGER)"
}

func (db *database) revisions(ctx context.Context, high int64) (map[int64]int64, error) {
	all := map[int64]int64{}
	var id, revision int64
	err := db.each(ctx, "SELECT m.ROWID, "+db.revision()+" AS revision FROM message m WHERE m.ROWID BETWEEN ? AND ? AND revision <> 0",
		[]any{high - editReach + 1, high}, []any{&id, &revision}, func() bool {
			all[id] = revision
			return true
		})
	return all, err
}
