// Package oauth logs in to providers and keeps those logins alive.
//
// A login has two halves, which may run in different processes. Begin and Wait
// run beside the owner's browser and yield a Grant. Source.Exchange runs where
// the secrets are kept, so that no token passes through the owner's terminal.
//
// A Source saves every token before using it, and refreshes under a lock that
// all processes share, so that a rotated refresh token is never lost.
package oauth

import (
	"time"

	"golang.org/x/oauth2"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/provider"
)

// Provider describes an authorization server. It holds no secret, and is JSON
// so that the gate can hand it to the owner's side.
type Provider struct {
	// Name is the provider as errors name it: "Google".
	Name     string   `json:"name"`
	AuthURL  string   `json:"auth_url"`
	TokenURL string   `json:"token_url"`
	Scopes   []string `json:"scopes,omitempty"`
	// AuthParams are added to the URL that the owner opens.
	AuthParams map[string]string `json:"auth_params,omitempty"`
	// RedirectURL defaults to "http://127.0.0.1:0/". Port 0 means any free one.
	// An https URL on loopback is served with a self-signed certificate.
	RedirectURL string `json:"redirect_url,omitempty"`
	// BasicAuth sends the app's credentials in a header rather than the form.
	BasicAuth bool `json:"basic_auth,omitempty"`
	// NoPKCE is for a provider that does not document it.
	NoPKCE bool `json:"no_pkce,omitempty"`
	// Lifetime is how long a login lasts however often it is refreshed, if it is limited.
	Lifetime time.Duration `json:"lifetime,omitempty"`
	// Renew is the next step when a login is dead: "run `whogoes channels login work`".
	Renew string `json:"renew"`
	// Hints gives advice for an error whose code or description contains the key.
	Hints map[string]string `json:"hints,omitempty"`
}

// App is the owner's registration with a provider.
type App struct {
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret,omitempty"`
}

// Grant is what the browser half yields. It is good once, and briefly.
type Grant struct {
	Code        string `json:"code"`
	Verifier    string `json:"verifier,omitempty"`
	RedirectURL string `json:"redirect_url"`
}

func (p Provider) config(app App, redirectURL string) (*oauth2.Config, error) {
	for _, endpoint := range []string{p.AuthURL, p.TokenURL} {
		if _, err := provider.SecureURL(endpoint); err != nil {
			return nil, fault.Config.Errorf("the login address for %s: %w", p.Name, err)
		}
	}
	if app.ClientID == "" {
		return nil, fault.Invalid.Errorf("logging in to %s needs your app's client id; pass --client-id", p.Name)
	}
	// Left to detect the style, the library sends each failing call twice.
	style := oauth2.AuthStyleInParams
	if p.BasicAuth {
		style = oauth2.AuthStyleInHeader
	}
	return &oauth2.Config{
		ClientID:     app.ClientID,
		ClientSecret: app.ClientSecret,
		Endpoint:     oauth2.Endpoint{AuthURL: p.AuthURL, TokenURL: p.TokenURL, AuthStyle: style},
		RedirectURL:  redirectURL,
		Scopes:       p.Scopes,
	}, nil
}
