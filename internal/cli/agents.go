package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/owner"
)

const anAgent = "the agent's name"

func (s *session) agents() *cobra.Command {
	list := s.command("list", "List the agents and what each may do", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		return tell(ctx, s, api.Agents, struct{}{}, func(p *page, all owner.Agents) { p.agents(all.Agents...) })
	}, "agents list")
	add := s.saveAgent(true, "add NAME", "Add an agent and print its token, once; adding it again replaces the token",
		"agents add laptop --scopes read,ask --channels imessage")
	set := s.saveAgent(false, "set NAME", "Change what an agent may do, and keep its token",
		"agents set local --scopes read,ask,send,manage")
	remove := s.command("remove NAME", "Revoke an agent with its requests and grants, or switch local off", one(anAgent), func(ctx context.Context, args []string) error {
		return tell(ctx, s, api.RemoveAgent, owner.Named{Name: args[0]}, func(p *page, _ owner.Done) { p.line("%s can do nothing now.", args[0]) })
	}, "agents remove laptop")
	remove.Aliases = []string{"revoke"}
	return family("agents", "Manage who may call the gate", list, add, set, remove)
}

func (s *session) saveAgent(newToken bool, use, short, example string) *cobra.Command {
	var scopes, channels []string
	var rate int
	var cmd *cobra.Command
	cmd = s.command(use, short, one(anAgent), func(ctx context.Context, args []string) error {
		typed := []config.Scope{}
		for _, scope := range scopes {
			typed = append(typed, config.Scope(strings.ToLower(strings.TrimSpace(scope))))
		}
		for i := range channels {
			channels[i] = strings.TrimSpace(channels[i])
		}
		change := owner.AgentChange{Name: args[0], NewToken: newToken,
			Scopes: given(cmd, "scopes", typed), Channels: given(cmd, "channels", append([]string{}, channels...)), Rate: given(cmd, "rate", rate)}
		return tell(ctx, s, api.SaveAgent, change, func(p *page, saved owner.AgentSaved) {
			p.agents(saved.Agent)
			if saved.Token != "" {
				p.line("\nIts token, shown only now:\n\n  %s\n\nOn the agent's machine: whogoes init-agent --url URL --token TOKEN", saved.Token)
			}
		})
	}, example)
	cmd.Flags().StringSliceVar(&scopes, "scopes", nil, fmt.Sprintf("what it may do, of %v (default %v)", config.Scopes, config.DefaultScopes))
	cmd.Flags().StringSliceVar(&channels, "channels", nil, "the channels that it may use (default: all)")
	cmd.Flags().IntVar(&rate, "rate", 0, "the most calls in a minute (default: only sends are limited)")
	return cmd
}

func (p *page) agents(all ...owner.Agent) {
	p.row("NAME", "SCOPES", "CHANNELS", "CALLS A MINUTE")
	for _, a := range all {
		rate := "any"
		if a.Rate > 0 {
			rate = fmt.Sprint(a.Rate)
		}
		p.row(a.Name, cmp.Or(strings.Trim(fmt.Sprint(a.Scopes), "[]"), "switched off"), cmp.Or(strings.Join(a.Channels, " "), "all"), rate)
	}
}
