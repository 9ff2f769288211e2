package hub

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"
)

// ChallengeAnyone returns the options with which a passkey signs in to whichever
// account it belongs to. They name no passkey, so they tell of no account.
func (h *Hub) ChallengeAnyone(ctx context.Context, origin string) (json.RawMessage, error) {
	party, err := relyingParty(origin)
	if err != nil {
		return nil, err
	}
	assertion, session, err := party.BeginDiscoverableLogin(webauthn.WithUserVerification(protocol.VerificationRequired))
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(session)
	if err != nil {
		return nil, err
	}
	if _, err := h.db.ExecContext(ctx, `INSERT INTO challenges (challenge_hash, body, expires_at) VALUES ($1, $2, $3)`,
		tokenHash(session.Challenge), string(body), millis(h.Now().Add(TicketLasts))); err != nil {
		return nil, unavailable(err)
	}
	return json.Marshal(assertion.Response)
}

// AssertAnyone spends a challenge of ChallengeAnyone's, and returns the account whose passkey answered it.
func (h *Hub) AssertAnyone(ctx context.Context, via, origin string, response []byte) (*Account, Owner, error) {
	parsed, err := protocol.ParseCredentialRequestResponseBytes(response)
	if err != nil {
		return nil, Owner{}, badPasskey("its answer cannot be read")
	}
	var body []byte
	err = h.db.QueryRowContext(ctx, `DELETE FROM challenges WHERE challenge_hash = $1 AND expires_at > $2 RETURNING body`,
		tokenHash(parsed.Response.CollectedClientData.Challenge), millis(h.Now())).Scan(&body)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, Owner{}, errStaleAnswer
	} else if err != nil {
		return nil, Owner{}, unavailable(err)
	}
	var session webauthn.SessionData
	if err := json.Unmarshal(body, &session); err != nil {
		return nil, Owner{}, err
	}
	// An authenticator chooses its passkey's id, so another account may have copied it.
	holders, err := collect(ctx, h.db, func(rows *sql.Rows) (id string, err error) {
		err = rows.Scan(&id)
		return id, err
	}, `SELECT account_id FROM passkeys WHERE id = $1`, passkeyID(&webauthn.Credential{ID: parsed.RawID}))
	if err != nil {
		return nil, Owner{}, err
	}
	for _, id := range holders {
		a := h.Account(id)
		k, err := a.keyring(ctx, origin)
		if err != nil {
			return nil, Owner{}, err
		}
		if bytes.Equal(k.handle, parsed.Response.UserHandle) {
			session.UserID = k.handle
			by, err := a.verify(ctx, via, k, session, parsed)
			return a, by, err
		}
	}
	return nil, Owner{}, errForeignPasskey
}
