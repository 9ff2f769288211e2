package hub

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
)

// keepRequests is how long an ended request is kept, and so its key.
const keepRequests = 400 * 24 * time.Hour

// trim bounds an account's history. A busy actor pushes out its own oldest
// entries before anyone else's, and the trail says that it happened.
func (a *Account) trim(ctx context.Context, tx *sql.Tx, actor string) error {
	type bound struct {
		among string
		keep  int64
		args  []any
	}
	keep := a.hub.KeepEntries
	bounds := []bound{{` AND actor = $3 AND gate = $4`, keep, []any{actor, a.gate.Name}}}
	if a.id != Embedded {
		// Whoever has the read token can make up any number of actors.
		bounds = append(bounds, bound{` AND gate IN (SELECT name FROM gates WHERE account_id = $1 AND NOT confirmed)`, 2 * keep, nil})
	}
	var dropped int64
	for _, b := range append(bounds, bound{"", 10 * keep, nil}) {
		among := `FROM audit WHERE account_id = $1` + b.among
		result, err := tx.ExecContext(ctx, `DELETE `+among+` AND at <= (SELECT at `+among+` ORDER BY at DESC LIMIT 1 OFFSET $2)`, append([]any{a.id, b.keep}, b.args...)...) //nolint:gosec // all of it is constant
		if err != nil {
			return err
		}
		n, err := result.RowsAffected()
		if err != nil {
			return err
		}
		dropped += n
	}
	if err := a.trimRequests(ctx, tx); err != nil || dropped == 0 {
		return err
	}
	_, err := a.insertEntry(ctx, tx, Entry{Actor: "whogoes", Action: "trim", Outcome: OK, Detail: fmt.Sprintf("dropped %d old entries to make room for those of %s", dropped, actor)})
	return err
}

// trimRequests bounds a joined gate's ended requests by their number too, since
// it alone says what needs no asking.
func (a *Account) trimRequests(ctx context.Context, tx *sql.Tx) error {
	const ended = `FROM requests AS r WHERE account_id = $1 AND NOT ` + isOpen
	_, err := tx.ExecContext(ctx, `DELETE `+ended+` AND created_at < $2`, a.id, millis(a.hub.Now().Add(-keepRequests)))
	if err == nil && a.gate.ID != "" {
		_, err = tx.ExecContext(ctx, `DELETE `+ended+` AND gate_id = $2 AND created_at < (SELECT created_at `+ended+` AND gate_id = $2
			ORDER BY created_at DESC LIMIT 1 OFFSET $3)`, a.id, a.gate.ID, a.hub.KeepEntries)
	}
	return err
}

// boundRules refuses a change that adds a rule past the limit. Without proof the
// limit is half, so that an agent's blocks leave the owner room.
func (t *txn) boundRules(ctx context.Context, by Owner, change func() error) error {
	const count = `SELECT count(*) FROM rules WHERE account_id = $1`
	most, remedy := t.hub.MostRules, "remove some, or cover many with one *@domain"
	if by.Proof == Unproven {
		most, remedy = most/2, "give the password"
	}
	var before, after int
	if err := t.tx.QueryRowContext(ctx, count, t.id).Scan(&before); err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	if err := t.tx.QueryRowContext(ctx, count, t.id).Scan(&after); err != nil || after <= max(before, most) {
		return err
	}
	// What has expired is kept only while there is room.
	expired, err := t.count(ctx, `DELETE FROM rules WHERE account_id = $1 AND expires_at BETWEEN 1 AND $2`, millis(t.now))
	if err != nil || after-int(expired) <= max(before, most) {
		return err
	}
	return fault.TooLarge.Errorf("that would make more than %d rules, so none was saved; %s", most, remedy)
}
