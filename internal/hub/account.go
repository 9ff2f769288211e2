package hub

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
)

// ID names the account in logs and links. It is no secret.
func (a *Account) ID() string { return a.id }

// AddAccount makes an account that signs in by email. Its read token and its
// recovery code are returned this once: only their hashes are kept.
func (h *Hub) AddAccount(ctx context.Context, email, password string) (a *Account, token, recovery string, err error) {
	if email, err = ParseEmail(email); err != nil {
		return nil, "", "", err
	}
	a, token = h.Account(strings.ToLower(rand.Text())), newToken()
	if recovery, err = a.create(ctx, password, &email, new(tokenHash(token))); err != nil {
		return nil, "", "", err
	}
	return a, token, recovery, nil
}

// CreateAccount makes an account with no email and no token, and returns its recovery code.
func (h *Hub) CreateAccount(ctx context.Context, id, password string) (recovery string, err error) {
	return h.Account(id).create(ctx, password, nil, nil)
}

var errAccountExists = fault.Conflict.Errorf("that account exists already; sign in to it, or recover it with its recovery code")

func (a *Account) create(ctx context.Context, password string, email, hashedToken *string) (recovery string, err error) {
	hash, err := a.hub.newPasswordHash(ctx, password)
	if err != nil {
		return "", err
	}
	recovery = newRecoveryCode()
	err = a.hub.db.QueryRowContext(ctx, `INSERT INTO accounts (id, email, token_hash, password_hash, recovery_hash, link_key, created_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING RETURNING id`,
		a.id, email, hashedToken, hash, recoveryHash(recovery), rand.Text()+rand.Text(), millis(a.hub.Now())).Scan(new(string))
	if errors.Is(err, sql.ErrNoRows) {
		return "", errAccountExists
	}
	return recovery, unavailable(err)
}

// Exists reports whether the account has been created.
func (a *Account) Exists(ctx context.Context) (bool, error) {
	var n int
	err := a.hub.db.QueryRowContext(ctx, `SELECT count(*) FROM accounts WHERE id = $1`, a.id).Scan(&n)
	return n == 1, unavailable(err)
}

// Email returns what the account signs in by, which for the embedded one is "".
func (a *Account) Email(ctx context.Context) (email string, err error) {
	err = a.hub.db.QueryRowContext(ctx, `SELECT coalesce(email, '') FROM accounts WHERE id = $1`, a.id).Scan(&email)
	return email, unavailable(err)
}

// ParseEmail gives an account's email its one spelling.
func ParseEmail(typed string) (string, error) {
	parsed, err := address.Parse(typed, "")
	if err != nil || parsed.Kind() != address.Email {
		return "", fault.Invalid.Errorf("%.64q is not an email address; write it as ann@example.com", typed)
	}
	return string(parsed), nil
}

// AccountByEmail returns the account to try a password or a recovery code on.
// An unknown email gets a stand-in, on which Authenticate and Recover do the same
// work, and give the same answers, as for a wrong guess at a real account.
func (h *Hub) AccountByEmail(ctx context.Context, email string) (*Account, error) {
	email, err := ParseEmail(email)
	if err != nil {
		return nil, err
	}
	a := &Account{hub: h, email: email}
	err = h.db.QueryRowContext(ctx, `SELECT coalesce((SELECT id FROM accounts WHERE email = $1), $2)`, email, "nobody "+tokenHash(email)).Scan(&a.id)
	if err != nil {
		return nil, unavailable(err)
	}
	return a, nil
}

// ErrBadToken is the answer to a read token that is not, or no longer, an account's.
var ErrBadToken = fault.Unauthorized.Errorf("the hub does not know this read token; it may have been rotated, so get the new one from its owner")

// AccountByToken returns the account that a read token belongs to. The token is
// not the owner: it gives no Proof.
func (h *Hub) AccountByToken(ctx context.Context, token string) (*Account, error) {
	var id string
	err := h.db.QueryRowContext(ctx, `SELECT id FROM accounts WHERE token_hash = $1`, readTokenHash(token)).Scan(&id)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, ErrBadToken
	} else if err != nil {
		return nil, unavailable(err)
	}
	return h.Account(id), nil
}

// RotateToken makes the account's read token, and ends the one that it had.
func (a *Account) RotateToken(ctx context.Context, by Owner) (string, error) {
	if err := by.Require(Fresh, "making a read token"); err != nil {
		return "", err
	}
	token := newToken()
	err := a.change(ctx, func(t *txn) error {
		if err := t.exec(ctx, `UPDATE accounts SET token_hash = $2 WHERE id = $1`, tokenHash(token)); err != nil {
			return err
		}
		return t.audit(ctx, Entry{Actor: by.actor(), Action: "rotate token", Outcome: OK})
	})
	if err != nil {
		return "", err
	}
	return token, nil
}

// newToken has the form of snazi's, whose clients may check it.
func newToken() string {
	var secret [32]byte
	rand.Read(secret[:])
	return hex.EncodeToString(secret[:])
}

func readTokenHash(typed string) string { return tokenHash(strings.ToLower(strings.TrimSpace(typed))) }
