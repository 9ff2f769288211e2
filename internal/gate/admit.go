package gate

import (
	"context"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/hub"
)

// Admit checks and records a call that concerns only the rules, on a channel if
// one is named. It returns the agent, and the region in which to read its numbers.
func (g *Gate) Admit(ctx context.Context, caller Caller, action string, scope config.Scope, channelID string) (config.Agent, string, error) {
	c, err := g.admit(ctx, caller, action, scope)
	if err == nil && channelID != "" {
		_, err = c.on(ctx, channelID)
	}
	if err != nil {
		return config.Agent{}, "", err
	}
	return c.agent, c.cfg.Region, c.record(ctx, hub.Entry{Channel: channelID, Outcome: hub.OK, Detail: "by snazi's web API"})
}
