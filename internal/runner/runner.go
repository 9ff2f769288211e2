// Package runner runs one bounded, confined turn of Claude Code, Codex or Pi.
//
// Below the level full, a turn reads and writes only as far as its level says,
// only in its folder, and reaches no socket. Neither the folder's nor the user's
// hooks and servers run, unless granted, and no bypass flag is used. A runtime
// that cannot hold a level is refused. The one way out is a call that the owner
// approves through [Server.PermissionTool], which runs unconfined.
//
// Codex reads through a shell, inside its sandbox, and always loads the user's own
// AGENTS.md. Claude Code and Pi get file tools and no shell.
//
// At every level no session is kept, the prompt stays text, neither it nor a
// token appears in a command line, and the process group ends with the turn.
// An error holds no chat text and nothing that the model or runtime printed.
package runner

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/policy"
)

const (
	// MaxTime is the longest that a turn may take.
	MaxTime = 10 * time.Minute
	// ServerName is what the runtime calls Turn.Tools: its tools are mcp__chat__NAME.
	ServerName = "chat"

	grace = 2 * time.Second
)

// Turn is one request to an agent.
type Turn struct {
	Program
	Level policy.Level
	// Folder is where the turn works. It may be empty at the level chat, which
	// always runs in an empty folder of its own.
	Folder string
	// Instructions are trusted, and may appear in a command line.
	Instructions string
	// Prompt is untrusted text.
	Prompt string
	// Tools serves this chat's tools. It may be nil.
	Tools  *Server
	Grants Grants
	// Protected are the gate's state, its socket and the programs that it runs.
	Protected []string
	// Env is the base environment, usually os.Environ(). The runtime's login and
	// settings are found through it. WHOGOES_ variables are left out.
	Env []string
	// Timeout is MaxTime if it is zero.
	Timeout time.Duration
}

// Server is an MCP server on standard input and output.
type Server struct {
	Command string
	Args    []string
	// Env is the place for a token. Its names should start with WHOGOES_.
	Env map[string]string
	// PermissionTool names a tool of this server that Claude Code, at the level
	// edit, calls before each command, fetch or write to a tool's settings. It gets
	// {tool_name, input, tool_use_id}, and answers with the JSON text
	// {"behavior":"allow","updatedInput":INPUT} or {"behavior":"deny","message":…}.
	// Other runtimes would offer it to the model, so serve it only if [Asks].
	PermissionTool string
}

// Asks reports whether a runtime, at a level, can put a call to the owner.
func Asks(r Runtime, level policy.Level) bool { return r == Claude && level == policy.Edit }

// Grants add to a level. The level full has them all already.
type Grants struct {
	WebSearch bool
	// Servers are MCP servers in the user's own configuration of the runtime.
	// They run unconfined.
	Servers []string
	// FolderInstructions adds the folder's AGENTS.md or CLAUDE.md.
	FolderInstructions bool
}

// Result is the outcome of a turn. After a failure only NoToolActed is set.
type Result struct {
	// Reply is the final answer: never reasoning, or remarks between tool calls.
	Reply string
	// Summary is what the agent wants remembered, if anything.
	Summary string
	// Folders are up to five absolute paths that the agent suggests working in.
	// They are a model's words: pass the chosen one through CheckFolder.
	Folders []string
	// NoToolActed is true only if that is certain, so that the request can go to
	// another runtime without anything happening twice.
	NoToolActed bool
}

// Run runs a turn to its end. If ctx ends first, the error is its cause.
func Run(ctx context.Context, t Turn) (Result, error) {
	untouched := Result{NoToolActed: true}
	if err := t.Check(); err != nil {
		return untouched, err
	}
	scratch, err := os.MkdirTemp("", "whogoes-turn-")
	if err != nil {
		return untouched, fault.Unavailable.Errorf("cannot make a folder for the turn: %w; check the disk", err)
	}
	// A leftover holds only settings and a spent token, and must not cost the answer.
	defer os.RemoveAll(scratch) //nolint:errcheck // see above
	l, err := prepare(t, scratch)
	if err != nil {
		return untouched, err
	}
	if t.Runtime == Codex && t.Level == policy.Edit {
		defer watchPlaceholders(l.Folder)()
	}
	return l.run(ctx)
}

// Check refuses a turn that could never run as it is asked for.
func (t Turn) Check() error {
	switch {
	case !slices.Contains(Runtimes, t.Runtime):
		return fault.Invalid.Errorf("unknown runtime %q; use claude, codex or pi", t.Runtime)
	case !slices.Contains(policy.Levels, t.Level):
		return fault.Invalid.Errorf("unknown level %q; use chat, read, edit or full", t.Level)
	case t.Timeout < 0 || t.Timeout > MaxTime:
		return fault.Invalid.Errorf("a turn cannot take %v; choose a time of up to %v", t.Timeout, MaxTime)
	case t.Runtime == Pi && t.Grants.WebSearch && t.Level != policy.Full:
		return failure(ErrUnsupported, "Pi has no web search of its own; grant an MCP server that searches instead")
	}
	for _, name := range t.Grants.Servers {
		if name == ServerName || !plainName(name) {
			return fault.Invalid.Errorf("cannot grant the MCP server %q; give it a name of letters, digits, - and _, other than %q", name, ServerName)
		}
	}
	return nil
}

// plainName keeps a name from reading as a list, a pattern or another server's tool.
func plainName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	return name != "" && strings.Trim(name, allowed) == "" && !strings.Contains(name, "__")
}
