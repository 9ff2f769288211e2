package main

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/owner"
)

func TestAGateLeavesWithItsHubsRulesAndNoneOfItsOldOnes(t *testing.T) {
	t.Parallel()
	h, u := gatetest.NewHub(t), newUser(t)
	u.run(1, "hub", "leave", "--password-stdin").has("joined no hub")
	u.owner("allow", spammer)
	u.owner("init", "--api-url", h.Base, "--token", h.Token)
	u.owner("allow", mum, "--label", "Mum", "--read-only")
	u.run(3, "send", mum, "--text", "a draft")
	u.run(0, "pause")

	u.run(1, "hub", "leave").has("password")
	u.owner("hub", "leave").has(`"rules": 1`, "recovery_code").lacks("warnings")
	if gates, err := h.Account.Gates(t.Context()); err != nil || len(gates) > 0 {
		t.Errorf("the hub has %+v, %v", gates, err)
	}
	if open, err := h.Account.OpenRequests(t.Context(), gatetest.Owner); err != nil || len(open) > 0 {
		t.Errorf("the hub has %+v, %v", open, err)
	}
	h.Meddle(func(string) gatetest.Fate { return gatetest.Dropped })
	u.run(1, "check", mum).has("paused")
	u.owner("resume")
	u.run(0, "check", mum).has(`"label": "Mum"`, `"write": false`, "approved")
	u.run(0, "check", spammer).has("unknown")
}

func TestAJoinedGatesOwnerPeeksAndReleasesAtTheTerminal(t *testing.T) {
	t.Parallel()
	h := gatetest.NewHub(t)
	u := user{h.Join("mac"), t}
	u.Messages.Add(sim.Message{From: spammer, Text: "received first"})
	u.Messages.Add(sim.Message{From: spammer, Text: "received second"})
	u.run(1, "peek").has("password")
	u.run(1, "peek", spammer).has("password").lacks("received")
	u.owner("peek").has(spammer, `"withheld": 2`).lacks("received")

	var seen owner.Peeked
	out, _ := u.Run("peek", spammer, "--password-stdin")
	if err := json.Unmarshal([]byte(out), &seen); err != nil || len(seen.Messages) != 2 || seen.Messages[0].Text != "received first" {
		t.Fatalf("%s: %v", out, err)
	}
	code := seen.Messages[0].Code
	u.run(1, "release", spammer, code).has("password")
	u.run(1, "release", spammer, "", "--password-stdin").has("look again")
	u.owner("release", spammer, strings.ToUpper(code))
	u.run(0, "read", spammer).has("received first").lacks("received second")
	if sent, _ := h.Traffic(); strings.Contains(sent, "received") {
		t.Errorf("the hub was sent %s", sent)
	}
}

func TestAJoinedGatesBackupIsTheSameGate(t *testing.T) {
	t.Parallel()
	h, restored := gatetest.NewHub(t), emptied(t)
	u, file := user{h.Join("mac"), t}, filepath.Join(t.TempDir(), "backup")
	u.Messages.Add(sim.Message{From: mum, Text: "Lunch?"})
	u.owner("allow", mum)
	held := u.run(3, "send", spammer, "--text", "a draft").request()
	u.owner("backup", file)
	restored.owner("restore", file)
	restored.run(0, "status").has(`"gate": "mac"`)
	restored.run(0, "read", mum).has("Lunch?")
	// A backup holds no payload.
	if restored.run(1, "approve", held, "--password-stdin"); len(u.Sends()) > 0 {
		t.Error("it was sent")
	}
}
