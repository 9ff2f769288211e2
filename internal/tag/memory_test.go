//go:build unix

package tag_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/runner"
	"github.com/whogoes/whogoes/internal/tag"
)

func TestMemoryIsEightExchangesAndOneSummary(t *testing.T) {
	w := served(t)
	// The chat is not readable, so all that a turn knows of it is its memory.
	w.Messages.Batch(func() {
		for i := range 4 {
			w.Messages.Add(sim.Message{To: stranger, Text: fmt.Sprintf("@helper request %d.", i)})
		}
	})
	for i := range 9 {
		w.next().answer(runner.Result{Reply: fmt.Sprintf("reply %d.", i), Summary: fmt.Sprintf("summary %d.", min(i, 7))[:10*min(1, 8-i)]})
		if i+4 < 10 {
			w.Messages.Add(sim.Message{To: stranger, Text: fmt.Sprintf("@helper request %d.", i+4)})
		}
	}
	last := w.next().has("request 1.", "reply 8.", "summary 7.").lacks("request 0.", "reply 0.", "summary 6.")
	if strings.Index(last.Prompt, "reply 1.") > strings.Index(last.Prompt, "reply 8.") {
		t.Errorf("the newest comes first:\n%s", last.Prompt)
	}
	w.ask(sim.Message{To: friend, Text: "@helper another chat"}).lacks("summary 7.", "reply 8.")
}

func TestMemoryFromAHigherLevelNeverReachesALowerOne(t *testing.T) {
	w := served(t)
	turn := func(from string) *turn { return w.ask(sim.Message{From: from, To: guest, Text: "@helper hi"}) }
	turn(guest).answer(runner.Result{Reply: "1", Summary: "learnt at chat"})
	turn("").has("learnt at chat").answer(runner.Result{Reply: "2", Summary: "learnt at edit"})
	turn(guest).has("learnt at chat").lacks("learnt at edit", `"reply":"2"`).reply("3")

	// At one level, what the owner's own servers gave is still theirs.
	w.Allow(config.IMessage, guest, commands(policy.Edit))
	w.change(func(t *config.Tag) { t.Grants.Servers = []string{"notes"} })
	turn("").has("learnt at edit", `"reply":"2"`).answer(runner.Result{Reply: "4", Summary: "learnt from notes"})
	turn(guest).has("learnt at edit").lacks("learnt from notes", `"reply":"4"`).reply("5")
}

func TestForgetErasesOneChatAndEndsItsTurn(t *testing.T) {
	w := served(t)
	w.ask(sim.Message{To: friend, Text: "@helper hi"}).answer(runner.Result{Reply: "Hi.", Summary: "of the friend"})
	w.ask(sim.Message{To: guest, Text: "@helper hi"}).answer(runner.Result{Reply: "Hi.", Summary: "of the guest"})
	running := w.ask(sim.Message{To: guest, Text: "@helper more"})

	plain, _ := w.Run("status")
	listed, _ := w.Run("status", "--chats")
	key := w.status().Chats[0].Key
	if strings.Contains(plain, key) || !strings.Contains(plain, `"delivered": 2`) || !strings.Contains(listed, key) || strings.Contains(listed, "555") && strings.Contains(listed, guest[2:]) {
		t.Errorf("status gave\n%s\n%s", plain, listed)
	}
	if out, code := w.Run("forget", "c_nothing"); code != 1 || !strings.Contains(out, "status --chats") {
		t.Errorf("a wrong key gave %d: %s", code, out)
	}
	if out, code := w.Run("forget", " "+strings.ToUpper(key)); code != 0 {
		t.Fatal(out)
	}
	running.awaitEnd()
	w.await(tag.Revoked, 1)
	w.ask(sim.Message{To: guest, Text: "@helper and now?"}).lacks("of the guest")
	w.ask(sim.Message{To: friend, Text: "@helper and now?"}).has("of the friend")
}

func TestNarrowingATagEndsItsTurn(t *testing.T) {
	for name, narrow := range map[string]func(*config.Config){
		"removed":       func(cfg *config.Config) { cfg.Tags = nil },
		"a lower level": func(cfg *config.Config) { cfg.Tags[0].Level = policy.Read },
		"a grant less":  func(cfg *config.Config) { cfg.Tags[0].Grants.WebSearch = false },
	} {
		t.Run(name, func(t *testing.T) {
			w := served(t)
			w.change(func(t *config.Tag) { t.Grants.WebSearch = true })
			w.ask(sim.Message{To: friend, Text: "@helper hi"}).reply("Hi.")
			turn := w.ask(sim.Message{To: friend, Text: "@helper more"})
			w.Configure(narrow)
			turn.awaitEnd()
			w.told("removed or narrowed")
			w.expectSent(friend, "helper\nHi.")
			w.eventually("the memory to follow", func() bool { return w.status().Chats[0].Remembered == (name != "removed") })
		})
	}
}

func TestAPauseEndsEveryTurnAndKeepsTheMemory(t *testing.T) {
	w := served(t)
	w.ask(sim.Message{From: guest, Text: "@helper hi"}).answer(runner.Result{Reply: "Hi.", Summary: "so far"})
	running := w.ask(sim.Message{From: guest, Text: "@helper one"})
	w.Messages.Add(sim.Message{From: guest, Text: "@helper two"})
	w.await(tag.Waiting, 1)
	w.must(w.Account.SetPaused(t.Context(), gatetest.Owner, true))
	running.awaitEnd()
	w.await(tag.Revoked, 2)
	w.must(w.Account.SetPaused(t.Context(), gatetest.Owner, false))
	w.ask(sim.Message{From: guest, Text: "@helper three"}).has("so far", "three")
	w.expectSent(guest, "helper\nHi.")
}

func TestClosingAnOpenDoorErasesWhatStrangersSaid(t *testing.T) {
	w := served(t)
	w.Configure(func(cfg *config.Config) {
		cfg.Access.Doors = []config.Door{{Channel: config.IMessage, Policy: config.OpenToAll, DefaultTag: "helper"}}
	})
	turn := w.ask(sim.Message{From: stranger, Text: "When do you open?"}).has("When do you open?")
	if turn.reply("At nine."); turn.Level != policy.Chat || !w.status().Chats[0].Remembered {
		t.Errorf("it ran at %s, and status is %+v", turn.Level, w.status())
	}
	w.Configure(func(cfg *config.Config) { cfg.Access.Doors = nil })
	w.eventually("the memory to go", func() bool { return !w.status().Chats[0].Remembered })
}
