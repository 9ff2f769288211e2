package mailbox

import (
	"context"
	"database/sql"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/store"
)

//go:embed migrations/*.sql
var migrations embed.FS

// The two ends of a floor.
const (
	nothingCovered    = math.MaxInt64
	everythingCovered = math.MinInt64
)

// coverage says that, as of cursor, the live rows from floor on are the whole mailbox.
type coverage struct {
	cursor string
	floor  int64
	// version rises whenever a row stops being live. A listing that began
	// earlier may hold that row, so it must not make rows live.
	version int64
}

// update takes a coverage to a new cursor.
type update struct {
	cursor        string
	present, gone []string
	restart       bool
}

type cache struct{ db *sql.DB }

func cacheFault(err error) error {
	if err == nil {
		return nil
	}
	return fault.Unavailable.Errorf("the mail cache cannot be used: %w; it is safe to delete envelopes.db in the channel's folder", err)
}

func openCache(ctx context.Context, dir, basis string) (*cache, error) {
	if dir == "" {
		return nil, fault.Config.Errorf("the mail channel has no folder for its cache")
	}
	files, err := fs.Sub(migrations, "migrations")
	if err = errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return nil, cacheFault(err)
	}
	db, err := store.OpenSQLite(ctx, filepath.Join(dir, "envelopes.db"), files)
	if err != nil {
		return nil, cacheFault(err)
	}
	c := &cache{db}
	_, err = c.writeIf(ctx,
		statement{`UPDATE coverage SET basis = ?1, cursor = '', floor = ?2, version = version + 1 WHERE basis != ?1`, []any{basis, int64(nothingCovered)}},
		statement{`DELETE FROM entries`, nil},
		statement{`DELETE FROM arrivals`, nil},
		statement{`UPDATE watching SET looked = 0`, nil})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return c, nil
}

type statement struct {
	sql  string
	args []any
}

// writeIf runs the statements in one transaction, unless the first changes no row.
func (c *cache) writeIf(ctx context.Context, statements ...statement) (bool, error) {
	tx, err := c.db.BeginTx(ctx, nil)
	if err != nil {
		return false, cacheFault(err)
	}
	defer tx.Rollback() //nolint:errcheck // it has no effect after Commit
	for i, s := range statements {
		result, err := tx.ExecContext(ctx, s.sql, s.args...)
		if err != nil {
			return false, cacheFault(err)
		}
		if n, err := result.RowsAffected(); err != nil || i == 0 && n == 0 {
			return false, cacheFault(err)
		}
	}
	return true, cacheFault(tx.Commit())
}

const amongIDs = `id IN (SELECT value FROM json_each(?))`

func idList(ids []string) string {
	list, _ := json.Marshal(ids) // strings always encode
	return string(list)
}

func (c *cache) coverage(ctx context.Context) (v coverage, err error) {
	err = c.db.QueryRowContext(ctx, `SELECT cursor, floor, version FROM coverage`).Scan(&v.cursor, &v.floor, &v.version)
	return v, cacheFault(err)
}

// apply reports false if the coverage has moved on from old.
func (c *cache) apply(ctx context.Context, old coverage, u update) (bool, error) {
	const advance = `UPDATE coverage SET cursor = ?, version = version + ? WHERE cursor = ? AND version = ?`
	switch {
	case u.restart:
		return c.writeIf(ctx,
			statement{advance, []any{u.cursor, 1, old.cursor, old.version}},
			statement{`UPDATE coverage SET floor = ?`, []any{int64(nothingCovered)}},
			statement{`UPDATE entries SET live = 0 WHERE live`, nil})
	case u.cursor == old.cursor && len(u.present)+len(u.gone) == 0:
		return true, nil
	}
	return c.writeIf(ctx,
		statement{advance, []any{u.cursor, min(len(u.gone), 1), old.cursor, old.version}},
		statement{`UPDATE entries SET live = 1 WHERE ` + amongIDs, []any{idList(u.present)}},
		statement{`DELETE FROM entries WHERE ` + amongIDs, []any{idList(u.gone)}})
}

// extend makes remembered entries live and lowers the floor, if version still holds.
func (c *cache) extend(ctx context.Context, version int64, entries []Entry, floor int64) error {
	_, err := c.writeIf(ctx,
		statement{`UPDATE coverage SET floor = min(floor, ?) WHERE version = ?`, []any{floor, version}},
		statement{`UPDATE entries SET live = 1 WHERE ` + amongIDs, []any{idList(idsOf(entries))}})
	return err
}

func (c *cache) remember(ctx context.Context, entries []Entry) error {
	if len(entries) == 0 {
		return nil
	}
	statements := make([]statement, len(entries))
	for i, e := range entries {
		statements[i] = statement{
			`INSERT INTO entries (` + columns + `) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
			ON CONFLICT DO UPDATE SET time = ?2, author = ?3, sent = ?4, recipients = ?5, trust = ?6, doubt = ?7`,
			e.values(),
		}
	}
	_, err := c.writeIf(ctx, statements...)
	return err
}

const columns = `id, time, author, sent, recipients, trust, doubt`

// values is in the order of columns.
func (e Entry) values() []any {
	return []any{e.ID, e.Time.UnixMilli(), string(e.From), e.Sent, e.recipients(), int(e.Trust), e.Doubt}
}

func (e Entry) recipients() string {
	to := make([]string, len(e.To))
	for i, a := range e.To {
		to[i] = string(a)
	}
	return strings.Join(to, "\n")
}

func (c *cache) read(ctx context.Context, where string, args ...any) (entries []Entry, _ error) {
	found, err := c.scan(ctx, `SELECT 0, `+columns+` FROM entries WHERE `+where, args...)
	for _, n := range found {
		entries = append(entries, n.Entry)
	}
	return entries, err
}

// numbered is an entry with its place among the arrivals.
type numbered struct {
	seq int64
	Entry
}

// scan runs a query for a number and the columns.
func (c *cache) scan(ctx context.Context, query string, args ...any) ([]numbered, error) {
	rows, err := c.db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, cacheFault(err)
	}
	defer rows.Close()
	var entries []numbered
	for rows.Next() {
		var e numbered
		var ms int64
		var to string
		if err := rows.Scan(&e.seq, &e.ID, &ms, &e.From, &e.Sent, &to, &e.Trust, &e.Doubt); err != nil {
			return nil, cacheFault(err)
		}
		e.Time = time.UnixMilli(ms).UTC()
		for a := range strings.Lines(to) {
			e.To = append(e.To, address.Address(strings.TrimSuffix(a, "\n")))
		}
		entries = append(entries, e)
	}
	return entries, cacheFault(rows.Err())
}

func (c *cache) lookUp(ctx context.Context, ids []string) (map[string]Entry, error) {
	entries, err := c.read(ctx, amongIDs, idList(ids))
	known := make(map[string]Entry, len(entries))
	for _, e := range entries {
		known[e.ID] = e
	}
	return known, err
}

func (c *cache) liveIDs(ctx context.Context, since int64) (map[string]bool, error) {
	entries, err := c.read(ctx, `live AND time >= ?`, since)
	live := make(map[string]bool, len(entries))
	for _, e := range entries {
		live[e.ID] = true
	}
	return live, err
}

// covered returns a coverage and the entries of a span that it vouches for, newest first.
func (c *cache) covered(ctx context.Context, since, until int64) (coverage, []Entry, error) {
	for {
		before, err := c.coverage(ctx)
		if err != nil {
			return before, nil, err
		}
		entries, err := c.read(ctx, `live AND time >= ? AND time < ? ORDER BY time DESC, id DESC`, max(since, before.floor), until)
		if err != nil {
			return before, nil, err
		}
		if after, err := c.coverage(ctx); err != nil || after.version == before.version {
			return before, entries, err
		}
	}
}
