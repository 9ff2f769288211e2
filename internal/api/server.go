package api

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
)

// passwordHeader carries the owner's password in base64, only ever locally.
const passwordHeader = "Whogoes-Password"

// Server answers the API for one state folder.
type Server struct {
	Gate    *gate.Gate
	Console *owner.Console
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

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if err := h.serve(w, r); err != nil {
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
	header := r.Header.Get("Authorization")
	if header == "" && h.local {
		return gate.LocalCaller(), nil
	}
	scheme, token, _ := strings.Cut(header, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return gate.Caller{}, gate.ErrUnauthorized
	}
	return h.server.Gate.Identify(strings.TrimSpace(token))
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

// deadline sets one where the connection has them; a call in this process has none.
func deadline(set func(time.Time) error, d time.Duration) {
	_ = set(time.Now().Add(d))
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	deadline(http.NewResponseController(w).SetWriteDeadline, 6*patience)
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	// It fails only when the caller has gone.
	_ = encoder.Encode(value)
}
