//go:build unix

package promises

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/runner"
	"github.com/whogoes/whogoes/internal/tag"
)

func TestNothingThatSummonsAnAgentReachesAHub(t *testing.T) {
	t.Parallel()
	h := gatetest.NewHub(t)
	g := h.Join("mac")
	addHelper(t, g)
	g.AllowTerminals()
	g.Tags.Respond = func(context.Context, runner.Turn) (runner.Result, error) {
		return runner.Result{Reply: "answered-words", Summary: "remembered-words"}, nil
	}
	g.Serve()
	approve := func(title string) {
		t.Helper()
		g.Eventually(title, func() bool {
			open, err := h.Account.OpenRequests(t.Context(), gatetest.Owner)
			must(t, err)
			for _, r := range open {
				if strings.Contains(r.Card.Title, title) {
					_, err := h.Account.Decide(t.Context(), gatetest.Owner, r.ID, hub.Decision{Approve: true, Hash: r.Hash})
					must(t, err)
					return true
				}
			}
			return false
		})
	}

	// A guest's card, and then the card for what their turn was not shown.
	g.Messages.Group(circle, friend, stranger)
	g.Allow(imessage, address.OfGroup(circle), policy.Plain)
	g.Messages.Add(sim.Message{Group: circle, Text: "received-from-the-owner"})
	g.Messages.Rename("received-title", sim.Message{From: friend, Group: circle})
	g.Messages.Add(sim.Message{From: stranger, Group: circle, Text: "received-from-a-stranger"})
	g.Messages.Add(sim.Message{From: friend, Group: circle, Text: "@helper received-summons", Files: []sim.File{{Name: "received-name.txt", Data: []byte("received-bytes")}}})
	approve("summon tags")
	g.Eventually("the answer", func() bool { return turnsIn(t, g, tag.Delivered) == 1 })
	g.Messages.Add(sim.Message{Group: circle, Text: "@helper received-again"})
	approve("was not shown")
	g.Eventually("the next answer", func() bool { return turnsIn(t, g, tag.Delivered) == 2 })

	term := g.Terminal("web")
	term.Next("registered")
	g.Note("@web-1 received-order")
	term.Gets("@web-1 received-order")
	if a := term.Call("reply", map[string]any{"text": "answered-too"}); !a.OK {
		t.Fatal(a.Error)
	}
	verdicts := make(chan hub.Status, 2)
	go func() {
		defer close(verdicts)
		_ = g.Gate.PermitTerminal(t.Context(), gate.LocalCaller(), "web-1", imessage, gate.Prompt{Tool: "Bash", Preview: `{"command": "make clean"}`}, func(v gate.Verdict) error {
			verdicts <- v.Status
			return nil
		})
	}()
	approve("run a command")
	if first, last := <-verdicts, <-verdicts; first != hub.Pending || last != hub.Done {
		t.Errorf("the prompt was %s, and then %s", first, last)
	}

	sent, _ := h.Traffic()
	if !strings.Contains(sent, "make clean") {
		t.Fatal("the recording lacks a command that the owner was shown")
	}
	for _, words := range []string{"received-", "answered-", "remembered-"} {
		if _, after, found := strings.Cut(sent, words); found {
			t.Errorf("the hub was sent %s%.80s", words, after)
		}
	}
}

func TestASummonsWaitsForAHubThatIsAway(t *testing.T) {
	t.Parallel()
	h := gatetest.NewHub(t)
	g := h.Join("mac")
	addHelper(t, g)
	g.Tags.Respond = func(context.Context, runner.Turn) (runner.Result, error) { return runner.Result{Reply: "Noted."}, nil }
	g.Serve()

	var refused atomic.Int32
	h.Meddle(func(call string) gatetest.Fate {
		if call == "policy" {
			refused.Add(1)
		}
		return gatetest.Dropped
	})
	g.Messages.Add(sim.Message{To: friend, Text: "@helper are you there?"})
	g.Eventually("the gate to keep trying", func() bool { return refused.Load() > 4 })
	h.Meddle(nil)
	g.Eventually("the answer", func() bool { return turnsIn(t, g, tag.Delivered) == 1 })
	if sent := sentTo(g, friend); len(sent) != 1 {
		t.Errorf("sent %q", sent)
	}
}
