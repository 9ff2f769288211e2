package hub

import (
	"cmp"
	"context"
	"database/sql"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/policy"
)

// ReleaseLasts is how long a single released message stays readable.
const ReleaseLasts = 7 * 24 * time.Hour

// Passes returns the passes in force on a channel, or on all if it is empty.
func (a *Account) Passes(ctx context.Context, channel string) ([]policy.Pass, error) {
	return collect(ctx, a.hub.db, func(rows *sql.Rows) (p policy.Pass, err error) {
		var expires int64
		err = rows.Scan(&p.Channel, &p.Subject, &p.Message, &p.Digest, &expires)
		p.Expires = fromMillis(expires)
		return p, err
	}, `SELECT channel, subject, message, digest, expires_at FROM passes
		WHERE account_id = $1 AND ($2 = '' OR channel = $2) AND (expires_at = 0 OR expires_at > $3)
		ORDER BY channel, subject, message`, a.id, channel, millis(a.hub.Now()))
}

// Release lets agents read one message of a chat, as the owner saw it, without a rule.
func (a *Account) Release(ctx context.Context, by Owner, channel string, chat address.Address, message, digest string) error {
	if err := by.Require(SignedIn, "releasing a message"); err != nil {
		return err
	}
	if message == "" || digest == "" {
		// A pass that names no message would be leave to write.
		return fault.Invalid.Errorf("say which message to release; peek again")
	}
	return a.change(ctx, func(t *txn) error {
		return t.setPass(ctx, by, "release", policy.Pass{Channel: channel, Subject: chat, Message: message, Digest: digest, Expires: t.now.Add(ReleaseLasts)})
	})
}

// RevokePass ends one pass: leave to write, or with a message's id, its release.
func (a *Account) RevokePass(ctx context.Context, by Owner, channel string, subject address.Address, message string) error {
	return a.change(ctx, func(t *txn) error {
		if err := t.exec(ctx, `DELETE FROM passes WHERE account_id = $1 AND channel = $2 AND subject = $3 AND message = $4`,
			channel, string(subject.Public()), message); err != nil {
			return err
		}
		return t.policyChanged(ctx, Entry{Actor: by.actor(), Action: "revoke pass", Channel: channel, Subject: subject})
	})
}

func (t *txn) setPass(ctx context.Context, by Owner, action string, p policy.Pass) error {
	if err := cmp.Or(checkWords(p.Channel), checkSubject(p.Subject)); err != nil {
		return err
	}
	if err := t.exec(ctx, `DELETE FROM passes WHERE account_id = $1 AND expires_at BETWEEN 1 AND $2`, millis(t.now)); err != nil {
		return err
	}
	if err := t.exec(ctx, `INSERT INTO passes (account_id, channel, subject, message, digest, expires_at) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (account_id, channel, subject, message) DO UPDATE SET digest = $5, expires_at = $6`,
		p.Channel, string(p.Subject.Public()), p.Message, p.Digest, millis(p.Expires)); err != nil {
		return err
	}
	if err := t.keepsFew(ctx, "passes", `octet_length(message) + octet_length(digest)`, "revoke some on the People page"); err != nil {
		return err
	}
	return t.policyChanged(ctx, Entry{Actor: by.actor(), Action: action, Channel: p.Channel, Subject: p.Subject, Detail: describe(policy.Rule{Expires: p.Expires})})
}

// dropPasses ends a subject's passes, because a new decision on it is the whole story.
func (t *txn) dropPasses(ctx context.Context, channel string, subject address.Address) (int64, error) {
	return t.count(ctx, `DELETE FROM passes WHERE account_id = $1 AND channel = $2 AND subject = $3`, channel, string(subject))
}
