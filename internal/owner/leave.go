package owner

import (
	"context"
	"slices"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

// Left is a gate that keeps its own rules again.
type Left struct {
	OK           bool     `json:"ok"`
	Rules        int      `json:"rules"`
	RecoveryCode string   `json:"recovery_code"`
	Warnings     []string `json:"warnings,omitempty"`
}

// Leave takes a gate off its hub, with its channels' rules as they stand there,
// the pause and the password. Nothing from before it joined counts again.
func (c *Console) Leave(ctx context.Context, by hub.Owner, _ struct{}) (done Left, err error) {
	var former config.Hub
	if err := c.Home.Update(func(cfg *config.Config) error {
		if former = cfg.Hub; !former.Joined() || former != c.Gate.Joined {
			return fault.Conflict.Errorf("this gate has joined no hub; see `whogoes status`")
		}
		if _, err := c.Permit(ctx, by, Act{What: "leaving the hub"}); err != nil {
			return err
		}
		rules, err := c.Account.Rules(ctx, "")
		if err != nil {
			return err
		}
		standing, err := c.Account.Policy(ctx, "", 0)
		if err != nil {
			return err
		}
		own := ProfileOf(cfg)
		rules = slices.DeleteFunc(rules, func(r policy.Rule) bool { return !own.Has(r.Channel) })
		done.Rules, cfg.Hub, cfg.ReportKnocks = len(rules), config.Hub{}, false
		done.RecoveryCode, err = c.Membership.Embed(ctx, *by.Password, Former{Rules: rules, Paused: standing.Paused})
		return err
	}); err != nil {
		return Left{}, err
	}
	// From here on only warnings, since the recovery code is shown once.
	if err := c.Membership.Resign(ctx, by); err != nil {
		done.Warnings = append(done.Warnings, "The hub still lists this gate; remove it in the hub's settings: "+err.Error())
	}
	if err := c.Membership.Leave(former); err != nil {
		done.Warnings = append(done.Warnings, "The hub's read token is still among this gate's secrets; rotate it: "+err.Error())
	}
	done.OK = true
	return done, nil
}
