package hub

import (
	"context"
	"fmt"

	"github.com/whogoes/whogoes/internal/fault"
)

// No account may fill a shared disk. Rules and audit entries have short fields
// and are counted. Whatever can be long is weighed here.

// rowBytes is what a row weighs beside its long fields.
const rowBytes = 500

const requestText = `octet_length(r.card) + octet_length(r.note) + octet_length(r.result) + octet_length(r.error)`

// pool is the gates that share one allowance of bytes.
type pool struct {
	// holds is a condition on gate_id.
	holds, name string
	bytes       int64
}

// pools keeps what the read token alone can write from crowding out the owner's own gates.
func (h *Hub) pools() (confirmed, others pool) {
	const gates = ` IN (SELECT id FROM gates WHERE account_id = $1 AND confirmed)`
	return pool{`gate_id` + gates, "confirmed gates", h.MostBytes}, pool{`gate_id NOT` + gates, "unconfirmed gates", h.MostBytes / 4}
}

func (h *Hub) poolOf(g Gate) pool {
	confirmed, others := h.pools()
	if g.Confirmed {
		return confirmed
	}
	return others
}

// fits refuses the change if the account's rows, which from selects, now weigh
// over most. Long is the length of a row's long fields.
func (t *txn) fits(ctx context.Context, long, from string, most int64, what, remedy string) error {
	var held int64
	err := t.tx.QueryRowContext(ctx, `SELECT coalesce(sum($2 + `+long+`), 0) FROM `+from, t.id, rowBytes).Scan(&held) //nolint:gosec // all of it is constant
	if err != nil || held <= most {
		return err
	}
	return fault.TooLarge.Errorf("the %s would take over %d KiB, which is the limit; %s", what, most>>10, remedy)
}

// keepsFew bounds a table that only the owner adds to.
func (t *txn) keepsFew(ctx context.Context, table, long, remedy string) error {
	return t.fits(ctx, long, table+` WHERE account_id = $1`, t.hub.MostBytes/32, "account's "+table, remedy)
}

// roomForOpen bounds a pool's open requests with their drafts.
func (t *txn) roomForOpen(ctx context.Context, p pool) error {
	if t.id == Embedded {
		return nil
	}
	return t.fits(ctx, requestText+` + coalesce(octet_length(d.body), 0)`,
		`requests r LEFT JOIN drafts d ON d.account_id = r.account_id AND d.request_id = r.id WHERE r.account_id = $1 AND `+isOpen+` AND `+p.holds,
		p.bytes/4, "open requests of "+p.name, "wait for the owner to decide some")
}

// wrote counts bytes that went into a request. Weighing reads every request, so
// it waits until enough has been written to matter, and then drops the oldest.
func (t *txn) wrote(ctx context.Context, bytes int) error {
	if t.id == Embedded || bytes == 0 {
		return nil
	}
	var unweighed int64
	if err := t.tx.QueryRowContext(ctx, `UPDATE accounts SET unweighed_bytes = CASE WHEN unweighed_bytes + $2 < $3 THEN unweighed_bytes + $2 ELSE 0 END
		WHERE id = $1 RETURNING unweighed_bytes`, t.id, bytes, t.hub.MostBytes/16).Scan(&unweighed); err != nil || unweighed > 0 {
		return err
	}
	confirmed, others := t.hub.pools()
	for _, p := range []pool{confirmed, others} {
		dropped, err := t.count(ctx, `DELETE FROM requests WHERE account_id = $1 AND id IN (SELECT id FROM
			(SELECT id, sum($3 + `+requestText+`) OVER (ORDER BY created_at DESC, id) AS held FROM requests r
				WHERE account_id = $1 AND NOT `+isOpen+` AND `+p.holds+`) weighed WHERE held > $2)`, p.bytes, rowBytes)
		if err == nil && dropped > 0 {
			err = t.audit(ctx, Entry{Actor: "whogoes", Action: "trim", Outcome: OK, Detail: fmt.Sprintf("dropped %d old requests of %s to make room", dropped, p.name)})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
