package cli

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/connect"
)

func (s *session) connectCommands() []*cobra.Command {
	var remove bool
	agents := connect.Agents()
	cmd := s.command("connect "+strings.Join(agents, "|"), "Give an agent the MCP server, the skill and its own deny rules", one("one of "+strings.Join(agents, ", ")), func(_ context.Context, args []string) error {
		setup, err := s.connectSetup(remove)
		if err != nil {
			return err
		}
		result, err := connect.Connect(args[0], setup)
		if err != nil {
			return err
		}
		if _, err := s.settings(); notSetUp(err) && !remove {
			result.Notes = append(result.Notes, "The tools work once you have run `whogoes init`, or on an agent's machine `whogoes init-agent`.")
		}
		return s.show(result, func(p *page) { p.connected(result) })
	}, "connect claude", "connect codex --remove")
	cmd.ValidArgs = agents
	cmd.Flags().BoolVar(&remove, "remove", false, "take out what connect added")
	return []*cobra.Command{cmd}
}

func (s *session) connectSetup(remove bool) (setup connect.Setup, _ error) {
	home, err := s.findHome()
	if err != nil {
		return setup, err
	}
	setup = connect.Setup{State: home.Dir, Getenv: os.Getenv, Remove: remove}
	if setup.Folders, setup.Files, err = app.Private(home); err != nil {
		return setup, err
	}
	if setup.Home, err = os.UserHomeDir(); err != nil {
		return setup, err
	}
	setup.Program, err = programForAgents()
	return setup, err
}

// programForAgents prefers this program's name on PATH, which is often a link
// that outlasts the folder of one version.
func programForAgents() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if onPath, err := exec.LookPath("whogoes"); err == nil {
		linked, linkErr := os.Stat(onPath)
		if running, err := os.Stat(self); err == nil && linkErr == nil && os.SameFile(linked, running) {
			self = onPath
		}
	}
	return filepath.Abs(self)
}

func (p *page) connected(r connect.Result) {
	switch {
	case r.Removed && len(r.Changed) == 0:
		p.line("%s was not connected.", r.Agent)
	case r.Removed:
		p.line("Disconnected %s.", r.Agent)
	case len(r.Changed) == 0:
		p.line("%s is connected already.", r.Agent)
	default:
		p.line("Connected %s. Restart it, and ask it what you missed.", r.Agent)
	}
	for _, path := range r.Changed {
		p.line("  changed\t%s", path)
	}
	for _, path := range r.Denied {
		p.line("  denied\t%s", path)
	}
	for _, note := range r.Notes {
		p.line("\n%s", note)
	}
}
