package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/version"
)

func (s *session) agentCommands() []*cobra.Command {
	return slices.Concat([]*cobra.Command{
		s.listNew(false), s.read(), s.search(), s.brief(), s.chats(), s.message(), s.attachment(),
		s.check(), s.resolve(), s.label(), s.ask(), s.send(), s.action(), s.filter(), s.calendar(), s.do(), s.requests(), s.whoami(),
	}, s.watchCommands(), s.mcpCommands(), []*cobra.Command{s.terminal()}, s.snaziCommands())
}

func (s *session) ownerCommands() []*cobra.Command {
	return []*cobra.Command{
		s.allow(), s.block(), s.remove(), s.rules(), s.peek(), s.release(), s.access(), s.approve(), s.deny(), s.grants(), s.audit(), s.pause(), s.resume(),
	}
}

func (s *session) setUpCommands() []*cobra.Command {
	return slices.Concat([]*cobra.Command{
		s.init(), s.channels(), s.capabilities(), s.agents(), s.notify(), s.setPassword(), s.backup(), s.restore(), s.serve(),
	}, s.tagCommands(), s.pageCommands(), s.serviceCommands(), s.connectCommands(), s.hubCommands(), []*cobra.Command{s.version()})
}

func (s *session) version() *cobra.Command {
	return s.command("version", "Print the version", cobra.NoArgs, func(context.Context, []string) error {
		if s.forceJSON {
			return s.printJSON(map[string]string{"version": version.String()})
		}
		_, err := fmt.Fprintln(s.stdout, "whogoes", version.String())
		return err
	}, "version")
}
