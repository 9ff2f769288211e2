// Package api is the one path to the gate: a handler, and a client that reaches
// it over the network, over a Unix socket or in the same process.
//
// It has no logic of its own. Each operation is a typed value that both serves a
// route and calls it, so the two sides cannot drift apart.
package api

import (
	"context"
	"net/http"
	"reflect"

	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
)

// Access is who may use a route.
type Access int

// The kinds of access.
const (
	// ForAgents takes a token, or locally none.
	ForAgents Access = iota
	// ForAnyone takes nothing.
	ForAnyone
	// ForOwner is served only locally, and never to a token.
	ForOwner
)

// Route is one method on one path.
type Route struct {
	Method, Path, Summary string
	Access                Access
	// In is decoded from the query, and for POST and PATCH the JSON body too.
	// A nil In or Out stands for raw bytes.
	In, Out reflect.Type
	// Holds means that it can be held for the owner.
	Holds bool
	// Streams means that it answers with server-sent events, each of them an Out.
	Streams bool

	serve func(*Server, http.ResponseWriter, *http.Request, identity) error
}

// identity is the agent, or on the owner's routes the owner, behind a request.
type identity struct {
	caller gate.Caller
	owner  hub.Owner
}

// Op is a route with its types.
type Op[In, Out any] struct{ Route }

func op[In, Out any](route Route, run func(*Server, context.Context, identity, In) (Out, error)) Op[In, Out] {
	route.In, route.Out = reflect.TypeFor[In](), reflect.TypeFor[Out]()
	route.serve = func(s *Server, w http.ResponseWriter, r *http.Request, who identity) error {
		var in In
		if err := Decode(w, r, MaxBody, &in); err != nil {
			return err
		}
		out, err := run(s, r.Context(), who, in)
		if err == nil {
			WriteJSON(w, http.StatusOK, out)
		}
		return err
	}
	return Op[In, Out]{route}
}

func agentOp[In, Out any](method, path, summary string, run func(*gate.Gate, context.Context, gate.Caller, In) (Out, error)) Op[In, Out] {
	return op(Route{Method: method, Path: path, Summary: summary}, func(s *Server, ctx context.Context, who identity, in In) (Out, error) {
		return run(s.Gate, ctx, who.caller, in)
	})
}

func ownerOp[In, Out any](path string, run func(*owner.Console, context.Context, hub.Owner, In) (Out, error)) Op[In, Out] {
	return op(Route{Method: http.MethodPost, Path: "/owner/" + path, Access: ForOwner}, func(s *Server, ctx context.Context, who identity, in In) (Out, error) {
		return run(s.Console, ctx, who.owner, in)
	})
}

func (o Op[In, Out]) holds() Op[In, Out] {
	o.Holds = true
	return o
}

// Call makes the request. A refusal or a failure comes back as a *Problem.
func (o Op[In, Out]) Call(ctx context.Context, c *Client, in In) (out Out, err error) {
	err = c.call(ctx, o.Route, in, &out)
	return out, err
}
