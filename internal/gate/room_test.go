package gate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/policy"
)

func TestMuchTextComesInBoundedPagesAndNoneIsLost(t *testing.T) {
	t.Parallel()
	const total, perPage = 105, 102 // so that a page ends within its second batch
	g := gatetest.New(t)
	g.Gate.PageBytes = 100*perPage - 50
	g.Allow(imessage, friend, policy.Plain)
	var want []string
	first := ago(2 * time.Hour)
	g.Messages.Batch(func() {
		for i := range total {
			at, name := first.Add(time.Duration(i)*time.Minute), fmt.Sprintf("x%03d", i)
			g.Messages.Add(sim.Message{From: friend, Text: name + strings.Repeat("😃", 24), At: at})
			g.Messages.Add(sim.Message{From: friend, Service: "SMS", Text: "x", At: at.Add(time.Second)})
			want = append(want, name)
		}
	})
	names := func(messages []gate.Message) (names []string) {
		for _, m := range messages {
			names = append(names, strings.TrimRight(m.Text, "😃"))
		}
		return names
	}
	same := func(what string, got, want []string, truncated, wantTruncated bool) {
		t.Helper()
		if !slices.Equal(got, want) || truncated != wantTruncated {
			t.Fatalf("%s gave %q, truncated %v; want %q, %v", what, got, truncated, want, wantTruncated)
		}
	}

	page := ok(g.Gate.Read(t.Context(), local, gate.ReadQuery{Sender: friend, Since: "1d", Limit: 500}))(t)
	same("read", names(page.Messages), want[total-perPage:], page.Truncated, true)
	rest := ok(g.Gate.Read(t.Context(), local, gate.ReadQuery{Sender: friend, Before: page.Messages[0].ID}))(t)
	same("the next read", names(rest.Messages), want[:total-perPage], rest.Truncated, false)
	if page.Withheld != perPage || rest.Withheld != total-perPage {
		t.Errorf("the pages withheld %d and %d", page.Withheld, rest.Withheld)
	}

	found := ok(g.Gate.Search(t.Context(), local, gate.SearchQuery{Words: "x", Limit: 500}))(t)
	slices.Reverse(found.Messages)
	same("search", names(found.Messages), want[total-perPage:], found.Truncated, true)

	brief := ok(g.Gate.Brief(t.Context(), local, gate.Briefing{}))(t)
	same("brief", names(brief.Threads[0].Messages), want[:perPage], brief.Truncated, true)
	brief = ok(g.Gate.Brief(t.Context(), local, gate.Briefing{Ack: true}))(t)
	same("the next brief", names(brief.Threads[0].Messages), want[perPage:], brief.Truncated, false)
}
