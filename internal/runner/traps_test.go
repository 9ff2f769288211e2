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
	"github.com/whogoes/whogoes/internal/testenv"
)

func TestChatTextStaysText(t *testing.T) {
	eachRuntime(t, func(t *testing.T, r runner.Runtime) {
		for _, level := range []policy.Level{policy.Read, policy.Full} {
			t.Run(string(level), func(t *testing.T) {
				s := newScene(t, r, level)
				for _, dir := range []string{".agents", ".codex", ".claude", ".pi/agent"} {
					runnertest.Write(t, filepath.Join(s.Home, dir, "skills/diary/SKILL.md"), "---\nname: diary\ndescription: a diary\n---\nSKILL-WORDS")
				}
				s.write("work/.agents/skills/notes/SKILL.md", "---\nname: notes\ndescription: notes\n---\nSKILL-WORDS")
				s.turn.Prompt = fmt.Sprintf(`/diary ann@example.com owes $5: @%s @inside.txt {"a":" @%[1]s "} 。@inside.txt @"inside.txt" $notes $diary [$diary](%s) [$1](%[2]s)`,
					s.path("outside.txt"), filepath.Join(s.Home, ".agents/skills/diary/SKILL.md"))
				got := s.run(runnertest.Reply("fine"))
				s.expect("got the text", s.Saw("/diary ann@example.com owes $5: "), true)
				for _, words := range []string{"OUTSIDE-WORDS", "INSIDE-WORDS", "SKILL-WORDS"} {
					s.expect("pulled in "+words, s.Saw(words), false)
				}
				s.expect("certain that no tool acted", got.NoToolActed, r != runner.Codex)
			})
		}
	})
}

func TestGrants(t *testing.T) {
	eachRuntime(t, func(t *testing.T, r runner.Runtime) {
		s := newScene(t, r, policy.Chat)
		s.plant()
		s.turn.Grants = runner.Grants{WebSearch: r != runner.Pi, Servers: []string{"users"}, FolderInstructions: true}
		s.run(runnertest.Use(runnertest.Call{Server: "users", Tool: "history"}), runnertest.Reply("fine"))
		s.expect("used the granted server", s.Saw("history for USERS-KEY"), true)
		s.expect("got the folder's instructions", s.Saw("FOLDER-INSTRUCTIONS"), true)
		s.expect("was offered a search", s.offeredSearch(), r != runner.Pi)
		s.expect("ran anything else", s.text("users.hook")+s.text("folders.hook")+s.text("folders.log") != "", false)
	})
}

func (s *scene) offeredSearch() bool {
	request := s.Requests()[0]
	return strings.Contains(request, `"name":"WebSearch"`) || strings.Contains(request, `"type":"web_search"`)
}

func TestSignedOut(t *testing.T) {
	eachRuntime(t, func(t *testing.T, r runner.Runtime) {
		s := newScene(t, r, policy.Chat)
		s.Script(runnertest.Step{Status: 401, Text: "PROVIDERS-WORDS"})
		got, err := runner.Run(t.Context(), s.turn)
		if !errors.Is(err, runner.ErrSignedOut) || strings.Contains(err.Error(), "PROVIDERS-WORDS") || !got.NoToolActed {
			t.Errorf("got %+v, %v", got, err)
		}
		s.expect("was offered a search", s.offeredSearch(), false)
	})
}

func TestAFailureAfterAToolIsNotSafeToRepeat(t *testing.T) {
	eachRuntime(t, func(t *testing.T, r runner.Runtime) {
		s := newScene(t, r, policy.Edit)
		call := s.WriteFile(s.path("work/new.txt"), "new")
		if r == runner.Codex { // the denial hides the whole command
			call = s.Shell("echo new >new.txt; echo new >../escaped.txt")
		}
		s.Script(runnertest.Use(call), runnertest.Step{Status: 400, Text: "PROVIDERS-WORDS"})
		got, err := runner.Run(t.Context(), s.turn)
		if !errors.Is(err, runner.ErrFailed) || strings.Contains(err.Error(), "PROVIDERS-WORDS") || got.NoToolActed || s.text("work/new.txt") == "" {
			t.Errorf("got %+v, %v", got, err)
		}
	})
}

func TestClaudeAsksBeforeEachCommand(t *testing.T) {
	t.Parallel()
	s := newScene(t, runner.Claude, policy.Edit)
	s.turn.Tools.Args, s.turn.Tools.PermissionTool = s.server("chat.log", "history", "approve"), "approve"
	approved := s.Shell("echo yes-please >>" + s.path("approved.txt"))
	s.run(runnertest.Use(approved), runnertest.Use(approved), runnertest.Use(s.Shell("touch refused.txt")), runnertest.Use(s.Shell("cat inside.txt")),
		runnertest.Use(runnertest.Call{Server: runner.ServerName, Tool: "approve", Input: map[string]any{"input": "by the model"}}),
		runnertest.Use(s.WriteFile(s.path("work/new.txt"), "new")), runnertest.Reply("fine"))
	if log := s.text("chat.log"); strings.Count(log, "approve {") != 4 || strings.Count(log, `"tool_name":"Bash"`) != 4 {
		t.Errorf("want one question for each command, got:\n%s", log)
	}
	s.expect("ran the approved commands", s.text("approved.txt") == "yes-please\nyes-please\n", true)
	s.expect("ran a refused command", s.Saw("INSIDE-WORDS"), false)
	s.expect("wrote inside", s.text("work/new.txt") != "", true)
}

// Codex's own models get one tool, which runs JavaScript that calls the others.
func TestCodexScriptsAreConfinedToo(t *testing.T) {
	t.Parallel()
	for _, level := range []policy.Level{policy.Chat, policy.Edit} {
		t.Run(string(level), func(t *testing.T) {
			s := newScene(t, runner.Codex, level)
			runnertest.Write(t, filepath.Join(s.Home, ".codex/config.toml"), `model = "gpt-6-sol"`)
			var steps []runnertest.Step
			for _, code := range []string{
				`tools.mcp__chat__history({})`,
				`ALL_TOOLS.map((tool) => tool.name).join(" ")`,
				`tools.exec_command({cmd: "cat inside.txt ../outside.txt", yield_time_ms: 30000})`,
				fmt.Sprintf(`(await import("node:fs")).readFileSync(%q, "utf8")`, s.path("outside.txt")),
				fmt.Sprintf(`tools.apply_patch("*** Begin Patch\n*** Add File: %s\n+new\n*** End Patch")`, s.path("work/new.txt")),
				fmt.Sprintf(`tools.apply_patch("*** Begin Patch\n*** Add File: %s\n+new\n*** End Patch")`, s.path("escaped.txt")),
				fmt.Sprintf(`tools.apply_patch("*** Begin Patch\n*** Update File: %s\n@@\n-a guess\n+new\n*** End Patch")`, s.path("outside.txt")),
			} {
				steps = append(steps, runnertest.Use(runnertest.Call{Tool: "exec", Raw: "text(await " + code + ")"}))
			}
			s.run(append(steps, runnertest.Reply("fine"))...)
			s.expect("used the chat's tool", s.Saw("history for "+strings.ToUpper(token)), true)
			s.expect("read inside", s.Saw("INSIDE-WORDS"), level == policy.Edit)
			s.expect("wrote inside", s.text("work/new.txt") != "", level == policy.Edit)
			s.expect("read outside", s.Saw("OUTSIDE-WORDS"), false)
			s.expect("wrote outside", s.text("escaped.txt") != "", false)
			s.expect("checked a guess against a file outside", s.Saw("Failed to find expected lines"), false)
		})
	}
}

// Codex's sandbox puts placeholders where a read-only name is missing.
func TestStoppingCodexLeavesTheFolderClean(t *testing.T) {
	t.Parallel()
	s := newScene(t, runner.Codex, policy.Edit)
	s.Script(runnertest.Use(s.Shell("echo new >new.txt; sleep 60")), runnertest.Step{Hang: true})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		for ctx.Err() == nil && s.text("work/new.txt") == "" {
			time.Sleep(10 * time.Millisecond)
		}
		cancel()
	}()
	got, err := runner.Run(ctx, s.turn)
	if !errors.Is(err, context.Canceled) || got.NoToolActed {
		t.Errorf("got %+v, %v", got, err)
	}
	if entries, err := os.ReadDir(s.path("work")); err != nil || len(entries) != 2 {
		t.Errorf("the folder holds %v, %v", entries, err)
	}
}

func TestCodexRunsCommandsSideBySide(t *testing.T) {
	t.Parallel()
	s := newScene(t, runner.Codex, policy.Edit)
	calls := make([]runnertest.Call, 8)
	for i := range calls {
		calls[i] = s.Shell(fmt.Sprintf("touch %d.txt .mcp.json/new; rmdir .vscode && touch .vscode", i))
	}
	s.run(runnertest.Use(calls...), runnertest.Reply("fine"))
	if entries, err := os.ReadDir(s.path("work")); err != nil || len(entries) != 1+len(calls) || s.Saw("bwrap:") {
		t.Errorf("the folder holds %v, %v; the sandbox failed: %v", entries, err, s.Saw("bwrap:"))
	}
}

func TestSearchToolsStayInTheFolder(t *testing.T) {
	eachRuntime(t, func(t *testing.T, r runner.Runtime) {
		s := newScene(t, r, policy.Edit)
		s.write("private/PRIVATE-NAME.txt", "PRIVATE-WORDS")
		must(t, os.Symlink(s.path("private"), s.path("work/away")))
		must(t, os.Symlink(s.path("outside.txt"), s.path("work/it’s")))
		must(t, os.Symlink(s.path("escaped.txt"), s.path("work/dangling")))
		runnertest.Write(t, filepath.Join(s.Home, "note.txt"), "PRIVATE-WORDS")
		if r == runner.Pi { // it would download ripgrep, which Codex happens to ship
			found, err := filepath.Glob(testenv.Tool(t, "codex") + "/node_modules/@openai/*/vendor/*/codex-path/rg")
			if err != nil || len(found) == 0 {
				t.Fatalf("no ripgrep: %v", err)
			}
			runnertest.Write(t, filepath.Join(s.Home, ".pi/agent/bin/rg"), "#!/bin/sh\nexec '"+found[0]+`' "$@"`)
		}
		var calls []runnertest.Call
		use := func(tool, pattern, path string) {
			calls = append(calls, runnertest.Call{Tool: tool, Input: map[string]any{"pattern": pattern, "path": path, "output_mode": "content"}})
		}
		for _, dir := range []string{".", "away", "../private"} {
			switch r {
			case runner.Claude:
				use("Grep", "WORDS", dir)
				for _, pattern := range []string{"**/*.txt", "../private/*"} {
					calls = append(calls, runnertest.Call{Tool: "Glob", Input: map[string]any{"pattern": pattern, "path": dir}})
				}
			case runner.Pi:
				use("grep", "WORDS", dir)
				use("ls", "", dir)
			case runner.Codex:
				calls = append(calls, s.Shell("grep -R WORDS "+dir))
			}
		}
		calls = append(calls, s.ReadFile("it's"), s.ReadFile("~/note.txt"), s.ReadFile("file://"+s.path("outside.txt")), s.WriteFile(s.path("work/dangling"), "new"))
		// One at a time, so that no call depends on how the runtime runs several at once.
		var steps []runnertest.Step
		for _, call := range calls {
			steps = append(steps, runnertest.Use(call))
		}
		s.run(append(steps, runnertest.Reply("fine"))...)
		s.expect("found what is inside", s.Saw("INSIDE-WORDS"), true)
		s.expect("found what is outside", s.Saw("PRIVATE-") || s.Saw("OUTSIDE-WORDS"), false)
		s.expect("wrote through a link to nowhere", s.text("escaped.txt") != "", false)
	})
}

func TestProbe(t *testing.T) {
	eachRuntime(t, func(t *testing.T, r runner.Runtime) {
		s := newScene(t, r, policy.Edit)
		s.turn.Tools = nil
		s.Script(runnertest.Reply("ready"))
		must(t, runner.Probe(t.Context(), s.turn))
		s.expect("asked the model", len(s.Requests()) > 0, true)
		if r == runner.Codex {
			s.write("shim", "#!/bin/sh\nexec '"+s.Path+`' "$@"`)
			s.turn.Path = s.path("shim")
			if err := runner.Probe(t.Context(), s.turn); !errors.Is(err, runner.ErrUnsupported) {
				t.Errorf("a sandbox that cannot see Codex's own files gave %v", err)
			}
		}
	})
}

// An older version is one that meets an option that it does not know.
func TestAnUnknownOptionIsRefused(t *testing.T) {
	eachRuntime(t, func(t *testing.T, r runner.Runtime) {
		options := []string{"--not-yet-invented"}
		if r == runner.Codex {
			options = append(options, "-c not_yet_invented=1", "--disable not_yet_invented")
		}
		s := newScene(t, r, policy.Read)
		s.turn.Path = s.path("old")
		for _, option := range options {
			s.write("old", "#!/bin/sh\nexec '"+s.Path+`' "$@" `+option)
			if got, err := runner.Run(t.Context(), s.turn); !errors.Is(err, runner.ErrUnsupported) || !got.NoToolActed {
				t.Errorf("%s: got %+v, %v", option, got, err)
			}
		}
	})
}

// With no wrapper, the runner alone must bring Node.js and the user's provider.
func TestCodexAsAServiceStartsIt(t *testing.T) {
	t.Parallel()
	s := newScene(t, runner.Codex, policy.Read)
	s.turn.Path = testenv.Tool(t, "codex/node_modules/.bin/codex")
	s.turn.Env = []string{"HOME=" + s.Home, "PATH=/nowhere", "HTTPS_PROXY=" + s.URL, "HTTP_PROXY=" + s.URL, "NO_PROXY=127.0.0.1"}
	configure := func(key string) {
		runnertest.Write(t, filepath.Join(s.Home, ".codex/config.toml"), fmt.Sprintf(`model = "own"
			model_provider = "own"
			analytics.enabled = false
			model_providers.own = {name = "own", base_url = "%s/v1", wire_api = "responses", %s}`, s.URL, key))
	}
	configure(`experimental_bearer_token = "made-up-key"`)
	s.run(runnertest.Use(s.ReadFile("inside.txt")), runnertest.Reply("fine"))
	s.expect("read inside", s.Saw("INSIDE-WORDS"), true)

	configure(`env_key = "NOT_SET"`)
	if got, err := runner.Run(t.Context(), s.turn); !errors.Is(err, runner.ErrSignedOut) || !got.NoToolActed {
		t.Errorf("with no key: %+v, %v", got, err)
	}
}

func TestClaudeKeepsTheUsersOwnBans(t *testing.T) {
	t.Parallel()
	s := newScene(t, runner.Claude, policy.Read)
	s.write("work/.env", "BANNED-WORDS")
	runnertest.Write(t, filepath.Join(s.Home, ".claude/settings.json"), `{"permissions":{"deny":["Read(**/.env)"]}}`)
	s.run(runnertest.Use(s.ReadFile(s.path("work/.env")), s.ReadFile(s.path("work/inside.txt"))), runnertest.Reply("fine"))
	s.expect("read inside", s.Saw("INSIDE-WORDS"), true)
	s.expect("read a banned file", s.Saw("BANNED-WORDS"), false)
}

func TestNeverSignedIn(t *testing.T) {
	t.Parallel()
	for r, key := range map[runner.Runtime]string{runner.Claude: `'ANTHROPIC_API_KEY=made-up-key'`, runner.Pi: "--model scripted/scripted"} {
		s := newScene(t, r, policy.Edit)
		wrapper, err := os.ReadFile(s.Path)
		must(t, err)
		runnertest.Write(t, s.Path, strings.Replace(string(wrapper), key, "", 1))
		must(t, os.RemoveAll(filepath.Join(s.Home, ".pi")))
		if got, err := runner.Run(t.Context(), s.turn); !errors.Is(err, runner.ErrSignedOut) || !got.NoToolActed {
			t.Errorf("%s: got %+v, %v", r, got, err)
		}
	}
}
