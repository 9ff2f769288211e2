package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/connect"
	"github.com/whogoes/whogoes/internal/owner"
)

func (s *session) connectCommands() []*cobra.Command {
	var remove, terminal bool
	agents := connect.Agents()
	cmd := s.command("connect "+strings.Join(agents, "|"), "Give an agent the MCP server, the skill and its own deny rules", one("one of "+strings.Join(agents, ", ")), func(ctx context.Context, args []string) error {
		setup, err := s.connectSetup(remove)
		if err != nil {
			return err
		}
		setup.Terminal = terminal
		result, err := connect.Connect(args[0], setup)
		if err != nil {
			return err
		}
		if _, err := s.settings(); notSetUp(err) && !remove {
			result.Notes = append(result.Notes, "The tools work once you have run `whogoes init`, or on an agent's machine `whogoes init-agent`.")
		} else if terminal && !remove {
			note, err := s.grantTerminal(ctx)
			if err != nil {
				return fmt.Errorf("%s is connected, but may not be a terminal yet: %w", result.Agent, err)
			}
			if note != "" {
				result.Notes = append(result.Notes, note)
			}
		}
		return s.show(result, func(p *page) { p.connected(result) })
	}, "connect claude", "connect pi --terminal", "connect codex --remove")
	cmd.ValidArgs = agents
	cmd.Flags().BoolVar(&remove, "remove", false, "take out what connect added")
	cmd.Flags().BoolVar(&terminal, "terminal", false, "also let your texts reach it while it runs")
	return []*cobra.Command{cmd}
}

// grantTerminal gives the agent the terminal scope, if the owner is there to agree, and says how that stands.
func (s *session) grantTerminal(ctx context.Context) (note string, _ error) {
	self, err := callAgent(ctx, s, api.Self, struct{}{})
	if err != nil || slices.Contains(self.Scopes, config.Terminal) {
		return "", err
	}
	remote, err := s.remote()
	if err != nil {
		return "", err
	}
	scopes := append(slices.Clone(self.Scopes), config.Terminal)
	agreed := remote.URL == "" && s.passwordStdin
	if remote.URL == "" && s.interactive() {
		if agreed, err = s.confirm(fmt.Sprintf("Let the agent %s be a terminal, which gets what you text to yourself?", self.Agent), true); err != nil {
			return "", err
		}
	}
	if !agreed {
		list := strings.ReplaceAll(strings.Trim(fmt.Sprint(scopes), "[]"), " ", ",")
		return fmt.Sprintf("No text reaches it until the owner runs this on the gate's machine: whogoes agents set %s --scopes %s", self.Agent, list), nil
	}
	_, err = callOwner(ctx, s, api.SaveAgent, owner.AgentChange{Name: self.Agent, Scopes: &scopes})
	return fmt.Sprintf("The agent %s now has the terminal scope.", self.Agent), err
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
