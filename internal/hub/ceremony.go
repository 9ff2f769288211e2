package hub

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"

	"github.com/whogoes/whogoes/internal/fault"
)

// BeginPasskey returns the options with which a device makes a passkey. It takes
// Fresh proof, or a stolen sign-in could make itself a key that approves money.
func (d Device) BeginPasskey(ctx context.Context, by Owner, origin string) (json.RawMessage, error) {
	if err := by.Require(Fresh, "adding a passkey"); err != nil {
		return nil, err
	}
	k, err := d.Account.keyring(ctx, origin)
	if err != nil {
		return nil, err
	}
	// At a hub of many accounts, signing in starts from the passkey, which must know whose it is.
	resident := protocol.ResidentKeyRequirementRequired
	if d.Account.id == Embedded {
		resident = protocol.ResidentKeyRequirementPreferred
	}
	creation, session, err := k.party.BeginRegistration(k,
		webauthn.WithResidentKeyRequirement(resident),
		webauthn.WithExclusions(webauthn.Credentials(k.credentials).CredentialDescriptors()))
	if err != nil {
		return nil, err
	}
	return d.Account.begin(ctx, d.enrolment(), session, creation.Response)
}

func (d Device) enrolment() string { return "new passkey on " + d.ID }

// AddPasskey saves the passkey that a device made with BeginPasskey's options.
func (d Device) AddPasskey(ctx context.Context, origin string, response []byte) error {
	k, err := d.Account.keyring(ctx, origin)
	if err != nil {
		return err
	}
	parsed, err := protocol.ParseCredentialCreationResponseBytes(response)
	if err != nil {
		return badPasskey("its answer cannot be read")
	}
	session, err := d.Account.resume(ctx, d.enrolment(), parsed.Response.CollectedClientData.Challenge)
	if err != nil {
		return err
	}
	credential, err := k.party.CreateCredential(k, session, parsed)
	if err != nil {
		return badPasskey("it did not verify you for this site")
	}
	body, err := json.Marshal(credential)
	if err != nil {
		return err
	}
	return d.Account.change(ctx, func(t *txn) error {
		made, err := t.stamp(ctx)
		if err != nil {
			return err
		}
		if err := t.exec(ctx, `INSERT INTO passkeys (account_id, id, site, name, credential, created_at, used_at) VALUES ($1, $2, $3, $4, $5, $6, 0)`,
			passkeyID(credential), PasskeySite(origin), d.Name, string(body), millis(made)); err != nil {
			return err
		}
		if err := t.keepsFew(ctx, "passkeys", `octet_length(id) + octet_length(credential)`, "remove some in Settings"); err != nil {
			return err
		}
		return t.audit(ctx, Entry{Actor: d.Owner().actor(), Action: "add passkey", Outcome: OK, Detail: PasskeySite(origin)})
	})
}

// Challenge returns the options with which a passkey vouches for one act. The
// act is hashed into what the passkey signs, and only that hash is kept.
func (a *Account) Challenge(ctx context.Context, origin, act string) (json.RawMessage, error) {
	k, err := a.keyring(ctx, origin)
	if err != nil {
		return nil, err
	}
	if len(k.credentials) == 0 {
		return nil, fault.NotFound.Errorf("there is no passkey for this address; sign in with the password, and add one in Settings")
	}
	challenge := sha256.Sum256([]byte(rand.Text() + act))
	assertion, session, err := k.party.BeginLogin(k, webauthn.WithChallenge(challenge[:]), webauthn.WithUserVerification(protocol.VerificationRequired))
	if err != nil {
		return nil, err
	}
	return a.begin(ctx, tokenHash(act), session, assertion.Response)
}

// Assert checks a passkey's answer to the Challenge for this very act, and
// spends that challenge whether or not the answer is right.
func (a *Account) Assert(ctx context.Context, via, origin, act string, response []byte) (Owner, error) {
	k, err := a.keyring(ctx, origin)
	if err != nil {
		return Owner{}, err
	}
	parsed, err := protocol.ParseCredentialRequestResponseBytes(response)
	if err != nil {
		return Owner{}, badPasskey("its answer cannot be read")
	}
	session, err := a.resume(ctx, tokenHash(act), parsed.Response.CollectedClientData.Challenge)
	if err != nil {
		return Owner{}, err
	}
	return a.verify(ctx, via, k, session, parsed)
}

func (a *Account) verify(ctx context.Context, via string, k *keyring, session webauthn.SessionData, parsed *protocol.ParsedCredentialAssertionData) (Owner, error) {
	credential, err := k.party.ValidateLogin(k, session, parsed)
	if err != nil {
		return Owner{}, errForeignPasskey
	}
	if credential.Authenticator.CloneWarning {
		return Owner{}, badPasskey("its counter went back, so it may have been copied")
	}
	body, err := json.Marshal(credential)
	if err != nil {
		return Owner{}, err
	}
	if _, err := a.hub.db.ExecContext(ctx, `UPDATE passkeys SET credential = $3, used_at = $4 WHERE account_id = $1 AND id = $2`,
		a.id, passkeyID(credential), string(body), millis(a.hub.Now())); err != nil {
		return Owner{}, unavailable(err)
	}
	return Owner{Via: via + " with a passkey", Proof: Fresh}, nil
}

// begin keeps a ceremony's state, and returns its options for the browser.
func (a *Account) begin(ctx context.Context, purpose string, session *webauthn.SessionData, options any) (json.RawMessage, error) {
	body, err := json.Marshal(session)
	if err != nil {
		return nil, err
	}
	if err := a.issue(ctx, session.Challenge, purpose, string(body)); err != nil {
		return nil, err
	}
	return json.Marshal(options)
}

func (a *Account) resume(ctx context.Context, purpose, challenge string) (session webauthn.SessionData, _ error) {
	t, err := a.hub.spend(ctx, challenge)
	if err != nil {
		return session, err
	}
	if t.account != a.id || t.purpose != purpose {
		return session, errStaleAnswer
	}
	err = json.Unmarshal([]byte(t.body), &session)
	return session, err
}

var (
	errForeignPasskey = badPasskey("it is not one of yours for this site, or did not verify you")
	errStaleAnswer    = badPasskey("its answer was for something else, is used up or came too late")
)

func badPasskey(why string) error {
	return fault.Unauthorized.Errorf("the passkey was refused: %s; try again", why)
}
