// Package store opens whogoes's own databases and keeps their schemas current.
//
// A database is safe for several processes at once, and durable at each commit.
// A SQLite file is private to its user, and what is deleted from it is
// overwritten. The hub's migrations also run on PostgreSQL, unchanged.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the "sqlite" driver

	"github.com/whogoes/whogoes/internal/fault"
)

//go:embed hub/*.sql gate/*.sql
var schemas embed.FS

// HubSchema holds the hub's migrations: rules, requests, accounts, the audit trail.
func HubSchema() fs.FS { return schema("hub") }

// GateSchema holds the migrations of what a gate keeps to itself.
func GateSchema() fs.FS { return schema("gate") }

func schema(name string) fs.FS {
	sub, err := fs.Sub(schemas, name)
	if err != nil {
		panic(err)
	}
	return sub
}

// Each pooled connection would otherwise grow a cache of 2 MB, of pages that the OS caches anyway.
const sqliteOptions = "_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=synchronous(FULL)&_pragma=secure_delete(ON)&_pragma=foreign_keys(ON)&_pragma=cache_size(-128)"

// OpenSQLite opens or creates the database at path and applies the goose
// migrations, numbered from 1, that it lacks.
func OpenSQLite(ctx context.Context, path string, migrations fs.FS) (*sql.DB, error) {
	db, err := openSQLite(ctx, path, migrations)
	if err != nil {
		return nil, fault.Unavailable.Errorf("cannot open %s: %w", path, err)
	}
	return db, nil
}

func openSQLite(ctx context.Context, path string, migrations fs.FS) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// SQLite would make the file readable by all; its WAL takes the file's mode.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		if err := file.Close(); err != nil {
			return nil, err
		}
	} else if !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	location := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: sqliteOptions}
	db, err := sql.Open("sqlite", location.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxIdleConns(8)
	db.SetConnMaxIdleTime(time.Minute)
	if err := migrateSQLite(ctx, db, path, migrations); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func migrateSQLite(ctx context.Context, db *sql.DB, path string, migrations fs.FS) (err error) {
	// Most runs end here, without the lock or goose.
	if current, err := isCurrent(ctx, db, migrations); current || err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	if _, err := db.ExecContext(ctx, `PRAGMA journal_mode=WAL`); err != nil {
		return err
	}
	return migrate(ctx, goose.DialectSQLite3, db, migrations)
}

func isCurrent(ctx context.Context, db *sql.DB, migrations fs.FS) (bool, error) {
	files, err := fs.Glob(migrations, "*.sql")
	if err != nil {
		return false, err
	}
	var version int
	// A new database has no such table, and any other trouble comes up again in migrate.
	_ = db.QueryRowContext(ctx, `SELECT max(version_id) FROM `+goose.DefaultTablename).Scan(&version)
	if version > len(files) {
		return false, errors.New("a newer whogoes wrote it; upgrade whogoes")
	}
	return version == len(files), nil
}

func migrate(ctx context.Context, dialect goose.Dialect, db *sql.DB, migrations fs.FS) error {
	provider, err := goose.NewProvider(dialect, db, migrations)
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

// Scrub empties a SQLite database's WAL, which still holds what was deleted.
func Scrub(ctx context.Context, db *sql.DB) error {
	var busy, frames, copied int
	if err := db.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &frames, &copied); err != nil {
		return fmt.Errorf("emptying the WAL: %w", err)
	}
	if busy != 0 {
		return errors.New("emptying the WAL: another program is reading the database")
	}
	return nil
}

// Erasable pads JSON so that SQLite keeps all of it in overflow pages. Those are
// zeroed on deletion, whereas rebalancing can leave stray copies of a short row.
func Erasable(json []byte) string { return strings.Repeat(" ", 4096) + string(json) }
