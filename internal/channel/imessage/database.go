package imessage

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"

	"github.com/whogoes/whogoes/internal/address"
)

const (
	maxConnections = 4
	maxRemembered  = 1 << 13

	// A command reads most pages once, and fresh memory costs it more than reading
	// again does. A channel that outlives shortLife calls gets a cache worth keeping.
	shortLife  = 64
	smallCache = 48 // pages
	largeCache = 500
)

// database is one opening of the file, with all that was learnt from it. No
// query stays open while a caller runs, so one connection serves a whole command
// and Messages' checkpoints are never held up.
type database struct {
	Options
	file    fs.FileInfo
	pool    *sql.DB
	users   atomic.Int32
	columns []string // of the message table

	statements memo[string, *sql.Stmt]
	preparing  sync.Mutex
	addresses  memo[string, address.Address]
	chats      memo[address.Address, chatIDs]
	renames    memo[int64, rename]
}

// use runs work on the current database, and explains its errors.
func use[T any](ctx context.Context, c *Channel, work func(*database) (T, error)) (result T, err error) {
	db, err := c.acquire(ctx)
	if err == nil {
		result, err = work(db)
		err = errors.Join(err, db.release())
	}
	return result, c.opts.explain(err)
}

// acquire opens the file anew if it has changed, since an open connection would
// go on reading one that a restore has replaced. Ordinary commits go to the WAL
// and leave the file alone.
func (c *Channel) acquire(ctx context.Context) (*database, error) {
	file, err := os.Stat(c.opts.DB)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	cache := smallCache
	if c.calls++; c.calls >= shortLife {
		cache = largeCache
	}
	if c.current == nil || !unchanged(c.current.file, file) || c.calls == shortLife {
		if err := c.retire(); err != nil {
			return nil, err
		}
		if c.current, err = open(ctx, c.opts, file, cache); err != nil {
			return nil, err
		}
	}
	c.current.users.Add(1)
	return c.current, nil
}

func unchanged(then, now fs.FileInfo) bool {
	return os.SameFile(then, now) && then.ModTime().Equal(now.ModTime()) && then.Size() == now.Size()
}

func (c *Channel) retire() error {
	db := c.current
	if db == nil {
		return nil
	}
	c.current = nil
	return db.release()
}

func (db *database) release() error {
	if db.users.Add(-1) > 0 {
		return nil
	}
	return db.pool.Close()
}

func open(ctx context.Context, opts Options, file fs.FileInfo, cache int) (*database, error) {
	if !file.Mode().IsRegular() {
		return nil, errNotAFile
	}
	// Never immutable=1: it ignores the WAL, where the newest messages are.
	name := fmt.Sprintf("file:%s?mode=ro&_pragma=busy_timeout(2000)&_pragma=cache_size(%d)", url.PathEscape(opts.DB), cache)
	db := &database{Options: opts, file: file, pool: sql.OpenDB(&connector{name: name, path: opts.DB, file: file})}
	db.pool.SetMaxOpenConns(maxConnections)
	db.pool.SetMaxIdleConns(maxConnections)
	db.pool.SetConnMaxIdleTime(time.Minute)
	db.users.Store(1)
	rows, err := db.pool.QueryContext(ctx, "SELECT * FROM message LIMIT 0")
	if err == nil {
		db.columns, err = rows.Columns()
		err = errors.Join(err, rows.Err(), rows.Close())
	}
	if err != nil {
		return nil, errors.Join(err, db.release())
	}
	return db, nil
}

// connector has a driver of its own, so that only our connections get the search functions.
type connector struct {
	name, path string
	file       fs.FileInfo
	used       atomic.Bool
}

var searchingDriver = sync.OnceValue(func() *sqlite.Driver {
	d := &sqlite.Driver{}
	registerSearch(d)
	return d
})

func (c *connector) Driver() driver.Driver { return searchingDriver() }

// Connect refuses to add a connection to a file that has taken the first one's
// place. One call could otherwise carry a ROWID from one database to the other.
func (c *connector) Connect(context.Context) (driver.Conn, error) {
	conn, err := c.Driver().Open(c.name)
	if err == nil && c.used.Swap(true) && !os.SameFile(c.file, statOrNil(c.path)) {
		return nil, errors.Join(errReplaced, conn.Close())
	}
	return conn, err
}

// column names a column of the message m, or NULL where macOS is too old to have it.
func (db *database) column(name string) string {
	if slices.Contains(db.columns, name) {
		return "m." + name
	}
	return "NULL"
}

// each scans the rows of a query into the same variables, until visit returns
// false. Visit must not run a query.
func (db *database) each(ctx context.Context, query string, args, into []any, visit func() bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// Every query is short, and watching a context would start two goroutines for each.
	ctx = context.WithoutCancel(ctx)
	statement, err := db.prepare(ctx, query)
	if err != nil {
		return err
	}
	rows, err := statement.QueryContext(ctx, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return errUnexpectedValue // Scan's own error would quote it
		}
		if !visit() {
			break
		}
	}
	return rows.Err()
}

func (db *database) number(ctx context.Context, query string, args ...any) (n int64, err error) {
	err = db.each(ctx, query, args, []any{&n}, func() bool { return false })
	return n, err
}

func (db *database) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	if statement, ok := db.statements.get(query); ok {
		return statement, nil
	}
	db.preparing.Lock()
	defer db.preparing.Unlock()
	if statement, ok := db.statements.get(query); ok {
		return statement, nil
	}
	statement, err := db.pool.PrepareContext(ctx, query)
	if err == nil {
		db.statements.put(query, statement)
	}
	return statement, err
}

// memo is a map for concurrent use that starts afresh when it grows large.
type memo[K comparable, V any] struct {
	mu      sync.RWMutex
	entries map[K]V
}

func (m *memo[K, V]) get(key K) (V, bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	v, ok := m.entries[key]
	return v, ok
}

func (m *memo[K, V]) put(key K, v V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries == nil || len(m.entries) >= maxRemembered {
		m.entries = map[K]V{}
	}
	m.entries[key] = v
}
