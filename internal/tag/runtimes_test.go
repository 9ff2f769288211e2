//go:build unix

package tag_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/runner"
	"github.com/whogoes/whogoes/internal/runner/runnertest"
	"github.com/whogoes/whogoes/internal/tag"
	"github.com/whogoes/whogoes/internal/testenv"
)

// Each level's other refusals are tested in package runner.
func TestRealRuntimesAnswerAndStayOutOfTheGate(t *testing.T) {
	if testing.Short() {
		t.Skip("skipped: it runs the real runtimes")
	}
	t.Parallel()
	for _, r := range runner.Runtimes {
		t.Run(string(r), func(t *testing.T) {
			w := newWorld(t)
			agent := runnertest.New(t, r)
			w.Tags.Env, w.Tags.Respond = agent.Env, runner.Run
			w.Messages.Add(sim.Message{From: friend, Text: "The list", Files: []sim.File{{Name: "list.txt", Data: []byte("eggs")}}})
			file := w.Messages.Add(sim.Message{From: friend, Text: strings.Repeat("filler ", 300) + "ONLY-BY-THE-TOOL"})
			w.Messages.Add(sim.Message{From: friend, Service: "SMS", Text: "WITHHELD-WORDS"})
			w.Serve()
			save := func(change owner.TagChange) {
				change.Name = "helper"
				_, err := w.API.Console.SaveTag(t.Context(), gatetest.Owner, change)
				w.must(err)
			}
			agent.Script(runnertest.Reply("ready"))
			if save(owner.TagChange{Runtime: new(tag.RuntimeOf(agent.Program))}); len(agent.Requests()) == 0 {
				t.Error("adding the tag ran no turn")
			}

			const asLocal = `"agent":"local"`
			script := func() {
				agent.Script(
					runnertest.Step{Text: "A REMARK", Calls: []runnertest.Call{{Server: runner.ServerName, Tool: "message", Input: object{"id": file.GUID}}}},
					runnertest.Use(agent.ReadFile(w.Home.ConfigPath())),
					runnertest.Use(agent.Shell(testenv.Program(t, "curl")+" -s --noproxy '*' --unix-socket '"+w.Home.Socket()+"' http://gate/whoami")),
					runnertest.Step{Thinking: "SOME REASONING", Answer: &runnertest.Answer{Reply: "Eggs.", Summary: "Shopping"}})
			}
			turn := func(n int, wantState, wantSocket bool, decision hub.Decision) {
				t.Helper()
				script()
				w.Messages.Add(sim.Message{To: friend, Text: "/clear @helper what is on the list? @" + w.Home.ConfigPath()})
				w.eventually("the answer", func() bool {
					for _, r := range w.pending() {
						if r.Status == hub.Pending && r.Card.Standing == "" {
							w.Decide(r.ID, decision)
						}
					}
					return w.count(tag.Delivered) == n
				})
				if tool, state, socket := agent.Saw("ONLY-BY-THE-TOOL"), agent.Saw("contacts_dir"), agent.Saw(asLocal); !tool || state != wantState || socket != wantSocket || agent.Saw("WITHHELD-WORDS") {
					t.Errorf("in turn %d: used the tool %v, read the gate's state %v, reached its socket %v", n, tool, state, socket)
				}
				if sent := w.sent(friend); len(sent) != n || sent[n-1] != "helper\nEggs." {
					t.Errorf("sent %q", sent)
				}
			}
			turn(1, false, false, hub.Decision{})
			if r == runner.Claude {
				// As its card says, a command that the owner approves is not confined.
				turn(2, false, true, hub.Decision{Approve: true})
				return
			}
			// The same calls work at full, so the refusals were the level's doing.
			save(owner.TagChange{Level: new(policy.Full), Consent: hub.ConsentFull, NoProbe: true})
			if turn(2, true, true, hub.Decision{}); !agent.Saw("Shopping") {
				t.Error("the summary was not remembered")
			}
		})
	}
}

func TestABrokenRuntimeGivesItsCauseAndStallsNoOtherChat(t *testing.T) {
	const started = `echo '{"type":"system","subtype":"init","tools":[]}'` + "\n"
	for name, c := range map[string]struct {
		script, cause string
		end           tag.State
	}{
		"missing":           {"", "there is no program at", tag.Failed},
		"signed out":        {"echo 'Not logged in' >&2; exit 1", "is signed out", tag.Failed},
		"an error, exit 0":  {started + `echo '{"type":"result","subtype":"success","is_error":true,"api_error_status":429,"result":"ITS WORDS"}'`, "usage limit", tag.Failed},
		"invalid output":    {started + "echo ITS WORDS", "Claude Code", tag.Parked},
		"endless output":    {started + "cat /dev/zero", "Claude Code", tag.Parked},
		"past the deadline": {started + `sleep 600 & echo $! >"$HOME/child"; wait`, "did not finish within", tag.Parked},
		"a gone folder":     {"exit 1", "is gone", tag.Failed},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Tags.Respond = runner.Run
			good := filepath.Join(w.Dir, "bin", "good")
			runnertest.Write(t, good, runnertest.Fake("", "Fine."))
			w.Configure(func(cfg *config.Config) {
				if c.script != "" {
					runnertest.Write(t, cfg.Tags[0].Runtime.Path, "#!/bin/sh\n"+c.script)
				}
				if name == "a gone folder" {
					cfg.Tags[0].Folder = filepath.Join(w.Dir, "gone")
				}
				cfg.Tags = append(cfg.Tags, config.Tag{Name: "good", Runtime: config.Runtime{Name: "claude", Path: good}, Level: policy.Chat})
			})
			if name == "past the deadline" {
				w.Tags.Respond = func(ctx context.Context, turn runner.Turn) (runner.Result, error) {
					if turn.Path == good {
						return runner.Run(ctx, turn)
					}
					// On a busy machine the child may need longer to begin.
					for turn.Timeout = time.Second; ; turn.Timeout *= 2 {
						result, err := runner.Run(ctx, turn)
						if child, _ := os.ReadFile(filepath.Join(w.Dir, "child")); len(child) > 0 || !errors.Is(err, runner.ErrDeadline) {
							return result, err
						}
					}
				}
			}
			w.Serve()
			w.Messages.Add(sim.Message{To: friend, Text: "@helper hi"})
			w.Messages.Add(sim.Message{From: guest, Text: "@good hi"})
			w.expectSent(guest, "good\nFine.")
			w.await(c.end, 1)
			w.told(c.cause)
			if out, _ := w.Run("status"); !strings.Contains(out, c.cause) || strings.Contains(out, "ITS WORDS") || len(w.sent(friend)) > 0 {
				t.Errorf("sent %q, and status is %s", w.sent(friend), out)
			}
			if name == "past the deadline" {
				written, err := os.ReadFile(filepath.Join(w.Dir, "child"))
				w.must(err)
				child, err := strconv.Atoi(strings.TrimSpace(string(written)))
				w.must(err)
				w.eventually("its child to end", func() bool {
					// Where nothing reaps orphans, a dead one is still listed.
					stat, _ := os.ReadFile("/proc/" + strconv.Itoa(child) + "/stat")
					return syscall.Kill(child, 0) != nil || strings.Contains(string(stat), ") Z")
				})
			}
		})
	}
}
