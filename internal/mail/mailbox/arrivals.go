package mailbox

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/channel"
)

// watching describes the record of arrivals.
type watching struct {
	era    string
	looked int64
	// The arrivals that remain are numbered after pruned, up to last.
	pruned, last int64
}

func (c *cache) watching(ctx context.Context) (w watching, _ error) {
	err := c.db.QueryRowContext(ctx, `SELECT era, looked, pruned, max(pruned, ifnull((SELECT max(seq) FROM arrivals), 0)) FROM watching`).
		Scan(&w.era, &w.looked, &w.pruned, &w.last)
	return w, cacheFault(err)
}

// note adds the new ones among listed, which is all the mail since a time, newest
// first. It does nothing if another process has looked since old was read.
func (c *cache) note(ctx context.Context, old watching, listed []Entry, since, now time.Time) error {
	noted, err := c.scan(ctx, `SELECT seq, `+columns+` FROM arrivals WHERE time >= ?`, since.UnixMilli())
	if err != nil {
		return err
	}
	vanished := map[string]numbered{}
	for _, a := range noted {
		vanished[a.ID] = a
	}
	listed = slices.DeleteFunc(listed, func(e Entry) bool {
		_, known := vanished[e.ID]
		delete(vanished, e.ID)
		return known
	})
	// On IMAP a message that is moved gets a new id, and keeps its time.
	type likeness struct {
		time       int64
		author, to string
	}
	like := func(e Entry) likeness { return likeness{e.Time.UnixMilli(), string(e.From), e.recipients()} }
	moved := map[likeness][]int64{}
	for _, a := range vanished {
		moved[like(a.Entry)] = append(moved[like(a.Entry)], a.seq)
	}

	era, reach := old.era, now.Add(-channel.CatchUpReach).UnixMilli()
	if old.looked < reach {
		era = rand.Text()[:8]
	}
	statements := []statement{{`UPDATE watching SET era = ?, looked = ?, pruned = max(pruned, ifnull((SELECT max(seq) FROM arrivals WHERE time < ?), 0))
		WHERE looked = ?`, []any{era, now.UnixMilli(), reach - lateMail.Milliseconds(), old.looked}},
		{`DELETE FROM arrivals WHERE seq <= (SELECT pruned FROM watching)`, nil}}
	for _, e := range slices.Backward(listed) {
		if seqs := moved[like(e)]; len(seqs) > 0 {
			moved[like(e)] = seqs[1:]
			statements = append(statements, statement{`UPDATE OR IGNORE arrivals SET id = ? WHERE seq = ?`, []any{e.ID, seqs[0]}})
			continue
		}
		statements = append(statements, statement{`INSERT OR IGNORE INTO arrivals (` + columns + `) VALUES (?, ?, ?, ?, ?, ?, ?)`, e.values()})
	}
	_, err = c.writeIf(ctx, statements...)
	return err
}
