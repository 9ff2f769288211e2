package web

import (
	"cmp"
	"slices"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/hub"
)

// gateView is a joined gate, as a template draws it.
type gateView struct {
	hub.Gate
	clock
}

// gates lists the joined gates, of which an embedded hub has none.
func (v *visit) gates() (views []gateView, _ error) {
	gates, err := v.account().Gates(v.ctx)
	for _, g := range gates {
		views = append(views, gateView{g, v.clock()})
	}
	return views, err
}

// settings are those of the gate on this machine, or else as much as the joined
// gates have told: their channels, and the region of the one that has the form's channel.
// The owner's own name for a channel replaces a gate's.
func (v *visit) settings() (*config.Config, error) {
	cfg, err := v.Local.settings()
	if err != nil || !v.hosted() {
		return cfg, err
	}
	gates, err := v.account().Gates(v.ctx)
	// An unconfirmed gate must not rename a confirmed one's channel, or change whose number is typed.
	for _, confirmed := range []bool{true, false} {
		for _, g := range gates {
			for _, c := range g.Channels {
				if g.Confirmed != confirmed || slices.ContainsFunc(cfg.Channels, func(seen config.Channel) bool { return seen.ID == c.ID }) {
					continue
				}
				if len(cfg.Channels) == 0 || c.ID == v.form.Get("channel") {
					cfg.Region = g.Region
				}
				cfg.Channels = append(cfg.Channels, config.Channel{ID: c.ID, Name: c.Name, Type: c.Type})
			}
		}
	}
	registered, failed := v.account().Channels(v.ctx)
	for _, c := range registered {
		cfg.Channels = config.Put(cfg.Channels, config.Channel{ID: c.ID, Name: c.Name, Type: c.Type})
	}
	return cfg, cmp.Or(err, failed)
}

func nameOfChannel(c hub.Channel) string { return cmp.Or(c.Name, channelName(c.ID)) }

func (v *visit) confirmGate() error {
	return v.done(v.account().ConfirmGate(v.ctx, v.owner(), v.form.Get("id")), "Confirmed.")
}

func (v *visit) removeGate() error {
	return v.done(v.account().RemoveGate(v.ctx, v.owner(), v.form.Get("id")), "Removed. Make a new read token too, or it can join again.")
}
