package gate

import (
	"context"

	"github.com/whogoes/whogoes/internal/channel"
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

// ProbeSend returns why a channel that can be read could not send, if it can tell.
func (g *Gate) ProbeSend(cfg *config.Config, spec config.Channel) (reason string) {
	ch, _ := g.channel(cfg, spec)
	if prober, ok := ch.(channel.SendProber); ok {
		if err := prober.ProbeSend(); err != nil {
			return err.Error()
		}
	}
	return ""
}

// ProbeCapability checks that a capability can be used. A warning names trouble ahead.
func (g *Gate) ProbeCapability(ctx context.Context, spec config.Capability) (warning string, err error) {
	opened, err := g.capability(spec)
	if err != nil {
		return "", err
	}
	return opened.Probe(ctx)
}

// Warm begins to open the default channel, if that is local. It reads no message.
func (g *Gate) Warm(ctx context.Context, cfg *config.Config) {
	spec, err := cfg.Channel("")
	if err != nil || spec.IsMail() {
		return
	}
	// Whatever fails here fails again, with its cause, in the call that needs the channel.
	ch, _ := g.channel(cfg, spec)
	if warmer, ok := ch.(channel.Warmer); ok {
		g.warming.Go(func() { warmer.Warm(ctx) })
	}
}
