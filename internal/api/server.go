package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/terminal"
)

// passwordHeader carries the owner's password in base64, only ever locally.
const passwordHeader = "Whogoes-Password"

// Server answers the API for one state folder.
type Server struct {
	Gate      *gate.Gate
	Console   *owner.Console
	Terminals *terminal.Board
	// Patience is how long a caller may take over a JSON body; by default ten seconds.
	Patience time.Duration
}

// Handler is the API behind one kind of door.
type Handler struct {
	server *Server
	routes []Route
	local  bool
}

// Local returns the handler for the Unix socket and for calls in this process.
// There a caller with no token is the agent "local".
func (s *Server) Local() *Handler { return &Handler{s, Routes(), true} }

// Network returns the handler for TCP, where every agent needs a token, even on
// loopback, and the owner's routes do not exist.
func (s *Server) Network() *Handler {
	return &Handler{s, slices.DeleteFunc(Routes(), func(r Route) bool { return r.Access == ForOwner }), false}
}

// Claims reports whether a request is meant for the API rather than for a page.
func (h *Handler) Claims(r *http.Request) bool {
	path := cleanPath(r)
	return r.Header.Get("Authorization") != "" || slices.ContainsFunc(h.routes, func(route Route) bool { return route.Path == path })
}

func cleanPath(r *http.Request) string { return strings.TrimRight(r.URL.Path, "/") }

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) { h.answer(w, r, h.serve) }

// Door puts another protocol behind the API's checks. Each request needs an
// agent's token, and a body of at most limit bytes that comes in good time. Serve
// gets a client that calls as that agent.
func (h *Handler) Door(limit int64, serve func(http.ResponseWriter, *http.Request, *Client)) http.Handler {
	admit := func(w http.ResponseWriter, r *http.Request) error {
		if _, err := h.Caller(r); err != nil {
			return err
		}
		body, err := readBody(w, r, limit)
		if err != nil {
			return err
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		deadline(http.NewResponseController(w).SetWriteDeadline, longestCall)
		serve(w, r, InProcess(h).As(Bearer(r)))
		return nil
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { h.answer(w, r, admit) })
}

func (h *Handler) answer(w http.ResponseWriter, r *http.Request, serve func(http.ResponseWriter, *http.Request) error) {
	Answer(w, r.WithContext(context.WithValue(r.Context(), patienceKey{}, h.server.Patience)), serve)
}

// Answer runs serve, and writes its error as a Problem.
func Answer(w http.ResponseWriter, r *http.Request, serve func(http.ResponseWriter, *http.Request) error) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if err := serve(w, r); err != nil {
		// A refused request's body is not worth waiting for.
		deadline(http.NewResponseController(w).SetReadDeadline, time.Second)
		WriteProblem(w, err)
	}
}

// serve checks in snazi's order: the verb, the token, and then the path.
func (h *Handler) serve(w http.ResponseWriter, r *http.Request) (err error) {
	if !slices.Contains([]string{http.MethodGet, http.MethodPost, http.MethodPatch, http.MethodDelete}, r.Method) {
		return &Problem{Message: "Method not allowed.", Code: fault.Invalid, HTTPStatus: http.StatusMethodNotAllowed}
	}
	var route Route
	path := cleanPath(r)
	if i := slices.IndexFunc(h.routes, func(route Route) bool { return route.Path == path && route.Method == r.Method }); i >= 0 {
		route = h.routes[i]
	}
	var who identity
	switch route.Access {
	case ForAgents:
		who.caller, err = h.Caller(r)
	case ForOwner:
		who.owner, err = h.owner(r)
	}
	switch {
	case err != nil:
		return err
	case route.serve == nil:
		return fault.NotFound.Errorf("Not found.")
	}
	return route.serve(h.server, w, r, who)
}

// Caller identifies the agent behind a request.
func (h *Handler) Caller(r *http.Request) (gate.Caller, error) {
	if r.Header.Get("Authorization") == "" && h.local {
		return gate.LocalCaller(), nil
	}
	return h.server.Gate.Identify(Bearer(r))
}

// Bearer returns a request's token, or "", which is nobody's.
func Bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

func (h *Handler) owner(r *http.Request) (hub.Owner, error) {
	const door = "terminal"
	if r.Header.Get("Authorization") != "" {
		return hub.Owner{}, fault.Refused.Errorf("an agent's token is no use for the owner's commands")
	}
	encoded := r.Header.Get(passwordHeader)
	if encoded == "" {
		return hub.Owner{Via: door}, nil
	}
	password, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return hub.Owner{}, fault.Invalid.Errorf("the %s header is not base64", passwordHeader)
	}
	return h.server.Console.Account.Authenticate(r.Context(), door, string(password))
}

// patience is how long a peer may take over a JSON body, in either direction.
const patience = 10 * time.Second

type patienceKey struct{}

func patienceFor(r *http.Request) time.Duration {
	set, _ := r.Context().Value(patienceKey{}).(time.Duration)
	return cmp.Or(set, patience)
}

// deadline sets one where the connection has them; a call in this process has none.
func deadline(set func(time.Time) error, d time.Duration) {
	_ = set(time.Now().Add(d))
}

// WriteJSON answers with a value.
func WriteJSON(w http.ResponseWriter, status int, value any) {
	body, err := Marshal(value)
	if err != nil {
		WriteProblem(w, fmt.Errorf("the answer cannot be written as JSON: %w", err))
		return
	}
	deadline(http.NewResponseController(w).SetWriteDeadline, 6*patience)
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	// It fails only when the caller has gone.
	_, _ = w.Write(body)
}

// Marshal writes one line of JSON that leaves <, > and & readable.
func Marshal(value any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return line.Bytes(), err
}
