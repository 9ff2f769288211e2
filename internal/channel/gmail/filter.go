package gmail

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
	"github.com/whogoes/whogoes/internal/mail/mailbox/rule"
	"github.com/whogoes/whogoes/internal/provider"
)

const filtersPath = me + "/settings/filters"

func criteriaSchema() rule.Schema {
	return rule.Schema{
		{Name: "from", Read: rule.Of[string]},
		{Name: "to", Read: rule.Of[string]},
		{Name: "excludeChats", Read: rule.Of[bool]},
		{Name: "subject", Read: rule.Of[string], Risk: rule.Probes},
		{Name: "query", Read: rule.Of[string], Risk: rule.Probes},
		{Name: "negatedQuery", Read: rule.Of[string], Risk: rule.Probes},
		{Name: "hasAttachment", Read: rule.Of[bool], Risk: rule.Probes},
		{Name: "size", Read: rule.Of[int64], Risk: rule.Probes},
		{Name: "sizeComparison", Read: rule.Of[string], Risk: rule.Probes},
	}
}

func actionSchema() rule.Schema {
	return rule.Schema{
		{Name: "addLabelIds", Read: rule.Of[[]string]},
		{Name: "removeLabelIds", Read: rule.Of[[]string]},
		{Name: "forward", Read: rule.Of[string], Risk: rule.Forwards},
	}
}

type filter struct {
	ID       string    `json:"id,omitempty"`
	Criteria rule.Part `json:"criteria"`
	Action   rule.Part `json:"action"`
}

func readFilter(raw json.RawMessage) (filter, error) {
	var parts struct {
		ID               string
		Criteria, Action json.RawMessage
	}
	if json.Unmarshal(raw, &parts) != nil {
		return filter{}, fault.Invalid.Errorf("a Gmail filter must be a JSON object")
	}
	criteria, errCriteria := criteriaSchema().Read(parts.Criteria)
	action, errAction := actionSchema().Read(parts.Action)
	return filter{parts.ID, criteria, action}, errors.Join(errCriteria, errAction)
}

func (f filter) judged() (channel.Filter, error) {
	out := channel.Filter{
		ID: f.ID, Summary: fmt.Sprintf("if %s then %s", f.Criteria, f.Action),
		Risks: slices.Concat(criteriaSchema().Risks(f.Criteria), actionSchema().Risks(f.Action)),
	}
	for _, name := range []string{"from", "to"} {
		if text := f.Criteria.Text(name); text != "" && !rule.IsAddress(text) {
			out.Risks = append(out.Risks, rule.Probes)
		}
	}
	if len(f.Criteria) == 1 && f.Criteria["excludeChats"] != nil {
		out.Risks = append(out.Risks, rule.MatchAll)
	}
	for _, label := range f.Action.Texts("addLabelIds") {
		switch strings.ToUpper(strings.TrimSpace(label)) {
		case "TRASH", "SPAM":
			out.Risks = append(out.Risks, rule.Deletes)
		case "SENT", "DRAFT", "CHAT":
			out.Risks = append(out.Risks, rule.Disguises)
		}
	}
	if to := f.Action.Text("forward"); to != "" {
		out.ForwardsTo = []address.Address{address.FromProvider(to, "")}
	}
	return rule.Finish(out, f)
}

// flagged returns what a spec's flags ask for.
func flagged(spec channel.FilterSpec) (criteria, action rule.Part) {
	criteria = rule.Part{"from": spec.From, "to": spec.To, "subject": spec.Subject, "query": spec.Query}
	action = rule.Part{"forward": string(spec.ForwardTo)}
	var add []string
	switch spec.Action {
	case "delete":
		add = []string{"TRASH"}
	case "archive":
		action["removeLabelIds"] = []string{"INBOX"}
	case "markRead":
		action["removeLabelIds"] = []string{"UNREAD"}
	}
	if spec.LabelID != "" {
		add = append(add, spec.LabelID)
	}
	empty := func(_ string, value any) bool { return value == "" }
	maps.DeleteFunc(criteria, empty)
	if maps.DeleteFunc(action, empty); add != nil {
		action["addLabelIds"] = add
	}
	return criteria, action
}

// PlanFilter keeps, in an update, the criteria or the action if the spec gives none.
func (c *Channel) PlanFilter(ctx context.Context, id string, spec channel.FilterSpec) (channel.Filter, error) {
	criteria, errCriteria := criteriaSchema().Read(spec.Criteria)
	action, errAction := actionSchema().Read(spec.Actions)
	if err := errors.Join(errCriteria, errAction, rule.CheckAction(spec)); err != nil {
		return channel.Filter{}, err
	}
	if spec.FolderID != "" {
		return channel.Filter{}, fault.Invalid.Errorf("Gmail has labels, not folders; use --label-id")
	}
	moreCriteria, moreAction := flagged(spec)
	if err := errors.Join(criteria.Add(moreCriteria), action.Add(moreAction)); err != nil {
		return channel.Filter{}, err
	}
	if id != "" {
		old, err := c.filter(ctx, id)
		if err != nil {
			return channel.Filter{}, err
		}
		if len(criteria) == 0 {
			criteria = old.Criteria
		}
		if len(action) == 0 {
			action = old.Action
		}
	}
	if len(criteria) == 0 || len(action) == 0 {
		return channel.Filter{}, fault.Invalid.Errorf("a Gmail filter needs something to match, such as --from, and an --action")
	}
	if err := c.checkForwarding(ctx, action.Text("forward")); err != nil {
		return channel.Filter{}, err
	}
	return filter{id, criteria, action}.judged()
}

func (c *Channel) checkForwarding(ctx context.Context, to string) error {
	if to == "" {
		return nil
	}
	var list struct {
		ForwardingAddresses []struct{ ForwardingEmail, VerificationStatus string }
	}
	if err := c.mail.list(ctx, provider.Request{Path: me + "/settings/forwardingAddresses"}, &list); err != nil {
		return err
	}
	for _, known := range list.ForwardingAddresses {
		if known.VerificationStatus == "accepted" && address.FromProvider(known.ForwardingEmail, "") == address.FromProvider(to, "") {
			return nil
		}
	}
	return fault.Invalid.Errorf("Gmail forwards only to an address that the owner has verified under Settings, Forwarding; %.128q is not one", to)
}

// SaveFilter replaces a filter by making the new one first, so that a failure
// loses nothing. Gmail cannot update one, so the id changes.
func (c *Channel) SaveFilter(ctx context.Context, planned channel.Filter) (channel.Filter, error) {
	f, err := readFilter(planned.Raw)
	if err != nil {
		return channel.Filter{}, err
	}
	if f.ID = planned.ID; f.ID != "" {
		old, err := c.filter(ctx, f.ID)
		if err != nil {
			return channel.Filter{}, err
		}
		if reflect.DeepEqual(old, f) {
			return old.judged()
		}
	}
	var saved struct{ ID string }
	err = c.mail.call(ctx, provider.Request{Method: http.MethodPost, Path: filtersPath, JSON: filter{"", f.Criteria, f.Action}, Cost: costChange}, &saved)
	if provider.StatusOf(err) == http.StatusBadRequest {
		return channel.Filter{}, fault.Invalid.Errorf("%w: the filter may exist already, or name a label that does not; see `whogoes filter list`", err)
	} else if err != nil {
		return channel.Filter{}, err
	}
	if f.ID = saved.ID; planned.ID != "" {
		if err := c.DeleteFilter(ctx, planned.ID); err != nil && fault.KindOf(err) != fault.NotFound {
			return channel.Filter{}, fault.Uncertain.Errorf("the new filter %s was made, but the old one may remain (%w); delete %s", f.ID, err, planned.ID)
		}
	}
	return f.judged()
}

// Filters returns the account's filters.
func (c *Channel) Filters(ctx context.Context) ([]channel.Filter, error) {
	var list struct{ Filter []json.RawMessage }
	if err := c.mail.list(ctx, provider.Request{Path: filtersPath}, &list); err != nil {
		return nil, err
	}
	filters := make([]channel.Filter, len(list.Filter))
	for i, raw := range list.Filter {
		f, err := readFilter(raw)
		if err != nil {
			return nil, errMalformed
		}
		if filters[i], err = f.judged(); err != nil {
			return nil, err
		}
	}
	return filters, nil
}

// Filter finds a filter by id.
func (c *Channel) Filter(ctx context.Context, id string) (channel.Filter, error) {
	f, err := c.filter(ctx, id)
	if err != nil {
		return channel.Filter{}, err
	}
	return f.judged()
}

func (c *Channel) filter(ctx context.Context, id string) (filter, error) {
	if err := mailbox.CheckID(id); err != nil {
		return filter{}, err
	}
	var raw json.RawMessage
	if err := c.mail.call(ctx, provider.Request{Path: filtersPath + "/" + provider.Segment(id)}, &raw); err != nil {
		return filter{}, err
	}
	return readFilter(raw)
}

// DeleteFilter deletes a filter by id.
func (c *Channel) DeleteFilter(ctx context.Context, id string) error {
	if err := mailbox.CheckID(id); err != nil {
		return err
	}
	return c.mail.call(ctx, provider.Request{Method: http.MethodDelete, Path: filtersPath + "/" + provider.Segment(id), Cost: costChange}, nil)
}
