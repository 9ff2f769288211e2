package gmail_test

import (
	"encoding/json"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
	"github.com/whogoes/whogoes/internal/channel/gmail/gmailtest"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
	"github.com/whogoes/whogoes/internal/mail/mailbox/rule"
)

type spec = channel.FilterSpec

func TestFilterRisks(t *testing.T) {
	a := start(t, mailbox.Manage)
	c := a.open()
	for i, test := range []struct {
		spec spec
		risk string
	}{
		{spec{From: ann, Action: "archive"}, ""},
		{spec{From: "*@example.org", To: fakemail.Alias, Action: "label", LabelID: "Label_1"}, ""},
		{spec{From: ann, Actions: []byte(`{"removeLabelIds":["UNREAD"],"forward":null}`)}, ""},
		{spec{From: ann, Action: "delete"}, rule.Deletes},
		{spec{From: ann, Action: "label", LabelID: "spam"}, rule.Deletes},
		{spec{From: ann, Action: "label", LabelID: "SENT"}, rule.Disguises},
		{spec{From: ann, Action: "forward", ForwardTo: gmailtest.ForwardingAddress}, rule.Forwards},
		{spec{To: ann, Actions: []byte(`{"F\u004fRWARD":"backup@example.net"}`)}, rule.Forwards},
		{spec{Subject: "code", Action: "archive"}, rule.Probes},
		{spec{Query: "code", Action: "archive"}, rule.Probes},
		{spec{From: "a@example.org) OR (code", Action: "archive"}, rule.Probes},
		{spec{From: "Bank", Action: "archive"}, rule.Probes},
		{spec{Criteria: []byte(`{"negatedQuery":"code"}`), Action: "archive"}, rule.Probes},
		{spec{Criteria: []byte(`{"hasAttachment":true}`), Action: "archive"}, rule.Probes},
		{spec{Criteria: []byte(`{"excludeChats":true}`), Action: "archive"}, rule.MatchAll},
		{spec{From: ann, Actions: []byte(`{"add_label_ids":["TRASH"]}`)}, rule.Unknown},
	} {
		planned, err := c.PlanFilter(t.Context(), "", test.spec)
		if err != nil || strings.Join(planned.Risks, "; ") != test.risk || (len(planned.ForwardsTo) == 1) != (test.risk == rule.Forwards) || len(a.Filters()) != i {
			t.Fatalf("case %d: planned %+v, %v", i, planned, err)
		}
		// The gate keeps a plan as JSON until the owner decides.
		var kept channel.Filter
		if err := json.Unmarshal(must(json.Marshal(planned)), &kept); err != nil {
			t.Fatal(err)
		}
		saved := must(c.SaveFilter(t.Context(), kept))
		want := fakemail.Plain(planned.Raw).(fakemail.Object)
		want["id"] = saved.ID
		if got := must(c.Filter(t.Context(), saved.ID)); !reflect.DeepEqual(a.Filters()[i], want) || !slices.Equal(got.Risks, planned.Risks) {
			t.Errorf("case %d: planned %s, but Gmail has %v", i, planned.Raw, a.Filters()[i])
		}
	}
}

func TestBadFilters(t *testing.T) {
	c := start(t, mailbox.Manage).open()
	for i, bad := range []spec{
		{Action: "archive"}, {From: ann}, {From: ann, Action: "burn"}, {From: ann, Action: "label"}, {From: ann, Action: "forward"},
		{From: ann, Action: "archive", FolderID: "x"},
		{From: ann, Action: "forward", ForwardTo: gmailtest.PendingAlias},
		{From: ann, Actions: []byte(`{"forward":"backup@example.net","Forward":null}`)},
		{From: ann, Actions: []byte(`{"addLabelIds":"TRASH"}`)},
		{From: ann, Criteria: []byte(`{"from":"bob@example.net"}`), Action: "archive"},
		{From: ann, Criteria: []byte(`["from"]`), Action: "archive"},
	} {
		if _, err := c.PlanFilter(t.Context(), "", bad); fault.KindOf(err) != fault.Invalid {
			t.Errorf("case %d: %v", i, err)
		}
	}
	if err := c.DeleteFilter(t.Context(), "../sendAs"); fault.KindOf(err) != fault.NotFound {
		t.Errorf("a path as an id: %v", err)
	}
}

func TestAnUpdateReplacesTheFilterAndLosesNothing(t *testing.T) {
	a := start(t, mailbox.Manage)
	c := a.open()
	if all := must(c.Filters(t.Context())); len(all) != 0 {
		t.Errorf("got %v", all)
	}
	old := must(c.SaveFilter(t.Context(), must(c.PlanFilter(t.Context(), "", spec{Subject: "sale", Action: "archive"}))))
	if same := must(c.SaveFilter(t.Context(), must(c.PlanFilter(t.Context(), old.ID, spec{Action: "archive"})))); same.ID != old.ID {
		t.Errorf("an update that changes nothing made %+v", same)
	}
	planned := must(c.PlanFilter(t.Context(), old.ID, spec{Action: "delete"}))
	if !slices.Equal(planned.Risks, []string{rule.Deletes, rule.Probes}) {
		t.Errorf("the plan should be judged whole: %+v", planned)
	}
	a.Intercept("POST", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) })
	if _, err := c.SaveFilter(t.Context(), planned); err == nil || len(a.Filters()) != 1 {
		t.Errorf("a refused update gave %v and left %v", err, a.Filters())
	}
	saved := must(c.SaveFilter(t.Context(), planned))
	if all := must(c.Filters(t.Context())); len(all) != 1 || all[0].ID != saved.ID || all[0].Summary != `if subject "sale" then addLabelIds ["TRASH"]` {
		t.Errorf("got %+v", all)
	}
}
