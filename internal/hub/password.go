package hub

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/whogoes/whogoes/internal/fault"
)

const (
	minPassword = 8
	maxPassword = 200
)

// Authenticate checks the password. Wrong guesses slow down only the door that
// they came through, so an agent at the terminal cannot lock the phone out.
func (a *Account) Authenticate(ctx context.Context, door, password string) (Owner, error) {
	err := a.guess(ctx, door, "password", func() (bool, error) {
		stored, err := a.secret(ctx, "password_hash")
		if err != nil {
			return false, err
		}
		return a.hub.passwordMatches(ctx, stored, password)
	})
	if err != nil {
		return Owner{}, err
	}
	return Owner{Via: door, Proof: Fresh}, nil
}

// secret reads a stored hash. That of AccountByEmail's stand-in is empty, which nothing matches.
func (a *Account) secret(ctx context.Context, column string) (hash string, err error) {
	err = a.hub.db.QueryRowContext(ctx, `SELECT `+column+` FROM accounts WHERE id = $1`, a.id).Scan(&hash)
	if a.email != "" && errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return hash, err
}

// SetPassword replaces the password, and ends every sign-in, pairing code and passkey.
func (a *Account) SetPassword(ctx context.Context, by Owner, password string) error {
	if err := by.Require(Fresh, "changing the password"); err != nil {
		return err
	}
	hash, err := a.hub.newPasswordHash(ctx, password)
	if err != nil {
		return err
	}
	return a.change(ctx, func(t *txn) error { return t.setPassword(ctx, by, hash) })
}

// Recover sets a new password with the recovery code, which is then spent, and
// returns the next one.
func (a *Account) Recover(ctx context.Context, door, code, password string) (next string, err error) {
	if err := CheckPassword(password); err != nil {
		return "", err
	}
	if err := a.guess(ctx, door+" recovery", "recovery code", func() (bool, error) {
		stored, err := a.secret(ctx, "recovery_hash")
		return stored == recoveryHash(code), err
	}); err != nil {
		return "", err
	}
	hash, err := a.hub.newPasswordHash(ctx, password)
	if err != nil {
		return "", err
	}
	next = newRecoveryCode()
	return next, a.change(ctx, func(t *txn) error {
		if n, err := t.count(ctx, `UPDATE accounts SET recovery_hash = $3 WHERE id = $1 AND recovery_hash = $2`, recoveryHash(code), recoveryHash(next)); err != nil {
			return err
		} else if n == 0 {
			return fault.Unauthorized.Errorf("that recovery code has just been spent")
		}
		return t.setPassword(ctx, Owner{Via: door + " (recovery code)", Proof: Fresh}, hash)
	})
}

func (t *txn) setPassword(ctx context.Context, by Owner, hash string) error {
	if err := t.exec(ctx, `UPDATE accounts SET password_hash = $2 WHERE id = $1`, hash); err != nil {
		return err
	}
	// Whoever knew the old password could have made any of these.
	for _, table := range []string{"devices", "tickets", "passkeys"} {
		if err := t.exec(ctx, `DELETE FROM `+table+` WHERE account_id = $1`); err != nil {
			return err
		}
	}
	return t.audit(ctx, Entry{Actor: by.actor(), Action: "password", Outcome: OK})
}

// CheckPassword refuses a password that cannot be set.
func CheckPassword(password string) error {
	if n := utf8.RuneCountInString(password); n < minPassword || n > maxPassword {
		return fault.Invalid.Errorf("a password has %d to %d characters", minPassword, maxPassword)
	}
	return nil
}

func newRecoveryCode() string {
	s := rand.Text()
	return strings.Join([]string{s[:5], s[5:10], s[10:15], s[15:20], s[20:25]}, "-")
}

// recoveryHash forgives what copying a code from paper does to it.
func recoveryHash(code string) string {
	return tokenHash(strings.NewReplacer("-", "", " ", "", "0", "O", "1", "I").Replace(strings.ToUpper(strings.TrimSpace(code))))
}

// tokenHash is enough for random secrets, which cannot be guessed from a list.
func tokenHash(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}
