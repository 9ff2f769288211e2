package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/whogoes/whogoes/internal/fault"
)

const (
	// poolSize lets four replicas, each with its listener, fit PostgreSQL's default of 100 connections.
	poolSize = 20
	// patience is how long PostgreSQL has to accept a connection or answer a ping.
	patience = 5 * time.Second
	// migrationLock is the key of an advisory lock: "whogoes" in ASCII.
	migrationLock = 0x77686f676f6573

	// A replica that hangs must not hold an account's lock for long, and a commit
	// must be on disk when it is acknowledged, whatever the server's default.
	sessionSettings = `SET statement_timeout = '10s'; SET idle_in_transaction_session_timeout = '10s';
		SET default_transaction_isolation = 'read committed';
		SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`
)

// IsPostgres reports whether a database's location is a PostgreSQL URL, and not a file's path.
func IsPostgres(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

// Postgres is a pool of connections to one PostgreSQL database.
type Postgres struct {
	*sql.DB
	config *pgx.ConnConfig
}

// OpenPostgres connects, and applies the migrations that the database lacks.
// Any number of processes may do so at once.
func OpenPostgres(ctx context.Context, url string, migrations fs.FS) (*Postgres, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// The parser quotes the URL, and cannot always tell which part is the password.
		return nil, fault.Invalid.Errorf("the database's URL, or a file that it names, cannot be read; write it as postgres://USER:PASSWORD@HOST:5432/DATABASE, with any @ / # %% in the password percent-encoded")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = patience
	}
	if err := migratePostgres(ctx, config, migrations); err != nil {
		return nil, fault.Unavailable.Errorf("cannot open the PostgreSQL database: %w", err)
	}
	db := stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sessionSettings)
		return err
	}))
	db.SetMaxOpenConns(poolSize)
	db.SetMaxIdleConns(poolSize)
	db.SetConnMaxIdleTime(5 * time.Minute)
	return &Postgres{db, config}, nil
}

func migratePostgres(ctx context.Context, config *pgx.ConnConfig, migrations fs.FS) (err error) {
	db := stdlib.OpenDB(*config)
	defer func() { err = errors.Join(err, db.Close()) }()
	// The lock ends with its transaction, also if this process dies.
	lock, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer lock.Rollback() //nolint:errcheck // closing the connection ends it too
	if _, err := lock.ExecContext(ctx, `SELECT pg_advisory_xact_lock($1)`, int64(migrationLock)); err != nil {
		return err
	}
	if current, err := isCurrent(ctx, db, migrations); current || err != nil {
		return err
	}
	return migrate(ctx, goose.DialectPostgres, db, migrations)
}

// Listen passes on each notification of a channel, until the connection or ctx
// ends. It calls listening once none can be missed.
func (p *Postgres) Listen(ctx context.Context, channel string, listening func(), heard func(payload string)) error {
	conn, err := pgx.ConnectConfig(ctx, p.config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx) //nolint:errcheck // the connection is gone either way
	briefly := func(do func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		return do(ctx)
	}
	if err := briefly(func(ctx context.Context) error {
		_, err := conn.Exec(ctx, `LISTEN `+pgx.Identifier{channel}.Sanitize())
		return err
	}); err != nil {
		return err
	}
	listening()
	for err == nil {
		err = briefly(func(ctx context.Context) error {
			n, err := conn.WaitForNotification(ctx)
			if n != nil {
				heard(n.Payload)
			}
			return err
		})
		if pgconn.Timeout(err) && ctx.Err() == nil {
			// Silence is also how a dead network sounds.
			err = briefly(conn.Ping)
		}
	}
	return err
}

// Unreachable reports whether an error is about the way to a database server.
// Such an error names hosts and users, so it is for the operator's eyes.
func Unreachable(err error) bool {
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	_, connected := errors.AsType[*net.OpError](err)
	return connecting || connected
}

// BadValue reports whether PostgreSQL refused a value: a NUL, broken UTF-8, or a key too long to index.
func BadValue(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (strings.HasPrefix(refusal.Code, "22") || refusal.Code == "54000")
}

// Text replaces what PostgreSQL cannot keep in text.
func Text(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\ufffd"), "\x00", "\ufffd")
}
