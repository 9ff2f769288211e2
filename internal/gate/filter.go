package gate

import (
	"context"
	"encoding/json"
	"strings"
	"unicode"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
)

const (
	kindFilter = "filter"
	maxField   = 512
)

// Filtering creates or updates a provider's mail rule. The field names are snazi's.
type Filtering struct {
	Channel   string          `json:"channel,omitempty"`
	ID        string          `json:"id,omitempty" jsonschema:"the rule to update"`
	From      string          `json:"from,omitempty"`
	To        string          `json:"to,omitempty"`
	Subject   string          `json:"subject,omitempty"`
	Query     string          `json:"query,omitempty" jsonschema:"Gmail only"`
	Action    string          `json:"action,omitempty" jsonschema:"delete, archive, label, markRead or forward"`
	LabelID   string          `json:"labelId,omitempty"`
	ForwardTo string          `json:"forwardTo,omitempty"`
	FolderID  string          `json:"folderId,omitempty" jsonschema:"Outlook only"`
	Name      string          `json:"name,omitempty" jsonschema:"Outlook only"`
	Criteria  json.RawMessage `json:"criteria,omitempty" jsonschema:"the provider's own object"`
	Actions   json.RawMessage `json:"actions,omitempty" jsonschema:"the provider's own object"`
	Intent
}

// FilterQuery names a mail rule.
type FilterQuery struct {
	Channel string `json:"channel,omitempty"`
	ID      string `json:"id"`
}

// FilterResult is one mail rule, or news of its deletion.
type FilterResult struct {
	OK      bool            `json:"ok"`
	Channel string          `json:"channel"`
	Filter  *channel.Filter `json:"filter,omitempty"`
	ID      string          `json:"id,omitempty"`
	Deleted bool            `json:"deleted,omitempty"`
}

// Filters is a mailbox's rules.
type Filters struct {
	Channel string           `json:"channel"`
	Count   int              `json:"count"`
	Filters []channel.Filter `json:"filters"`
}

type filterPayload struct {
	Filter channel.Filter `json:"filter"`
	Delete bool           `json:"delete,omitempty"`
}

// filterLimit keeps an agent from burying the owner's own rules.
var filterLimit = []hub.Limit{{Most: 20, Window: deleteLimit[0].Window, Warning: "This agent has changed 20 mail rules in the last hour."}}

func (g *Gate) filterer(ctx context.Context, caller Caller, action, channelID string) (*view, channel.Filterer, error) {
	v, err := g.view(ctx, caller, action, config.Manage, channelID)
	if err != nil {
		return nil, nil, err
	}
	filterer, err := ability[channel.Filterer](v, "mail rules")
	return v, filterer, err
}

// Filters lists a mailbox's rules.
func (g *Gate) Filters(ctx context.Context, caller Caller, q ChannelQuery) (Filters, error) {
	v, filterer, err := g.filterer(ctx, caller, "filter list", q.Channel)
	if err != nil {
		return Filters{}, err
	}
	if err := v.record(ctx, "", hub.OK, ""); err != nil {
		return Filters{}, err
	}
	all, err := filterer.Filters(ctx)
	return Filters{v.spec.ID, len(all), append([]channel.Filter{}, all...)}, err
}

// Filter returns one rule.
func (g *Gate) Filter(ctx context.Context, caller Caller, q FilterQuery) (FilterResult, error) {
	v, filterer, err := g.filterer(ctx, caller, "filter get", q.Channel)
	if err != nil {
		return FilterResult{}, err
	}
	if q.ID == "" {
		return FilterResult{}, errNoFilterID
	}
	if err := v.record(ctx, "", hub.OK, ""); err != nil {
		return FilterResult{}, err
	}
	filter, err := filterer.Filter(ctx, q.ID)
	return FilterResult{OK: true, Channel: v.spec.ID, Filter: &filter}, err
}

var errNoFilterID = fault.Invalid.Errorf("say which rule: give --id from `whogoes filter list`")

// CreateFilter makes a rule. One that forwards, deletes or matches on words waits for the owner.
func (g *Gate) CreateFilter(ctx context.Context, caller Caller, f Filtering) (FilterResult, error) {
	if f.ID != "" {
		return FilterResult{}, fault.Invalid.Errorf("a new rule takes no id; to change one, use `whogoes filter update`")
	}
	return g.saveFilter(ctx, caller, "filter create", f)
}

// UpdateFilter changes a rule, and is held as a new one would be.
func (g *Gate) UpdateFilter(ctx context.Context, caller Caller, f Filtering) (FilterResult, error) {
	if f.ID == "" {
		return FilterResult{}, errNoFilterID
	}
	return g.saveFilter(ctx, caller, "filter update", f)
}

func (g *Gate) saveFilter(ctx context.Context, caller Caller, action string, f Filtering) (FilterResult, error) {
	v, filterer, err := g.filterer(ctx, caller, action, f.Channel)
	if err != nil {
		return FilterResult{}, err
	}
	input := f
	input.Intent, input.Channel = Intent{}, v.spec.ID
	return carryOut[FilterResult](ctx, v.call, f.Intent, input, func() (p proposal, err error) {
		spec, err := v.filterSpec(f)
		if err != nil {
			return p, err
		}
		planned, err := filterer.PlanFilter(ctx, f.ID, spec)
		if err != nil {
			return p, err
		}
		p = v.filterProposal("Create a mail rule", filterPayload{Filter: planned})
		if f.ID != "" {
			p.card.Title = "Change a mail rule"
		}
		if p.card.Warnings = planned.Risks; len(planned.Risks) > 0 {
			p.allowance = nil
		}
		p.card.Parties, err = v.parties(ctx, "Forwards to", planned.ForwardsTo)
		return p, err
	})
}

func (v *view) filterSpec(f Filtering) (spec channel.FilterSpec, err error) {
	for _, field := range []string{f.ID, f.From, f.To, f.Subject, f.Query, f.Action, f.LabelID, f.FolderID, f.Name} {
		if len(field) > maxField || strings.ContainsFunc(field, unicode.IsControl) {
			return spec, fault.Invalid.Errorf("each field of a rule is one line of at most %d bytes", maxField)
		}
	}
	spec = channel.FilterSpec{From: strings.TrimSpace(f.From), To: strings.TrimSpace(f.To), Subject: f.Subject, Query: f.Query,
		Action:  spelled(f.Action, "delete", "archive", "label", "markRead", "forward"),
		LabelID: f.LabelID, FolderID: f.FolderID, Name: f.Name, Criteria: f.Criteria, Actions: f.Actions}
	if f.ForwardTo != "" {
		if spec.ForwardTo, err = address.Parse(f.ForwardTo, v.cfg.Region); err == nil {
			err = v.checkReachable([]address.Address{spec.ForwardTo})
		}
	}
	return spec, err
}

// DeleteFilter removes a rule.
func (g *Gate) DeleteFilter(ctx context.Context, caller Caller, q FilterQuery) (FilterResult, error) {
	v, filterer, err := g.filterer(ctx, caller, "filter delete", q.Channel)
	if err != nil {
		return FilterResult{}, err
	}
	if q.ID == "" {
		return FilterResult{}, errNoFilterID
	}
	return carryOut[FilterResult](ctx, v.call, Intent{}, q, func() (proposal, error) {
		filter, err := filterer.Filter(ctx, q.ID)
		return v.filterProposal("Delete a mail rule", filterPayload{filter, true}), err
	})
}

func (v *view) filterProposal(title string, payload filterPayload) proposal {
	p := proposal{kind: kindFilter, channel: v.spec.ID, payload: payload, allowance: &hub.Allowance{Name: "filter", Weight: 1, Limits: filterLimit}}
	p.card.Title = title
	p.card.Facts = []hub.Fact{{Name: "Rule", Value: payload.Filter.Summary}, {Name: "Exactly", Value: string(payload.Filter.Raw)}}
	return p
}

func (v *view) runFilter(ctx context.Context, _ hub.Request, p filterPayload) (FilterResult, error) {
	filterer, err := ability[channel.Filterer](v, "mail rules")
	if err != nil {
		return FilterResult{}, err
	}
	if err := v.need(ctx, config.Manage); err != nil {
		return FilterResult{}, err
	}
	if p.Delete {
		return FilterResult{OK: true, Channel: v.spec.ID, ID: p.Filter.ID, Deleted: true}, filterer.DeleteFilter(ctx, p.Filter.ID)
	}
	saved, err := filterer.SaveFilter(ctx, p.Filter)
	return FilterResult{OK: true, Channel: v.spec.ID, Filter: &saved}, err
}
