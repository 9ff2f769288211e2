package hub

import (
	"context"
	"database/sql"
	"math"
	"time"

	"github.com/whogoes/whogoes/internal/address"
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
	a.hub.writer.Lock()
	defer a.hub.writer.Unlock()
	return unavailable(a.record(ctx, a.hub.db, e))
}

// RecordOwner appends something that the owner does outside the hub.
func (a *Account) RecordOwner(ctx context.Context, by Owner, e Entry) error {
	e.Actor = by.actor()
	return a.Record(ctx, e)
}

func (t *txn) audit(ctx context.Context, e Entry) error { return t.record(ctx, t.tx, e) }

func (a *Account) record(ctx context.Context, q querier, e Entry) error {
	// Entries of one instant get distinct times, so that paging skips none.
	at := a.hub.Now().UnixNano()
	if last := a.hub.lastEntry.Load(); at <= last && last-at < int64(time.Second) {
		at = last + 1
	}
	a.hub.lastEntry.Store(at)
	_, err := q.ExecContext(ctx, `INSERT INTO audit (account_id, at, actor, action, channel, subject, outcome, request_id, detail)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		a.id, at, e.Actor, e.Action, e.Channel, string(e.Subject.Public()), e.Outcome, e.Request, e.Detail)
	return err
}

// AuditQuery picks entries. Zero fields do not narrow.
type AuditQuery struct {
	Since, Before time.Time
	Actor         string
	Outcome       string
	Limit         int
}

// Audit returns up to q.Limit entries, newest first.
func (a *Account) Audit(ctx context.Context, q AuditQuery) ([]Entry, error) {
	since, before := int64(0), int64(math.MaxInt64)
	if !q.Since.IsZero() {
		since = q.Since.UnixNano()
	}
	if !q.Before.IsZero() {
		before = q.Before.UnixNano()
	}
	return collect(ctx, a.hub.db, func(rows *sql.Rows) (e Entry, err error) {
		var at int64
		err = rows.Scan(&at, &e.Actor, &e.Action, &e.Channel, &e.Subject, &e.Outcome, &e.Request, &e.Detail)
		e.At = time.Unix(0, at).UTC()
		return e, err
	}, `SELECT at, actor, action, channel, subject, outcome, request_id, detail FROM audit
		WHERE account_id = $1 AND at >= $2 AND at < $3 AND ($4 = '' OR actor = $4) AND ($5 = '' OR outcome = $5)
		ORDER BY at DESC LIMIT $6`, a.id, since, before, q.Actor, q.Outcome, q.Limit)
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
