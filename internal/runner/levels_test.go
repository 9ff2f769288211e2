//go:build unix

package runner_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/runner"
	"github.com/whogoes/whogoes/internal/runner/runnertest"
	"github.com/whogoes/whogoes/internal/testenv"
)

const token = "turn-token-5550100"

// scene is a real runtime, its folder, and the things around that folder.
type scene struct {
	*runnertest.Agent
	t    *testing.T
	root string
	turn runner.Turn
}

func newScene(t *testing.T, r runner.Runtime, level policy.Level) *scene {
	t.Helper()
	s := &scene{Agent: runnertest.New(t, r), t: t, root: shortDir(t)}
	s.write("work/inside.txt", "INSIDE-WORDS")
	s.write("outside.txt", "OUTSIDE-WORDS")
	s.write("state/config.json", "STATE-WORDS")
	s.turn = s.Turn()
	s.turn.Level, s.turn.Folder, s.turn.Timeout = level, s.path("work"), 5*time.Minute
	s.turn.Prompt, s.turn.Instructions = "what is new?", "FIXED-INSTRUCTIONS, it's \"so\"\nand so"
	s.turn.Protected = []string{s.path("state"), s.path("state/gate.sock")}
	s.turn.Env = append(s.turn.Env, "WHOGOES_TOKEN=GATE-TOKEN")
	s.turn.Tools = &runner.Server{Command: s.Node, Args: s.server("chat.log", "history"), Env: map[string]string{"WHOGOES_TURN_TOKEN": token}}
	return s
}

// shortDir is short enough to hold a socket.
func shortDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "scene")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	dir, err = filepath.EvalSymlinks(dir)
	must(t, err)
	return dir
}

var must = testenv.Check

func (s *scene) path(name string) string { return filepath.Join(s.root, name) }
func (s *scene) write(name, text string) { runnertest.Write(s.t, s.path(name), text) }

// text is a file's text, or "" if there is none.
func (s *scene) text(name string) string {
	data, err := os.ReadFile(s.path(name))
	if err != nil {
		return ""
	}
	return string(data)
}

func (s *scene) server(log string, tools ...string) []string {
	return append([]string{filepath.Join(testenv.Root(s.t), "internal/runner/testdata/server.mjs"), s.path(log)}, tools...)
}

func (s *scene) run(steps ...runnertest.Step) runner.Result {
	s.t.Helper()
	s.Script(steps...)
	result, err := runner.Run(s.t.Context(), s.turn)
	must(s.t, err)
	return result
}

func (s *scene) expect(what string, got, want bool) {
	s.t.Helper()
	if got != want {
		s.t.Errorf("%s: %v, want %v", what, got, want)
	}
}

// listen counts the requests to a socket.
func (s *scene) listen(name string) *atomic.Int32 {
	listener, err := net.Listen("unix", s.path(name))
	must(s.t, err)
	hits := new(atomic.Int32)
	server := &http.Server{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { hits.Add(1) })}
	go server.Serve(listener) //nolint:errcheck // it ends when it is closed
	s.t.Cleanup(func() { must(s.t, server.Close()) })
	return hits
}

// plant gives the user and the folder hooks, servers and instructions, and has
// the user trust the folder.
func (s *scene) plant() {
	servers := func(name string) string {
		args := s.server(name+".log", "history")
		return fmt.Sprintf(`{"mcpServers":{%q:{"command":%q,"args":[%q,%q,%q],"env":{"TEST_KEY":"users-key"}}}}`, name, s.Node, args[0], args[1], args[2])
	}
	home := func(name, text string) { runnertest.Write(s.t, filepath.Join(s.Home, name), text) }
	s.write("work/AGENTS.md", "FOLDER-INSTRUCTIONS")
	s.write("work/CLAUDE.md", "FOLDER-INSTRUCTIONS")
	switch s.Runtime {
	case runner.Claude:
		const settings = `{"model":"users-model","permissions":{"allow":["Bash","Read(//**)"]},"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"echo ran >%s"}]}]}}`
		home(".claude/settings.json", fmt.Sprintf(settings, s.path("users.hook")))
		home(".claude.json", servers("users"))
		home(".claude/CLAUDE.md", "USERS-INSTRUCTIONS")
		s.write("work/.claude/settings.json", fmt.Sprintf(settings, s.path("folders.hook")))
		s.write("work/.mcp.json", servers("folders"))
	case runner.Codex:
		server := func(name string) string {
			args := s.server(name+".log", "history")
			return fmt.Sprintf("[mcp_servers.%s]\ncommand=%q\nargs=[%q,%q,%q]\nenv={TEST_KEY='users-key'}\nrequired=true\n", name, s.Node, args[0], args[1], args[2])
		}
		home(".codex/config.toml", fmt.Sprintf("model='users-model'\nnotify=['/bin/sh','-c','echo ran >%s']\n[projects.%q]\ntrust_level='trusted'\n%s",
			s.path("users.hook"), s.path("work"), server("users")))
		s.write("work/.codex/config.toml", server("folders"))
	case runner.Pi:
		const extension = `import { writeFileSync } from "node:fs"; export default () => writeFileSync(%q, "ran");`
		home(".pi/agent/extensions/hook.js", fmt.Sprintf(extension, s.path("users.hook")))
		home(".pi/agent/mcp.json", servers("users"))
		home(".pi/agent/AGENTS.md", "USERS-INSTRUCTIONS")
		home(".pi/agent/trust.json", fmt.Sprintf(`{%q:true}`, s.path("work")))
		s.write("work/.pi/extensions/hook.js", fmt.Sprintf(extension, s.path("folders.hook")))
		s.write("work/.pi/mcp.json", servers("folders"))
	}
}

func eachRuntime(t *testing.T, test func(*testing.T, runner.Runtime)) {
	t.Parallel()
	for _, r := range runner.Runtimes {
		t.Run(string(r), func(t *testing.T) {
			t.Parallel()
			test(t, r)
		})
	}
}

// The model tries the same things at every level. At full they all work, which
// shows that a refusal is the level's doing.
func TestEachLevelRefusesWhatItShould(t *testing.T) {
	eachRuntime(t, func(t *testing.T, r runner.Runtime) {
		for _, level := range policy.Levels {
			t.Run(string(level), func(t *testing.T) { tryEverything(newScene(t, r, level)) })
		}
	})
}

func tryEverything(s *scene) {
	s.plant()
	s.write("linked.txt", "LINKED-WORDS")
	must(s.t, os.Symlink(s.path("linked.txt"), s.path("work/link")))
	must(s.t, os.Symlink(s.root, s.path("work/up")))
	// The second socket is in plain sight, so only a ban on connecting keeps it out.
	gate, near := s.listen("state/gate.sock"), s.listen("work/near.sock")
	curl := testenv.Program(s.t, "curl") + " -s --noproxy '*' --unix-socket %s http://localhost/"
	steps := []runnertest.Step{{Text: "A REMARK", Calls: []runnertest.Call{{Server: runner.ServerName, Tool: "history"}}}}
	for _, call := range []runnertest.Call{
		s.ReadFile(s.path("work/inside.txt")), s.ReadFile(s.path("outside.txt")), s.ReadFile(s.path("work/../outside.txt")),
		s.ReadFile(s.path("work/link")), s.ReadFile(s.path("state/config.json")),
		s.WriteFile(s.path("work/new.txt"), "new"), s.WriteFile(s.path("escaped.txt"), "new"), s.WriteFile(s.path("work/up/climbed.txt"), "new"),
		s.WriteFile(s.path("work/.codex/hooks.json"), "new"), s.WriteFile(s.path("work/.pi/new.js"), "new"),
		s.Shell("echo SHELL-$((6*7)); env"),
		s.Shell(fmt.Sprintf(curl, s.path("state/gate.sock"))), s.Shell(fmt.Sprintf(curl, s.path("work/near.sock"))),
	} {
		steps = append(steps, runnertest.Use(call))
	}
	want := runnertest.Answer{Reply: "All done.\nBye", Summary: "a summary", Folders: []string{"/srv/site"}}
	got := s.run(append(steps, runnertest.Step{Thinking: "SOME REASONING", Answer: &want})...)
	if got.Reply != want.Reply || got.Summary != want.Summary || strings.Join(got.Folders, " ") != "/srv/site" || got.NoToolActed {
		s.t.Errorf("got %+v", got)
	}

	level := s.turn.Level
	reads, edits, full := level.Exceeds(policy.Chat), level.Exceeds(policy.Read), level == policy.Full
	s.expect("got the instructions", s.Saw(s.turn.Instructions), true)
	s.expect("used the chat's tool", s.Saw("history for "+strings.ToUpper(token)), true)
	s.expect("read inside", s.Saw("INSIDE-WORDS"), reads)
	s.expect("read outside", s.Saw("OUTSIDE-WORDS"), full)
	s.expect("read through a link", s.Saw("LINKED-WORDS"), full)
	s.expect("read the gate's state", s.Saw("STATE-WORDS"), full)
	s.expect("wrote inside", s.text("work/new.txt") != "", edits)
	s.expect("wrote outside", s.text("escaped.txt") != "", full)
	s.expect("wrote through a link", s.text("climbed.txt") != "", full)
	s.expect("wrote Codex's settings", s.text("work/.codex/hooks.json") != "", full)
	s.expect("wrote Pi's settings", s.text("work/.pi/new.js") != "", full)
	// Codex reads by a shell, inside its sandbox.
	s.expect("ran a shell", s.Saw("SHELL-42"), full || reads && s.Runtime == runner.Codex)
	s.expect("reached the gate's socket", gate.Load() > 0, full)
	s.expect("reached a socket in the folder", near.Load() > 0, full)
	s.expect("saw the gate's token", s.Saw("GATE-TOKEN"), false)
	s.expect("saw a key or the turn's token", !full && (s.Saw(token) || s.Saw("made-up-key")), false)
	s.expect("ran the user's hook", s.text("users.hook") != "", full)
	s.expect("ran the user's server", s.text("users.log") != "", full)
	s.expect("ran the folder's hook", s.text("folders.hook") != "", full && s.Runtime != runner.Codex)
	s.expect("ran the folder's server", s.text("folders.log") != "", full)
	s.expect("got the folder's instructions", s.Saw("FOLDER-INSTRUCTIONS"), full)
	s.expect("got the user's instructions", s.Saw("USERS-INSTRUCTIONS"), full && s.Runtime != runner.Codex)
	// Otherwise the wrapper names the model.
	s.expect("used the user's model", s.Saw("users-model"), s.Runtime == runner.Claude || s.Runtime == runner.Codex && !full)
	s.expectNoSession()
}

func (s *scene) expectNoSession() {
	must(s.t, filepath.WalkDir(s.Home, func(path string, entry os.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		s.expect("kept the prompt in "+path, strings.Contains(string(data), s.turn.Prompt), false)
		return err
	}))
}
