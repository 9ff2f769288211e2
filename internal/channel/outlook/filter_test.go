package outlook_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
	"github.com/whogoes/whogoes/internal/channel/outlook/outlooktest"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
	"github.com/whogoes/whogoes/internal/mail/mailbox/rule"
)

type spec = channel.FilterSpec

func TestRuleRisks(t *testing.T) {
	a := start(t, mailbox.Manage)
	a.AddFolder("old", "deleteditems")
	c := a.open()
	// Whichever address a reader takes, only one is left in what is saved.
	const bob = `[{"emailAddress":{"name":"Ann","address":"ann@example.org","ADDRESS":"bob@example.net"}}]`
	for i, test := range []struct {
		spec spec
		risk string
	}{
		{spec{From: ann, Action: "archive"}, ""},
		{spec{From: "*@example.org", To: fakemail.Alias, Action: "label", LabelID: "Work"}, ""},
		{spec{From: ann, Actions: []byte(`{"markAsRead":true,"delete":false,"forwardTo":[]}`)}, ""},
		{spec{From: ann, Action: "delete"}, rule.Deletes},
		{spec{From: ann, Actions: []byte(`{"PermanentDelete":true}`)}, rule.Deletes},
		{spec{From: ann, FolderID: "DeletedItems"}, rule.Deletes},
		{spec{From: ann, FolderID: outlooktest.FolderID("old")}, rule.Deletes},
		{spec{From: ann, Actions: []byte(`{"copyToFolder":"sentitems"}`)}, rule.Disguises},
		{spec{From: ann, Action: "forward", ForwardTo: "bob@example.net"}, rule.Forwards},
		{spec{From: ann, Actions: []byte(`{"forwardAsAttachmentTo":` + bob + `}`)}, rule.Forwards},
		{spec{From: ann, Actions: []byte(`{"REDIRECTTO":` + bob + `}`)}, rule.Redirects},
		{spec{Subject: "code", Action: "markRead"}, rule.Probes},
		{spec{From: "Bank", Action: "markRead"}, rule.Probes},
		{spec{Criteria: []byte(`{"headerContains":["code"]}`), Action: "markRead"}, rule.Probes},
		{spec{Criteria: []byte(`{"withinSizeRange":{"maximumSize":9}}`), Action: "markRead"}, rule.Probes},
		{spec{Action: "markRead"}, rule.MatchAll},
		{spec{From: ann, Actions: []byte(`{"replyWith":"x"}`)}, rule.Unknown},
	} {
		planned, err := c.PlanFilter(t.Context(), "", test.spec)
		var forwardsTo []address.Address
		if test.risk == rule.Forwards || test.risk == rule.Redirects {
			forwardsTo = []address.Address{"bob@example.net"}
		}
		if err != nil || strings.Join(planned.Risks, "; ") != test.risk || !slices.Equal(planned.ForwardsTo, forwardsTo) || len(a.Rules()) != i {
			t.Fatalf("case %d: planned %+v, %v", i, planned, err)
		}
		saved := must(c.SaveFilter(t.Context(), channel.Filter{Raw: planned.Raw}))
		actions := string(must(json.Marshal(a.Rules()[i]["actions"])))
		if got := must(c.Filter(t.Context(), saved.ID)); !strings.Contains(string(planned.Raw), actions) || strings.Contains(actions, ann) ||
			!slices.Equal(got.Risks, planned.Risks) || a.Rules()[i]["sequence"] != float64(i+1) {
			t.Errorf("case %d: planned %s, but Outlook has %v", i, planned.Raw, a.Rules()[i])
		}
	}
	if all := must(c.Filters(t.Context())); len(all) != len(a.Rules()) || !strings.Contains(all[0].Summary, "fromAddresses") {
		t.Errorf("got %+v", all)
	}
}

func TestBadRules(t *testing.T) {
	c := start(t, mailbox.Manage).open()
	for i, bad := range []spec{
		{From: ann}, {From: ann, Action: "burn"}, {Query: "x", Action: "archive"}, {From: ann, FolderID: "missing"}, {From: ann, FolderID: "../messages"},
		{From: ann, Actions: []byte(`{"delete":true,"delete":false}`)},
		{From: ann, Actions: []byte(`{"delete":"true"}`)},
		{From: ann, Actions: []byte(`{"forwardTo":[{"emailAddress":{"name":"bob@example.net"}}]}`)},
		{From: ann, Actions: []byte(`{"forwardTo":[{"emailAddress":{"address":"ann@example.org; bob@example.net"}}]}`)},
	} {
		if _, err := c.PlanFilter(t.Context(), "", bad); fault.KindOf(err) != fault.Invalid {
			t.Errorf("case %d: %v", i, err)
		}
	}
}

func TestAnUpdateIsJudgedWhole(t *testing.T) {
	a := start(t, mailbox.Manage)
	c := a.open()
	id := a.AddRule(object{
		"displayName": "Copies", "sequence": 3, "isEnabled": true, "conditions": object{"sentToMe": true}, "exceptions": object{"bodyContains": []string{"x"}},
		"actions": object{"forwardTo": []object{{"emailAddress": object{"address": "bob@example.net"}}}},
	})
	planned := must(c.PlanFilter(t.Context(), id, spec{From: ann}))
	if !slices.Equal(planned.Risks, []string{rule.Forwards, rule.Probes}) {
		t.Errorf("got %+v", planned)
	}
	must(c.SaveFilter(t.Context(), planned))
	if got := must(c.Filter(t.Context(), id)); string(got.Raw) != string(planned.Raw) || strings.Contains(got.Summary, "sentToMe") || !strings.Contains(got.Summary, "Copies") {
		t.Errorf("planned %s, got %s", planned.Raw, got.Raw)
	}
	if err := c.DeleteFilter(t.Context(), id); err != nil || len(a.Rules()) > 0 {
		t.Errorf("deleting gave %v and left %v", err, a.Rules())
	}
	if _, err := c.PlanFilter(t.Context(), a.AddRule(object{"isReadOnly": true}), spec{Action: "delete"}); fault.KindOf(err) != fault.Unsupported {
		t.Errorf("a read-only rule: %v", err)
	}
}
