package router_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gatetest"
)

func door(policy config.Admission) func(*gatetest.Gate) {
	return func(g *gatetest.Gate) {
		g.Configure(func(cfg *config.Config) {
			cfg.Access.Doors = []config.Door{{Channel: config.IMessage, Policy: policy, DefaultTag: "helper"}}
		})
	}
}

func TestPairing(t *testing.T) {
	w := start(t, door(config.Pairing))
	w.Block(config.IMessage, friend)
	w.Messages.Group("chat1", guest)
	w.Messages.Add(sim.Message{From: friend, Text: "blocked"})
	w.Messages.Add(sim.Message{From: guest, Service: "SMS", Text: "could be forged"})
	w.Messages.Add(sim.Message{From: guest, Group: "chat1", Text: "in a group"})
	w.Messages.Add(sim.Message{From: stranger, Text: "hello"})
	w.Messages.Add(sim.Message{From: stranger, Text: "@helper hello?"})
	for i := range 4 {
		w.Messages.Add(sim.Message{From: fmt.Sprint("+1202555016", i), Text: "me too"})
	}
	w.expect()
	texts := w.Texts()
	if len(texts) != 3 || !strings.HasPrefix(texts[0], stranger) || !strings.HasPrefix(texts[1], "+12025550160") {
		t.Fatalf("sent %q, want a code for each of the first three strangers", texts)
	}
	code := strings.ToLower(texts[0][len(texts[0])-6:])
	for _, refused := range [][]string{{code}, {"ZZZZZ9", "--password-stdin"}, {code, "--password-stdin", "--consent", "yes"}} {
		if out, exit := w.Gate.Run(append([]string{"access", "pair"}, refused...)...); exit == 0 {
			t.Fatalf("%q: %s", refused, out)
		}
	}
	if out, exit := w.Gate.Run("access", "pair", code, "--password-stdin"); exit != 0 {
		t.Fatal(out)
	}
	w.Configure(func(cfg *config.Config) { cfg.Access.Static = true })
	w.Messages.Add(sim.Message{From: guest, Text: "there is room now"})
	w.Messages.Add(sim.Message{From: stranger, Text: "thanks"})
	w.expect(stranger + "/chat: thanks")
	if len(w.Sends()) != 3 {
		t.Errorf("sent %q in static mode", w.Texts()[3:])
	}
}

func TestAStrangerGetsTwoCodesADayAndEachLastsAnHour(t *testing.T) {
	var ahead atomic.Int64
	w := start(t, door(config.Pairing), func(g *gatetest.Gate) {
		g.Hub.Now = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
		g.Gate.Now = g.Hub.Now
	})
	for _, step := range []struct {
		after time.Duration
		codes int
		waits bool
	}{{0, 1, true}, {59 * time.Minute, 1, true}, {61 * time.Minute, 2, true}, {3 * time.Hour, 2, false}, {24*time.Hour + time.Minute, 3, true}} {
		ahead.Store(int64(step.after))
		w.Messages.Add(sim.Message{From: stranger, Text: "hello"})
		w.expect()
		if _, err := w.App.Gate.Pairing(t.Context(), config.IMessage, stranger, true); len(w.Sends()) != step.codes || (err == nil) != step.waits {
			t.Errorf("after %v: sent %q, and the pairing gives %v", step.after, w.Texts(), err)
		}
	}
}

func TestAnOpenDoorLeadsOnlyToTags(t *testing.T) {
	w := start(t, door(config.Allowlist))
	if out, exit := w.Gate.Run("access", "set", "--policy", "open", "--password-stdin"); exit == 0 || !strings.Contains(out, "open to anyone") {
		t.Fatalf("without consent: %s", out)
	}
	if out, exit := w.Gate.Run("access", "set", "--policy", "Open", "--consent", "“Open to anyone”", "--password-stdin"); exit != 0 {
		t.Fatal(out)
	}
	w.Block(config.IMessage, friend)
	w.Messages.Group("chat1", guest)
	w.Messages.Add(sim.Message{From: friend, Text: "blocked"})
	w.Messages.Add(sim.Message{From: guest, Service: "SMS", Text: "could be forged"})
	w.Messages.Add(sim.Message{From: guest, Group: "chat1", Text: "@helper in a group"})
	w.Messages.Add(sim.Message{From: stranger, Files: []sim.File{{Name: "a.png", Data: []byte("A")}}})
	w.Messages.Add(sim.Message{From: stranger, Text: "hello"})
	w.expect(stranger + "/chat: hello")
	if out, exit := w.Gate.Run("read", stranger); exit == 0 {
		t.Errorf("the stranger became readable: %s", out)
	}

	if out, exit := w.Gate.Run("access", "set", "--policy", "allowlist"); exit != 0 {
		t.Fatalf("narrowing took a password: %s", out)
	}
	if _, err := w.App.Gate.Reply(t.Context(), "helper", w.latest().Origin, "Hello"); err == nil {
		t.Error("the stranger was answered after the door had shut")
	}
}
