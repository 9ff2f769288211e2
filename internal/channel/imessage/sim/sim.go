// Package sim stands in for a Mac: it writes Messages and Contacts databases,
// and plays Messages' part in a send. Tests and the demo use it.
//
// A DB remembers its first error and does nothing after it, so that a mailbox
// reads as a plain list of messages. Check Err or Close at the end.
//
//	db, err := sim.Create(path)
//	hello := db.Add(sim.Message{From: "+12025550100", Text: "Lunch?"})
//	db.React(hello, sim.Love, sim.Message{To: "+12025550100"})
//	err = db.Close()
//
// GUIDs depend only on the order of the calls, never on words.
package sim

import (
	"crypto/sha256"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	_ "modernc.org/sqlite" // the driver
)

// The addresses of the simulated Mac's owner.
const (
	OwnerEmail = "me@example.com"
	OwnerPhone = "+12025550199"
)

//go:embed schema.sql
var schema string

// DB writes a chat.db. It is not safe for concurrent use.
type DB struct {
	batching bool
	path     string
	sql      *sql.DB
	columns  map[string][]string
	latest   time.Time
	err      error
}

// Columns are raw values for a row. Those that the schema lacks are left out.
type Columns map[string]any

// Create makes a database with a small schema of our own.
func Create(path string) (*DB, error) { return CreateFrom(path, schema) }

// CreateFrom makes a database from a dump of one of Apple's schemas, without
// the triggers that call functions which only Messages has.
func CreateFrom(path, schemaSQL string) (*DB, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	db, err := Open(path)
	if err != nil {
		return nil, err
	}
	db.Batch(func() {
		db.Exec(schemaSQL)
		for _, trigger := range []string{
			"before_delete_on_attachment", "after_delete_on_attachment", "after_delete_on_message_plugin",
			"verify_chat_insert", "verify_chat_update", "before_delete_chat_update_sync_chat_deletes",
			"before_deleting_chat_delete_chat_background_trigger",
		} {
			db.Exec("DROP TRIGGER IF EXISTS " + trigger)
		}
	})
	if db.err != nil {
		return nil, db.Close()
	}
	return db, nil
}

// Open adds to an existing database.
func Open(path string) (*DB, error) {
	pool, err := sql.Open("sqlite", "file:"+url.PathEscape(path)+
		"?_pragma=busy_timeout(10000)&_pragma=journal_mode(wal)&_pragma=synchronous(off)")
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(1) // so that Batch can use plain BEGIN and COMMIT
	return &DB{path: path, sql: pool, columns: map[string][]string{}}, nil
}

// Path returns the database's file.
func (db *DB) Path() string { return db.path }

// Err returns the first error so far.
func (db *DB) Err() error { return db.err }

// Close returns the first error, if there was one.
func (db *DB) Close() error { return errors.Join(db.err, db.sql.Close()) }

// Batch commits all that write does at once.
func (db *DB) Batch(write func()) {
	if db.batching {
		write()
		return
	}
	db.batching = true
	db.Exec("BEGIN IMMEDIATE")
	write()
	db.Exec("COMMIT")
	db.batching = false
}

// Exec runs any SQL, and returns the id of the row last inserted.
func (db *DB) Exec(query string, args ...any) int64 {
	if db.err != nil {
		return 0
	}
	result, err := db.sql.Exec(query, args...)
	if !db.ok(err) {
		return 0
	}
	id, err := result.LastInsertId()
	db.ok(err)
	return id
}

// Set changes columns of a message.
func (db *DB) Set(row Row, values Columns) {
	names, args := db.known("message", values)
	db.Exec("UPDATE message SET "+strings.Join(names, " = ?, ")+" = ? WHERE ROWID = ?", append(args, row.ID)...)
}

func (db *DB) ok(err error) bool {
	if db.err == nil && err != nil {
		db.err = fmt.Errorf("sim: %w", err)
	}
	return db.err == nil
}

// one returns the single value of a query, or zero if there is no row.
func one[T any](db *DB, query string, args ...any) T {
	var v sql.Null[T]
	if err := db.sql.QueryRow(query, args...).Scan(&v); !errors.Is(err, sql.ErrNoRows) {
		db.ok(err)
	}
	return v.V
}

func (db *DB) columnsOf(table string) []string {
	if db.columns[table] == nil {
		db.columns[table] = strings.Fields(one[string](db, "SELECT group_concat(name, ' ') FROM pragma_table_info(?)", table))
	}
	return db.columns[table]
}

func (db *DB) known(table string, values Columns) (names []string, args []any) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if slices.Contains(db.columnsOf(table), name) {
			names, args = append(names, name), append(args, values[name])
		}
	}
	return names, args
}

func (db *DB) insert(table string, values Columns) int64 {
	names, args := db.known(table, values)
	marks := strings.TrimSuffix(strings.Repeat("?,", len(names)), ",")
	return db.Exec("INSERT INTO "+table+" ("+strings.Join(names, ",")+") VALUES ("+marks+")", args...)
}

// nextGUID names the row that a table will get next.
func (db *DB) nextGUID(table string) string {
	return GUID(fmt.Sprint(table, one[int64](db, "SELECT seq FROM sqlite_sequence WHERE name = ?", table)))
}

// GUID makes a stable GUID from a seed.
func GUID(seed string) string {
	b := sha256.Sum256([]byte(seed))
	return fmt.Sprintf("%X-%X-%X-%X-%X", b[:4], b[4:6], b[6:8], b[8:10], b[10:16])
}

// Date converts a time to Messages' nanoseconds since 2001.
func Date(t time.Time) int64 { return int64(t.Sub(time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC))) }
