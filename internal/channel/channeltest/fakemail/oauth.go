package fakemail

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
)

// The one OAuth client that the fakes know.
const (
	ClientID     = "test-client"
	ClientSecret = "test-client-secret"
)

// Login is how a provider's OAuth behaves.
type Login struct {
	AuthPath, TokenPath string
	// NeedsSecret refuses a client that sends no secret.
	NeedsSecret bool
	// Rotates makes each refresh token good for one use, which is stricter than
	// Microsoft and so catches one that was not saved.
	Rotates bool
	// Offline reports whether a request to authorize asks for a refresh token.
	Offline func(url.Values) bool
	// DeadToken describes a refresh token that no longer works.
	DeadToken string
}

type grants struct {
	codes           map[string]url.Values
	refresh, access map[string][]string
}

func newGrants() grants {
	return grants{map[string]url.Values{}, map[string][]string{}, map[string][]string{}}
}

// Grant returns a refresh token, as if the owner had consented to the scopes.
func (s *Server) Grant(scopes ...string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return issue(s.grants.refresh, scopes)
}

// AccessToken returns a bearer token for the scopes.
func (s *Server) AccessToken(scopes ...string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return issue(s.grants.access, scopes)
}

func issue(tokens map[string][]string, scopes []string) string {
	token := rand.Text()
	tokens[token] = scopes
	return token
}

// ExpireAccess makes every client refresh its token.
func (s *Server) ExpireAccess() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.grants.access)
}

// Revoke ends every login.
func (s *Server) Revoke() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.grants = newGrants()
}

// Scopes returns what a request's bearer token may do, if it is a live one.
func (s *Server) Scopes(r *http.Request) ([]string, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	scopes, ok := s.grants.access[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
	return scopes, ok
}

// authorize consents at once, so that following its redirect plays the browser.
func (s *Server) authorize(w http.ResponseWriter, r *http.Request) {
	q := r.URL.Query()
	back, err := url.Parse(q.Get("redirect_uri"))
	switch {
	case err != nil || back.Hostname() != "127.0.0.1" && back.Hostname() != "localhost":
		http.Error(w, "redirect_uri is not on loopback", http.StatusBadRequest)
	case q.Get("client_id") != ClientID || q.Get("response_type") != "code" || q.Get("scope") == "":
		http.Error(w, "client_id, response_type or scope is wrong", http.StatusBadRequest)
	case q.Get("code_challenge_method") != "S256" || q.Get("code_challenge") == "":
		http.Error(w, "PKCE with S256 is required", http.StatusBadRequest)
	default:
		code := rand.Text()
		s.mu.Lock()
		s.grants.codes[code] = q
		s.mu.Unlock()
		back.RawQuery = url.Values{"code": {code}, "state": {q.Get("state")}}.Encode()
		http.Redirect(w, r, back.String(), http.StatusFound)
	}
}

func (s *Server) token(w http.ResponseWriter, r *http.Request) {
	refuse := func(status int, code, description string) {
		WriteJSON(w, status, Object{"error": code, "error_description": description})
	}
	id, secret, basic := r.BasicAuth()
	if !basic {
		id, secret = r.PostFormValue("client_id"), r.PostFormValue("client_secret")
	}
	if id != ClientID || secret != ClientSecret && (secret != "" || s.login.NeedsSecret) {
		refuse(http.StatusUnauthorized, "invalid_client", "The OAuth client was not found.")
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var scopes []string
	var renew bool
	switch r.PostFormValue("grant_type") {
	case "authorization_code":
		asked, ok := s.grants.codes[r.PostFormValue("code")]
		delete(s.grants.codes, r.PostFormValue("code"))
		sum := sha256.Sum256([]byte(r.PostFormValue("code_verifier")))
		if !ok || asked.Get("code_challenge") != base64.RawURLEncoding.EncodeToString(sum[:]) || asked.Get("redirect_uri") != r.PostFormValue("redirect_uri") {
			refuse(http.StatusBadRequest, "invalid_grant", "The code, its verifier or its redirect_uri is wrong.")
			return
		}
		scopes, renew = strings.Fields(asked.Get("scope")), s.login.Offline(asked)
	case "refresh_token":
		var ok bool
		if scopes, ok = s.grants.refresh[r.PostFormValue("refresh_token")]; !ok {
			refuse(http.StatusBadRequest, "invalid_grant", s.login.DeadToken)
			return
		}
		if renew = s.login.Rotates; renew {
			delete(s.grants.refresh, r.PostFormValue("refresh_token"))
		}
	default:
		refuse(http.StatusBadRequest, "unsupported_grant_type", "The grant_type is unknown.")
		return
	}
	answer := Object{"access_token": issue(s.grants.access, scopes), "token_type": "Bearer", "expires_in": 3599, "scope": strings.Join(scopes, " ")}
	if renew {
		answer["refresh_token"] = issue(s.grants.refresh, scopes)
	}
	WriteJSON(w, http.StatusOK, answer)
}
