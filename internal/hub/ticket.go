package hub

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
)

const (
	// TicketLasts is how long a pairing code or a passkey's challenge can be used.
	TicketLasts = 5 * time.Minute
	// maxTickets bounds those of one purpose, since anybody can ask for a sign-in challenge.
	maxTickets = 200

	forPairing = "pairing"
)

// ticket is a secret that serves one purpose, once.
type ticket struct{ account, purpose, body string }

func (a *Account) issue(ctx context.Context, token, purpose, body string) error {
	return a.change(ctx, func(t *txn) error {
		if err := t.exec(ctx, `DELETE FROM tickets WHERE account_id = $1 AND (expires_at <= $2 OR purpose = $3 AND token_hash NOT IN
			(SELECT token_hash FROM tickets WHERE account_id = $1 AND purpose = $3 ORDER BY expires_at DESC LIMIT $4))`,
			millis(t.now), purpose, maxTickets-1); err != nil {
			return err
		}
		if err := t.exec(ctx, `INSERT INTO tickets (account_id, token_hash, purpose, body, expires_at) VALUES ($1, $2, $3, $4, $5)`,
			tokenHash(token), purpose, body, millis(t.now.Add(TicketLasts))); err != nil {
			return err
		}
		return t.keepsFew(ctx, "tickets", `octet_length(body)`, "try again in five minutes")
	})
}

// spend uses a ticket up, and returns the zero ticket if there is none.
func (h *Hub) spend(ctx context.Context, token string) (t ticket, err error) {
	err = h.db.QueryRowContext(ctx, `DELETE FROM tickets WHERE token_hash = $1 AND expires_at > $2 RETURNING account_id, purpose, body`,
		tokenHash(token), millis(h.Now())).Scan(&t.account, &t.purpose, &t.body)
	if errors.Is(err, sql.ErrNoRows) {
		return t, nil
	}
	return t, unavailable(err)
}

// PairingLink returns a link that signs one browser in. Its code is in the
// fragment, which no link preview and no proxy's log receives.
func (a *Account) PairingLink(ctx context.Context, by Owner) (string, error) {
	if err := by.Require(Fresh, "pairing a device"); err != nil {
		return "", err
	}
	if err := a.viewOf(by).RecordOwner(ctx, by, Entry{Gate: a.gate.Name, Action: "pair", Outcome: OK}); err != nil {
		return "", err
	}
	code := rand.Text()
	return a.hub.URL() + "/pair#" + code, a.issue(ctx, code, forPairing, "")
}

// Pair spends a pairing code, and signs in the browser that brought it.
func (h *Hub) Pair(ctx context.Context, code, name string) (Secrets, error) {
	t, err := h.spend(ctx, code)
	if err != nil {
		return Secrets{}, err
	}
	if t.purpose != forPairing {
		return Secrets{}, fault.Unauthorized.Errorf("this pairing link is used up or has expired; run `whogoes pair` for a new one, or sign in with the password")
	}
	return h.Account(t.account).SignIn(ctx, Owner{Via: name, Proof: Fresh}, name, forPairing)
}
