package hub

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
)

const (
	// SignInLasts is the longest that a sign-in lasts, which is as long as a browser keeps a cookie.
	SignInLasts = 400 * 24 * time.Hour
	// signInIdles ends a sign-in that is not used.
	signInIdles = 90 * 24 * time.Hour
	// seenEvery keeps looking at a page from being a write each time.
	seenEvery  = time.Hour
	maxDevices = 100
)

// Device is a signed-in browser.
type Device struct {
	Account *Account `json:"-"`
	ID      string   `json:"id"`
	Name    string   `json:"name"`
	// Method is how it signed in: password, passkey or pairing.
	Method    string    `json:"method"`
	CreatedAt time.Time `json:"created_at"`
	SeenAt    time.Time `json:"seen_at"`

	cookieHash string
}

// Owner returns the owner, as far as this device proves them.
func (d Device) Owner() Owner { return Owner{Via: d.Name, Proof: SignedIn} }

// Secrets are the two halves of a sign-in. A browser sends its cookie to every
// port of a host, so the key is kept where only the pages' own origin can read it.
type Secrets struct{ Cookie, Key string }

// ErrSignedOut is the answer to secrets that are not, or no longer, a sign-in.
var ErrSignedOut = fault.Unauthorized.Errorf("this browser is not signed in; sign in and try again")

// SignIn remembers a browser whose owner has just proved themselves by a method.
func (a *Account) SignIn(ctx context.Context, by Owner, name, method string) (Secrets, error) {
	if err := by.Require(Fresh, "signing in"); err != nil {
		return Secrets{}, err
	}
	secrets := Secrets{rand.Text(), rand.Text()}
	err := a.change(ctx, func(t *txn) error {
		made, err := t.stamp(ctx)
		if err != nil {
			return err
		}
		// Refusing would lock the owner out, so the browser that was seen least lately goes.
		if err := t.exec(ctx, `DELETE FROM devices WHERE account_id = $1 AND id NOT IN
			(SELECT id FROM devices WHERE account_id = $1 ORDER BY seen_at DESC LIMIT $2)`, maxDevices-1); err != nil {
			return err
		}
		if err := t.exec(ctx, `INSERT INTO devices (account_id, id, key_hash, cookie_hash, name, method, created_at, seen_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $7)`,
			NewID(), tokenHash(secrets.Key), tokenHash(secrets.Cookie), name, method, millis(made)); err != nil {
			return err
		}
		return t.audit(ctx, Entry{Actor: Owner{Via: name, Proof: Fresh}.actor(), Action: "sign-in", Outcome: OK, Detail: "by " + method})
	})
	return secrets, err
}

// Device returns the browser that holds a key and its cookie. Other ports of
// the host can add cookies of the same name, so any one of them may be it.
func (h *Hub) Device(ctx context.Context, key string, cookies ...string) (Device, error) {
	found, err := h.devices(ctx, `key_hash = $1`, tokenHash(key))
	if err != nil {
		return Device{}, err
	}
	if len(found) == 0 || !slices.ContainsFunc(cookies, func(cookie string) bool { return tokenHash(cookie) == found[0].cookieHash }) {
		return Device{}, ErrSignedOut
	}
	d := found[0]
	if now := h.Now(); now.Sub(d.SeenAt) > seenEvery {
		_, err = h.db.ExecContext(ctx, `UPDATE devices SET seen_at = $3 WHERE account_id = $1 AND id = $2`, d.Account.id, d.ID, millis(now))
	}
	return d, unavailable(err)
}

// Devices lists the signed-in browsers, the latest first.
func (a *Account) Devices(ctx context.Context) ([]Device, error) {
	return a.hub.devices(ctx, `account_id = $1`, a.id)
}

func (h *Hub) devices(ctx context.Context, where, arg string) ([]Device, error) {
	now := h.Now()
	return collect(ctx, h.db, func(rows *sql.Rows) (d Device, err error) {
		var account string
		var created, seen int64
		err = rows.Scan(&account, &d.ID, &d.cookieHash, &d.Name, &d.Method, &created, &seen)
		d.Account, d.CreatedAt, d.SeenAt = h.Account(account), fromMillis(created), fromMillis(seen)
		return d, err
	}, `SELECT account_id, id, cookie_hash, name, method, created_at, seen_at FROM devices
		WHERE `+where+` AND created_at > $2 AND seen_at > $3 ORDER BY created_at DESC, id`,
		arg, millis(now.Add(-SignInLasts)), millis(now.Add(-signInIdles)))
}

// SignOut ends a device's sign-in.
func (a *Account) SignOut(ctx context.Context, by Owner, id string) error {
	return a.forget(ctx, by, "devices", id, "sign-out")
}

// forget deletes a device or a passkey, and records its name.
func (a *Account) forget(ctx context.Context, by Owner, table, id, action string) error {
	if err := by.Require(SignedIn, "changing who can sign in"); err != nil {
		return err
	}
	return a.change(ctx, func(t *txn) error {
		var name string
		err := t.tx.QueryRowContext(ctx, `DELETE FROM `+table+` WHERE account_id = $1 AND id = $2 RETURNING name`, a.id, id).Scan(&name)
		if errors.Is(err, sql.ErrNoRows) {
			return fault.NotFound.Errorf("that one is gone already; reload the page")
		} else if err != nil {
			return err
		}
		return t.audit(ctx, Entry{Actor: by.actor(), Action: action, Outcome: OK, Detail: name})
	})
}
