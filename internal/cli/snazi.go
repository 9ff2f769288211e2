package cli

import (
	"context"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
)

// snaziCommands are the names that snazi's scripts use. Ours reach a remote gate
// by themselves, so these are the same commands, left out of the help.
func (s *session) snaziCommands() []*cobra.Command {
	commands := []*cobra.Command{s.listNew(true), s.read(), s.check(), s.resolve(), s.label(), s.send(), s.action(), s.filter(), s.calendar(), s.remoteStatus()}
	for _, cmd := range commands {
		cmd.Use = "remote-" + cmd.Use
	}
	commands = append(commands, family("cache", "Changes nothing: approvals are never cached",
		s.command("clear", "Changes nothing: approvals are never cached", cobra.NoArgs, func(context.Context, []string) error {
			return s.printJSON(map[string]bool{"ok": true, "cleared": true})
		}, "cache clear")))
	for _, cmd := range commands {
		cmd.Hidden = true
	}
	return commands
}

func (s *session) remoteStatus() *cobra.Command {
	return s.command("status", "Check that the gate answers", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		remote, err := s.remote()
		if err != nil {
			return err
		}
		health, err := callAgent(ctx, s, api.Health, struct{}{})
		if err != nil {
			return err
		}
		return s.printJSON(map[string]any{"remoteUrl": remote.URL, "health_status": http.StatusOK, "health": health})
	}, "remote-status")
}
