//go:build unix

package runner_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/runner"
	"github.com/whogoes/whogoes/internal/runner/runnertest"
)

// fake is a turn whose runtime is a shell script.
func fake(t *testing.T, r runner.Runtime, script string) (turn runner.Turn, home string) {
	t.Helper()
	home = shortDir(t)
	turn = runner.Turn{Program: runner.Program{Runtime: r, Path: filepath.Join(home, "bin", string(r))}, Level: policy.Chat,
		Folder: filepath.Join(home, "work"), Prompt: "SECRET prompt", Env: []string{"HOME=" + home, "PATH=/usr/bin:/bin"}}
	runnertest.Write(t, turn.Path, "#!/bin/sh\n"+script)
	must(t, os.Mkdir(turn.Folder, 0o700))
	return turn, home
}

func say(events ...string) string { return "printf '%s\\n' '" + strings.Join(events, "' '") + "'\n" }

const (
	claudeInit   = `{"type":"system","subtype":"init","tools":["StructuredOutput"]}`
	claudeTool   = `{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Edit"}]}}`
	claudeAnswer = `{"type":"result","subtype":"success","structured_output":{"reply":"hi"}}`
	claudeError  = `{"type":"result","subtype":"success","is_error":true,"api_error_status":429,"result":"SECRET"}`
	codexStart   = `{"type":"turn.started"}`
	codexWarning = `{"type":"item.completed","item":{"type":"error","message":"SECRET"}}`
	codexAnswer  = `{"type":"item.completed","item":{"type":"agent_message","text":"hi"}}`
	codexEnd     = `{"type":"turn.completed"}`
	codexError   = `{"type":"turn.failed","error":{"message":"SECRET in request a401b"}}`
	piStart      = `{"type":"agent_start"}`
	piEnd        = `{"type":"agent_end"}`
	piError      = `{"type":"message_end","message":{"role":"assistant","content":[],"stopReason":"error","errorMessage":"529 SECRET"}}`
	piAnswer     = `{"type":"message_end","message":{"role":"assistant","content":[{"type":"text","text":"hi"}],"stopReason":"stop"}}`
)

func TestOutcomes(t *testing.T) {
	const claude, codex, pi = runner.Claude, runner.Codex, runner.Pi
	for _, c := range []struct {
		name    string
		runtime runner.Runtime
		level   policy.Level
		script  string
		want    error
		certain bool
	}{
		{"an error called a success", claude, policy.Edit, say(claudeInit, claudeError), runner.ErrLimited, true},
		{"an error after a tool", claude, policy.Edit, say(claudeInit, claudeTool, claudeError), runner.ErrLimited, false},
		{"an error after a damaged event", claude, policy.Edit, say(claudeInit, claudeTool[:40], claudeError), runner.ErrLimited, false},
		{"a banner", claude, policy.Chat, say("Now using node v24", claudeInit, claudeAnswer), nil, false},
		{"no last newline", claude, policy.Chat, "printf %s '" + claudeAnswer + "'", nil, true},
		{"a crash once started", claude, policy.Edit, say(claudeInit) + "echo SECRET >&2; exit 3", runner.ErrFailed, false},
		{"killed before any event", claude, policy.Edit, "kill -9 $$", runner.ErrFailed, false},
		{"silence", claude, policy.Chat, "", runner.ErrOutput, false},
		{"another program", claude, policy.Chat, "cat", runner.ErrOutput, false},
		{"a tool beyond the level", claude, policy.Read, say(`{"type":"system","subtype":"init","tools":["Bash"]}`) + "sleep 60", runner.ErrUnsupported, false},
		{"endless noise", claude, policy.Chat, "yes SECRET", runner.ErrOutput, false},
		{"an endless line", claude, policy.Chat, "cat /dev/zero", runner.ErrOutput, false},
		{"a long healthy run", pi, policy.Chat, say(piStart) + `yes '{"type":"message_update","text":"` + strings.Repeat("x", 1000) + `"}' | head -n 5000;` + say(piAnswer, piEnd), nil, true},
		{"an old Claude Code", claude, policy.Read, `echo "error: unknown option '--restricted'" >&2; exit 1`, runner.ErrUnsupported, true},
		{"an old Codex", codex, policy.Read, `echo "error: unexpected argument '--strict-config' found" >&2; exit 2`, runner.ErrUnsupported, true},
		{"an old Pi", pi, policy.Read, `echo "Error: Unknown option: --no-approve" >&2; exit 1`, runner.ErrUnsupported, true},
		{"no interpreter", pi, policy.Chat, "exec /usr/bin/env no-such-node", runner.ErrMissing, true},
		{"a warning is not a tool", codex, policy.Chat, say(codexWarning, codexStart, codexWarning, codexError) + "exit 1", runner.ErrFailed, true},
		{"a warning is not a failure", codex, policy.Chat, say(codexStart, codexWarning, `{"type":"error","message":"Reconnecting"}`, codexAnswer, codexEnd), nil, true},
		{"silence proves nothing with a shell", codex, policy.Edit, say(codexStart, codexError) + "exit 1", runner.ErrFailed, false},
		{"no credentials at all", codex, policy.Edit, say(codexStart, `{"type":"turn.failed","error":{"message":"401 Unauthorized: Missing bearer or basic authentication"}}`), runner.ErrSignedOut, true},
		{"a remark is not the answer", codex, policy.Chat, say(codexStart, codexAnswer, `{"type":"item.started","item":{"type":"new_tool"}}`, codexEnd), runner.ErrOutput, false},
		{"an error with exit 0", pi, policy.Edit, say(piStart, piError, piEnd), runner.ErrFailed, true},
		{"a retry that works", pi, policy.Edit, say(piStart, piError, piEnd, piStart, piAnswer, piEnd), nil, true},
		{"an answer cut short", pi, policy.Chat, say(piStart, strings.Replace(piAnswer, `"stop"}`, `"length"}`, 1), piEnd), runner.ErrOutput, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			turn, _ := fake(t, c.runtime, c.script)
			turn.Level = c.level
			got, err := runner.Run(t.Context(), turn)
			if !errors.Is(err, c.want) || got.NoToolActed != c.certain || (got.Reply == "hi") != (c.want == nil) {
				t.Errorf("got %+v, %v; want %v, certain %v", got, err, c.want, c.certain)
			}
			if err != nil && (strings.Contains(err.Error(), "SECRET") || !strings.Contains(err.Error(), "; ")) {
				t.Errorf("%q quotes the output, or names no next step", err)
			}
		})
	}
}

func TestTheDeadlineEndsTheWholeGroup(t *testing.T) {
	turn, home := fake(t, runner.Codex, `(while echo beat >>"$HOME/beats"; do sleep 0.02; done) & wait`)
	// On a busy machine the child may need longer to begin.
	for turn.Timeout = time.Second / 2; ; turn.Timeout *= 2 {
		got, err := runner.Run(t.Context(), turn)
		if !errors.Is(err, runner.ErrDeadline) {
			t.Fatalf("got %+v, %v", got, err)
		}
		if os.Remove(filepath.Join(home, "beats")) == nil {
			if got.NoToolActed {
				t.Error("a turn that was killed counts as harmless")
			}
			break
		}
	}
	time.Sleep(200 * time.Millisecond)
	if _, err := os.Stat(filepath.Join(home, "beats")); err == nil {
		t.Error("a child outlived the turn")
	}
}

func TestTheCallersCauseIsKept(t *testing.T) {
	turn, _ := fake(t, runner.Pi, "sleep 60")
	revoked := errors.New("revoked")
	ctx, cancel := context.WithTimeoutCause(t.Context(), 50*time.Millisecond, revoked)
	defer cancel()
	if _, err := runner.Run(ctx, turn); !errors.Is(err, revoked) {
		t.Errorf("got %v", err)
	}
}

func TestRefusedBeforeAnythingRuns(t *testing.T) {
	for want, change := range map[string]func(*runner.Turn){
		"there is no program": func(t *runner.Turn) { t.Path += "-gone" },
		"is gone":             func(t *runner.Turn) { t.Folder += "-gone" },
		"not a full path":     func(t *runner.Turn) { t.Folder, t.Level = "", policy.Read },
		"overlaps":            func(t *runner.Turn) { t.Folder = filepath.Dir(t.Path) },
		"unknown level":       func(t *runner.Turn) { t.Level = "" },
		"unknown runtime":     func(t *runner.Turn) { t.Runtime = "other" },
		"cannot take":         func(t *runner.Turn) { t.Timeout = 10*time.Minute + 1 },
		"no web search":       func(t *runner.Turn) { t.Grants.WebSearch = true },
		"has no MCP server":   func(t *runner.Turn) { t.Grants.Servers = []string{"absent"} },
		"cannot grant":        func(t *runner.Turn) { t.Grants.Servers = []string{"a,Bash"} },
		"set HOME":            func(t *runner.Turn) { t.Env = nil },
		"inside its folder": func(turn *runner.Turn) {
			turn.Grants.FolderInstructions = true
			must(t, os.Symlink(turn.Path, filepath.Join(turn.Folder, "AGENTS.md")))
		},
	} {
		turn, _ := fake(t, runner.Pi, say(piStart, piAnswer, piEnd))
		change(&turn)
		if got, err := runner.Run(t.Context(), turn); !strings.Contains(fmt.Sprint(err), want) || !got.NoToolActed {
			t.Errorf("want %q, got %+v, %v", want, got, err)
		}
	}
}

func TestCommandLinesHoldNoSecretAndNoBypass(t *testing.T) {
	for _, r := range runner.Runtimes {
		for _, level := range policy.Levels {
			turn, home := fake(t, r, `printf '%s\n' "$@" >"$HOME/args"; env >"$HOME/env"`)
			const servers = `{"mcpServers":{"docs":{"command":"docs","env":{"DOCS_KEY":"SECRET"}}}}`
			runnertest.Write(t, filepath.Join(home, ".claude.json"), servers)
			runnertest.Write(t, filepath.Join(home, ".pi/agent/mcp.json"), servers)
			runnertest.Write(t, filepath.Join(home, ".codex/config.toml"), `model_provider = "own"
				model_providers.own = {experimental_bearer_token = "SECRET", http_headers = {Key = "SECRET"}}
				mcp_servers.docs = {command = "docs", env = {DOCS_KEY = "SECRET"}, http_headers = {Key = "SECRET"}}`)
			turn.Level, turn.Grants.Servers = level, []string{"docs"}
			turn.Tools = &runner.Server{Command: "/bin/cat", Env: map[string]string{"WHOGOES_TURN_TOKEN": "SECRET"}}
			turn.Env = append(turn.Env, "WHOGOES_TOKEN=gate", "OWN_LOGIN=kept", "PATH=.:"+turn.Folder+"/bin:/usr/bin")
			if _, err := runner.Run(t.Context(), turn); !errors.Is(err, runner.ErrOutput) {
				t.Fatal(err)
			}
			s := &scene{t: t, root: home}
			args, env, what := s.text("args"), s.text("env"), fmt.Sprint(r, " at ", level, " ")
			s.expect(what+"shows a secret", strings.Contains(args, "SECRET"), false)
			s.expect(what+"gets the gate's token", strings.Contains(env, "WHOGOES_TOKEN"), false)
			s.expect(what+"keeps its login", strings.Contains(env, "OWN_LOGIN=kept"), true)
			if level != policy.Full {
				s.expect(what+"bypasses", strings.Contains(args, "bypass") || strings.Contains(args, "danger"), false)
			}
			if level == policy.Edit {
				s.expect(what+"runs programs from its folder", strings.Contains(env, turn.Folder+"/bin") || strings.Contains(env, "PATH=.:"), false)
			}
			for line := range strings.Lines(args) {
				if _, err := os.Stat(strings.TrimSpace(line)); err == nil {
					t.Errorf("%sleft %s", what, line)
				}
			}
		}
	}
}

func TestANodeProgramRunsUnderABarePath(t *testing.T) {
	for _, nodeDir := range []string{"bin", "versions/24"} {
		turn, home := fake(t, runner.Pi, "")
		runnertest.Write(t, turn.Path, "#!/usr/bin/env node\n")
		runnertest.Write(t, filepath.Join(home, nodeDir, "node"), "#!/bin/sh\n"+say(piStart, piAnswer, piEnd))
		terminal := []string{"HOME=" + home, "PATH=" + filepath.Join(home, nodeDir) + ":" + filepath.Join(home, "bin")}
		var err error
		turn.Program, err = runner.Locate(runner.Pi, "", terminal)
		must(t, err)
		if got, err := runner.Run(t.Context(), turn); got.Reply != "hi" {
			t.Errorf("with node in %s: %v", nodeDir, err)
		}
	}
}

func TestFind(t *testing.T) {
	home := shortDir(t)
	want := []string{filepath.Join(home, ".local/bin/claude"), filepath.Join(home, "a/codex"), filepath.Join(home, "b/pi")}
	for _, path := range append(want, filepath.Join(home, "b/codex")) {
		runnertest.Write(t, path, "")
	}
	var got []string
	for _, p := range runner.Find([]string{"HOME=" + home, "PATH=" + home + "/a:" + home + "/b"}) {
		got = append(got, p.Path)
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
