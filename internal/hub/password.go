package hub

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"database/sql"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"github.com/whogoes/whogoes/internal/fault"
)

const (
	minPassword = 8
	maxPassword = 200

	// The argon2id costs are OWASP's, and are stored with each hash.
	argonMemoryKiB = 19 * 1024
	argonPasses    = 2
	argonFormat    = "$argon2id$v=19$m=%d,t=%d,p=1$%s"

	freeGuesses  = 5
	firstDelay   = 10 * time.Second
	longestDelay = 15 * time.Minute
)

// CreateAccount makes an account and returns its recovery code.
func (h *Hub) CreateAccount(ctx context.Context, id, password string) (recovery string, err error) {
	hash, err := newPasswordHash(password)
	if err != nil {
		return "", err
	}
	recovery = newRecoveryCode()
	err = h.db.QueryRowContext(ctx, `INSERT INTO accounts (id, password_hash, recovery_hash, link_key, created_at)
		VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING RETURNING id`,
		id, hash, recoveryHash(recovery), rand.Text()+rand.Text(), millis(h.Now())).Scan(&id)
	if errors.Is(err, sql.ErrNoRows) {
		return "", fault.Conflict.Errorf("that account exists already")
	}
	return recovery, unavailable(err)
}

// Exists reports whether the account has been created.
func (a *Account) Exists(ctx context.Context) (bool, error) {
	var n int
	err := a.hub.db.QueryRowContext(ctx, `SELECT count(*) FROM accounts WHERE id = $1`, a.id).Scan(&n)
	return n == 1, unavailable(err)
}

// Authenticate checks the password. Wrong guesses slow down only the door that
// they came through, so an agent at the terminal cannot lock the phone out.
func (a *Account) Authenticate(ctx context.Context, door, password string) (Owner, error) {
	err := a.guess(ctx, door, "password", func() (bool, error) {
		var stored string
		err := a.hub.db.QueryRowContext(ctx, `SELECT password_hash FROM accounts WHERE id = $1`, a.id).Scan(&stored)
		return err == nil && passwordMatches(stored, password), err
	})
	if err != nil {
		return Owner{}, err
	}
	return Owner{Via: door, Proof: Fresh}, nil
}

// SetPassword replaces the password, and ends every sign-in, pairing code and passkey.
func (a *Account) SetPassword(ctx context.Context, by Owner, password string) error {
	if err := by.Require(Fresh, "changing the password"); err != nil {
		return err
	}
	hash, err := newPasswordHash(password)
	if err != nil {
		return err
	}
	return a.change(ctx, func(t *txn) error { return t.setPassword(ctx, by, hash) })
}

// Recover sets a new password with the recovery code, which is then spent, and
// returns the next one.
func (a *Account) Recover(ctx context.Context, door, code, password string) (next string, err error) {
	hash, err := newPasswordHash(password)
	if err != nil {
		return "", err
	}
	next = newRecoveryCode()
	return next, a.guess(ctx, door+" recovery", "recovery code", func() (right bool, err error) {
		err = a.change(ctx, func(t *txn) error {
			err := t.tx.QueryRowContext(ctx, `UPDATE accounts SET recovery_hash = $3 WHERE id = $1 AND recovery_hash = $2 RETURNING id`,
				a.id, recoveryHash(code), recoveryHash(next)).Scan(new(string))
			if errors.Is(err, sql.ErrNoRows) {
				return nil
			} else if err != nil {
				return err
			}
			right = true
			return t.setPassword(ctx, Owner{Via: door + " (recovery code)", Proof: Fresh}, hash)
		})
		return right, err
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

// guess runs one check of a secret under the door's throttle.
func (a *Account) guess(ctx context.Context, door, what string, check func() (bool, error)) error {
	// One at a time, so that parallel guesses neither outrun the count nor fill memory.
	a.hub.hashing.Lock()
	defer a.hub.hashing.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	// Hanging up must not make a wrong guess free.
	counted := context.WithoutCancel(ctx)
	name := a.id + "/" + door
	var failures, last int64
	err := a.hub.db.QueryRowContext(ctx, `SELECT failures, last_at FROM throttles WHERE name = $1`, name).Scan(&failures, &last)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return unavailable(err)
	}
	if failures >= freeGuesses {
		delay := min(firstDelay<<min(failures-freeGuesses, 10), longestDelay)
		// A wait longer than the delay means that the clock was set back.
		if wait := fromMillis(last).Add(delay).Sub(a.hub.Now()); wait > 0 && wait <= delay {
			return fault.Throttled.Errorf("too many wrong tries; wait %s and try again", (wait + time.Second - 1).Truncate(time.Second))
		}
	}
	right, err := check()
	switch {
	case err != nil:
		return unavailable(err)
	case right && failures == 0:
		return nil
	case right:
		_, err = a.hub.db.ExecContext(ctx, `DELETE FROM throttles WHERE name = $1`, name)
		return unavailable(err)
	}
	if _, err := a.hub.db.ExecContext(counted, `INSERT INTO throttles (name, failures, last_at) VALUES ($1, 1, $2)
		ON CONFLICT (name) DO UPDATE SET failures = throttles.failures + 1, last_at = $2`, name, millis(a.hub.Now())); err != nil {
		return unavailable(err)
	}
	if err := a.Record(counted, Entry{Actor: door, Action: "sign-in", Outcome: Refused, Detail: "wrong " + what}); err != nil {
		return err
	}
	return fault.Unauthorized.Errorf("wrong %s", what)
}

// CheckPassword refuses a password that cannot be set.
func CheckPassword(password string) error {
	if n := utf8.RuneCountInString(password); n < minPassword || n > maxPassword {
		return fault.Invalid.Errorf("a password has %d to %d characters", minPassword, maxPassword)
	}
	return nil
}

func newPasswordHash(password string) (string, error) {
	if err := CheckPassword(password); err != nil {
		return "", err
	}
	return passwordHash(password, []byte(rand.Text()), argonMemoryKiB, argonPasses), nil
}

func passwordHash(password string, salt []byte, memory, passes uint32) string {
	// A phone and a terminal may compose accents differently.
	key := argon2.IDKey([]byte(norm.NFKC.String(password)), salt, passes, memory, 1, 32)
	// Otherwise an idle service would sit on argon2's memory.
	go debug.FreeOSMemory()
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf(argonFormat, memory, passes, encode(salt)+"$"+encode(key))
}

func passwordMatches(stored, password string) bool {
	var memory, passes uint32
	var rest string
	if _, err := fmt.Sscanf(stored, argonFormat, &memory, &passes, &rest); err != nil || passes == 0 {
		return false
	}
	rest, _, _ = strings.Cut(rest, "$")
	salt, err := base64.RawStdEncoding.DecodeString(rest)
	return err == nil && subtle.ConstantTimeCompare([]byte(passwordHash(password, salt, memory, passes)), []byte(stored)) == 1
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
