package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
)

// snazi's names and shapes for what Do does.
var (
	schwabAccounts     = op(Route{Method: http.MethodGet, Path: "/schwab/accounts", Summary: "List Schwab accounts with their positions"}, schwabRead[struct{}]("schwab.accounts"))
	schwabTransactions = op(Route{Method: http.MethodGet, Path: "/schwab/transactions", Summary: "List a Schwab account's transactions"}, schwabRead[dateRange]("schwab.transactions"))
	schwabAction       = op(Route{Method: http.MethodPost, Path: "/schwab/action", Summary: "Propose a Schwab order or cancellation, and get the owner's link"}, proposeToSchwab)
)

type dateRange struct {
	AccountNumber string `json:"accountNumber,omitempty"`
	From          string `json:"from,omitempty"`
	To            string `json:"to,omitempty"`
}

func schwabRead[In any](name string) func(*Server, context.Context, identity, In) (json.RawMessage, error) {
	return func(s *Server, ctx context.Context, who identity, in In) (json.RawMessage, error) {
		payload, err := json.Marshal(in)
		if err != nil {
			return nil, err
		}
		did, err := s.Gate.Do(ctx, who.caller, gate.Doing{Name: name, Payload: payload})
		return did.Result, err
	}
}

type schwabProposal struct {
	Type        string          `json:"type" jsonschema:"order or cancel"`
	Payload     json.RawMessage `json:"payload"`
	Description string          `json:"description,omitempty" jsonschema:"your own words, which the owner sees as a quote"`
	Key         string          `json:"key,omitempty"`
}

// actionLink is a 200 even while pending, because here the link is what was asked for.
type actionLink struct {
	URL         string          `json:"url"`
	Code        string          `json:"code" jsonschema:"the request's id"`
	Type        string          `json:"type"`
	Description string          `json:"description"`
	ExpiresAt   string          `json:"expires_at"`
	TTL         int64           `json:"ttl_ms"`
	Status      hub.Status      `json:"status" jsonschema:"pending, or done if a standing grant covered it"`
	Result      json.RawMessage `json:"result,omitempty"`
}

func proposeToSchwab(s *Server, ctx context.Context, who identity, p schwabProposal) (actionLink, error) { //nolint:revive // shaped like a method of the server
	did, err := s.Gate.Do(ctx, who.caller, gate.Doing{Name: "schwab." + p.Type, Payload: p.Payload, Intent: gate.Intent{Key: p.Key, Why: p.Description}})
	link := actionLink{Code: did.RequestID, Type: p.Type, Description: p.Description, Status: hub.Done, Result: did.Result}
	if held, ok := errors.AsType[*gate.Unfinished](err); ok && held.Request.Status == hub.Pending {
		r := gate.RequestOf(held.Request)
		link.URL, link.Code, link.ExpiresAt, link.Status = r.URL, r.ID, r.ExpiresAt, r.Status
		link.TTL, err = time.Until(held.Request.ExpiresAt).Milliseconds(), nil
	}
	return link, err
}
