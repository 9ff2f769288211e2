package gate

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/capability"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

const (
	// capabilityKind starts a request's kind, so that no capability can be named like ours.
	capabilityKind = "do "
	// maxPayload is about as much as an owner can check on a card.
	maxPayload = 16 << 10
)

// Operations is what an agent may ask of the capabilities.
type Operations struct {
	Operations []Operation `json:"operations"`
}

// Operation describes one thing that a capability does.
type Operation struct {
	Name    string          `json:"name"`
	Summary string          `json:"summary"`
	Action  bool            `json:"action" jsonschema:"it waits for the owner, whereas a read answers at once"`
	Schema  json.RawMessage `json:"schema"`
}

// Operations lists the operations that the caller's scopes reach.
func (g *Gate) Operations(_ context.Context, caller Caller, _ struct{}) (Operations, error) {
	c, err := g.identify(caller, "do")
	if err != nil {
		return Operations{}, err
	}
	list := Operations{[]Operation{}}
	for _, spec := range c.cfg.Capabilities {
		ops, err := c.operations(spec)
		if err != nil {
			g.Log.Warn("leaving out a capability", "name", spec.Name, "error", err)
		}
		for _, op := range ops {
			if c.agent.Has(scopeOf(op)) {
				list.Operations = append(list.Operations, Operation{op.Name, op.Summary, op.Read == nil, op.Schema})
			}
		}
	}
	return list, nil
}

func scopeOf(op capability.Operation) config.Scope {
	if op.Read != nil {
		return config.Accounts
	}
	return config.Propose
}

func (g *Gate) capability(spec config.Capability) (capability.Capability, error) {
	return open(g, spec, func() (capability.Capability, error) { return g.OpenCapability(spec) })
}

func (c *call) operations(spec config.Capability) ([]capability.Operation, error) {
	opened, err := c.capability(spec)
	if err != nil {
		return nil, err
	}
	return opened.Operations()
}

// operation finds an operation that the agent's scopes reach.
func (c *call) operation(ctx context.Context, name string) (capability.Operation, error) {
	owner, _, _ := strings.Cut(name, ".")
	if spec, ok := config.Find(c.cfg.Capabilities, c.cfg.CapabilityName(owner)); ok {
		ops, err := c.operations(spec)
		if err != nil {
			return capability.Operation{}, err
		}
		if i := slices.IndexFunc(ops, func(op capability.Operation) bool { return strings.EqualFold(op.Name, name) }); i >= 0 {
			return ops[i], c.need(ctx, scopeOf(ops[i]))
		}
	}
	return capability.Operation{}, fault.NotFound.Errorf("there is no operation %.64q; `whogoes do` lists them", name)
}

// Doing asks for a capability's operation.
type Doing struct {
	Name    string          `json:"name"`
	Payload json.RawMessage `json:"payload,omitempty" jsonschema:"as the operation's schema says"`
	Intent
}

// Did is an operation's result.
type Did struct {
	OK        bool            `json:"ok"`
	Name      string          `json:"name"`
	Result    json.RawMessage `json:"result"`
	RequestID string          `json:"request_id,omitempty"`
}

// Do answers a read at once. An action runs only as the owner approved it, on
// its card or by a standing grant.
func (g *Gate) Do(ctx context.Context, caller Caller, d Doing) (Did, error) {
	c, err := g.admit(ctx, caller, "do", "")
	if err != nil {
		return Did{}, err
	}
	op, err := c.operation(ctx, d.Name)
	if err != nil {
		return Did{}, err
	}
	c.action = capabilityKind + op.Name
	if len(d.Payload) == 0 {
		d.Payload = json.RawMessage("{}")
	}
	if len(d.Payload) > maxPayload {
		return Did{}, fault.TooLarge.Errorf("a payload is at most %d KiB", maxPayload>>10)
	}
	if d.Payload, err = respelled(op, d.Payload); err != nil {
		return Did{}, err
	}
	if err := op.Check(d.Payload); err != nil {
		return Did{}, err
	}
	if op.Read == nil {
		return carryOut[Did](ctx, c, d.Intent, d.Payload, func() (proposal, error) { return planAction(ctx, op, d.Payload) })
	}
	if err := c.record(ctx, hub.Entry{Outcome: hub.OK}); err != nil {
		return Did{}, err
	}
	result, err := op.Read(ctx, d.Payload)
	if err != nil {
		return Did{}, err
	}
	raw, err := json.Marshal(result)
	return Did{OK: true, Name: op.Name, Result: raw}, err
}

func respelled(op capability.Operation, payload json.RawMessage) (json.RawMessage, error) {
	if op.Respell == nil {
		return payload, nil
	}
	fields, err := capability.Parse(payload)
	if err != nil {
		return nil, err
	}
	op.Respell(fields)
	return json.Marshal(fields)
}

func planAction(ctx context.Context, op capability.Operation, payload json.RawMessage) (proposal, error) {
	plan, err := op.Plan(ctx, payload)
	if err != nil {
		return proposal{}, err
	}
	card := hub.Card{Title: plan.Title, Warnings: plan.Warnings, Standing: hub.StandingGrant, Money: plan.Money, Cost: plan.Cost}
	card.Facts, card.Terms, card.Amounts = cardFacts(plan.Facts), cardFacts(plan.Terms), cardFacts(plan.Amounts)
	return proposal{kind: capabilityKind + op.Name, payload: plan.Payload, card: card, lasts: plan.Expiry}, nil
}

func cardFacts(all []capability.Fact) (facts []hub.Fact) {
	for _, fact := range all {
		facts = append(facts, hub.Fact(fact))
	}
	return facts
}

func (c *call) runCapability(ctx context.Context, r hub.Request, payload json.RawMessage) (Did, error) {
	if _, err := persist(ctx, c.Gate, func() (policy.Set, error) { return c.policy(ctx, "") }); err != nil {
		return Did{}, err
	}
	op, err := c.operation(ctx, strings.TrimPrefix(r.Kind, capabilityKind))
	if err != nil {
		return Did{}, err
	}
	result, err := op.Run(ctx, payload)
	if err != nil {
		return Did{}, err
	}
	raw, err := json.Marshal(result)
	if err != nil {
		return Did{}, fault.Uncertain.Errorf("it ran, but its result cannot be kept: %w", err)
	}
	return Did{true, op.Name, raw, r.ID}, nil
}
