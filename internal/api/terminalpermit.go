package api

import (
	"bytes"
	"context"
	"net/http"
	"reflect"

	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/terminal"
)

var terminalPermit = Route{
	Method: http.MethodPost, Path: "/terminal/permit", Summary: "Put a permission prompt to the owner; hanging up withdraws it",
	In: reflect.TypeFor[terminal.OpenPrompt](), Out: reflect.TypeFor[gate.Verdict](), Streams: true,
	serve: func(s *Server, w http.ResponseWriter, r *http.Request, who identity) error {
		var asking terminal.OpenPrompt
		if err := Decode(w, r, MaxBody, &asking); err != nil {
			return err
		}
		return stream(w, r, func(ctx context.Context, out *eventWriter) error {
			return s.Terminals.Permit(ctx, who.caller, asking, func(v gate.Verdict) error { return out.send("", v) })
		})
	},
}

// TerminalPermit waits for the owner's decision on a prompt. With an error, there is none.
func (c *Client) TerminalPermit(ctx context.Context, asking terminal.OpenPrompt) (allowed bool, _ error) {
	raw, err := Marshal(asking)
	if err != nil {
		return false, err
	}
	err = follow(ctx, c, terminalPermit, "", bytes.NewReader(raw), func(_ string, v gate.Verdict) bool {
		allowed = v.Status == hub.Done
		return !allowed && v.Status != hub.Denied
	})
	return allowed, err
}
