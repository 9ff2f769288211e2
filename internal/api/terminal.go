package api

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"reflect"

	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/terminal"
)

// A terminal's operations, beside its stream and its files.
var (
	TerminalAck    = terminalOp("ack", "Say that the agent has a message", (*terminal.Board).Acknowledge)
	TerminalReply  = terminalOp("reply", "Answer in a chat, under the terminal's name", (*terminal.Board).Reply).holds()
	TerminalAccess = terminalOp("access", "Show the terminals and who gets in, or change either", (*terminal.Board).Access)
	TerminalDetach = terminalOp("detach", "End a terminal", (*terminal.Board).Detach)
	Threads        = agentOp(http.MethodGet, "/threads", "Read conversations, with their participants", (*gate.Gate).Threads)
)

// The owner's operations on who gets in.
var (
	ShowAccess = op(Route{Method: http.MethodPost, Path: "/owner/access", Access: ForOwner}, showAccess)
	SetAccess  = ownerOp("access/set", (*owner.Console).SetAccess)
	Pairing    = ownerOp("access/pairing", (*owner.Console).Pairing)

	ImportAccess = ownerOp("import/access", (*owner.Console).ImportAccess)
)

func terminalRoutes() []Route {
	return []Route{attach, terminalFile, terminalPermit, TerminalAck.Route, TerminalReply.Route, TerminalAccess.Route, TerminalDetach.Route, Threads.Route,
		ShowAccess.Route, SetAccess.Route, Pairing.Route, ImportAccess.Route}
}

func terminalOp[In, Out any](path, summary string, run func(*terminal.Board, context.Context, gate.Caller, In) (Out, error)) Op[In, Out] {
	return op(Route{Method: http.MethodPost, Path: "/terminal/" + path, Summary: summary}, func(s *Server, ctx context.Context, who identity, in In) (Out, error) {
		return run(s.Terminals, ctx, who.caller, in)
	})
}

// AccessShown is who gets in, and the terminals that they could reach.
type AccessShown struct {
	owner.Access
	Terminals []terminal.Terminal `json:"terminals"`
}

func showAccess(s *Server, ctx context.Context, _ identity, in struct{}) (AccessShown, error) { //nolint:revive // shaped as op takes it
	access, err := s.Console.Access(ctx, hub.Owner{}, in)
	return AccessShown{access, s.Terminals.List()}, err
}

var attach = Route{
	Method: http.MethodPost, Path: "/terminal/attach", Summary: "Register a terminal, and stream what it is told",
	In: reflect.TypeFor[terminal.Hello](), Out: reflect.TypeFor[terminal.Event](), Streams: true,
	serve: func(s *Server, w http.ResponseWriter, r *http.Request, who identity) error {
		var hello terminal.Hello
		if err := Decode(w, r, MaxBody, &hello); err != nil {
			return err
		}
		return stream(w, r, func(ctx context.Context, out *eventWriter) error {
			return s.Terminals.Attach(ctx, who.caller, hello, func(e terminal.Event) error { return out.send("", e) })
		})
	},
}

var terminalFile = Route{
	Method: http.MethodPost, Path: "/terminal/file", Summary: "Download a file of a message that is not yet acknowledged", In: reflect.TypeFor[terminal.Receipt](),
	serve: func(s *Server, w http.ResponseWriter, r *http.Request, who identity) error {
		var q terminal.Receipt
		if err := Decode(w, r, MaxBody, &q); err != nil {
			return err
		}
		body, err := s.Terminals.File(r.Context(), who.caller, q)
		if err == nil {
			writeFile(w, body)
		}
		return err
	},
}

// Attach registers a terminal, and calls each with its events until the
// connection ends. After fault.Unavailable, attach again with the same session.
func (c *Client) Attach(ctx context.Context, hello terminal.Hello, each func(terminal.Event)) error {
	raw, err := Marshal(hello)
	if err != nil {
		return err
	}
	return follow(ctx, c, attach, "", bytes.NewReader(raw), func(_ string, e terminal.Event) bool {
		each(e)
		return true
	})
}

// TerminalFile opens an attachment of a message that a terminal was handed. The caller closes it.
func (c *Client) TerminalFile(ctx context.Context, r terminal.Receipt) (io.ReadCloser, error) {
	raw, err := Marshal(r)
	if err != nil {
		return nil, err
	}
	response, err := c.send(ctx, terminalFile, "", bytes.NewReader(raw))
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}
