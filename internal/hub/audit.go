package hub

import (
	"cmp"
	"context"
	"database/sql"
	"math"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/store"
)

// Entry is one line of the audit trail. It holds no message text and no secret.
type Entry struct {
	At      time.Time       `json:"at"`
	Actor   string          `json:"actor"`
	Action  string          `json:"action"`
	Channel string          `json:"channel,omitempty"`
	Subject address.Address `json:"subject,omitempty"`
	Outcome string          `json:"outcome"`
	Request string          `json:"request,omitempty"`
	Detail  string          `json:"detail,omitempty"`
	// Gate names the joined gate that it came through or concerns. The hub sets it.
	Gate string `json:"gate,omitempty"`
}

// Outcomes of an entry, beside the statuses of a request.
const (
	OK = "ok"
	// Released marks a call that let messages' words out.
	Released = "released"
	Refused  = "refused"
)

// Record appends to the audit trail. The caller must refuse if it fails.
func (a *Account) Record(ctx context.Context, e Entry) error {
	e.Actor = a.agentActor(e.Actor)
	return a.append(ctx, e)
}

func (a *Account) append(ctx context.Context, e Entry) error {
	e, err := a.vouchEntry(e)
	if err != nil {
		return err
	}
	return unavailable(a.commitEntry(ctx, e))
}

// RecordOwner appends something that the owner does outside the hub.
func (a *Account) RecordOwner(ctx context.Context, by Owner, e Entry) error {
	e.Actor = by.actor()
	return a.append(ctx, e)
}

func (t *txn) audit(ctx context.Context, e Entry) error { return t.record(ctx, t.tx, e) }

// record fails with sql.ErrNoRows if there is no such account.
func (a *Account) record(ctx context.Context, tx *sql.Tx, e Entry) error {
	count, err := a.insertEntry(ctx, tx, e)
	if err == nil && count%(a.hub.KeepEntries/10+1) == 0 {
		return a.trim(ctx, tx, store.Text(e.Actor))
	}
	return err
}

// insertEntry returns how many entries the account has ever had. It never trims, so trim can use it.
func (a *Account) insertEntry(ctx context.Context, tx *sql.Tx, e Entry) (count int64, _ error) {
	// Under the account's row lock, entries get distinct times in the order of their
	// commits, whatever each process's clock says, so that paging skips none.
	var at int64
	now := a.hub.Now()
	if err := tx.QueryRowContext(ctx, `UPDATE accounts SET audit_at = CASE WHEN audit_at BETWEEN $2 AND $3 THEN audit_at + 1 ELSE $2 END,
		audit_count = audit_count + 1 WHERE id = $1 RETURNING audit_at, audit_count`, a.id, now.UnixNano(), now.Add(ClockSlack).UnixNano()).Scan(&at, &count); err != nil {
		return 0, err
	}
	_, err := tx.ExecContext(ctx, `INSERT INTO audit (account_id, at, actor, action, channel, subject, outcome, request_id, detail, gate)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
		a.id, at, store.Text(e.Actor), e.Action, e.Channel, clip(string(e.Subject.Public()), maxSubject), e.Outcome, e.Request,
		clip(e.Detail, maxDetail), cmp.Or(e.Gate, a.gate.Name))
	return count, err
}

// AuditQuery picks entries. Zero fields do not narrow.
type AuditQuery struct {
	Since, Before time.Time
	Actor         string
	Outcome       string
	Limit         int
}

// Audit returns up to q.Limit entries, newest first. A joined gate gets only its own.
func (a *Account) Audit(ctx context.Context, q AuditQuery) ([]Entry, error) {
	return a.entries(ctx, q, true)
}

func (a *Account) entries(ctx context.Context, q AuditQuery, tagsCardsToo bool) ([]Entry, error) {
	since, before := int64(0), int64(math.MaxInt64)
	if !q.Since.IsZero() {
		since = q.Since.UnixNano()
	}
	if a.gate.CreatedAt.After(q.Since) {
		// A gate that was removed may have had the same name.
		since = a.gate.CreatedAt.UnixNano()
	}
	if !q.Before.IsZero() {
		before = q.Before.UnixNano()
	}
	return collect(ctx, a.hub.db, func(rows *sql.Rows) (e Entry, err error) {
		var at int64
		err = rows.Scan(&at, &e.Actor, &e.Action, &e.Channel, &e.Subject, &e.Outcome, &e.Request, &e.Detail, &e.Gate)
		e.At = time.Unix(0, at).UTC()
		return e, err
	}, `SELECT at, actor, action, channel, subject, outcome, request_id, detail, gate FROM audit
		WHERE account_id = $1 AND at >= $2 AND at < $3 AND ($4 = '' OR actor = $4) AND ($5 = '' OR outcome = $5)
			AND ($7 = '' OR gate = $7)
			AND ($8 OR action <> 'notice' AND (request_id = '' OR actor NOT LIKE '@%'
				AND NOT EXISTS (SELECT 1 FROM requests r WHERE r.account_id = $1 AND r.id = audit.request_id AND r.agent LIKE '@%')))
		ORDER BY at DESC LIMIT $6`, a.id, since, before, q.Actor, q.Outcome, q.Limit, a.gate.Name, tagsCardsToo)
}

// Trail is Audit, of every gate if the owner is proven. If not, it leaves out
// notices and the requests of tags, which would show that a stranger named one.
func (a *Account) Trail(ctx context.Context, by Owner, q AuditQuery) ([]Entry, error) {
	return a.viewOf(by).entries(ctx, q, by.Proof != Unproven)
}

// Day counts one day's reads and refusals.
type Day struct {
	Date            time.Time
	Reads, Refusals int
}

// Days counts the last n days in a time zone, oldest first.
func (a *Account) Days(ctx context.Context, n int, zone *time.Location) ([]Day, error) {
	year, month, today := a.hub.Now().In(zone).Date()
	days := make([]Day, n)
	for i := range days {
		day := &days[i]
		day.Date = time.Date(year, month, today-n+1+i, 0, 0, 0, 0, zone)
		err := a.hub.db.QueryRowContext(ctx, `SELECT count(*) FILTER (WHERE outcome = $4), count(*) FILTER (WHERE outcome = $5)
			FROM audit WHERE account_id = $1 AND at >= $2 AND at < $3`,
			a.id, day.Date.UnixNano(), day.Date.AddDate(0, 0, 1).UnixNano(), Released, Refused).Scan(&day.Reads, &day.Refusals)
		if err != nil {
			return nil, unavailable(err)
		}
	}
	return days, nil
}
