package outlook

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail/mailbox/rule"
)

func conditionSchema() rule.Schema {
	schema := rule.Schema{
		{Name: "fromAddresses", Read: rule.Of[[]recipient]},
		{Name: "sentToAddresses", Read: rule.Of[[]recipient]},
		{Name: "senderContains", Read: rule.Of[[]string]},
		{Name: "recipientContains", Read: rule.Of[[]string]},
		{Name: "categories", Read: rule.Of[[]string]},
	}
	for _, name := range []string{"sentToMe", "sentCcMe", "sentOnlyToMe", "sentToOrCcMe", "notSentToMe"} {
		schema = append(schema, rule.Field{Name: name, Read: rule.Of[bool]})
	}
	for _, name := range []string{"subjectContains", "bodyContains", "bodyOrSubjectContains", "headerContains"} {
		schema = append(schema, rule.Field{Name: name, Read: rule.Of[[]string], Risk: rule.Probes})
	}
	for _, name := range []string{
		"hasAttachments", "isApprovalRequest", "isAutomaticForward", "isAutomaticReply", "isEncrypted", "isMeetingRequest",
		"isMeetingResponse", "isNonDeliveryReport", "isPermissionControlled", "isReadReceipt", "isSigned", "isVoicemail",
	} {
		schema = append(schema, rule.Field{Name: name, Read: rule.Of[bool], Risk: rule.Probes})
	}
	for _, name := range []string{"importance", "sensitivity", "messageActionFlag", "withinSizeRange"} {
		schema = append(schema, rule.Field{Name: name, Read: rule.Of[any], Risk: rule.Probes})
	}
	return schema
}

func actionSchema() rule.Schema {
	return rule.Schema{
		{Name: "assignCategories", Read: rule.Of[[]string]},
		{Name: "markAsRead", Read: rule.Of[bool]},
		{Name: "markImportance", Read: rule.Of[string]},
		{Name: "stopProcessingRules", Read: rule.Of[bool]},
		{Name: "moveToFolder", Read: rule.Of[string]},
		{Name: "copyToFolder", Read: rule.Of[string]},
		{Name: "delete", Read: rule.Of[bool], Risk: rule.Deletes},
		{Name: "permanentDelete", Read: rule.Of[bool], Risk: rule.Deletes},
		{Name: "forwardTo", Read: rule.Of[[]recipient], Risk: rule.Forwards},
		{Name: "forwardAsAttachmentTo", Read: rule.Of[[]recipient], Risk: rule.Forwards},
		{Name: "redirectTo", Read: rule.Of[[]recipient], Risk: rule.Redirects},
	}
}

var folderActions = []string{"moveToFolder", "copyToFolder"}

// inboxRule is Graph's messageRule.
type inboxRule struct {
	ID          string    `json:"id,omitempty"`
	DisplayName string    `json:"displayName"`
	Sequence    int       `json:"sequence"`
	IsEnabled   bool      `json:"isEnabled"`
	IsReadOnly  bool      `json:"isReadOnly,omitempty"`
	Conditions  rule.Part `json:"conditions"`
	Exceptions  rule.Part `json:"exceptions"`
	Actions     rule.Part `json:"actions"`
}

func readRule(raw json.RawMessage) (inboxRule, error) {
	var parts struct {
		inboxRule
		Conditions json.RawMessage `json:"conditions"`
		Exceptions json.RawMessage `json:"exceptions"`
		Actions    json.RawMessage `json:"actions"`
	}
	if json.Unmarshal(raw, &parts) != nil {
		return inboxRule{}, fault.Invalid.Errorf("an Outlook rule must be a JSON object")
	}
	r := parts.inboxRule
	var errs [3]error
	r.Conditions, errs[0] = conditionSchema().Read(parts.Conditions)
	r.Exceptions, errs[1] = conditionSchema().Read(parts.Exceptions)
	r.Actions, errs[2] = actionSchema().Read(parts.Actions)
	return r, errors.Join(errs[:]...)
}

func forwardees(actions rule.Part) []recipient {
	var all []recipient
	for _, name := range []string{"forwardTo", "forwardAsAttachmentTo", "redirectTo"} {
		recipients, _ := actions[name].([]recipient)
		all = append(all, recipients...)
	}
	return all
}

func (r inboxRule) judged(a *account) (channel.Filter, error) {
	out := channel.Filter{ID: r.ID, Risks: actionSchema().Risks(r.Actions), ForwardsTo: addressesOf(forwardees(r.Actions))}
	out.Summary = fmt.Sprintf("%q: if %s then %s", r.DisplayName, r.Conditions, r.Actions)
	if len(r.Conditions) == 0 {
		out.Summary, out.Risks = fmt.Sprintf("%q: for all mail, %s", r.DisplayName, r.Actions), append(out.Risks, rule.MatchAll)
	}
	if len(r.Exceptions) > 0 {
		out.Summary += fmt.Sprintf(", except if %s", r.Exceptions)
	}
	for _, part := range []rule.Part{r.Conditions, r.Exceptions} {
		out.Risks = append(out.Risks, conditionSchema().Risks(part)...)
		for _, text := range slices.Concat(part.Texts("senderContains"), part.Texts("recipientContains")) {
			if !rule.IsAddress(text) {
				out.Risks = append(out.Risks, rule.Probes)
			}
		}
	}
	for _, name := range folderActions {
		switch id := r.Actions.Text(name); {
		case id == "":
		case slices.Contains(a.binned, id):
			out.Risks = append(out.Risks, rule.Deletes)
		case id == a.sent || slices.Contains(a.unsent, id):
			out.Risks = append(out.Risks, rule.Disguises)
		}
	}
	return rule.Finish(out, r)
}
