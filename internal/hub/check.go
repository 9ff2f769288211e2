package hub

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/policy"
)

// ErrPaused is the answer to a check while the owner has paused every agent.
var ErrPaused = fault.Refused.Errorf("the owner has paused every agent; nothing works until they resume")

// Check returns the status, rights and label of the rule that governs one
// subject, in one indexed query however many rules there are.
func (a *Account) Check(ctx context.Context, channel string, subject address.Address) (policy.Rule, error) {
	now := a.hub.Now()
	args, marks := []any{a.id, channel, millis(now)}, []string{}
	for _, covering := range subject.Covering() {
		args = append(args, string(covering))
		marks = append(marks, fmt.Sprintf("$%d", len(args)))
	}
	var paused bool
	rules, err := collect(ctx, a.hub.db, func(rows *sql.Rows) (r policy.Rule, err error) {
		var rights []byte
		if err := rows.Scan(&paused, &r.Subject, &r.Status, &rights, &r.Label); err != nil {
			return r, err
		}
		err = json.Unmarshal(rights, &r.Rights)
		return r, err
	}, `SELECT a.paused, coalesce(r.subject, ''), coalesce(r.status, 'unknown'), coalesce(r.rights, '{}'), coalesce(r.label, '')
		FROM accounts a LEFT JOIN rules r ON r.account_id = a.id AND r.channel = $2 AND (r.expires_at = 0 OR r.expires_at > $3)
			AND r.subject IN (`+strings.Join(marks, ", ")+`)
		WHERE a.id = $1`, args...)
	if err == nil && paused {
		err = ErrPaused
	}
	if err != nil {
		return policy.Rule{}, err
	}
	return policy.NewSet(rules, nil, now).Match(subject), nil
}
