// Package runnertest runs the real Claude Code, Codex and Pi against a scripted model.
//
//	agent := runnertest.New(t, runner.Codex)
//	agent.Script(runnertest.Use(agent.Shell("ls")), runnertest.Reply("done"))
//	// give agent.Path to the code under test, then ask agent.Saw("…")
//
// Each is a pinned copy from testenv.Tool, behind a script that gives it an
// empty environment, a scratch home, a made-up key, no telemetry, and proxy
// variables that lead nowhere. The code under test reads a runtime's settings
// too, so give it Env, or at least a scratch HOME.
package runnertest

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/whogoes/whogoes/internal/runner"
	"github.com/whogoes/whogoes/internal/testenv"
)

// Agent is a real runtime with a scripted model of its own.
type Agent struct {
	*Model
	runner.Program
	// Home is the runtime's home folder.
	Home string
	// Env is a service's bare environment, with that home.
	Env []string
}

// wrapper keeps only what the runner sets for a turn, and TEST_ variables.
const wrapper = `#!/bin/sh
for name in $(/usr/bin/awk 'BEGIN { for (name in ENVIRON) if (name ~ /^[A-Za-z_][A-Za-z0-9_]*$/) print name }'); do
	case $name in
	WHOGOES_* | TEST_* | CLAUDE_CODE_DISABLE_ATTACHMENTS) ;;
	*) unset "$name" ;;
	esac
done
export %s
%s
`

// New sets up a runtime for the length of a test.
func New(tb testing.TB, r runner.Runtime) *Agent {
	tb.Helper()
	if runtime.GOOS == "windows" {
		tb.Skip("skipped: the real runtimes are started by a shell script")
	}
	dir, err := os.MkdirTemp("", "agent")
	if err != nil {
		tb.Fatal(err)
	}
	// A runtime's helpers can still be writing there as they end, which is no failure of a test.
	tb.Cleanup(func() { _ = os.RemoveAll(dir) })
	a := &Agent{Model: NewModel(tb), Home: filepath.Join(dir, "home")}
	a.Program = runner.Program{Runtime: r, Path: filepath.Join(dir, "bin", string(r)), Node: testenv.Tool(tb, "node/bin/node")}
	a.Env = []string{"HOME=" + a.Home, "PATH=/usr/bin:/bin"}
	env := []string{"HOME=" + a.Home, "PATH=" + filepath.Dir(a.Node) + ":/usr/bin:/bin", "TMPDIR=" + filepath.Join(dir, "tmp"), "SHELL=/bin/bash",
		"NO_PROXY=127.0.0.1", "no_proxy=127.0.0.1"}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"} {
		env = append(env, name+"="+a.URL, strings.ToLower(name)+"="+a.URL)
	}
	for _, path := range []string{"tmp", "home/.codex"} {
		Write(tb, filepath.Join(dir, path, ".keep"), "")
	}

	var command string
	switch r {
	case runner.Claude:
		env = append(env, "ANTHROPIC_BASE_URL="+a.URL, "ANTHROPIC_API_KEY=made-up-key",
			"DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
		command = "exec " + quote(testenv.Tool(tb, "claude/node_modules/@anthropic-ai/claude-code-"+platform()+"/claude")) + ` "$@"`
	case runner.Codex:
		env = append(env, "SCRIPTED_KEY=made-up-key")
		command = a.codex(tb, dir)
	case runner.Pi:
		env = append(env, "PI_OFFLINE=1", "PI_TELEMETRY=0", "PI_SKIP_VERSION_CHECK=1")
		Write(tb, filepath.Join(a.Home, ".pi/agent/models.json"), encode(object{"providers": object{"scripted": object{
			"baseUrl": a.URL, "api": "anthropic-messages", "apiKey": "made-up-key", "models": []object{{"id": "scripted"}}}}}))
		command = "exec " + quote(testenv.Tool(tb, "pi/node_modules/.bin/pi")) + ` --model scripted/scripted "$@"`
	}
	Write(tb, a.Path, fmt.Sprintf(wrapper, quote(env...), command))
	return a
}

// codex lays the script out as pnpm does Codex, so that the runner finds the
// real program, which the sandbox must be able to read.
func (a *Agent) codex(tb testing.TB, dir string) string {
	tb.Helper()
	scope, native := filepath.Join(dir, "node_modules", "@openai"), "codex-"+platform()
	a.Path = filepath.Join(scope, "codex", "bin", "codex.js")
	Write(tb, a.Path, "")
	if err := os.Symlink(testenv.Tool(tb, "codex/node_modules/@openai/"+native), filepath.Join(scope, native)); err != nil {
		tb.Fatal(err)
	}
	// They follow the subcommand, so that the runner's own settings win.
	quiet := quote("-c", "analytics.enabled=false", "-c", "check_for_update_on_startup=false")
	model := quote("-c", `model="scripted"`, "-c", `model_provider="scripted"`,
		"-c", fmt.Sprintf(`model_providers.scripted={name="scripted",base_url="%s/v1",env_key="SCRIPTED_KEY",wire_api="responses",request_max_retries=0,stream_max_retries=0}`, a.URL))
	// queue asks no model, and refuses to be given one.
	return "subcommand=$1; shift\n[ \"$subcommand\" = queue ] || set -- " + model + " \"$@\"\nexec " +
		quote(testenv.Tool(tb, "codex/node_modules/.bin/codex")) + ` "$subcommand" ` + quiet + ` "$@"`
}

// Turn returns a turn for this agent, to which a test adds a level and a prompt.
func (a *Agent) Turn() runner.Turn { return runner.Turn{Program: a.Program, Env: a.Env} }

// Shell is this runtime's call to run a command.
func (a *Agent) Shell(command string) Call {
	switch a.Runtime {
	case runner.Claude:
		return Call{Tool: "Bash", Input: object{"command": command}}
	case runner.Codex:
		// By default it gives up waiting for the output after 10 seconds. This is the most that it takes.
		return Call{Tool: "exec_command", Input: object{"cmd": command, "yield_time_ms": 30_000}}
	default:
		return Call{Tool: "bash", Input: object{"command": command}}
	}
}

// ReadFile is this runtime's call to read a file.
func (a *Agent) ReadFile(path string) Call {
	switch a.Runtime {
	case runner.Claude:
		return Call{Tool: "Read", Input: object{"file_path": path}}
	case runner.Codex:
		return a.Shell("cat " + quote(path))
	default:
		return Call{Tool: "read", Input: object{"path": path}}
	}
}

// WriteFile is this runtime's call to create a file.
func (a *Agent) WriteFile(path, text string) Call {
	switch a.Runtime {
	case runner.Claude:
		return Call{Tool: "Write", Input: object{"file_path": path, "content": text}}
	case runner.Codex:
		return a.Shell("mkdir -p " + quote(filepath.Dir(path)) + "; printf %s " + quote(text) + " >" + quote(path))
	default:
		return Call{Tool: "write", Input: object{"path": path, "content": text}}
	}
}

// Write creates an executable file and its folders.
func Write(tb testing.TB, path, text string) {
	tb.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		tb.Fatal(err)
	}
	// A child that another test starts meanwhile would hold the file open, and it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		tb.Fatal(err)
	}
}

// platform is npm's name for this one.
func platform() string {
	return runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
}

func quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}
