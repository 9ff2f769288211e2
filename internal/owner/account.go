package owner

import (
	"context"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

// Account is the owner's part of the hub: a *hub.Account, or on a joined gate a
// *hubapi.Client. Each method is documented on hub.Account.
type Account interface {
	gate.Hub

	Authenticate(ctx context.Context, door, password string) (hub.Owner, error)
	SetPassword(ctx context.Context, by hub.Owner, password string) error
	Recover(ctx context.Context, door, code, password string) (next string, err error)
	PairingLink(ctx context.Context, by hub.Owner) (string, error)

	Rules(ctx context.Context, channel string) ([]policy.Rule, error)
	Passes(ctx context.Context, channel string) ([]policy.Pass, error)
	SetRules(ctx context.Context, by hub.Owner, rules ...policy.Rule) ([]policy.Rule, error)
	RemoveRule(ctx context.Context, by hub.Owner, channel string, subject address.Address) error
	Release(ctx context.Context, by hub.Owner, channel string, chat address.Address, message, digest string) error
	DropChannel(ctx context.Context, by hub.Owner, channel string) error
	SetPaused(ctx context.Context, by hub.Owner, paused bool) error
	SetProfile(ctx context.Context, p hub.Profile) error

	OpenRequests(ctx context.Context, by hub.Owner) ([]hub.Request, error)
	Find(ctx context.Context, by hub.Owner, id string) (hub.Request, error)
	Decide(ctx context.Context, by hub.Owner, id string, d hub.Decision) (hub.Request, error)
	Grants(ctx context.Context) ([]hub.Grant, error)
	RevokeGrants(ctx context.Context, by hub.Owner, match func(hub.Grant) bool) (int, error)

	RecordOwner(ctx context.Context, by hub.Owner, e hub.Entry) error
	Trail(ctx context.Context, by hub.Owner, q hub.AuditQuery) ([]hub.Entry, error)
}

// ProfileOf is all that a hub is told of the settings.
func ProfileOf(cfg *config.Config) hub.Profile {
	p := hub.Profile{Region: cfg.Region, ReportsKnocks: cfg.ReportKnocks}
	for _, spec := range cfg.Channels {
		p.Channels = append(p.Channels, hub.Channel{ID: spec.ID, Name: spec.Name, Type: spec.Type})
	}
	return p
}
