package gate

import (
	"context"
	"crypto/subtle"
	"fmt"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
)

// Caller is an agent as it proved itself. The zero value is nobody.
type Caller struct {
	name      string
	tokenHash string
}

// LocalCaller is a command on the gate's own machine that gave no token. Only
// the Unix socket and in-process calls may claim it: loopback is not identity.
func LocalCaller() Caller { return Caller{name: config.Local} }

// ErrUnauthorized has snazi's wording, which its clients match.
var ErrUnauthorized = fault.Unauthorized.Errorf("Unauthorized.")

// Identify finds the agent that holds a token.
func (g *Gate) Identify(token string) (Caller, error) {
	cfg, err := g.Home.Load()
	if err != nil {
		return Caller{}, err
	}
	hash := config.HashToken(token)
	for _, agent := range cfg.Agents {
		if token != "" && subtle.ConstantTimeCompare([]byte(agent.TokenHash), []byte(hash)) == 1 {
			return Caller{agent.Name, hash}, nil
		}
	}
	return Caller{}, ErrUnauthorized
}

// call is one agent's one action.
type call struct {
	*Gate
	cfg    *config.Config
	agent  config.Agent
	action string
}

// identify looks the caller up afresh, so that a revoked token fails mid-stream.
func (g *Gate) identify(caller Caller, action string) (*call, error) {
	cfg, err := g.Home.Load()
	if err != nil {
		return nil, err
	}
	if cfg.Hub != g.Joined {
		return nil, ErrMoved
	}
	agent, ok := cfg.Agent(caller.name)
	if !ok || caller.tokenHash != "" && caller.tokenHash != agent.TokenHash {
		return nil, ErrUnauthorized
	}
	return &call{g, cfg, agent, action}, nil
}

// enter checks the caller's rate and scope. With no scope named, any will do.
func (g *Gate) enter(ctx context.Context, caller Caller, action string, scope config.Scope) (*call, error) {
	c, err := g.identify(caller, action)
	if err != nil {
		return nil, err
	}
	if !c.withinRate() {
		return nil, fault.Throttled.Errorf("agent %s may make %d calls a minute; wait and try again", c.agent.Name, c.agent.Rate)
	}
	return c, c.need(ctx, scope)
}

func (c *call) need(ctx context.Context, scope config.Scope) error {
	switch {
	case len(c.agent.Scopes) == 0:
		return c.refuse(ctx, hub.Entry{}, fmt.Sprintf("agent %s is switched off", c.agent.Name), "the owner can switch it on with `whogoes agents add "+c.agent.Name+"`")
	case scope != "" && !c.agent.Has(scope):
		var wanted []string
		for _, s := range c.agent.Scopes {
			wanted = append(wanted, string(s))
		}
		return c.refuse(ctx, hub.Entry{}, fmt.Sprintf("agent %s lacks the %s scope", c.agent.Name, scope),
			fmt.Sprintf("the owner can grant it with `whogoes agents set %s --scopes %s,%s`", c.agent.Name, strings.Join(wanted, ","), scope))
	}
	return nil
}

// admit is enter for an action that concerns no one channel.
func (g *Gate) admit(ctx context.Context, caller Caller, action string, scope config.Scope) (*call, error) {
	c, err := g.enter(ctx, caller, action, scope)
	if err != nil {
		return nil, err
	}
	_, err = c.policy(ctx, "")
	return c, err
}

func (c *call) withinRate() bool {
	if c.agent.Rate == 0 {
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	limiter := c.limiters[c.agent.Name]
	if limiter == nil || limiter.Burst() != c.agent.Rate {
		limiter = rate.NewLimiter(rate.Every(time.Minute/time.Duration(c.agent.Rate)), c.agent.Rate)
		remember(&c.limiters, c.agent.Name, limiter)
	}
	return limiter.AllowN(c.Now(), 1)
}

// record writes the call's audit entry.
func (c *call) record(ctx context.Context, e hub.Entry) error {
	e.Actor, e.Action = c.agent.Name, c.action
	return c.Hub.Record(ctx, e)
}

// refuse records a refusal and returns it, with its next step.
func (c *call) refuse(ctx context.Context, e hub.Entry, cause, next string) error {
	e.Outcome, e.Detail = hub.Refused, cause
	if err := c.record(ctx, e); err != nil {
		return err
	}
	return fault.Refused.Errorf("%s; %s", cause, next)
}

// Self is what an agent may know of its own standing.
type Self struct {
	Agent    string         `json:"agent"`
	Scopes   []config.Scope `json:"scopes"`
	Channels []SelfChannel  `json:"channels"`
}

// SelfChannel is a channel that an agent may use.
type SelfChannel struct {
	ID   string `json:"id"`
	Type string `json:"type"`
}

// Self tells an agent its name, scopes and channels.
func (g *Gate) Self(_ context.Context, caller Caller, _ struct{}) (Self, error) {
	c, err := g.identify(caller, "whoami")
	if err != nil {
		return Self{}, err
	}
	self := Self{c.agent.Name, append([]config.Scope{}, c.agent.Scopes...), []SelfChannel{}}
	for _, spec := range c.cfg.Channels {
		if c.agent.Reaches(spec.ID) {
			self.Channels = append(self.Channels, SelfChannel{spec.ID, spec.Type})
		}
	}
	return self, nil
}
