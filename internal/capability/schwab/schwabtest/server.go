// Package schwabtest is a fake of Schwab's Trader API, on loopback.
//
// It enforces what Schwab documents: account hashes in paths, required
// parameters, a year and 3,000 rows to a listing, codes that last 30 seconds,
// access tokens that last 30 minutes and logins that last seven days. An order
// that fills at once gets no Location header.
package schwabtest

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// The app that the fake knows, and its two accounts.
const (
	ClientID     = "fake-schwab-app"
	ClientSecret = "fake-schwab-secret"
	Account      = "55501234"
	OtherAccount = "55509874"
)

type object = map[string]any

// Server is a running fake.
type Server struct {
	// URL is the base URL of both the API and the login.
	URL string

	tb     testing.TB
	now    func() time.Time
	closed chan struct{}

	mu sync.Mutex
	// These map a code or a token to its end.
	codes, accessTokens, refreshTokens map[string]time.Time

	calls        []string
	orders       []*Order
	mishaps      []Mishap
	transactions []transaction
	canned       map[string][]byte
}

// New starts a fake that stops with the test. A nil now means time.Now.
func New(tb testing.TB, now func() time.Time) *Server {
	if now == nil {
		now = time.Now
	}
	s := &Server{
		tb: tb, now: now, closed: make(chan struct{}), canned: map[string][]byte{},
		codes: map[string]time.Time{}, accessTokens: map[string]time.Time{}, refreshTokens: map[string]time.Time{},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/oauth/authorize", s.authorize)
	mux.HandleFunc("POST /v1/oauth/token", s.token)
	for route, handler := range map[string]func(*http.Request, string) answer{
		"GET /accounts":                       s.listAccounts,
		"GET /accounts/accountNumbers":        s.listNumbers,
		"GET /accounts/{hash}/transactions":   s.listTransactions,
		"GET /accounts/{hash}/orders":         s.listOrders,
		"POST /accounts/{hash}/orders":        s.place,
		"POST /accounts/{hash}/previewOrder":  s.preview,
		"GET /accounts/{hash}/orders/{id}":    s.getOrder,
		"DELETE /accounts/{hash}/orders/{id}": s.cancel,
	} {
		mux.HandleFunc(strings.Replace(route, " ", " /trader/v1", 1), func(w http.ResponseWriter, r *http.Request) {
			s.write(w, r, s.call(r, route, handler))
		})
	}
	server := httptest.NewServer(mux)
	s.URL = server.URL
	tb.Cleanup(func() {
		close(s.closed)
		server.Close()
	})
	return s
}

// Calls counts the calls to a route, such as "POST /accounts/{hash}/orders" or "POST /token".
func (s *Server) Calls(route string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(s.calls), func(call string) bool { return call != route }))
}

// Answer makes a route give this body from now on, such as a recorded one.
func (s *Server) Answer(route string, body []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.canned[route] = body
}

// Hash is what stands for an account in a path.
func Hash(account string) string { return strings.Repeat("AB", 30) + account[4:] }

type answer struct {
	status   int
	body     any
	location string
	mishap   Mishap
}

func refuse(status int, message string) answer {
	return answer{status: status, body: object{"message": message}}
}

func (s *Server) call(r *http.Request, route string, handler func(*http.Request, string) answer) answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, route)
	if !s.now().Before(s.accessTokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]) {
		return refuse(http.StatusUnauthorized, "Client not authorized")
	}
	if body, ok := s.canned[route]; ok {
		return answer{status: http.StatusOK, body: json.RawMessage(body)}
	}
	switch r.PathValue("hash") {
	case "", Hash(Account):
		return handler(r, Account)
	case Hash(OtherAccount):
		return handler(r, OtherAccount)
	}
	return refuse(http.StatusBadRequest, "Invalid account number")
}

func (s *Server) write(w http.ResponseWriter, r *http.Request, a answer) {
	switch a.mishap {
	case HangAfter, HangBefore:
		select {
		case <-r.Context().Done():
		case <-s.closed:
		}
		panic(http.ErrAbortHandler)
	case DropAfter, DropBefore:
		panic(http.ErrAbortHandler)
	case FailAfter:
		a = refuse(http.StatusInternalServerError, "An unexpected error occurred")
	}
	if a.location != "" {
		w.Header().Set("Location", a.location)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(a.status)
	if a.body != nil {
		if err := json.NewEncoder(w).Encode(a.body); err != nil {
			s.tb.Logf("schwabtest: answering: %v", err)
		}
	}
}

// RefreshToken logs in without a browser.
func (s *Server) RefreshToken() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.issue(s.refreshTokens, 7*24*time.Hour)
}

// Revoke ends every login, as a password reset does.
func (s *Server) Revoke() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.accessTokens)
	clear(s.refreshTokens)
}

func (s *Server) issue(tokens map[string]time.Time, life time.Duration) string {
	token := rand.Text() + "@"
	tokens[token] = s.now().Add(life)
	return token
}

// authorize plays an owner who agrees at once.
func (s *Server) authorize(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	query := r.URL.Query()
	callback := query.Get("redirect_uri")
	if query.Get("client_id") != ClientID || !strings.HasPrefix(callback, "https://") {
		s.write(w, r, refuse(http.StatusBadRequest, "Unknown app, or a callback that is not HTTPS"))
		return
	}
	code := rand.Text() + "@"
	s.codes[code+callback] = s.now().Add(30 * time.Second)
	http.Redirect(w, r, callback+"?"+url.Values{"code": {code}, "state": {query.Get("state")}}.Encode(), http.StatusFound)
}

func (s *Server) token(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, "POST /token")
	if id, secret, _ := r.BasicAuth(); id != ClientID || secret != ClientSecret {
		s.write(w, r, answer{status: http.StatusUnauthorized, body: object{"error": "invalid_client"}})
		return
	}
	refreshToken := r.PostFormValue("refresh_token")
	if code := r.PostFormValue("code") + r.PostFormValue("redirect_uri"); s.now().Before(s.codes[code]) {
		delete(s.codes, code)
		refreshToken = s.issue(s.refreshTokens, 7*24*time.Hour)
	}
	if !s.now().Before(s.refreshTokens[refreshToken]) {
		s.write(w, r, answer{status: http.StatusBadRequest, body: object{
			"error": "unsupported_token_type", "error_description": `400 Bad Request: {"error":"refresh_token_authentication_error"}`,
		}})
		return
	}
	s.write(w, r, answer{status: http.StatusOK, body: object{
		"token_type": "Bearer", "scope": "api", "expires_in": 1800,
		"access_token": s.issue(s.accessTokens, 30*time.Minute), "refresh_token": refreshToken,
	}})
}
