package outlook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
	"github.com/whogoes/whogoes/internal/mail/mailbox/rule"
	"github.com/whogoes/whogoes/internal/provider"
)

const rulesPath = "/me/mailFolders/inbox/messageRules"

// flagged returns what a spec's flags ask for.
func flagged(spec channel.FilterSpec) (conditions, actions rule.Part) {
	conditions, actions = rule.Part{}, rule.Part{}
	// A whole address is matched exactly, since "contains ann@" would catch Joann too.
	match := func(text, exact, loose string) {
		switch a, err := address.Parse(text, ""); {
		case text == "":
		case err == nil && a.Kind() == address.Email:
			conditions[exact] = []recipient{{emailAddress{string(a)}}}
		default:
			conditions[loose] = []string{strings.TrimPrefix(text, "*")}
		}
	}
	match(spec.From, "fromAddresses", "senderContains")
	match(spec.To, "sentToAddresses", "recipientContains")
	if spec.Subject != "" {
		conditions["subjectContains"] = []string{spec.Subject}
	}
	switch spec.Action {
	case "delete":
		actions["delete"] = true
	case "markRead":
		actions["markAsRead"] = true
	}
	if spec.Action == "archive" || spec.FolderID != "" {
		actions["moveToFolder"] = cmp.Or(spec.FolderID, "archive")
	}
	if spec.LabelID != "" {
		actions["assignCategories"] = []string{spec.LabelID}
	}
	if spec.ForwardTo != "" {
		actions["forwardTo"] = []recipient{{emailAddress{string(spec.ForwardTo)}}}
	}
	return conditions, actions
}

func (c *Channel) readSpec(ctx context.Context, spec channel.FilterSpec) (conditions, actions rule.Part, err error) {
	conditions, errConditions := conditionSchema().Read(spec.Criteria)
	actions, errActions := actionSchema().Read(spec.Actions)
	if err := errors.Join(errConditions, errActions, rule.CheckAction(spec)); err != nil {
		return nil, nil, err
	}
	if spec.Query != "" {
		return nil, nil, fault.Invalid.Errorf("--query is Gmail's; Outlook takes --from, --to and --subject")
	}
	moreConditions, moreActions := flagged(spec)
	if err := errors.Join(conditions.Add(moreConditions), actions.Add(moreActions)); err != nil {
		return nil, nil, err
	}
	for _, to := range forwardees(actions) {
		if to.address().Kind() != address.Email {
			return nil, nil, fault.Invalid.Errorf("a rule can forward only to email addresses, one in each emailAddress")
		}
	}
	// A folder has several names, and only its id shows whether it is the trash.
	for _, name := range folderActions {
		if actions[name] == nil {
			continue
		}
		var f folder
		if err = mailbox.CheckID(actions.Text(name)); err == nil {
			err = c.graph.call(ctx, provider.Request{Path: folderPath(actions.Text(name)), Query: selecting("id")}, &f)
		}
		if fault.KindOf(err) == fault.NotFound {
			return nil, nil, fault.Invalid.Errorf("there is no folder with the id %.128q", actions.Text(name))
		} else if err != nil {
			return nil, nil, err
		}
		actions[name] = f.ID
	}
	return conditions, actions, nil
}

// PlanFilter puts a new rule last. An update keeps whichever of the name, the
// conditions and the actions the spec does not give.
func (c *Channel) PlanFilter(ctx context.Context, id string, spec channel.FilterSpec) (channel.Filter, error) {
	conditions, actions, err := c.readSpec(ctx, spec)
	if err != nil {
		return channel.Filter{}, err
	}
	var r inboxRule
	if id == "" {
		r, err = c.newRule(ctx)
	} else {
		r, err = c.rule(ctx, id)
	}
	if err != nil {
		return channel.Filter{}, err
	}
	if r.DisplayName = cmp.Or(spec.Name, r.DisplayName); len(conditions) > 0 {
		r.Conditions = conditions
	}
	if len(actions) > 0 {
		r.Actions = actions
	}
	switch {
	case r.IsReadOnly:
		return channel.Filter{}, fault.Unsupported.Errorf("that rule can be changed only in Outlook itself")
	case len(r.Actions) == 0:
		return channel.Filter{}, fault.Invalid.Errorf("a rule needs an --action")
	}
	a, err := c.graph.fetchAccount(ctx)
	if err != nil {
		return channel.Filter{}, err
	}
	return r.judged(a)
}

func (c *Channel) newRule(ctx context.Context) (inboxRule, error) {
	others, err := collect[struct{ Sequence int }](ctx, c.graph, provider.Request{Path: rulesPath})
	r := inboxRule{DisplayName: "whogoes rule", Sequence: 1, IsEnabled: true, Conditions: rule.Part{}, Exceptions: rule.Part{}}
	for _, other := range others {
		r.Sequence = max(r.Sequence, other.Sequence+1)
	}
	return r, err
}

// SaveFilter sends every part of the rule, so that none survives from an edit made since the plan.
func (c *Channel) SaveFilter(ctx context.Context, planned channel.Filter) (channel.Filter, error) {
	r, err := readRule(planned.Raw)
	if err != nil {
		return channel.Filter{}, err
	}
	a, err := c.graph.account(ctx)
	if err != nil {
		return channel.Filter{}, err
	}
	r.ID = ""
	req := provider.Request{Method: http.MethodPost, Path: rulesPath, JSON: r}
	if planned.ID != "" {
		req.Method, req.Repeatable = http.MethodPatch, true
		if req.Path, err = rulePath(planned.ID); err != nil {
			return channel.Filter{}, err
		}
	}
	var saved struct{ ID string }
	if err := c.graph.call(ctx, req, &saved); err != nil {
		return channel.Filter{}, err
	}
	r.ID = saved.ID
	return r.judged(a)
}

// Filters returns the inbox's rules.
func (c *Channel) Filters(ctx context.Context) ([]channel.Filter, error) {
	a, err := c.graph.account(ctx)
	if err != nil {
		return nil, err
	}
	all, err := collect[json.RawMessage](ctx, c.graph, provider.Request{Path: rulesPath})
	if err != nil {
		return nil, err
	}
	filters := make([]channel.Filter, len(all))
	for i, raw := range all {
		r, err := readRule(raw)
		if err != nil {
			return nil, errMalformed
		}
		if filters[i], err = r.judged(a); err != nil {
			return nil, err
		}
	}
	return filters, nil
}

// Filter finds a rule by id.
func (c *Channel) Filter(ctx context.Context, id string) (channel.Filter, error) {
	r, err := c.rule(ctx, id)
	if err != nil {
		return channel.Filter{}, err
	}
	a, err := c.graph.account(ctx)
	if err != nil {
		return channel.Filter{}, err
	}
	return r.judged(a)
}

func (c *Channel) rule(ctx context.Context, id string) (inboxRule, error) {
	path, err := rulePath(id)
	if err != nil {
		return inboxRule{}, err
	}
	var raw json.RawMessage
	if err := c.graph.call(ctx, provider.Request{Path: path}, &raw); err != nil {
		return inboxRule{}, err
	}
	return readRule(raw)
}

// DeleteFilter deletes a rule by id.
func (c *Channel) DeleteFilter(ctx context.Context, id string) error {
	path, err := rulePath(id)
	if err != nil {
		return err
	}
	return c.graph.call(ctx, provider.Request{Method: http.MethodDelete, Path: path}, nil)
}

func rulePath(id string) (string, error) {
	return rulesPath + "/" + provider.Segment(id), mailbox.CheckID(id)
}
