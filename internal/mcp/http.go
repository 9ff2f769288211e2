package mcp

import (
	"context"
	"log/slog"
	"net/http"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/whogoes/whogoes/internal/api"
)

// MaxRequest is the largest request. It has room for MaxInline bytes in base64.
const MaxRequest = 8 << 20

// Handler serves streamable HTTP. It keeps no session, so each request stands on its own token.
func Handler(agents *api.Handler, log *slog.Logger) http.Handler {
	options := &sdk.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: MaxRequest, PropagateRequestCancellation: true,
		// `tailscale serve` comes by loopback under its public name. A page that
		// rebinds a name to loopback gains nothing by it, having no token.
		DisableLocalhostProtection: true,
	}
	return agents.Door(MaxRequest, func(w http.ResponseWriter, r *http.Request, client *api.Client) {
		s := &Server{Dial: func(context.Context) (*api.Client, error) { return client, nil }, Log: log}
		sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s.protocol() }, options).ServeHTTP(w, r)
	})
}
