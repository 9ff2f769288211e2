package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/secret"
)

const (
	tokenTimeout = 30 * time.Second
	// expiryMargin keeps a token from running out on its way.
	expiryMargin = time.Minute
	// deadFor is how long a refused token is not tried again, so that a polling
	// agent does not hammer the login service.
	deadFor = 5 * time.Minute
)

// Source is one saved login. It keeps no token in memory, so a login or logout
// in another process counts at once.
type Source struct {
	Provider Provider
	Secrets  *secret.Store
	// Name is the login's name in Secrets: "channel/work".
	Name string
	// Now defaults to time.Now.
	Now func() time.Time

	dead atomic.Pointer[refusal]
}

type refusal struct {
	refreshToken string
	until        time.Time
	err          error
}

// Status is what may be shown of a login.
type Status struct {
	ClientID string `json:"client_id"`
	// Scopes are those granted, which can be fewer than those asked for. They
	// are empty for an imported token that has not been used.
	Scopes []string `json:"scopes,omitempty"`
	// LoggedIn is zero for an imported token, whose age is unknown.
	LoggedIn time.Time `json:"logged_in,omitzero"`
	// Expires is zero unless the login is known to end.
	Expires time.Time `json:"expires,omitzero"`
}

type saved struct {
	App
	RefreshToken string    `json:"refresh_token"`
	AccessToken  string    `json:"access_token,omitempty"`
	AccessExpiry time.Time `json:"access_expiry,omitzero"`
	Scopes       []string  `json:"scopes,omitempty"`
	LoggedIn     time.Time `json:"logged_in,omitzero"`
}

// Exchange turns a grant into a saved login. On failure an earlier one stays.
func (s *Source) Exchange(ctx context.Context, app App, grant Grant) error {
	config, err := s.Provider.config(app, grant.RedirectURL)
	if err != nil {
		return err
	}
	var options []oauth2.AuthCodeOption
	if grant.Verifier != "" {
		options = append(options, oauth2.VerifierOption(grant.Verifier))
	}
	return s.Secrets.Locked(ctx, s.Name, func() error {
		ctx, cancel := tokenContext(ctx)
		defer cancel()
		token, err := config.Exchange(ctx, grant.Code, options...)
		if err != nil {
			return s.Provider.tokenError(err, "refused the login: its code came too late, or the app's id, secret or callback is wrong")
		}
		if token.RefreshToken == "" {
			return fault.Upstream.Errorf("%s gave no refresh token, so the login would not last; allow offline access and %s", s.Provider.Name, s.Provider.Renew)
		}
		login := saved{App: app, Scopes: s.Provider.Scopes, LoggedIn: s.now()}
		login.take(token, s.now())
		return s.save(login)
	})
}

// Import saves an app and a refresh token from elsewhere, without trying them.
// With no token, it saves the app, and keeps a login that is already to that app.
func (s *Source) Import(ctx context.Context, app App, refreshToken string) error {
	if _, err := s.Provider.config(app, ""); err != nil {
		return err
	}
	return s.Secrets.Locked(ctx, s.Name, func() error {
		login := saved{App: app, RefreshToken: refreshToken}
		if old, err := s.load(); err == nil && refreshToken == "" && old.ClientID == app.ClientID {
			// Without its access token, so that the next call tries the secret.
			login.RefreshToken, login.Scopes, login.LoggedIn = old.RefreshToken, old.Scopes, old.LoggedIn
		}
		return s.save(login)
	})
}

// Forget removes the login and its app.
func (s *Source) Forget(ctx context.Context) error {
	return s.Secrets.Locked(ctx, s.Name, func() error { return s.Secrets.Delete(s.Name) })
}

// App returns the saved app, so that logging in again asks for nothing.
func (s *Source) App() (App, error) {
	login, err := s.load()
	return login.App, err
}

// Status describes the login without using it.
func (s *Source) Status() (Status, error) {
	login, err := s.load()
	return Status{ClientID: login.ClientID, Scopes: login.Scopes, LoggedIn: login.LoggedIn, Expires: s.expires(login)}, err
}

// Token returns an access token other than rejected. It suits provider.Config.
func (s *Source) Token(ctx context.Context, rejected string) (string, error) {
	var login saved
	fresh := func() (ok bool, err error) {
		login, err = s.load()
		return login.AccessToken != "" && login.AccessToken != rejected && s.now().Add(expiryMargin).Before(login.AccessExpiry), err
	}
	if ok, err := fresh(); ok || err != nil {
		return login.AccessToken, err
	}
	err := s.Secrets.Locked(ctx, s.Name, func() error {
		if ok, err := fresh(); ok || err != nil {
			return err
		}
		return s.refresh(ctx, &login)
	})
	if err != nil {
		return "", err
	}
	return login.AccessToken, nil
}

func (s *Source) refresh(ctx context.Context, login *saved) error {
	if login.RefreshToken == "" {
		return s.notLoggedIn()
	}
	if end := s.expires(*login); !end.IsZero() && !s.now().Before(end) {
		return fault.LoginExpired.Errorf("the login to %s ran out at %s; %s", s.Provider.Name, end.Format(time.RFC3339), s.Provider.Renew)
	}
	if dead := s.dead.Load(); dead != nil && dead.refreshToken == login.RefreshToken && s.now().Before(dead.until) {
		return dead.err
	}
	config, err := s.Provider.config(login.App, "")
	if err != nil {
		return err
	}
	ctx, cancel := tokenContext(ctx)
	defer cancel()
	token, err := config.TokenSource(ctx, &oauth2.Token{RefreshToken: login.RefreshToken}).Token()
	if err != nil {
		err = s.Provider.tokenError(err, "no longer accepts this login")
		if fault.KindOf(err) == fault.LoginExpired {
			s.dead.Store(&refusal{login.RefreshToken, s.now().Add(deadFor), err})
		}
		return err
	}
	login.take(token, s.now())
	return s.save(*login)
}

func (l *saved) take(token *oauth2.Token, now time.Time) {
	life := 30 * time.Minute // if none is given; a 401 corrects it
	if !token.Expiry.IsZero() {
		life = time.Until(token.Expiry)
	}
	l.AccessToken, l.AccessExpiry = token.AccessToken, now.Add(life)
	if token.RefreshToken != "" {
		l.RefreshToken = token.RefreshToken
	}
	if granted, _ := token.Extra("scope").(string); granted != "" {
		l.Scopes = strings.Fields(granted)
	}
}

// tokenContext outlives its caller: hanging up in mid-refresh would lose a
// rotated token.
func tokenContext(ctx context.Context) (context.Context, context.CancelFunc) {
	client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return context.WithTimeout(context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, client), tokenTimeout)
}

func (s *Source) load() (saved, error) {
	var login saved
	text, err := s.Secrets.Get(s.Name)
	if errors.Is(err, secret.ErrNotFound) {
		return login, s.notLoggedIn()
	} else if err != nil {
		return login, err
	}
	if json.Unmarshal([]byte(text), &login) != nil {
		return saved{}, fault.LoginExpired.Errorf("the saved login to %s is damaged; %s", s.Provider.Name, s.Provider.Renew)
	}
	return login, nil
}

func (s *Source) save(login saved) error {
	text, err := json.Marshal(login)
	if err != nil {
		return err
	}
	s.dead.Store(nil)
	return s.Secrets.Set(s.Name, string(text))
}

func (s *Source) notLoggedIn() error {
	return fault.LoginExpired.Errorf("not logged in to %s; %s", s.Provider.Name, s.Provider.Renew)
}

func (s *Source) expires(login saved) time.Time {
	if s.Provider.Lifetime == 0 || login.LoggedIn.IsZero() {
		return time.Time{}
	}
	return login.LoggedIn.Add(s.Provider.Lifetime)
}

func (s *Source) now() time.Time {
	if s.Now != nil {
		return s.Now()
	}
	return time.Now()
}
