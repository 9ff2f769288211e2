package hub

import (
	"context"
	"time"
)

// ClockSlack is how far the hub's times may run ahead of the clock to keep their
// order. A clock that was set back by more is believed.
const ClockSlack = time.Minute

// stamp is the time to put on what this change makes. An account's changes get
// distinct milliseconds in the order of their commits, so that lists keep that
// order and "newer than" misses nothing, however quick the disk and whichever
// replica's clock is ahead.
func (t *txn) stamp(ctx context.Context) (time.Time, error) {
	var err error
	if t.stamped == 0 {
		err = t.tx.QueryRowContext(ctx, `UPDATE accounts SET stamped_at = CASE WHEN stamped_at BETWEEN $2 AND $3 THEN stamped_at + 1 ELSE $2 END
			WHERE id = $1 RETURNING stamped_at`, t.id, millis(t.now), millis(t.now.Add(ClockSlack))).Scan(&t.stamped)
	}
	return fromMillis(t.stamped), err
}
