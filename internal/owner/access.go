package owner

import (
	"context"
	"fmt"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
)

// AccessChange changes who may reach an agent by text. What is nil stays as it is.
type AccessChange struct {
	Channel    string            `json:"channel,omitempty"`
	Policy     *config.Admission `json:"policy,omitempty"`
	DefaultTag *string           `json:"default_tag,omitempty"`
	Static     *bool             `json:"static,omitempty"`
	Signature  *bool             `json:"signature,omitempty"`
	Consent    string            `json:"consent,omitempty"`
}

// Access is who may reach an agent by text, on every iMessage channel.
type Access struct {
	Static    bool          `json:"static"`
	Signature bool          `json:"signature"`
	Channels  []config.Door `json:"channels"`
}

// Access returns the direct-message policies.
func (c *Console) Access(_ context.Context, _ hub.Owner, _ struct{}) (Access, error) {
	cfg, err := c.Home.Load()
	if err != nil {
		return Access{}, err
	}
	a := Access{cfg.Access.Static, cfg.Access.Signature, []config.Door{}}
	for _, spec := range cfg.Channels {
		if !spec.IsMail() {
			a.Channels = append(a.Channels, cfg.Door(spec.ID))
		}
	}
	return a, nil
}

// SetAccess makes a change. Only going back to the allowlist needs no password.
func (c *Console) SetAccess(ctx context.Context, by hub.Owner, change AccessChange) (Access, error) {
	entry := hub.Entry{Action: "access", Channel: change.Channel}
	if change.Policy != nil {
		entry.Detail = fmt.Sprintf("%.32s", *change.Policy)
	}
	if _, err := c.update(ctx, by, entry, func(cfg *config.Config) error {
		spec, err := messagesChannel(cfg, change.Channel)
		if err != nil {
			return err
		}
		was := cfg.Door(spec.ID)
		door := was
		set(&door.Policy, change.Policy)
		if door.Policy != was.Policy && door.Policy != config.Allowlist || change.DefaultTag != nil || change.Static != nil || change.Signature != nil {
			if err := by.Require(hub.Fresh, "changing who gets in"); err != nil {
				return err
			}
		}
		if change.DefaultTag != nil {
			door.DefaultTag = config.TagName(*change.DefaultTag)
			if _, ok := config.Find(cfg.Tags, door.DefaultTag); !ok && door.DefaultTag != "" {
				return fault.Invalid.Errorf("there is no tag %.40q; `whogoes tags list` shows them", *change.DefaultTag)
			}
		}
		if door.Policy == config.OpenToAll && was.Policy != door.Policy {
			if err := hub.CheckConsent(change.Consent, hub.ConsentOpen); err != nil {
				return err
			}
		}
		set(&cfg.Access.Static, change.Static)
		set(&cfg.Access.Signature, change.Signature)
		cfg.Access.Doors = config.Put(cfg.Access.Doors, door)
		return nil
	}); err != nil {
		return Access{}, err
	}
	return c.Access(ctx, by, struct{}{})
}

func messagesChannel(cfg *config.Config, id string) (config.Channel, error) {
	spec, err := cfg.Channel(id)
	if err == nil && spec.IsMail() {
		err = fault.Invalid.Errorf("channel %s is a mailbox, and only an iMessage can summon an agent", spec.ID)
	}
	return spec, err
}

// PairingQuery names a stranger's code.
type PairingQuery struct {
	Channel string `json:"channel,omitempty"`
	Code    string `json:"code"`
}

// Pairing finds the request behind a code, for the owner to decide like any other.
func (c *Console) Pairing(ctx context.Context, by hub.Owner, q PairingQuery) (gate.Request, error) {
	if err := by.Require(hub.SignedIn, "letting someone in"); err != nil {
		return gate.Request{}, err
	}
	r, err := c.Gate.Pairing(ctx, q.Channel, q.Code, false)
	return gate.RequestOf(r), err
}
