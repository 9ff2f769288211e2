package hub

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

// keepRequests is how long an ended request is kept at least, and so its key.
const keepRequests = 400 * 24 * time.Hour

// trim bounds an account's history. A busy actor pushes out its own oldest
// entries before anyone else's, and the trail says that it happened.
func (a *Account) trim(ctx context.Context, tx *sql.Tx, actor string) error {
	var dropped int64
	for _, bound := range []struct {
		actor string
		keep  int64
	}{{actor, a.hub.KeepEntries}, {"", 10 * a.hub.KeepEntries}} {
		const among = `FROM audit WHERE account_id = $1 AND ($2 = '' OR actor = $2)`
		result, err := tx.ExecContext(ctx, `DELETE `+among+` AND at <= (SELECT at `+among+` ORDER BY at DESC LIMIT 1 OFFSET $3)`, a.id, bound.actor, bound.keep)
		if err != nil {
			return err
		}
		n, err := result.RowsAffected()
		if err != nil {
			return err
		}
		dropped += n
	}
	_, err := tx.ExecContext(ctx, `DELETE FROM requests AS r WHERE account_id = $1 AND created_at < $2 AND NOT `+isOpen, a.id, millis(a.hub.Now().Add(-keepRequests)))
	if err != nil || dropped == 0 {
		return err
	}
	return a.record(ctx, tx, Entry{Actor: "whogoes", Action: "trim", Outcome: OK, Detail: fmt.Sprintf("dropped %d old entries to make room for those of %s", dropped, actor)})
}
