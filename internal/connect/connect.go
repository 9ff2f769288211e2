// Package connect wires an agent up to the gate: the MCP server, the skill, and
// the agent's own rules against reading what the gate guards.
//
// It changes only its own values, and keeps every other byte of a settings file.
// If any file cannot be understood, none is written. Running it again changes nothing.
package connect

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/whogoes/whogoes/integrations"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
)

// name is the server's and the skill's, in every agent.
const name = "whogoes"

// Setup is what to wire up, and where.
type Setup struct {
	// Program is whogoes, and State its state folder. All paths are absolute.
	Program, State string
	// Folders and Files are what the agent must not read.
	Folders, Files []string
	// Home is the user's home folder, and Getenv their environment.
	Home   string
	Getenv func(string) string
	// Terminal also lets texts reach the agent. One that is set up so stays so.
	Terminal bool
	// Remove undoes it all.
	Remove bool
}

// Result says what was done.
type Result struct {
	OK      bool     `json:"ok"`
	Agent   string   `json:"agent"`
	Removed bool     `json:"removed,omitempty"`
	Changed []string `json:"changed"`
	// Denied lists the paths that the agent's own rules now cover.
	Denied []string `json:"denied"`
	Notes  []string `json:"notes"`
}

// Agents lists those that can be connected.
func Agents() []string { return []string{"claude", "codex", "pi"} }

// Connect wires up an agent.
func Connect(agent string, setup Setup) (Result, error) {
	p := &plan{Setup: setup, Result: Result{Agent: strings.ToLower(strings.TrimSpace(agent)), Removed: setup.Remove, Changed: []string{}, Denied: []string{}, Notes: []string{}}}
	var err error
	switch p.Agent {
	case "claude", "claude-code":
		err = p.claude()
	case "codex":
		err = p.codex()
	case "pi":
		err = p.pi()
	default:
		return Result{}, fault.Invalid.Errorf("cannot connect %.32q; choose one of %s, or have any other MCP client run `%s mcp`", agent, strings.Join(Agents(), ", "), setup.Program)
	}
	if err != nil {
		return Result{}, err
	}
	for _, c := range p.changes {
		if err := c.write(); err != nil {
			return Result{}, fault.Unavailable.Errorf("cannot write %s: %w; correct that and run this again", c.path, err)
		}
		p.Changed = append(p.Changed, c.path)
	}
	p.OK = true
	return p.Result, nil
}

// plan gathers every change before any is made.
type plan struct {
	Setup
	Result
	changes []change
}

// folder returns an agent's settings folder: the one that a variable names, or its usual one.
func (p *plan) folder(variable string, usual ...string) string {
	if dir := p.Getenv(variable); dir != "" {
		return config.ExpandHome(dir, p.Home)
	}
	return filepath.Join(p.Home, filepath.Join(usual...))
}

// note tells the owner something about a connection that is being made.
func (p *plan) note(format string, args ...any) {
	if !p.Remove {
		p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
	}
}

const byteOrderMark = "\ufeff"

// edit plans a change to a file, which need not exist.
func (p *plan) edit(path string, edit func(text string) (string, error)) error {
	raw, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fault.Config.Errorf("%w; nothing was changed", err)
	}
	before, marked := strings.CutPrefix(string(raw), byteOrderMark)
	after, err := edit(before)
	switch {
	case err != nil:
		return fault.Config.Errorf("cannot change %s: %w; nothing was changed, so correct it and run this again", path, err)
	case after == before:
		return nil
	case marked:
		after = byteOrderMark + after
	}
	p.changes = append(p.changes, change{path: path, text: after})
	return nil
}

func (p *plan) skill(folder string) error {
	return p.own(filepath.Join(folder, "skills", name, "SKILL.md"), integrations.Skill)
}

// own plans a file that is wholly ours.
func (p *plan) own(path, text string) error {
	if !p.Remove {
		return p.edit(path, func(string) (string, error) { return text, nil })
	}
	if _, err := os.Lstat(path); err == nil {
		p.changes = append(p.changes, change{path: path, erase: true})
	}
	return nil
}

type change struct {
	path, text string
	erase      bool
}

// write keeps a file's mode, and a link to it from a folder of dotfiles.
func (c change) write() error {
	if c.erase {
		err := os.Remove(c.path)
		// The folder stays if the owner keeps something else in it.
		if dir := filepath.Dir(c.path); os.Remove(dir) == nil && filepath.Base(filepath.Dir(dir)) == pluginFolder {
			_ = os.Remove(filepath.Dir(dir))
		}
		return err
	}
	path, mode := c.path, fs.FileMode(0o600)
	if _, err := os.Lstat(path); err == nil {
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return config.WriteFile(path, []byte(c.text), mode)
}

// lineEnd returns the line ending that a text uses.
func lineEnd(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}
