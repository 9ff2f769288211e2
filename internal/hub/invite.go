package hub

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
)

// InvitationLasts is how long an invitation can be taken up.
const InvitationLasts = 7 * 24 * time.Hour

// Invite returns a link at which one email can sign up, and ends any earlier
// one for it. Its code is in the fragment, as a pairing link's is.
func (h *Hub) Invite(ctx context.Context, email string) (string, error) {
	account, err := h.AccountByEmail(ctx, email)
	if err != nil {
		return "", err
	}
	if exists, err := account.Exists(ctx); err != nil {
		return "", err
	} else if exists {
		return "", errAccountExists
	}
	code := rand.Text()
	if _, err := h.db.ExecContext(ctx, `INSERT INTO invitations (code_hash, email, expires_at) VALUES ($1, $2, $3)
		ON CONFLICT (email) DO UPDATE SET code_hash = $1, expires_at = $3`, tokenHash(code), account.email, millis(h.Now().Add(InvitationLasts))); err != nil {
		return "", unavailable(err)
	}
	return h.URL() + "/sign-up#" + code, nil
}

// CheckInvitation refuses unless a code invites this email. Making the account
// is what uses it up, since an email has only one.
func (h *Hub) CheckInvitation(ctx context.Context, code, email string) error {
	email, err := ParseEmail(email)
	if err != nil {
		return err
	}
	err = h.db.QueryRowContext(ctx, `SELECT email FROM invitations WHERE code_hash = $1 AND email = $2 AND expires_at > $3`,
		tokenHash(code), email, millis(h.Now())).Scan(&email)
	if errors.Is(err, sql.ErrNoRows) {
		return fault.Refused.Errorf("this link is no invitation for that email, or it has expired; ask whoever runs this hub for a new one")
	}
	return unavailable(err)
}
