package tag

import (
	"context"
	"database/sql"
	"embed"
	"io/fs"
	"time"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/store"
)

// State is where a turn stands:
//
//	waiting → running → sending → delivered
//
// It can also end as any of the others. Each step is on disk before it is taken.
type State string

// The states.
const (
	Waiting   State = "waiting"
	Running   State = "running"
	Sending   State = "sending"
	Delivered State = "delivered"
	// Failed did nothing, and sent no answer.
	Failed State = "failed"
	// Parked may have acted or sent, so it is never run again.
	Parked State = "parked"
	// Revoked was ended by a rule, a pause or a change to its tag.
	Revoked State = "revoked"
	// Stale and Busy never ran: it was too old, or too many were waiting.
	Stale State = "stale"
	Busy  State = "busy"
)

var states = []State{Waiting, Running, Sending, Delivered, Failed, Parked, Revoked, Stale, Busy}

// journalLasts outlasts any catching up, so that no message can come round again.
const journalLasts = channel.CatchUpReach + 24*time.Hour

//go:embed migrations/*.sql
var migrations embed.FS

func (s *Service) database(ctx context.Context) (*sql.DB, error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.db != nil {
		return s.db, nil
	}
	schema, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	if s.db, err = store.OpenSQLite(ctx, s.Gate.Home.Path(config.TagsFile), schema); err != nil {
		return nil, err
	}
	// Most uses write, and so take turns anyway. More connections would only keep more caches.
	s.db.SetMaxOpenConns(1)
	return s.db, nil
}

func unavailable(err error) error {
	if err == nil {
		return nil
	}
	return fault.Unavailable.Errorf("cannot use %s: %w; check the disk", config.TagsFile, err)
}

// exec returns how many rows changed.
func (s *Service) exec(ctx context.Context, query string, args ...any) (int64, error) {
	db, err := s.database(ctx)
	if err != nil {
		return 0, err
	}
	result, err := db.ExecContext(ctx, query, args...)
	if err != nil {
		return 0, unavailable(err)
	}
	return result.RowsAffected()
}

func collect[T any](ctx context.Context, s *Service, fields func(*T) []any, query string, args ...any) (all []T, _ error) {
	db, err := s.database(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, unavailable(err)
	}
	defer rows.Close()
	for rows.Next() {
		var one T
		if err := rows.Scan(fields(&one)...); err != nil {
			return nil, unavailable(err)
		}
		all = append(all, one)
	}
	return all, unavailable(rows.Err())
}

// entry is a row of the journal.
type entry struct {
	channel, message, chat, tag string
	state                       State
}

// enter journals a message, and is false if it has been past waiting.
func (s *Service) enter(ctx context.Context, e entry, cause string) (fresh bool, _ error) {
	n, err := s.exec(ctx, `INSERT INTO turns (channel, message, chat, tag, state, cause, at) VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (channel, message) DO UPDATE SET tag = $4, state = $5, cause = $6 WHERE state = 'waiting'`,
		e.channel, e.message, e.chat, e.tag, string(e.state), cause, s.Gate.Now().UnixMilli())
	return n > 0, err
}

const moveTurn = `UPDATE turns SET state = $3, cause = $4 WHERE channel = $1 AND message = $2`

func (s *Service) move(ctx context.Context, e *entry, to State, cause string) error {
	_, err := s.exec(ctx, moveTurn, e.channel, e.message, string(to), cause)
	if err == nil {
		e.state = to
	}
	return err
}

// unfinished lists the turns that have not ended, oldest first.
func (s *Service) unfinished(ctx context.Context) ([]entry, error) {
	return collect(ctx, s, func(e *entry) []any { return []any{&e.channel, &e.message, &e.chat, &e.tag, &e.state} },
		`SELECT channel, message, chat, tag, state FROM turns WHERE state IN ('waiting', 'running', 'sending') ORDER BY seq`)
}
