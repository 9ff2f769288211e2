package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/version"
)

// The agents' operations. Those that snazi has keep its paths and shapes.
var (
	Health = op(Route{Method: http.MethodGet, Path: "/health", Summary: "Say that the gate is up", Access: ForAnyone}, health)
	Self   = agentOp(http.MethodGet, "/whoami", "Name the calling agent, its scopes and channels", (*gate.Gate).Self)

	Progress = agentOp(http.MethodGet, "/progress", "Say how far a mailbox's first listing has come", (*gate.Gate).Progress)

	ListNew = agentOp(http.MethodGet, "/list-new", "List who wrote lately, and never what", (*gate.Gate).ListNew)
	Read    = agentOp(http.MethodGet, "/read", "Read a conversation with someone allowed", (*gate.Gate).Read)
	Message = agentOp(http.MethodGet, "/message", "Read one message, or the rest of a long one", (*gate.Gate).Message)
	Search  = agentOp(http.MethodGet, "/search", "Search the readable conversations", (*gate.Gate).Search)
	Chats   = agentOp(http.MethodGet, "/chats", "List the readable conversations", (*gate.Gate).Chats)
	Check   = agentOp(http.MethodGet, "/check", "Say whether someone is allowed", (*gate.Gate).Check)
	Resolve = agentOp(http.MethodGet, "/resolve", "Find addresses by name", (*gate.Gate).Resolve)
	Label   = agentOp(http.MethodPost, "/label", "Name someone who has a rule", (*gate.Gate).Label)
	Brief   = agentOp(http.MethodPost, "/brief", "Get all that is new on every channel", (*gate.Gate).Brief)

	Ask      = agentOp(http.MethodPost, "/ask", "Ask the owner to allow senders", (*gate.Gate).Ask)
	Requests = agentOp(http.MethodGet, "/requests", "List the calling agent's requests", (*gate.Gate).Requests)
	Request  = agentOp(http.MethodGet, "/request", "Show a request, or wait for its end", (*gate.Gate).Request)

	Send   = agentOp(http.MethodPost, "/send", "Send a message", (*gate.Gate).Send).holds()
	notify = agentOp(http.MethodPost, "/notify", "Send a message, with snazi's other field names", sendNote).holds()

	Act          = agentOp(http.MethodPost, "/action", "Archive, delete or mark mail", (*gate.Gate).Act).holds()
	Filters      = agentOp(http.MethodGet, "/filter/list", "List a mailbox's rules", (*gate.Gate).Filters)
	Filter       = agentOp(http.MethodGet, "/filter/get", "Show a mail rule", (*gate.Gate).Filter)
	CreateFilter = agentOp(http.MethodPost, "/filter/create", "Make a mail rule", (*gate.Gate).CreateFilter).holds()
	UpdateFilter = agentOp(http.MethodPatch, "/filter/update", "Change a mail rule", (*gate.Gate).UpdateFilter).holds()
	DeleteFilter = agentOp(http.MethodDelete, "/filter/delete", "Delete a mail rule", (*gate.Gate).DeleteFilter).holds()

	Calendars = agentOp(http.MethodGet, "/calendar/list", "List an account's calendars", (*gate.Gate).Calendars)
	Events    = agentOp(http.MethodGet, "/calendar/events", "List busy times, with the details that may be read", (*gate.Gate).Events)
	Schedule  = agentOp(http.MethodPost, "/calendar/create", "Make a calendar event", (*gate.Gate).Schedule).holds()

	Operations = agentOp(http.MethodGet, "/capabilities", "List what the capabilities can do", (*gate.Gate).Operations)
	Do         = agentOp(http.MethodPost, "/do", "Use a capability's read, or propose its action", (*gate.Gate).Do).holds()
)

// Routes lists every route.
func Routes() []Route {
	return slices.Concat([]Route{
		Health.Route, Self.Route, Progress.Route,
		ListNew.Route, Read.Route, Message.Route, Search.Route, Chats.Route, Check.Route, Resolve.Route, Label.Route, Brief.Route, download,
		Ask.Route, Requests.Route, Request.Route,
		Send.Route, notify.Route, upload,
		Act.Route, Filters.Route, Filter.Route, CreateFilter.Route, UpdateFilter.Route, DeleteFilter.Route,
		Calendars.Route, Events.Route, Schedule.Route,
		Operations.Route, Do.Route, schwabAccounts.Route, schwabTransactions.Route, schwabAction.Route,
	}, watchRoutes(), terminalRoutes(), ownerRoutes(), pairingRoutes(), serviceRoutes(), tagRoutes())
}

// Healthy is the answer of a gate that is up.
type Healthy struct {
	OK      bool   `json:"ok"`
	Version string `json:"version"`
}

func health(*Server, context.Context, identity, struct{}) (Healthy, error) { //nolint:revive // shaped like a method of the server
	return Healthy{true, version.String()}, nil
}

type note struct {
	To      string `json:"to"`
	Channel string `json:"channel,omitempty"`
	Message string `json:"message"`
	gate.Intent
}

func sendNote(g *gate.Gate, ctx context.Context, caller gate.Caller, n note) (gate.Sent, error) { //nolint:revive // shaped like a method of the gate
	return g.Send(ctx, caller, gate.Sending{Recipient: n.To, Channel: n.Channel, Text: n.Message, Intent: n.Intent})
}
