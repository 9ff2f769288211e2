package hub

import (
	"context"
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"net/netip"
	"net/url"
	"time"

	"github.com/go-webauthn/webauthn/webauthn"

	"github.com/whogoes/whogoes/internal/fault"
)

// Passkey is a key that the owner's device keeps for one site.
type Passkey struct {
	ID        string    `json:"id"`
	Site      string    `json:"site"`
	Name      string    `json:"name"`
	CreatedAt time.Time `json:"created_at"`
	UsedAt    time.Time `json:"used_at,omitzero"`

	credential webauthn.Credential
}

// PasskeySite returns the name that passkeys made at an origin belong to, or ""
// where browsers make none: they need an HTTPS name or localhost.
func PasskeySite(origin string) string {
	u, err := url.Parse(origin)
	if err != nil {
		return ""
	}
	if _, err := netip.ParseAddr(u.Hostname()); err == nil || u.Scheme != "https" && u.Hostname() != "localhost" {
		return ""
	}
	return u.Hostname()
}

// Passkeys lists the passkeys of every site, oldest first.
func (a *Account) Passkeys(ctx context.Context) ([]Passkey, error) {
	return collect(ctx, a.hub.db, func(rows *sql.Rows) (p Passkey, err error) {
		var credential []byte
		var created, used int64
		if err := rows.Scan(&p.ID, &p.Site, &p.Name, &credential, &created, &used); err != nil {
			return p, err
		}
		p.CreatedAt, p.UsedAt = fromMillis(created), fromMillis(used)
		err = json.Unmarshal(credential, &p.credential)
		return p, err
	}, `SELECT id, site, name, credential, created_at, used_at FROM passkeys WHERE account_id = $1 ORDER BY created_at, id`, a.id)
}

// HasPasskey reports whether any passkey can be used at an origin.
func (a *Account) HasPasskey(ctx context.Context, origin string) (bool, error) {
	var n int
	err := a.hub.db.QueryRowContext(ctx, `SELECT count(*) FROM passkeys WHERE account_id = $1 AND site = $2`, a.id, PasskeySite(origin)).Scan(&n)
	return n > 0, unavailable(err)
}

// RemovePasskey forgets a passkey.
func (a *Account) RemovePasskey(ctx context.Context, by Owner, id string) error {
	return a.forget(ctx, by, "passkeys", id, "remove passkey")
}

func passkeyID(c *webauthn.Credential) string { return base64.RawURLEncoding.EncodeToString(c.ID) }

// keyring is an account's passkeys at one origin, and the user that they know.
type keyring struct {
	party       *webauthn.WebAuthn
	handle      []byte
	name        string
	credentials []webauthn.Credential
}

func (k *keyring) WebAuthnID() []byte                         { return k.handle }
func (k *keyring) WebAuthnName() string                       { return k.name }
func (k *keyring) WebAuthnDisplayName() string                { return "whogoes " + k.name }
func (k *keyring) WebAuthnCredentials() []webauthn.Credential { return k.credentials }

func relyingParty(origin string) (*webauthn.WebAuthn, error) {
	site := PasskeySite(origin)
	if site == "" {
		return nil, fault.Unsupported.Errorf("passkeys need an HTTPS name or localhost, and this is %s; `tailscale serve` gives the pages one", origin)
	}
	party, err := webauthn.New(&webauthn.Config{RPID: site, RPDisplayName: "whogoes", RPOrigins: []string{origin},
		AuthenticatorSelection: webauthn.SelectAuthenticator("", nil, "required")})
	if err != nil {
		return nil, fault.Unsupported.Errorf("passkeys cannot be used at %s: %w", origin, err)
	}
	return party, nil
}

func (a *Account) keyring(ctx context.Context, origin string) (*keyring, error) {
	party, err := relyingParty(origin)
	if err != nil {
		return nil, err
	}
	var key, name string
	if err := a.hub.db.QueryRowContext(ctx, `SELECT link_key, coalesce(email, id) FROM accounts WHERE id = $1`, a.id).Scan(&key, &name); err != nil {
		return nil, unavailable(err)
	}
	// Two gates on localhost share a site, and a passkey with the same handle would replace the other's.
	k := &keyring{party: party, handle: []byte(tokenHash("passkey user " + key)), name: name}
	all, err := a.Passkeys(ctx)
	for _, p := range all {
		if p.Site == PasskeySite(origin) {
			k.credentials = append(k.credentials, p.credential)
		}
	}
	return k, err
}
