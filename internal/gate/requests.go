package gate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
)

// RequestLink is how an agent follows a request, and brings it to the owner.
type RequestLink struct {
	ID        string `json:"id"`
	URL       string `json:"url" jsonschema:"the owner's link; it grants nothing without their sign-in"`
	ExpiresAt string `json:"expires_at"`
}

func linkTo(r hub.Request) RequestLink { return RequestLink{r.ID, r.URL, stamp(r.ExpiresAt)} }

// Request is an agent's view of its own request.
type Request struct {
	RequestLink
	Status    hub.Status      `json:"status" jsonschema:"pending, approved, running, done, denied, expired, failed or unknown"`
	Kind      string          `json:"kind"`
	Channel   string          `json:"channel,omitempty"`
	Title     string          `json:"title"`
	CreatedAt string          `json:"created_at"`
	Note      string          `json:"note,omitempty" jsonschema:"the owner's word to you"`
	Result    json.RawMessage `json:"result,omitempty"`
	Error     string          `json:"error,omitempty"`
}

// RequestOf returns what an agent may know of a request.
func RequestOf(r hub.Request) Request {
	return Request{linkTo(r), r.Status, r.Kind, r.Channel, r.Card.Title, stamp(r.CreatedAt), r.Note, r.Result, r.Error}
}

// Unfinished is the error of a request that is held, or that ended other than done.
type Unfinished struct{ Request hub.Request }

func (u *Unfinished) Error() string {
	switch r := u.Request; r.Status {
	case hub.Pending:
		return fmt.Sprintf("held for the owner, and not done yet; give them the link, then `whogoes requests wait %s`", r.ID)
	case hub.Denied:
		return strings.TrimSuffix("the owner denied this: "+r.Note, ": ")
	case hub.Expired:
		return "this expired before it was approved and run; ask again"
	default:
		return r.Error
	}
}

// Unwrap gives the error its kind.
func (u *Unfinished) Unwrap() error {
	if u.Request.ErrorKind != "" {
		return u.Request.ErrorKind.Errorf("%s", u.Request.Error)
	}
	return fault.Refused.Errorf("%s", u.Request.Status)
}

// RequestsQuery asks for an agent's latest requests.
type RequestsQuery struct {
	Limit  int    `json:"limit,omitempty" jsonschema:"100 by default, 500 at most"`
	Before string `json:"before,omitempty" jsonschema:"a request's id, to get those before it"`
}

// Requests is an agent's requests, newest first.
type Requests struct {
	Requests  []Request `json:"requests"`
	Truncated bool      `json:"truncated" jsonschema:"there are earlier requests; pass the last id as before"`
}

// Requests lists the caller's own requests.
func (g *Gate) Requests(ctx context.Context, caller Caller, q RequestsQuery) (Requests, error) {
	c, err := g.admit(ctx, caller, "requests", "")
	if err != nil {
		return Requests{}, err
	}
	limit, err := pageSize(q.Limit)
	if err != nil {
		return Requests{}, err
	}
	if q.Before != "" {
		if _, err := c.ownRequest(ctx, q.Before); err != nil {
			return Requests{}, err
		}
	}
	g.Settle(ctx)
	found, err := g.Hub.Requests(ctx, hub.RequestQuery{Agent: c.agent.Name, Limit: limit + 1, Before: q.Before})
	if err != nil {
		return Requests{}, err
	}
	list := Requests{[]Request{}, len(found) > limit}
	for r := range slices.Values(found[:min(len(found), limit)]) {
		list.Requests = append(list.Requests, RequestOf(r))
	}
	return list, nil
}

// MaxWait is the longest that one call waits, which keeps clear of proxies' timeouts.
const MaxWait = 50 * time.Second

// RequestQuery names one request.
type RequestQuery struct {
	ID   string `json:"id"`
	Wait int    `json:"wait,omitempty" jsonschema:"seconds to wait for it to end, at most 50"`
}

// Request returns one of the caller's own requests, after waiting for its end if asked.
func (g *Gate) Request(ctx context.Context, caller Caller, q RequestQuery) (Request, error) {
	if _, err := g.enter(ctx, caller, "requests", ""); err != nil {
		return Request{}, err
	}
	if q.Wait < 0 || q.Wait > int(MaxWait.Seconds()) {
		return Request{}, fault.Invalid.Errorf("wait 0 to %.0f seconds at a time", MaxWait.Seconds())
	}
	deadline := time.Now().Add(time.Duration(q.Wait) * time.Second)
	for version := int64(0); ; version = g.pause(ctx, version, time.Second) {
		// Each round checks the caller again, so a pause or a revocation ends the wait.
		c, err := g.identify(caller, "requests")
		if err != nil {
			return Request{}, err
		}
		if _, err := c.policy(ctx, ""); err != nil {
			return Request{}, err
		}
		g.Settle(ctx)
		r, err := c.ownRequest(ctx, strings.ToLower(strings.TrimSpace(q.ID)))
		if err != nil {
			return Request{}, err
		}
		if r.Status.Ended() || !time.Now().Before(deadline) {
			return RequestOf(r), nil
		}
	}
}

func (c *call) ownRequest(ctx context.Context, id string) (hub.Request, error) {
	r, err := c.Hub.Request(ctx, id)
	if err == nil && r.Agent != c.agent.Name {
		return hub.Request{}, hub.ErrNoRequest
	}
	return r, err
}
