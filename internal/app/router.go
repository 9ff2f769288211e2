package app

import (
	"context"

	"github.com/whogoes/whogoes/internal/bytext"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/router"
	"github.com/whogoes/whogoes/internal/terminal"
)

// addRouter does no I/O: the router runs only under Serve.
func (a *App) addRouter() {
	a.Router = &router.Router{Gate: a.Gate, LinkWait: router.LinkLag, SetPaused: func(ctx context.Context, paused bool) error {
		// The router has seen the owner's own iMessage, in their own chat.
		return a.API.Console.Account.SetPaused(ctx, hub.Owner{Via: "text", Proof: hub.SignedIn}, paused)
	}}
	a.Router.Intercept = (&bytext.Answerer{Gate: a.Gate, Decide: a.API.Console.Account.Decide, Tell: a.Router.Tell}).Take
	a.API.Terminals = &terminal.Board{Gate: a.Gate, Router: a.Router, Console: a.API.Console}
	a.Router.Terminals = a.API.Terminals
	a.Gate.Responders = a.Router.Names
}
