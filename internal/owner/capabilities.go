package owner

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
)

// CapabilityChange adds a capability, or updates the one with its name. Either
// way it accepts the program as it is now.
type CapabilityChange struct {
	Name string `json:"name"`
	// Set holds the keys of config.Capability that change.
	Set json.RawMessage `json:"set,omitempty"`
	// Env is a program's secrets, by variable. Secrets is Schwab's.
	Env     map[string]string `json:"env,omitempty"`
	Secrets Credentials       `json:"secrets,omitzero"`
}

// CapabilityInfo is a capability, and whether it can be used.
type CapabilityInfo struct {
	Name    string `json:"name"`
	Exec    string `json:"exec,omitempty"`
	SHA256  string `json:"sha256,omitempty"`
	Ready   bool   `json:"ready"`
	Reason  string `json:"reason,omitempty"`
	Warning string `json:"warning,omitempty"`
}

// CapabilitySaved is the answer to a CapabilityChange.
type CapabilitySaved struct {
	OK         bool           `json:"ok"`
	Capability CapabilityInfo `json:"capability"`
}

// SaveCapability also ends the requests and grants of a capability that has
// changed, since the owner approved them for what it was.
func (c *Console) SaveCapability(ctx context.Context, by hub.Owner, change CapabilityChange) (CapabilitySaved, error) {
	var spec config.Capability
	var changed bool
	_, err := c.configure(ctx, by, hub.Entry{Action: "capabilities add", Detail: change.Name}, func(cfg *config.Config) (err error) {
		change.Name = cfg.CapabilityName(change.Name)
		old, _ := config.Find(cfg.Capabilities, change.Name)
		spec = old
		if spec.Schema = slices.Clone(old.Schema); len(change.Set) > 0 {
			if err := config.DecodeJSON(change.Set, &spec); err != nil {
				return fault.Invalid.Errorf("%w", err)
			}
		}
		spec.Name = change.Name
		spec.Env = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(old.Env), maps.Keys(change.Env)))))
		cfg.Capabilities = config.Put(cfg.Capabilities, spec)
		if err := cfg.Check(); err != nil {
			return err
		}
		if spec, err = c.Accept(spec); err != nil {
			return err
		}
		cfg.Capabilities = config.Put(cfg.Capabilities, spec)
		if changed = old.Name != "" && !reflect.DeepEqual(old, spec); changed {
			if err := c.revokeGrantsOf(ctx, by, spec.Name); err != nil {
				return err
			}
		}
		return c.saveCapabilitySecrets(ctx, spec, change)
	})
	if err == nil && changed {
		err = c.denyAll(ctx, by, func(r hub.Request) bool { return belongsTo(r.Kind, spec.Name) })
	}
	if err != nil {
		return CapabilitySaved{}, err
	}
	return CapabilitySaved{true, c.capabilityInfo(ctx, spec)}, nil
}

func (c *Console) saveCapabilitySecrets(ctx context.Context, spec config.Capability, change CapabilityChange) error {
	login, err := c.CapabilityLogin(spec)
	switch {
	case err != nil:
		return err
	case login != nil && len(change.Env) > 0, login == nil && change.Secrets != Credentials{}:
		return fault.Invalid.Errorf("a program takes its secrets by --secret NAME=FILE, and schwab by --client-id and --secret-file")
	case change.Secrets != Credentials{}:
		return importLogin(ctx, login, change.Secrets)
	}
	for variable, value := range change.Env {
		err = errors.Join(err, c.Secrets.Set(c.ProgramSecret(spec.Name, variable), value))
	}
	return err
}

// belongsTo reports whether a request's kind is one of a capability's actions.
func belongsTo(kind, capability string) bool {
	return kind == "do "+capability || strings.HasPrefix(kind, "do "+capability+".")
}

func (c *Console) revokeGrantsOf(ctx context.Context, by hub.Owner, capability string) error {
	_, err := c.Account.RevokeGrants(ctx, by, func(g hub.Grant) bool { return belongsTo(g.Action, capability) })
	return err
}

func (c *Console) capabilityInfo(ctx context.Context, spec config.Capability) CapabilityInfo {
	warning, err := c.Gate.ProbeCapability(ctx, spec)
	info := CapabilityInfo{Name: spec.Name, Exec: spec.Exec, SHA256: spec.SHA256, Ready: err == nil, Warning: warning}
	if err != nil {
		info.Reason = err.Error()
	}
	return info
}

// Capabilities is every capability.
type Capabilities struct {
	Capabilities []CapabilityInfo `json:"capabilities"`
}

// Capabilities lists them, and whether each can be used.
func (c *Console) Capabilities(ctx context.Context, _ hub.Owner, _ struct{}) (Capabilities, error) {
	cfg, err := c.Home.Load()
	if err != nil {
		return Capabilities{}, err
	}
	list := Capabilities{[]CapabilityInfo{}}
	for _, spec := range cfg.Capabilities {
		list.Capabilities = append(list.Capabilities, c.capabilityInfo(ctx, spec))
	}
	return list, nil
}

// RemoveCapability forgets a capability with its secrets, grants and requests.
func (c *Console) RemoveCapability(ctx context.Context, by hub.Owner, n Named) (Done, error) {
	_, err := c.configure(ctx, by, hub.Entry{Action: "capabilities remove", Detail: n.Name}, func(cfg *config.Config) error {
		n.Name = cfg.CapabilityName(n.Name)
		spec, exists := config.Find(cfg.Capabilities, n.Name)
		if !exists {
			return fault.NotFound.Errorf("there is no capability %.64q; `whogoes capabilities list` shows them", n.Name)
		}
		cfg.Capabilities = config.Drop(cfg.Capabilities, n.Name)
		login, err := c.CapabilityLogin(spec)
		if login != nil {
			err = login.Forget(ctx)
		}
		for _, variable := range spec.Env {
			err = errors.Join(err, c.Secrets.Delete(c.ProgramSecret(spec.Name, variable)))
		}
		return errors.Join(err, c.revokeGrantsOf(ctx, by, spec.Name))
	})
	if err != nil {
		return Done{}, err
	}
	return Done{true}, c.denyAll(ctx, by, func(r hub.Request) bool { return belongsTo(r.Kind, n.Name) })
}

// Grants is the standing grants in force.
type Grants struct {
	Grants []hub.Grant `json:"grants"`
}

// Grants lists the standing grants. Their terms are shown only for the password.
func (c *Console) Grants(ctx context.Context, by hub.Owner, _ struct{}) (Grants, error) {
	grants, err := c.Account.Grants(ctx)
	for i := range grants {
		if by.Proof == hub.Unproven {
			grants[i].Terms = nil
		}
	}
	return Grants{grants}, err
}

// RevokeGrant ends a standing grant. It only narrows, so it needs no password.
func (c *Console) RevokeGrant(ctx context.Context, by hub.Owner, n Named) (Done, error) {
	revoked, err := c.Account.RevokeGrants(ctx, by, func(g hub.Grant) bool { return g.ID == n.Name })
	if err == nil && revoked == 0 {
		err = fault.NotFound.Errorf("there is no such grant; `whogoes grants` lists them")
	}
	return Done{true}, err
}
