// Package hubapi is a hub's API for programs: what a joined gate calls, the
// client that calls it, and snazi's web API.
//
// There are three secrets. The read token, which agents may hold, names the
// account: it can check rules, relabel and ask. A gate's own key adds that gate's
// requests and audit entries, and can narrow access. Only the owner's password
// approves or widens anything.
package hubapi

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
)

// The headers that say who calls.
const (
	TokenHeader = "X-Api-Key"
	GateHeader  = "Whogoes-Gate"
	// PasswordHeader holds the owner's password in base64.
	PasswordHeader = "Whogoes-Password"
	viaHeader      = "Whogoes-Via"
)

// terminal is the door of every gate's commands, so that more gates give no more guesses at the password.
const terminal = "terminal"

// Access is what a route takes.
type Access int

// The kinds of access.
const (
	// ForNobody always refuses.
	ForNobody Access = iota
	// ForReaders takes the read token, or on an embedded hub an agent's token.
	ForReaders
	// ForJoiners takes the read token.
	ForJoiners
	// ForGates takes the read token and a gate's key.
	ForGates
	// ForOwner takes those and the password. Without the password it can only narrow.
	ForOwner
)

// Route is one method on one path, where * stands for a code.
type Route struct {
	Method, Path string
	Access       Access
	// In is decoded from the query, and for POST and PATCH the JSON body too.
	In reflect.Type

	serve func(http.ResponseWriter, *http.Request, *caller) error
}

// Routes lists every route of a hosted hub.
func Routes() []Route { return slices.Concat(gateRoutes(), snaziRoutes()) }

// Handler answers the API.
type Handler struct {
	routes []Route
	// hub is set on a hosted hub; account and gate on an embedded one.
	hub     *hub.Hub
	account *hub.Account
	gate    *gate.Gate

	serving context.Context
	drain   func()
}

// New returns the handler of a hosted hub.
func New(h *hub.Hub) *Handler {
	serving, drain := context.WithCancel(context.Background())
	return &Handler{routes: Routes(), hub: h, serving: serving, drain: drain}
}

// Embedded returns snazi's web API for a gate's own hub. Its keys are the agents' tokens.
func Embedded(account *hub.Account, g *gate.Gate) *Handler {
	return &Handler{routes: snaziRoutes(), account: account, gate: g}
}

// Drain ends the gates' long waits on a hosted hub, so that its server can stop.
func (h *Handler) Drain() { h.drain() }

// Claims reports whether a request is for this API.
func Claims(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/api/") }

// caller is who is behind a request.
type caller struct {
	*Handler
	request *http.Request
	account *hub.Account
	// by is set on the owner's routes, and agent on an embedded hub.
	by    hub.Owner
	agent gate.Caller
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	api.Answer(w, r, func(w http.ResponseWriter, r *http.Request) error {
		refusal := fault.NotFound.Errorf("Not found.")
		for _, route := range h.routes {
			if matches, _ := path.Match(route.Path, strings.TrimRight(r.URL.Path, "/")); !matches {
				continue
			}
			if route.Method == r.Method {
				c, err := h.identify(r, route.Access)
				if err != nil {
					return err
				}
				return route.serve(w, r, c)
			}
			refusal = &api.Problem{Message: "Method not allowed.", Code: fault.Invalid, HTTPStatus: http.StatusMethodNotAllowed}
		}
		return refusal
	})
}

func (h *Handler) identify(r *http.Request, access Access) (c *caller, err error) {
	ctx, token := r.Context(), cmp.Or(strings.TrimSpace(r.Header.Get(TokenHeader)), api.Bearer(r))
	c = &caller{Handler: h, request: r, account: h.account}
	switch {
	case access == ForNobody:
		return c, nil
	case h.gate != nil:
		c.agent, err = h.gate.Identify(token)
		return c, err
	}
	if c.account, err = h.hub.AccountByToken(ctx, token); err == nil && access >= ForGates {
		c.account, err = c.account.Through(ctx, r.Header.Get(GateHeader))
	}
	switch {
	case errors.Is(err, hub.ErrBadToken) && access == ForReaders:
		return nil, gate.ErrUnauthorized
	case fault.KindOf(err) == fault.Unauthorized:
		// To a gate this is a fault in its settings, and not its agent's token or a wrong password.
		return nil, &api.Problem{Message: err.Error(), Code: fault.Config, HTTPStatus: http.StatusUnauthorized}
	case err != nil || access != ForOwner:
		return c, err
	}
	c.by, err = c.owner(ctx)
	return c, err
}

// owner checks the password, if there is one. A right one shows that the gate is the owner's.
func (c *caller) owner(ctx context.Context) (hub.Owner, error) {
	via, encoded := cmp.Or(c.request.Header.Get(viaHeader), terminal), c.request.Header.Get(PasswordHeader)
	password, err := base64.StdEncoding.DecodeString(encoded)
	switch {
	case err != nil:
		return hub.Owner{}, fault.Invalid.Errorf("the %s header is not base64", PasswordHeader)
	case encoded == "" || !hub.IsName(via):
		via = terminal
	}
	if encoded == "" {
		return hub.Owner{Via: via}, nil
	}
	by, err := c.account.Authenticate(ctx, terminal, string(password))
	if err != nil {
		return by, err
	}
	by.Via = via
	if g := c.account.Gate(); !g.Confirmed {
		err = c.account.ConfirmGate(ctx, by, g.ID)
	}
	return by, err
}

// route makes a Route of a typed function, whose request has at most limit bytes.
func route[In, Out any](method, path string, access Access, limit int64, run func(context.Context, *caller, In) (Out, error)) Route {
	return Route{method, path, access, reflect.TypeFor[In](), func(w http.ResponseWriter, r *http.Request, c *caller) error {
		var in In
		if err := api.Decode(w, r, limit, &in); err != nil {
			return err
		}
		out, err := run(r.Context(), c, in)
		if err == nil {
			api.WriteJSON(w, http.StatusOK, out)
		}
		return err
	}}
}
