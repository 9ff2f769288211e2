package hub

import (
	"context"
	"database/sql"
	"errors"
)

// Sweep ends, in every account, the requests whose time has run out and that
// nobody has looked at since, and forgets what has expired. Any number of
// processes may sweep at once.
func (h *Hub) Sweep(ctx context.Context) error {
	now := h.Now()
	// Only open requests have drafts, so this reads few rows however many requests there have been.
	accounts, err := collect(ctx, h.db, func(rows *sql.Rows) (id string, err error) {
		err = rows.Scan(&id)
		return id, err
	}, `SELECT DISTINCT d.account_id FROM drafts d WHERE EXISTS (SELECT 1 FROM requests r
		WHERE r.account_id = d.account_id AND r.id = d.request_id AND r.status IN ('pending', 'approved') AND r.expires_at <= $1)`, millis(now))
	for _, id := range accounts {
		err = errors.Join(err, h.Account(id).change(ctx, func(t *txn) error { return t.expire(ctx) }))
	}
	for statement, before := range map[string]int64{
		`DELETE FROM throttles WHERE last_at <= $1`:      millis(now.Add(-guessesLast)),
		`DELETE FROM doorsteps WHERE reported_at <= $1`:  millis(now.Add(-keepDoorsteps)),
		`DELETE FROM tries WHERE ends_at <= $1`:          millis(now),
		`DELETE FROM challenges WHERE expires_at <= $1`:  millis(now),
		`DELETE FROM invitations WHERE expires_at <= $1`: millis(now),
	} {
		_, failed := h.db.ExecContext(ctx, statement, before)
		err = errors.Join(err, unavailable(failed))
	}
	return err
}
