package hubapi

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

// snaziRoutes are those of snazi's web tier, with its shapes.
func snaziRoutes() []Route {
	return []Route{
		route(http.MethodGet, "/api/senders", ForReaders, maxBody, senders),
		route(http.MethodGet, "/api/senders/check", ForReaders, maxBody, check),
		route(http.MethodPatch, "/api/senders/label", ForReaders, maxBody, label),
		route(http.MethodPost, "/api/senders/auto-approve", ForReaders, maxBody, autoApprove),
		route(http.MethodGet, "/api/decide-link", ForReaders, maxBody, decideLink),
		route(http.MethodPost, "/api/action-link", ForReaders, maxBody, actionLink),
		route(http.MethodGet, "/api/action-link", ForReaders, maxBody, actionAnswer),
		{Method: http.MethodPost, Path: "/api/actions/*/decide", Access: ForNobody, serve: refuseToDecide},
	}
}

// reader is whoever holds a key to snazi's API.
type reader struct {
	*caller
	config.Agent
	channel, region string
}

const checking = "check"

// admit checks an embedded hub's agent as the gate would. A hosted hub's read token reaches every channel.
func (c *caller) admit(ctx context.Context, action string, scope config.Scope, channel string) (r reader, err error) {
	r = reader{caller: c, Agent: config.Agent{Name: hub.TokenHolder}, channel: strings.TrimSpace(channel)}
	if r.channel != "" && !hub.IsName(r.channel) {
		return r, fault.Invalid.Errorf("%.64q is not a channel's id", channel)
	}
	if c.gate != nil {
		r.Agent, r.region, err = c.gate.Admit(ctx, c.agent, action, scope, r.channel)
		return r, err
	}
	if action == checking {
		// Its one query sees the pause too.
		return r, nil
	}
	standing, err := c.account.Policy(ctx, "", 0)
	if standing.Paused {
		err = hub.ErrPaused
	}
	return r, err
}

// subject reads an address, in the region of the first gate that has the channel.
func (r reader) subject(ctx context.Context, typed string) (address.Address, error) {
	if r.region == "" && !strings.ContainsAny(typed, "+@") {
		gates, err := r.account.Gates(ctx)
		if err != nil {
			return "", err
		}
		if i := slices.IndexFunc(gates, func(g hub.Gate) bool { return g.Has(r.channel) }); i >= 0 {
			r.region = gates[i].Region
		}
	}
	return address.Parse(typed, cmp.Or(r.region, "US"))
}

type row struct {
	hub.Row
	OwnerID string `json:"owner_id"`
}

type sendersQuery struct {
	Channel string `json:"channel"`
}

func senders(ctx context.Context, c *caller, q sendersQuery) (map[string][]row, error) {
	r, err := c.admit(ctx, "senders", config.Read, q.Channel)
	if err != nil {
		return nil, err
	}
	rules, err := c.account.Rules(ctx, r.channel)
	rows := []row{}
	for _, rule := range rules {
		if r.Reaches(rule.Channel) {
			rows = append(rows, row{hub.RowOf(rule), c.account.ID()})
		}
	}
	return map[string][]row{"senders": rows}, err
}

type addressQuery struct {
	Channel string `json:"channel"`
	Address string `json:"address"`
}

func check(ctx context.Context, c *caller, q addressQuery) (map[string]policy.Status, error) {
	r, err := c.admit(ctx, checking, config.Read, cmp.Or(q.Channel, config.IMessage))
	if err != nil {
		return nil, err
	}
	subject, err := r.subject(ctx, q.Address)
	if err != nil {
		return nil, err
	}
	rule, err := c.account.Check(ctx, r.channel, subject)
	if rule.Status == policy.Approved && !rule.Rights.Read {
		// snazi reads whoever is approved.
		rule.Status = policy.Unknown
	}
	return map[string]policy.Status{"status": rule.Status}, err
}

type labelChange struct {
	Channel string `json:"channel_id"`
	Sender  string `json:"sender_address"`
	Label   string `json:"label"`
}

func label(ctx context.Context, c *caller, in labelChange) (map[string]row, error) {
	r, err := c.admit(ctx, "label", config.Read, cmp.Or(in.Channel, config.IMessage))
	if err != nil {
		return nil, err
	}
	subject, err := r.subject(ctx, in.Sender)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(in.Label) == "" {
		return nil, fault.Invalid.Errorf("a label is needed")
	}
	rule, err := c.account.Relabel(ctx, r.Name, r.channel, subject, in.Label)
	return map[string]row{"sender": {hub.RowOf(rule), c.account.ID()}}, err
}

func autoApprove(context.Context, *caller, addressQuery) (map[string]any, error) {
	return map[string]any{"approved": false, "reason": "Sending to someone never approves them: only the owner does. Ask with /api/decide-link."}, nil
}

// refuseToDecide answers every code alike, so it does not tell which exist.
func refuseToDecide(w http.ResponseWriter, _ *http.Request, _ *caller) error {
	const why = "A code alone decides nothing. The owner opens the link in a browser that is signed in."
	api.WriteJSON(w, http.StatusForbidden, map[string]any{"ok": false, "code": "unauthorized", "summary": why, "error": why})
	return nil
}
