package app

import (
	"context"
	"errors"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
)

func (m *membership) Embed(ctx context.Context, password string, kept owner.Former) (recovery string, err error) {
	h, err := hub.Open(ctx, m.home.Path(config.HubFile))
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, h.Close()) }()
	account, by := h.Account(hub.Embedded), hub.Owner{Via: "hub leave", Proof: hub.Fresh}
	exists, err := account.Exists(ctx)
	if err != nil {
		return "", err
	}
	if exists {
		recovery, err = account.StartOver(ctx, by, password)
	} else {
		recovery, err = h.CreateAccount(ctx, hub.Embedded, password)
	}
	if err == nil {
		_, err = account.SetRules(ctx, by, kept.Rules...)
	}
	if err != nil {
		return "", err
	}
	return recovery, account.SetPaused(ctx, by, kept.Paused)
}

func (m *membership) Resign(ctx context.Context, by hub.Owner) error { return m.client.Resign(ctx, by) }
