//go:build unix

package promises

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/mcp/mcptest"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/runner"
	"github.com/whogoes/whogoes/internal/runner/runnertest"
	"github.com/whogoes/whogoes/internal/tag"
)

var commander = policy.Rights{Read: true, Write: true, Command: policy.Chat}

// addHelper adds a tag whose runtime notes each start, waits while the file
// "hold" exists, and answers.
func addHelper(t *testing.T, g *gatetest.Gate) {
	program := filepath.Join(g.Dir, "bin", "claude")
	runnertest.Write(t, program, runnertest.Fake(`echo >>"$HOME/starts"; while [ -e "$HOME/hold" ]; do sleep 0.05; done`, "THE ANSWER"))
	g.Configure(func(cfg *config.Config) {
		cfg.Tags = []config.Tag{{Name: "helper", Runtime: config.Runtime{Name: "claude", Path: program}, Level: policy.Edit}}
	})
}

func turnsIn(t *testing.T, g *gatetest.Gate, states ...tag.State) (n int) {
	status, err := g.Tags.Status(t.Context())
	must(t, err)
	for _, state := range states {
		n += status.Tags[0].Turns[state]
	}
	return n
}

func sentTo(g *gatetest.Gate, chat string) (texts []string) {
	for _, call := range g.Sends() {
		if strings.HasSuffix(call.Target, chat) {
			texts = append(texts, call.Text)
		}
	}
	return texts
}

// A runtime has nothing to send to its model but the turn and its tools' answers.
func TestUnapprovedWordsNeverReachAModel(t *testing.T) {
	t.Parallel()
	// A summons and a reply bear the time of the run.
	moments := regexp.MustCompile(`"(at|date)":"[^"]*"`)
	transcript := func(t *testing.T, seed, world int) (all []string) {
		g := gatetest.New(t)
		var ids []string
		g.Messages.Batch(func() { ids = writeMailbox(g.Messages, happenings.Example(seed), world, func() {}) })
		g.Allow(imessage, friend, commander)
		g.Allow(imessage, address.OfGroup(circle), policy.Plain)
		g.Allow(imessage, address.OfGroup(club), policy.Rights{Read: true, Everyone: true})
		g.Block(imessage, blocked)
		addHelper(t, g)
		turns, answered := make(chan runner.Turn), make(chan bool)
		g.Tags.Respond = func(ctx context.Context, turn runner.Turn) (runner.Result, error) {
			turns <- turn
			select {
			case <-answered:
			case <-ctx.Done():
			}
			return runner.Result{Reply: "Noted.", Summary: "So far"}, nil
		}
		g.Serve()
		summonses := []sim.Message{{To: friend}, {To: stranger}, {To: blocked}, {To: wordy}, {Group: circle}, {Group: club}, {Group: mob}, {From: friend, Group: circle}, {To: friend}}
		for i, m := range summonses {
			m.Text = "@helper sum up"
			g.Messages.Add(m)
			eventually(t, "a turn began", func() bool { return turnsIn(t, g, tag.Running) == 1 })
			turn := <-turns
			relay := exec.Command(turn.Tools.Command, turn.Tools.Args...)
			relay.Env = gatetest.Environment(g.Dir, g.Home.Dir)
			for name, value := range turn.Tools.Env {
				relay.Env = append(relay.Env, name+"="+value)
			}
			tools := mcptest.Stdio(t, relay)
			all = append(all, turn.Instructions, turn.Prompt)
			ask := func(tool string, arguments map[string]any) {
				for _, content := range tools.Call(tool, arguments).Content {
					raw, err := content.MarshalJSON()
					must(t, err)
					all = append(all, strings.ReplaceAll(string(raw), `\"`, `"`))
				}
			}
			ask("participants", nil)
			ask("history", map[string]any{"limit": 50})
			ask("history", map[string]any{"limit": 2})
			for _, id := range ids {
				ask("history", map[string]any{"before": id, "limit": 2})
				ask("attachment", map[string]any{"id": id + "/1"})
				ask("message", map[string]any{"id": id})
			}
			answered <- true
			eventually(t, "it was delivered", func() bool { return turnsIn(t, g, tag.Delivered) == i+1 })
		}
		for i := range all {
			all[i] = moments.ReplaceAllString(all[i], "")
		}
		return all
	}
	for seed := range *thoroughness {
		one, other := transcript(t, seed, 0), transcript(t, seed, 1)
		for i := range one {
			if one[i] != other[i] {
				t.Fatalf("with seed %d, unapproved words changed what a model gets:\n%s\n%s", seed, one[i], other[i])
			}
		}
		for _, text := range []string{`"reactions"`, `"poll"`, `"link"`, `"transcript"`, `"masked"`, "withhold", `"alias:`, "So far"} {
			if !strings.Contains(strings.Join(one, ""), text) {
				t.Errorf("nothing holds %s, so the mailbox is too dull", text)
			}
		}
	}
}

func TestRevocationErasesATagsMemoryAndEndsItsTurn(t *testing.T) {
	const reactor, passed = "+12025550133", "+12025550144"
	group := "group:" + circle
	rule := func(subject address.Address, rights policy.Rights) func(*testing.T, *gatetest.Gate) {
		return func(_ *testing.T, g *gatetest.Gate) { g.Allow(imessage, subject, rights) }
	}
	command := func(args ...string) func(*testing.T, *gatetest.Gate) {
		return func(t *testing.T, g *gatetest.Gate) { run(t, g, 0, args...) }
	}
	for name, revoke := range map[string]func(*testing.T, *gatetest.Gate){
		"the guest's command right":        rule(friend, policy.Plain),
		"the group's rule":                 command("remove", group),
		"someone whose words were read":    command("block", stranger),
		"someone who only reacted":         command("remove", reactor),
		"the right to see someone's codes": rule(stranger, policy.Plain),
		"one released message": func(t *testing.T, g *gatetest.Gate) {
			passes, err := g.Account.Passes(t.Context(), imessage)
			must(t, err)
			must(t, g.Account.RevokePass(t.Context(), gatetest.Owner, imessage, passes[0].Subject, passes[0].Message))
		},
		"an expiry": func(t *testing.T, g *gatetest.Gate) {
			_, err := g.Account.SetRules(t.Context(), gatetest.Owner, policy.Rule{Channel: imessage, Subject: reactor, Status: policy.Approved, Rights: policy.Plain, Expires: time.Now().Add(time.Second)})
			must(t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := gatetest.New(t)
			addHelper(t, g)
			g.Messages.Group(circle, friend, stranger, reactor, passed)
			g.Allow(imessage, address.Address(group), policy.Plain)
			g.Allow(imessage, friend, commander)
			g.Allow(imessage, stranger, policy.Rights{Read: true, Write: true, Codes: true})
			g.Allow(imessage, reactor, policy.Plain)
			g.Messages.React(g.Messages.Add(sim.Message{Group: circle, Text: "Hello"}), sim.Love, sim.Message{From: reactor, Group: circle})
			g.Messages.Add(sim.Message{From: stranger, Group: circle, Text: "RECEIVED WORDS"})
			one := g.Messages.Add(sim.Message{From: passed, Group: circle, Text: "just this one"})
			must(t, g.Account.Release(t.Context(), gatetest.Owner, imessage, address.Address(group), one.GUID, "a digest"))
			service := g.StartService()

			// Only the service opens the journal, so that its files can be searched from here.
			status := func(words string) func() bool {
				return func() bool { _, out := run(t, g, 0, "status"); return strings.Contains(out, words) }
			}
			g.Messages.Add(sim.Message{From: friend, Group: circle, Text: "@helper REMEMBERED WORDS"})
			g.Messages.Add(sim.Message{To: blocked, Text: "@helper ANOTHER CHAT"})
			eventually(t, "both were answered", status(`"delivered": 2`))
			runnertest.Write(t, filepath.Join(g.Dir, "hold"), "")
			g.Messages.Add(sim.Message{From: friend, Group: circle, Text: "@helper RUNNING WORDS"})
			eventually(t, "another ran", status(`"running": 1`))
			journal := func(text string) bool {
				return slices.ContainsFunc([]string{"tags.db", "tags.db-wal"}, func(name string) bool { return stored(t, g.Home.Path(name), text) != "" })
			}
			if !journal("REMEMBERED WORDS") || journal("RUNNING WORDS") || journal("RECEIVED WORDS") {
				t.Error("only a delivered exchange may be stored")
			}

			revoke(t, g)
			eventually(t, "the turn ended", status(`"revoked": 1`))
			eventually(t, "the memory was erased", func() bool { return !journal("REMEMBERED WORDS") })
			service.Stop()
			if sent := sentTo(g, circle); len(sent) != 1 || !journal("ANOTHER CHAT") || strings.Contains(service.Log(), "WORDS") {
				t.Errorf("the group got %q; the other chat is remembered: %v; the log is %s", sent, journal("ANOTHER CHAT"), service.Log())
			}
		})
	}
}

func TestAKillInAnyStateOfATurnGivesOneReplyOrParksIt(t *testing.T) {
	in := func(state tag.State) func(*testing.T, *gatetest.Gate) bool {
		return func(t *testing.T, g *gatetest.Gate) bool { return turnsIn(t, g, state) > 0 }
	}
	starts := func(g *gatetest.Gate) int {
		lines, _ := os.ReadFile(filepath.Join(g.Dir, "starts")) // none yet
		return len(lines)
	}
	sending := func(_ *testing.T, g *gatetest.Gate) bool { return len(g.Sends()) > 0 }
	for _, step := range []struct {
		name     string
		messages int
		hold     bool
		behave   sim.Behaviour
		reached  func(*testing.T, *gatetest.Gate) bool
		// want is the outcomes that may follow, as delivered/parked.
		want string
	}{
		{"not yet journalled", 1, false, sim.Behaviour{}, func(*testing.T, *gatetest.Gate) bool { return true }, "1/0 0/1"},
		{"waiting for a card", 1, false, sim.Behaviour{}, func(t *testing.T, g *gatetest.Gate) bool {
			open, err := g.Account.Requests(t.Context(), hub.RequestQuery{Open: true})
			must(t, err)
			return len(open) > 0
		}, "1/0"},
		{"waiting", 2, true, sim.Behaviour{}, func(t *testing.T, g *gatetest.Gate) bool { return starts(g) == 1 && in(tag.Waiting)(t, g) }, "1/1"},
		{"running", 1, true, sim.Behaviour{}, func(_ *testing.T, g *gatetest.Gate) bool { return starts(g) == 1 }, "0/1"},
		{"sending, before the row", 1, false, sim.Behaviour{Delay: time.Second, Stuck: true}, sending, "0/1"},
		{"sending, after the row", 1, false, sim.Behaviour{Stuck: true}, func(_ *testing.T, g *gatetest.Gate) bool {
			return g.Messages.Exec(`INSERT INTO handle (id, service) SELECT 'probe', random() FROM message WHERE is_from_me AND NOT is_sent`) > 2
		}, "0/1"},
		{"delivered", 1, false, sim.Behaviour{}, in(tag.Delivered), "1/0"},
	} {
		t.Run(step.name, func(t *testing.T) {
			t.Parallel()
			g := gatetest.New(t)
			addHelper(t, g)
			g.Messages.Add(sim.Message{To: friend, Text: "Hello"})
			if step.name != "waiting for a card" {
				g.Allow(imessage, friend, commander)
			}
			hold := filepath.Join(g.Dir, "hold")
			if step.hold {
				runnertest.Write(t, hold, "")
			}
			must(t, sim.Behave(g.Messages.Path(), step.behave))
			service := g.StartService()
			for range step.messages {
				g.Messages.Add(sim.Message{From: friend, Text: "@helper once"})
			}
			eventually(t, step.name, func() bool { return step.reached(t, g) })
			service.Kill()
			must(t, os.RemoveAll(hold))
			must(t, sim.Behave(g.Messages.Path(), sim.Behaviour{}))

			g.Allow(imessage, friend, commander)
			defer g.StartService().Stop()
			time.Sleep(step.behave.Delay) // for the row of the send that was cut off
			// Whatever was going to run again would come before this, in the same chat.
			g.Messages.Add(sim.Message{From: friend, Text: "@helper the last"})
			eventually(t, "every turn ended", func() bool { return turnsIn(t, g, tag.Delivered, tag.Parked) == step.messages+1 })
			delivered, parked, replies := turnsIn(t, g, tag.Delivered)-1, turnsIn(t, g, tag.Parked), len(sentTo(g, friend))-1
			if !strings.Contains(step.want, fmt.Sprint(delivered, "/", parked)) || replies < delivered || replies > step.messages || starts(g) > step.messages+1 {
				t.Errorf("%d delivered and %d parked, want %s; %d replies after %d starts", delivered, parked, step.want, replies, starts(g)-1)
			}
			eventually(t, "the owner heard of what was parked", func() bool {
				return strings.Count(strings.Join(sentTo(g, sim.OwnerPhone), ""), "is parked") == parked
			})
		})
	}
}
