package owner

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
)

// AgentChange adds or changes an agent. What is nil stays as it is, or for a
// new agent, takes its default.
type AgentChange struct {
	Name     string          `json:"name"`
	Scopes   *[]config.Scope `json:"scopes,omitempty"`
	Channels *[]string       `json:"channels,omitempty"`
	Rate     *int            `json:"rate,omitempty"`
	// NewToken adds the agent if need be, and ends any token that it had.
	NewToken bool `json:"new_token,omitempty"`
}

// Agent is an agent without its token's hash.
type Agent struct {
	Name     string         `json:"name"`
	Scopes   []config.Scope `json:"scopes"`
	Channels []string       `json:"channels,omitempty"`
	Rate     int            `json:"rate,omitempty"`
}

// AgentSaved is the only time that a token is shown.
type AgentSaved struct {
	OK bool `json:"ok"`
	Agent
	Token string `json:"token,omitempty"`
}

func agentOf(a config.Agent) Agent {
	return Agent{a.Name, append([]config.Scope{}, a.Scopes...), a.Channels, a.Rate}
}

// SaveAgent adds an agent with a new token, or changes what one may do.
func (c *Console) SaveAgent(ctx context.Context, by hub.Owner, change AgentChange) (AgentSaved, error) {
	saved := AgentSaved{OK: true}
	_, err := c.configure(ctx, by, hub.Entry{Action: "agents add", Detail: fmt.Sprintf("%.64s", change.Name)}, func(cfg *config.Config) error {
		agent, exists := cfg.Agent(change.Name)
		if !exists && !change.NewToken {
			return noAgent(change.Name)
		}
		if !exists || change.NewToken && len(agent.Scopes) == 0 {
			agent.Name, agent.Scopes = change.Name, config.DefaultScopes
		}
		set(&agent.Scopes, change.Scopes)
		set(&agent.Channels, change.Channels)
		set(&agent.Rate, change.Rate)
		if change.Channels != nil {
			for _, id := range agent.Channels {
				if _, ok := config.Find(cfg.Channels, id); !ok {
					return fault.Invalid.Errorf("there is no channel %.64q; `whogoes channels list` shows them", id)
				}
			}
		}
		if change.NewToken && agent.Name != config.Local {
			saved.Token = "wg_" + rand.Text() + rand.Text()
			agent.TokenHash = config.HashToken(saved.Token)
		}
		cfg.Agents, saved.Agent = config.Put(cfg.Agents, agent), agentOf(agent)
		return nil
	})
	return saved, err
}

func noAgent(name string) error {
	return fault.NotFound.Errorf("there is no agent %.64q; `whogoes agents list` shows them", name)
}

// Agents is every agent.
type Agents struct {
	Agents []Agent `json:"agents"`
}

// Agents lists the agents, local first.
func (c *Console) Agents(_ context.Context, _ hub.Owner, _ struct{}) (Agents, error) {
	cfg, err := c.Home.Load()
	if err != nil {
		return Agents{}, err
	}
	local, _ := cfg.Agent(config.Local)
	var list Agents
	for _, agent := range slices.Concat([]config.Agent{local}, config.Drop(cfg.Agents, config.Local)) {
		list.Agents = append(list.Agents, agentOf(agent))
	}
	return list, nil
}

// RemoveAgent ends an agent's token, grants and requests, or switches local
// off. It only narrows, so it needs no password.
func (c *Console) RemoveAgent(ctx context.Context, by hub.Owner, n Named) (Done, error) {
	_, err := c.update(ctx, by, hub.Entry{Action: "agents remove", Detail: n.Name}, func(cfg *config.Config) error {
		if _, exists := cfg.Agent(n.Name); !exists {
			return noAgent(n.Name)
		}
		if cfg.Agents = config.Drop(cfg.Agents, n.Name); n.Name == config.Local {
			cfg.Agents = append(cfg.Agents, config.Agent{Name: config.Local, Scopes: []config.Scope{}})
		}
		// Here, so that a later agent of this name cannot inherit them.
		_, err := c.Account.RevokeGrants(ctx, by, func(g hub.Grant) bool { return g.Agent == n.Name })
		return err
	})
	if err != nil {
		return Done{}, err
	}
	return Done{true}, c.denyAll(ctx, by, func(r hub.Request) bool { return r.Agent == n.Name })
}
