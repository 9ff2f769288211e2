package gate

import (
	"context"

	"github.com/whogoes/whogoes/internal/config"
)

// ProbeChannel checks that a channel can be read. It lets nothing out.
func (g *Gate) ProbeChannel(ctx context.Context, cfg *config.Config, spec config.Channel) error {
	ch, err := g.channel(cfg, spec)
	if err != nil {
		return err
	}
	return ch.Probe(ctx)
}

// ProbeCapability checks that a capability can be used. A warning names trouble ahead.
func (g *Gate) ProbeCapability(ctx context.Context, spec config.Capability) (warning string, err error) {
	opened, err := g.capability(spec)
	if err != nil {
		return "", err
	}
	return opened.Probe(ctx)
}
