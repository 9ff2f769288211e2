package app

import (
	"net/http"

	"github.com/whogoes/whogoes/internal/hubapi"
)

// networkHandler shares one port between MCP, the API and the owner's pages. A
// request with a token never reaches a page.
func (a *App) networkHandler() http.Handler {
	agents := a.API.Network()
	mcp := a.mcpHandler(agents)
	webAPI, pages := a.ownersSide(agents)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/mcp":
			mcp.ServeHTTP(w, r)
		case hubapi.Claims(r):
			webAPI.ServeHTTP(w, r)
		case agents.Claims(r):
			agents.ServeHTTP(w, r)
		default:
			pages.ServeHTTP(w, r)
		}
	})
}
