package owner

import (
	"context"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
)

// Cards is the requests that wait, oldest first, with their drafts.
type Cards struct {
	Requests []hub.Request `json:"requests"`
}

// Pending lists what waits for the owner. Drafts are shown only for the password.
func (c *Console) Pending(ctx context.Context, by hub.Owner, _ struct{}) (Cards, error) {
	if err := by.Require(hub.SignedIn, "seeing every agent's requests"); err != nil {
		return Cards{}, err
	}
	open, err := c.Account.OpenRequests(ctx, by)
	return Cards{slices.DeleteFunc(open, func(r hub.Request) bool { return r.Status != hub.Pending })}, err
}

// Answer decides a request.
type Answer struct {
	ID string `json:"id"`
	hub.Decision
	// Only picks among a card's senders, as they are typed.
	Only []string `json:"only,omitempty"`
}

// Answered is a request after the owner's answer, and after running it.
type Answered struct {
	// OK means that it went as the owner said.
	OK bool `json:"ok"`
	gate.Request
}

// Decide answers a request, and for an approval, waits for its outcome.
func (c *Console) Decide(ctx context.Context, by hub.Owner, a Answer) (Answered, error) {
	cfg, err := c.Home.Load()
	if err != nil {
		return Answered{}, err
	}
	if a.Senders, err = parseAll(a.Only, cfg.Region); err != nil {
		return Answered{}, err
	}
	if a.Approve {
		// Before the look-up, so that nobody without the password learns of a request.
		if err := by.Require(hub.SignedIn, "approving a request"); err != nil {
			return Answered{}, err
		}
	}
	r, err := c.Account.Find(ctx, by, strings.ToLower(strings.TrimSpace(a.ID)))
	if err != nil {
		return Answered{}, err
	}
	if a.Hash == "" {
		// An id names one payload for good, so giving the id is giving the hash.
		a.Hash = r.Hash
	}
	if r, err = c.Account.Decide(ctx, by, r.ID, a.Decision); err != nil {
		return Answered{}, err
	}
	if r.GateID != cfg.Hub.Gate {
		// Only the gate that holds it can run it.
		return Answered{true, gate.RequestOf(r)}, nil
	}
	if r, err = c.Gate.Await(ctx, r.ID); err != nil {
		return Answered{}, err
	}
	if by.Proof == hub.Unproven {
		r = hub.Request{ID: r.ID, Status: r.Status, Kind: r.Kind, CreatedAt: r.CreatedAt, ExpiresAt: r.ExpiresAt}
	}
	return Answered{r.Status == hub.Done || r.Status == hub.Denied, gate.RequestOf(r)}, nil
}

// Rehearse files a request that does nothing, for the owner to try answering.
func (c *Console) Rehearse(ctx context.Context, by hub.Owner, _ struct{}) (gate.RequestLink, error) {
	if err := by.Require(hub.Fresh, "a test request"); err != nil {
		return gate.RequestLink{}, err
	}
	return c.Gate.Rehearse(ctx)
}
