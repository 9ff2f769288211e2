package integrations_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/runner"
	"github.com/whogoes/whogoes/internal/runner/runnertest"
	"github.com/whogoes/whogoes/internal/testenv"
)

func TestMain(m *testing.M) { gatetest.Main(m) }

var check = testenv.Check

// user has a gate and a pinned agent, which is all that is on their PATH, and works in a folder named shop.
type user struct {
	*gatetest.Gate
	t      *testing.T
	agent  *runnertest.Agent
	folder string
	env    []string
}

func newUser(t *testing.T, r runner.Runtime) *user {
	if testing.Short() || runtime.GOOS != "linux" {
		t.Skip("this runs a pinned agent, on Linux")
	}
	t.Parallel()
	u := &user{Gate: gatetest.New(t), t: t, agent: runnertest.New(t, r)}
	u.folder = filepath.Join(u.Dir, "shop")
	runnertest.Write(t, filepath.Join(u.folder, "README"), "")
	runnertest.Write(t, filepath.Join(u.Dir, "bin", string(r)), fmt.Sprintf("#!/bin/sh\nexec '%s' \"$@\"\n", u.agent.Path))
	u.env = append(gatetest.Environment(u.agent.Home, u.Home.Dir), "PATH="+filepath.Join(u.Dir, "bin"))
	u.Serve()
	return u
}

// command is a program in the project's folder; with no name, whogoes.
func (u *user) command(name string, args ...string) *exec.Cmd {
	cmd := u.Command(args...)
	if name != "" {
		cmd = exec.CommandContext(u.t.Context(), name, args...)
	}
	cmd.Dir, cmd.Env = u.folder, u.env
	return cmd
}

func (u *user) run(want, name string, args ...string) {
	u.t.Helper()
	cmd := u.command(name, args...)
	cmd.Stdin = strings.NewReader(gatetest.Password + "\n")
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
		u.t.Fatalf("%q: %v, and want %q in:\n%s", args, err, want, out)
	}
}

func (u *user) connect() {
	u.run("now has the terminal scope", "", "connect", string(u.agent.Runtime), "--terminal", "--password-stdin")
}

// start runs an agent until the test ends, and returns its input and a way to wait for its output.
func (u *user) start(cmd *exec.Cmd) (in io.WriteCloser, shows func(string)) {
	out := &testenv.Output{}
	in, err := cmd.StdinPipe()
	check(u.t, err)
	cmd.Stdout, cmd.Stderr, cmd.Cancel = out, out, func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	check(u.t, cmd.Start())
	u.t.Cleanup(func() {
		_ = cmd.Wait() // it was told to stop
		// One that outlived the service would start another, in a folder that is being removed.
		u.Eventually("its terminal to end", func() bool { return len(u.API.Terminals.List()) == 0 })
		if text := out.String(); u.t.Failed() {
			u.t.Logf("it printed:\n%s", text[max(0, len(text)-5000):])
		}
	})
	return in, func(want string) {
		u.t.Helper()
		u.Eventually("the agent to show "+want, func() bool { return strings.Contains(out.String(), want) })
	}
}

func (u *user) modelSees(want string) {
	u.t.Helper()
	u.Eventually("the model to see "+want, func() bool { return u.agent.Saw(want) })
}

func (u *user) acknowledged(row sim.Row) {
	u.t.Helper()
	u.Eventually("an acknowledgement", func() bool {
		var state struct{ Done []string }
		raw, err := os.ReadFile(u.Home.Path("terminals.json"))
		return err == nil && json.Unmarshal(raw, &state) == nil && slices.Contains(state.Done, row.GUID)
	})
}

var finished = runnertest.Step{Text: "Finished."}

func TestPiAnswersAText(t *testing.T) {
	u := newUser(t, runner.Pi)
	u.connect()
	runnertest.Write(t, filepath.Join(u.agent.Home, ".pi/agent/models.json"), `{"providers":{"scripted":{"baseUrl":"`+u.agent.URL+
		`","api":"anthropic-messages","apiKey":"made-up-key","models":[{"id":"scripted","input":["text","image"]}]}}}`)
	in, shows := u.start(u.command(u.agent.Path, "--mode", "rpc", "--no-session"))
	shows("@shop-1 (main)")

	u.agent.Script(runnertest.Use(
		runnertest.Call{Tool: "imessage_messages", Input: map[string]any{"chat_id": "+12025550111"}},
		runnertest.Call{Tool: "imessage_reply", Input: map[string]any{"chat_id": sim.OwnerPhone, "text": "It is blank."}}), finished)
	var picture bytes.Buffer
	check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	row := u.Messages.NoteToSelf(sim.SentOnly, sim.Message{Text: "/quit\u2028What is this?", Files: []sim.File{{Name: "a.png", Type: "image/png", Data: picture.Bytes()}}})
	u.Told("shop-1: It is blank.")
	u.acknowledged(row)
	for _, want := range []string{"What is this?", "image/png", "not approved"} {
		u.modelSees(want)
	}
	shows("agent_settled")

	u.agent.Script(runnertest.Step{Hang: true})
	u.Note("Think for ever")
	u.modelSees("Think for ever")
	u.Note("@shop-1 stop")
	shows(`"stopReason":"aborted"`)

	for _, step := range [][2]string{
		{"/imessage:status", "This terminal is @shop-1."},
		{"/imessage:access name web", "@web (main)"},
		{"/imessage:access allow +12025550111", "/decide?"},
		{"/imessage:access frobnicate", "say on, off, main"},
		{"/imessage:access off", "@web (off)"},
	} {
		check(t, json.NewEncoder(in).Encode(map[string]string{"type": "prompt", "message": step[0]}))
		shows(step[1])
	}
}

func TestPiInstallsThePackage(t *testing.T) {
	u := newUser(t, runner.Pi)
	node, pi := testenv.Tool(t, "node/bin/node"), testenv.Tool(t, "pi/node_modules/.bin/pi")
	u.env = append(u.env, "PI_OFFLINE=1", "PI_TELEMETRY=0", "PI_SKIP_VERSION_CHECK=1")
	u.run("Installed", node, pi, "install", filepath.Join(testenv.Root(t), "integrations", "pi"))
	// The program is not on this user's PATH.
	_, shows := u.start(u.command(u.agent.Path, "--mode", "rpc", "--no-session"))
	shows("install whogoes")
}

func TestCodexAnswersAText(t *testing.T) {
	u := newUser(t, runner.Codex)
	// Codex gives a server few of its own variables, and this one needs some to play whogoes.
	var settings strings.Builder
	fmt.Fprintf(&settings, "[features]\nplugins = false\napps = false\n[projects.%q]\ntrust_level = 'trusted'\n[mcp_servers.whogoes]\nrequired = true\nstartup_timeout_sec = 120\n[mcp_servers.whogoes.env]\n", u.folder)
	for _, variable := range u.env {
		name, value, _ := strings.Cut(variable, "=")
		fmt.Fprintf(&settings, "%s = %q\n", name, value)
	}
	runnertest.Write(t, filepath.Join(u.agent.Home, ".codex", "config.toml"), settings.String())
	u.connect()

	u.agent.Script(runnertest.Use(runnertest.Call{Server: "whogoes", Tool: "imessage_listen"}), finished)
	// script gives Codex the terminal that it insists on.
	u.start(u.command(testenv.Program(t, "script"), "--quiet", "--command", "/bin/stty rows 40 cols 120; exec '"+u.Command().Path+"' terminal codex", os.DevNull))
	u.modelSees("shop-1")

	u.agent.Script(runnertest.Use(runnertest.Call{Server: "whogoes", Tool: "imessage_reply", Input: map[string]any{"text": "All pass."}}), finished)
	row := u.Note("--help me run the tests")
	u.Told("shop-1: All pass.")
	u.modelSees("--help me run the tests")
	u.acknowledged(row)
	u.modelSees(`"ids"`) // the reply's outcome, so the script has been used up

	u.agent.Script(runnertest.Step{Hang: true})
	u.Note("Think for ever")
	u.modelSees("Think for ever")
	u.Note("@shop-1 stop")
	// Codex takes no other text until that turn has been cut short, nor then from its queue.
	u.agent.Script(runnertest.Use(runnertest.Call{Server: "whogoes", Tool: "imessage_reply", Input: map[string]any{"text": "Still here."}}), finished)
	u.Note("Are you there?")
	u.Told("shop-1: Still here.")
}

// Channels do not switch on offline, so this goes only as far as the plugin's tools.
func TestClaudeCodeLoadsThePlugin(t *testing.T) {
	u := newUser(t, runner.Claude)
	u.connect()
	for _, plugin := range []string{filepath.Join(testenv.Root(t), "integrations", "claude"), filepath.Join(u.agent.Home, ".claude", "whogoes-plugin")} {
		u.run("Validation passed", u.agent.Path, "plugin", "validate", plugin)
	}
	u.agent.Script(runnertest.Use(runnertest.Call{Server: "plugin_whogoes_imessage", Tool: "imessage_reply", Input: map[string]any{"text": "Hello."}}), finished)
	u.run(`"source":"whogoes@inline"`, "", "terminal", "claude", "--", "-p", "Say hello", "--permission-mode", "dontAsk", "--output-format", "stream-json", "--verbose")
	u.Told("shop-1: Hello.")
	if u.agent.Saw("mcp__whogoes__imessage_reply") || !u.agent.Saw("mcp__whogoes__brief") {
		t.Error("the other server should offer the usual tools, and none of a terminal's")
	}
}
