package imessage

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
)

// Timing is how long each stage of a send may take.
type Timing struct {
	Script   time.Duration // osascript, which may have to start Messages
	Confirm  time.Duration // after that, for a row that is marked as sent
	Transfer time.Duration // the same, for a file whose row has appeared
	Settle   time.Duration // for an error to follow on a row that is sent but not yet delivered
}

func (t Timing) orDefaults() Timing {
	return Timing{
		Script: cmp.Or(t.Script, time.Minute), Confirm: cmp.Or(t.Confirm, 20*time.Second),
		Transfer: cmp.Or(t.Transfer, 3*time.Minute), Settle: cmp.Or(t.Settle, 2*time.Second),
	}
}

const pollInterval = 25 * time.Millisecond

// progress is what the database says of a piece.
type progress struct {
	id              string // empty while there is no row
	sent, delivered bool
	inPlace         bool // Messages shows the file from where we staged it
	failure         error
}

// deliver sends one piece and follows its row. It watches while osascript still
// runs, because that can hang after the message has gone.
func (c *Channel) deliver(ctx context.Context, r route, p *piece) (string, error) {
	mark, err := use(ctx, c, func(db *database) (int64, error) {
		return db.number(ctx, "SELECT ifnull(max(ROWID), 0) FROM message")
	})
	if err != nil {
		return "", err
	}
	asking, stop := context.WithCancel(ctx)
	answer := make(chan error, 1)
	var running sync.WaitGroup
	running.Go(func() { answer <- c.ask(asking, r, p) })
	defer running.Wait()
	defer stop()

	timing := c.opts.Timing
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	var answered, sentAt time.Time
	var state progress
	for ctx.Err() == nil {
		select {
		case err := <-answer:
			if err != nil {
				return "", err
			}
			answered = time.Now()
		case <-ticker.C:
		}
		latest, err := use(ctx, c, func(db *database) (progress, error) { return db.progress(ctx, mark, r, p) })
		if err == nil { // a database that is busy now may answer next time
			state = latest
		}
		if state.failure != nil {
			return "", state.failure
		}
		if !state.sent {
			sentAt = time.Time{}
		} else if sentAt.IsZero() {
			sentAt = time.Now()
		}
		if err == nil && state.sent && (state.delivered || time.Since(sentAt) >= timing.Settle) {
			p.needed = state.inPlace
			return state.id, nil
		}
		limit := timing.Confirm
		if p.text == "" && state.id != "" {
			limit = timing.Transfer
		}
		if state.sent {
			limit += timing.Settle
		}
		if !answered.IsZero() && time.Since(answered) > limit {
			break
		}
	}
	p.needed = p.text == ""
	return "", fault.Uncertain.Errorf("Messages has not confirmed the message, which may still go out; look in Messages before sending it again")
}

// outgoing is a row that the owner's account wrote since a send began.
type outgoing struct {
	id, code, transfer int64
	sent, delivered    bool
	file, name         string
}

// Values of attachment.transfer_state.
const (
	transferDone   = 5
	transferFailed = 6
)

func (db *database) progress(ctx context.Context, mark int64, r route, p *piece) (progress, error) {
	states := map[int64]outgoing{}
	var o outgoing
	var handle string
	var joined, ghost bool
	err := db.each(ctx, `SELECT m.ROWID, ifnull(m.error, 0), m.is_sent IS 1, m.is_delivered IS 1, ifnull(h.id, ''),
			EXISTS (SELECT 1 FROM chat_message_join WHERE message_id = m.ROWID),
			ifnull(a.filename, ''), ifnull(a.transfer_name, ''), ifnull(a.transfer_state, 0)
		FROM message m LEFT JOIN handle h ON h.ROWID = m.handle_id
		LEFT JOIN message_attachment_join j ON j.message_id = m.ROWID LEFT JOIN attachment a ON a.ROWID = j.attachment_id
		WHERE m.ROWID > ? AND +m.is_from_me = 1`,
		[]any{mark}, []any{&o.id, &o.code, &o.sent, &o.delivered, &handle, &joined, &o.file, &o.name, &o.transfer}, func() bool {
			states[o.id] = o
			ghost = ghost || !joined && handle != "" && address.OfGroup(handle) == r.to
			return true
		})
	if err != nil || len(states) == 0 {
		return progress{}, err
	}
	rows, err := db.match(ctx, mark, r, p, states)
	if len(rows) == 0 {
		if ghost {
			return progress{failure: fault.Upstream.Errorf("Messages took the group's id for a phone number, so nothing was sent; open the group in Messages and send again")}, err
		}
		return progress{}, err
	}
	state := progress{id: rows[0].publicID(), sent: true, delivered: true}
	for _, row := range rows {
		o := states[row.id]
		state.sent = state.sent && o.sent && (p.text != "" || o.transfer == transferDone)
		state.delivered = state.delivered && o.delivered
		state.inPlace = p.text == "" && (o.file == "" || isStaged(o, p))
		if o.code != 0 || p.text == "" && o.transfer == transferFailed {
			state.failure = sendFailed(o.code)
		}
	}
	if state.failure != nil && len(rows) > 1 {
		state.failure = fault.Uncertain.Errorf("Messages sent the text and its link apart, and one of them failed; look in Messages before sending it again")
	}
	return state, nil
}

func isStaged(o outgoing, p *piece) bool { return strings.Contains(o.file, filepath.Base(p.folder)) }

// match returns the new rows in the recipient's chat that carry a piece: one,
// or more if Messages made a link its own row.
func (db *database) match(ctx context.Context, mark int64, r route, p *piece, states map[int64]outgoing) ([]*row, error) {
	all, err := db.rows(ctx, 0, db.selectRows(byDate, isMessage+" AND m.ROWID > ? AND +m.is_from_me = 1 ORDER BY m.ROWID"), mark)
	var rows []*row
	for _, row := range all {
		// iCloud also adds the owner's old messages as new rows.
		if _, ok := states[row.id]; ok && r.to.Is(row.chat) && time.Since(timeOf(row.date)) < time.Hour {
			rows = append(rows, row)
		}
	}
	if err != nil {
		return nil, err
	}
	if p.text == "" {
		for _, candidate := range rows {
			if o := states[candidate.id]; isStaged(o, p) || norm.NFC.String(o.name) == norm.NFC.String(filepath.Base(p.path)) {
				return []*row{candidate}, nil
			}
		}
		return nil, nil
	}

	bodies, err := db.bodies(ctx, rows)
	if err != nil {
		return nil, err
	}
	want := gist(norm.NFC.String(p.text))
	var pieces []*row
	var together string
	for _, b := range bodies {
		if b.Text == "" && b.row.self { // the words may be on the received copy
			whole, err := db.assemble(ctx, []*row{b.row})
			if err != nil {
				return nil, err
			}
			b = whole[0]
		}
		switch text := gist(norm.NFC.String(b.Text)); {
		case text == want && b.Text != "":
			return []*row{b.row}, nil
		case text != "" && strings.HasPrefix(want, together+text):
			if pieces, together = append(pieces, b.row), together+text; together == want {
				return pieces, nil
			}
		}
	}
	return nil, nil
}

func sendFailed(code int64) error {
	switch code {
	case 22:
		return fault.Upstream.Errorf("it was not sent: the recipient cannot be reached by iMessage (error 22); check the address")
	case 0, 25:
		return fault.Upstream.Errorf("it was not sent: Messages could not transfer the file (error %d); check its size and the Mac's connection", code)
	}
	return fault.Upstream.Errorf("it was not sent: Messages reported error %d; check that the Mac is online and signed in", code)
}
