package config

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
)

// Scope is a kind of thing that an agent may do.
type Scope string

// The scopes.
const (
	Read     Scope = "read"     // list senders, and read those who are allowed
	Ask      Scope = "ask"      // ask the owner to allow a sender
	Send     Scope = "send"     // send messages and make calendar events
	Propose  Scope = "propose"  // propose a capability's action
	Manage   Scope = "manage"   // file mail and keep its rules
	Accounts Scope = "accounts" // a capability's reads, such as balances
	Terminal Scope = "terminal" // be sent the owner's texts, and answer them
)

// Scopes lists every scope.
var Scopes = []Scope{Read, Ask, Send, Propose, Manage, Accounts, Terminal}

// DefaultScopes are an agent's unless the owner says otherwise.
var DefaultScopes = []Scope{Read, Ask, Send, Propose}

// Local is the agent that commands on the gate's machine run as, with no token.
const Local = "local"

// Agent is a named caller.
type Agent struct {
	Name      string  `json:"name"`
	TokenHash string  `json:"token_sha256,omitempty"`
	Scopes    []Scope `json:"scopes"`
	// Channels narrows it to these; with none it has all.
	Channels []string `json:"channels,omitempty"`
	// Rate is the most calls in a minute; with 0 only sends are limited.
	Rate int `json:"rate,omitempty"`
}

func (a Agent) name() string { return a.Name }

// Has reports whether the agent has a scope.
func (a Agent) Has(scope Scope) bool { return slices.Contains(a.Scopes, scope) }

// Reaches reports whether the agent may use a channel.
func (a Agent) Reaches(channel string) bool {
	return len(a.Channels) == 0 || slices.Contains(a.Channels, channel)
}

func (a Agent) validate() error {
	if err := checkName(a.Name); err != nil {
		return fmt.Errorf("name: %w", err)
	}
	for _, scope := range a.Scopes {
		if !slices.Contains(Scopes, scope) {
			return fmt.Errorf("scopes: %q is not one of %v", scope, Scopes)
		}
	}
	if a.Rate < 0 {
		return errors.New("rate: it cannot be negative")
	}
	return nil
}

// Agent returns the agent with a name. Local exists without being listed.
func (c *Config) Agent(name string) (Agent, bool) {
	agent, ok := Find(c.Agents, name)
	if !ok && name == Local {
		return Agent{Name: Local, Scopes: DefaultScopes}, true
	}
	return agent, ok
}

// HashToken returns the form in which a token is stored.
func HashToken(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}
