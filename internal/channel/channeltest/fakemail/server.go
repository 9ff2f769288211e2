package fakemail

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Server is a provider on loopback.
type Server struct {
	// URL is the base of every endpoint.
	URL string

	login Login

	mu      sync.Mutex
	api     http.Handler
	calls   []string
	latency time.Duration
	traps   []trap
	grants  grants
}

type trap struct {
	match  string
	answer http.HandlerFunc
}

// Start serves api and a login until the test ends.
func Start(tb testing.TB, login Login, api http.Handler) *Server {
	s := &Server{api: api, login: login, grants: newGrants()}
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+login.AuthPath, s.authorize)
	mux.HandleFunc("POST "+login.TokenPath, s.token)
	mux.HandleFunc("/", s.call)
	server := httptest.NewServer(mux)
	tb.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func (s *Server) call(w http.ResponseWriter, r *http.Request) {
	line := r.Method + " " + r.URL.RequestURI()
	s.mu.Lock()
	answer := s.api.ServeHTTP
	s.calls = append(s.calls, line)
	if i := slices.IndexFunc(s.traps, func(t trap) bool { return strings.Contains(line, t.match) }); i >= 0 {
		answer = s.traps[i].answer
		s.traps = slices.Delete(s.traps, i, i+1)
	}
	latency := s.latency
	s.mu.Unlock()
	time.Sleep(latency)
	answer(w, r)
}

// TakeCalls returns the API calls since it was last called, as "GET /path?query".
// A batch is one call, and logging in is none.
func (s *Server) TakeCalls() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls := s.calls
	s.calls = nil
	return calls
}

// SetLatency delays every API call.
func (s *Server) SetLatency(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latency = d
}

// Intercept lets answer take the next call whose method and path contain match.
func (s *Server) Intercept(match string, answer http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.traps = append(s.traps, trap{match, answer})
}

// HangUp carries out the next matching call, and drops the connection unanswered.
func (s *Server) HangUp(match string) {
	s.Intercept(match, func(_ http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		api := s.api
		s.mu.Unlock()
		api.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	})
}

// Object is a JSON object.
type Object = map[string]any

// WriteJSON answers with a value.
func WriteJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // only a client that hung up makes it fail
}

// Plain returns v as it would be decoded from JSON.
func Plain(v any) (plain any) {
	data, err := json.Marshal(v)
	if err == nil {
		err = json.Unmarshal(data, &plain)
	}
	if err != nil {
		panic(err)
	}
	return plain
}

// At returns the value at a path of keys, or the zero value.
func At[T any](v any, path ...string) T {
	for _, key := range path {
		object, _ := v.(Object)
		v = object[key]
	}
	t, _ := v.(T)
	return t
}
