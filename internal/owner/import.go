package owner

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/oauth"
)

// importDoor marks what an import did, in rules and in the audit trail.
const importDoor = "import"

// history is when each thing was last decided. Unlike the settings and rules, the
// audit trail still knows what the owner has removed.
type history map[past]time.Time

type past struct {
	kind, name string
	subject    address.Address
}

func (c *Console) history(ctx context.Context, by hub.Owner) (history, error) {
	h := history{}
	for q := (hub.AuditQuery{Outcome: hub.OK, Limit: maxEntries}); ; {
		entries, err := c.Account.Trail(ctx, by, q)
		if err != nil || len(entries) == 0 {
			return h, err
		}
		for _, e := range entries {
			var key past
			switch e.Action {
			case "allow", "block", "remove":
				key = past{"rule", e.Channel, e.Subject}
			case "channels remove":
				key = past{kind: e.Action, name: e.Channel}
			case "agents remove", "capabilities remove", "tags remove", importDoor:
				key = past{kind: e.Action, name: e.Detail}
			}
			if e.At.After(h[key]) {
				h[key] = e.At
			}
		}
		q.Before = entries[len(entries)-1].At
	}
}

func (h history) has(kind, name string) bool { return !h[past{kind: kind, name: name}].IsZero() }

// ForeignSettings is another tool's settings, in our terms.
type ForeignSettings struct {
	Channels []ForeignChannel `json:"channels,omitempty"`
	Schwab   Credentials      `json:"schwab,omitzero"`
	Agent    *config.Agent    `json:"agent,omitempty"`
	Bind     string           `json:"bind,omitempty"`
	Port     int              `json:"port,omitempty"`
}

// ForeignChannel is a channel with its login.
type ForeignChannel struct {
	config.Channel
	Secrets Credentials `json:"secrets,omitzero"`
}

// Skipped is something that an import left out.
type Skipped struct {
	What    string `json:"what"`
	Channel string `json:"channel,omitempty"`
	Reason  string `json:"reason"`
}

// SettingsImported is what became of ForeignSettings.
type SettingsImported struct {
	Added   []string  `json:"added"`
	Skipped []Skipped `json:"skipped"`
}

var errRemovedHere = fault.Conflict.Errorf("you removed it here")

// lacksApp reports whether a login has surely never been set up, so that none is lost by setting it.
func lacksApp(login *oauth.Source, err error) bool {
	if login == nil || err != nil {
		return false
	}
	app, err := login.App()
	return app.ClientID == "" && (err == nil || fault.KindOf(err) == fault.LoginExpired)
}

// ImportSettings adds what is missing. It changes nothing that is set, and brings
// back nothing that the owner has removed.
func (c *Console) ImportSettings(ctx context.Context, by hub.Owner, f ForeignSettings) (done SettingsImported, _ error) {
	if err := by.Require(hub.Fresh, "importing"); err != nil {
		return done, err
	}
	by.Via = importDoor
	before, err := c.history(ctx, by)
	if err != nil {
		return done, err
	}
	cfg, err := c.Home.Load()
	if err != nil {
		return done, err
	}
	var failure error
	took := func(what string, err error) {
		if err == nil {
			done.Added = append(done.Added, what)
		} else if kind := fault.KindOf(err); kind == fault.Invalid || kind == fault.Conflict {
			done.Skipped = append(done.Skipped, Skipped{What: what, Reason: err.Error()})
		} else {
			failure = err
		}
	}
	for _, theirs := range f.Channels {
		what := "channel " + theirs.ID
		switch ours, exists := config.Find(cfg.Channels, theirs.ID); {
		case exists && ours.Type != theirs.Type:
			took(what, fault.Conflict.Errorf("a channel of type %s has that id here", ours.Type))
		case exists && theirs.Secrets != Credentials{} && lacksApp(c.ChannelLogin(ours, nil)):
			_, err := c.SaveChannel(ctx, by, ChannelChange{ID: ours.ID, Secrets: theirs.Secrets})
			took("the login of "+what, err)
		case exists:
		case before.has("channels remove", theirs.ID):
			took(what, errRemovedHere)
		default:
			set, err := json.Marshal(theirs.Channel)
			if err == nil {
				_, err = c.SaveChannel(ctx, by, ChannelChange{theirs.ID, set, theirs.Secrets})
			}
			took(what, err)
		}
	}
	switch ours, exists := config.Find(cfg.Capabilities, config.Schwab); {
	case f.Schwab == Credentials{}, exists && !lacksApp(c.CapabilityLogin(ours)):
	case !exists && before.has("capabilities remove", config.Schwab):
		took(config.Schwab, errRemovedHere)
	default:
		_, err := c.SaveCapability(ctx, by, CapabilityChange{Name: config.Schwab, Secrets: f.Schwab})
		took(config.Schwab, err)
	}

	// fill sets one setting, unless it is set otherwise or was imported once and changed since.
	fill := func(what string, same, taken bool, set func(*config.Config)) {
		switch {
		case same:
		case taken || before.has(importDoor, what):
			took(what, fault.Conflict.Errorf("your own choice here stands"))
		default:
			_, err := c.configure(ctx, by, hub.Entry{Action: importDoor, Detail: what}, func(cfg *config.Config) error {
				set(cfg)
				return nil
			})
			took(what, err)
		}
	}
	if agent := f.Agent; agent != nil {
		_, named := cfg.Agent(agent.Name)
		known := slices.ContainsFunc(cfg.Agents, func(a config.Agent) bool { return a.TokenHash == agent.TokenHash })
		fill("agent "+agent.Name, known, named || before.has("agents remove", agent.Name), func(cfg *config.Config) { cfg.Agents = config.Put(cfg.Agents, *agent) })
	}
	fill("bind", f.Bind == "" || f.Bind == cfg.Serve.Bind, cfg.Serve.Bind != "", func(cfg *config.Config) { cfg.Serve.Bind = f.Bind })
	fill("port", f.Port == 0 || f.Port == cfg.Serve.Port, cfg.Serve.Port != 0, func(cfg *config.Config) { cfg.Serve.Port = f.Port })
	return done, failure
}
