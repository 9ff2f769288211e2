package runner

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/policy"
)

// Runtime is a kind of agent. Its value is also its command's name.
type Runtime string

// The runtimes.
const (
	Claude Runtime = "claude"
	Codex  Runtime = "codex"
	Pi     Runtime = "pi"
)

// Runtimes lists every runtime.
var Runtimes = []Runtime{Claude, Codex, Pi}

// Title is the runtime's name for people.
func (r Runtime) Title() string { return r.pick("Claude Code", "Codex", "Pi") }

func (r Runtime) testedVersion() string { return r.pick("2.1.358", "0.177.4", "1.11.0") }

func (r Runtime) reinstall() string {
	return "install it with `npm install -g " + r.pick("@anthropic-ai/claude-code", "@openai/codex", "@earendil-works/pi-coding-agent") +
		"`, or add the tag again with --runtime-path"
}

func (r Runtime) pick(claude, codex, pi string) string {
	switch r {
	case Claude:
		return claude
	case Codex:
		return codex
	default:
		return pi
	}
}

// Program is an installed runtime. Save all of it: a service's PATH is too bare
// to find it again.
type Program struct {
	Runtime Runtime
	// Path keeps its symlinks, which an update repoints. If it is empty, the
	// runtime is looked for at each turn.
	Path string
	// Node is the Node.js that goes with it. It may be empty.
	Node string
}

// Find lists the runtimes on env's PATH or in their usual places. It runs nothing.
func Find(env []string) []Program {
	var found []Program
	for _, r := range Runtimes {
		if p, err := Locate(r, "", env); err == nil {
			found = append(found, p)
		}
	}
	return found
}

// Locate finds one runtime, at path if that is not empty. It runs nothing.
func Locate(r Runtime, path string, env []string) (Program, error) {
	return newEnvironment(env).locate(Program{Runtime: r, Path: path})
}

// Probe runs a real, unattended turn with t's runtime, level, folder and grants.
func Probe(ctx context.Context, t Turn) error {
	t.Prompt = `This is a check that you can be reached. Use no tool, and reply "ready".`
	if t.Timeout == 0 {
		t.Timeout = 2 * time.Minute
	}
	if _, err := Run(ctx, t); err != nil {
		return err
	}
	if t.Runtime == Codex && (t.Level == policy.Read || t.Level == policy.Edit) {
		return probeCodexSandbox(ctx, t)
	}
	return nil
}

func (e environment) locate(p Program) (Program, error) {
	dirs := e.searchPath()
	if p.Path == "" {
		if p.Path = lookIn(dirs, string(p.Runtime)); p.Path == "" {
			return p, failure(ErrMissing, "%s is not installed; %s", p.Runtime.Title(), p.Runtime.reinstall())
		}
	}
	path, err := filepath.Abs(e.expand(p.Path))
	if err == nil {
		path, err = exec.LookPath(path)
	}
	if err != nil {
		return p, failure(ErrMissing, "there is no program at %s; to use %s, %s", p.Path, p.Runtime.Title(), p.Runtime.reinstall())
	}
	p.Path = path
	// A version manager keeps each Node.js beside the commands installed with it.
	first := []string{filepath.Dir(p.Node), filepath.Dir(p.Path)}
	p.Node = lookIn(append(first, dirs...), "node")
	return p, nil
}

// searchPath is PATH, then where installers put these programs.
func (e environment) searchPath() []string {
	dirs := filepath.SplitList(e["PATH"])
	for _, dir := range []string{".local/bin", ".claude/local", ".npm-global/bin", ".volta/bin", ".bun/bin"} {
		dirs = append(dirs, filepath.Join(e.home(), dir))
	}
	return append(dirs, systemDirs...)
}

var systemDirs = []string{"/opt/homebrew/bin", "/usr/local/bin", "/usr/bin", "/bin"}

func lookIn(dirs []string, name string) string {
	for _, dir := range dirs {
		if filepath.IsAbs(dir) {
			if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
				return path
			}
		}
	}
	return ""
}

// settlePath puts the runtime's Node.js first on PATH. Below full it leaves out
// whatever a turn could write to, since the runtime runs its helpers unconfined.
func (l *launch) settlePath() {
	var dirs []string
	for _, dir := range append([]string{filepath.Dir(l.Node)}, l.env.searchPath()...) {
		if filepath.IsAbs(dir) && !slices.Contains(dirs, dir) && (!l.confined() || !contains(l.Folder, resolve(dir))) {
			dirs = append(dirs, dir)
		}
	}
	l.env["PATH"] = strings.Join(dirs, string(os.PathListSeparator))
}
