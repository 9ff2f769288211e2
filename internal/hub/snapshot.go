package hub

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/whogoes/whogoes/internal/fault"
)

// Snapshot returns a gate's own SQLite hub as a file that is safe to go back to.
// The original goes on meanwhile, so in the copy nothing can run or be spent a
// second time, no browser is signed in, and agents are paused until the owner has
// looked over rules that may since have been revoked.
func (h *Hub) Snapshot(ctx context.Context) (_ []byte, err error) {
	dir, err := os.MkdirTemp("", "whogoes-snapshot-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	path := filepath.Join(dir, "hub.db")
	if _, err := h.db.ExecContext(ctx, `VACUUM INTO $1`, path); err != nil {
		return nil, unavailable(err)
	}
	copied, err := Open(ctx, path)
	if err != nil {
		return nil, err
	}
	account := copied.Account(Embedded)
	err = account.change(ctx, func(t *txn) error { return t.standDown(ctx, "a backup was made") })
	if err = errors.Join(err, account.SetPaused(ctx, Owner{Via: "backup", Proof: Fresh}, true), copied.Close()); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

func (t *txn) standDown(ctx context.Context, event string) error {
	open, err := t.requests(ctx, t.tx, isOpen)
	for _, r := range open {
		r.Outcome = Outcome{Error: "this was open when " + event + ", so it may or may not have happened since", ErrorKind: fault.Uncertain}
		err = errors.Join(err, t.move(ctx, &r, Unknown, "whogoes"))
	}
	for _, table := range []string{"grants", "devices", "tickets"} {
		err = errors.Join(err, t.exec(ctx, `DELETE FROM `+table+` WHERE account_id = $1`))
	}
	return err
}

// StartOver readies a gate's own hub, unused since the gate joined another, to
// count again. Only its history is kept. It returns the new recovery code.
func (a *Account) StartOver(ctx context.Context, by Owner, password string) (recovery string, _ error) {
	if err := by.Require(Fresh, "starting over"); err != nil {
		return "", err
	}
	hash, err := a.hub.newPasswordHash(ctx, password)
	if err != nil {
		return "", err
	}
	recovery = newRecoveryCode()
	return recovery, a.change(ctx, func(t *txn) error {
		return errors.Join(t.standDown(ctx, "this gate joined a hub"), t.setPassword(ctx, by, hash),
			t.exec(ctx, `UPDATE accounts SET recovery_hash = $2 WHERE id = $1`, recoveryHash(recovery)),
			t.exec(ctx, `DELETE FROM rules WHERE account_id = $1`),
			t.exec(ctx, `DELETE FROM passes WHERE account_id = $1`),
			t.policyChanged(ctx, Entry{Actor: by.actor(), Action: "remove", Detail: "every rule from before this gate joined a hub"}))
	})
}
