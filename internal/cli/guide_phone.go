package cli

import (
	"context"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
)

// rehearsalWait is how long the guide waits for the test request's answer.
const rehearsalWait = 5 * time.Minute

func (g *guide) canText() bool {
	return len(g.settings.Me) > 0 && slices.Contains(g.settings.Channels, config.IMessage)
}

func (g *guide) pairPhone(ctx context.Context) (bool, error) {
	cfg, err := g.session.settings()
	if err != nil {
		return false, err
	}
	// A hub serves the pages itself, and takes no answer by text.
	byText := g.canText() && !cfg.Hub.Joined()
	if g.running == nil && !cfg.Hub.Joined() {
		g.tell("Your phone needs the service.")
		return false, nil
	}
	p, err := g.newPairing(ctx)
	if err != nil {
		return false, err
	}
	if !p.PhoneCanOpen && byText {
		g.tell("Your phone cannot reach the pages, so you will answer by text: a request comes to your own chat with a code, and you reply `yes CODE`.")
		g.tell("For the pages on your phone, install Tailscale on both, and run `whogoes pair`. On this machine they are at %s.", g.running.URL)
		return true, nil
	}
	if err := g.showPairing(p); err != nil || !p.PhoneCanOpen {
		return false, err
	}
	if paired, err := g.confirm("\nDoes your phone now show \"At the door\"?", true); paired || err != nil || !byText {
		return paired, err
	}
	if yes, err := g.confirm("Answer requests by text instead?", true); !yes {
		return false, err
	}
	notify := cfg.Notify
	notify.ByText = config.ByTextOn
	return true, g.configure(ctx, owner.Settings{Notify: &notify})
}

func (g *guide) rehearse(ctx context.Context) (bool, error) {
	if g.running == nil {
		g.tell("Without the service, you decide requests here, with `whogoes requests review`.")
		return true, nil
	}
	if yes, err := g.confirm("Send yourself a request that does nothing, to try it out?", true); !yes {
		return false, err
	}
	link, err := callOwner(ctx, g.session, api.Rehearse, struct{}{})
	if err != nil {
		return false, err
	}
	if g.canText() {
		g.tell("It is on its way to %s. If macOS asks whether whogoes may control Messages, allow that.\nAnswer it on your phone, or at this link:", g.settings.Me[0])
	} else {
		g.tell("Answer it at this link:")
	}
	g.tell("\n  %s\n\nWaiting for your answer. Ctrl-C leaves; everything so far is saved.", link.URL)
	r, err := g.await(ctx, link.ID, rehearsalWait)
	switch {
	case err != nil:
		return false, err
	case r.Status == hub.Done, r.Status == hub.Denied:
		g.tell("Your answer came through.")
		return true, nil
	}
	g.tell("No answer came. `whogoes logs` says if the notice could not be sent.")
	return false, nil
}
