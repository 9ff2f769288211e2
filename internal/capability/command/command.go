// Package command gates a program of the owner's own.
//
// The payload arrives on the program's stdin, as JSON that holds exactly the
// fields on the card. What runs is a private copy of the bytes that the owner
// accepted, so the file cannot be swapped between the check and the start. The
// pin covers that one file, and not its interpreter or what it loads.
package command

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/capability"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/secret"
)

// Command is a capability with one action.
type Command struct {
	Name    string
	Spec    Spec
	Secrets *secret.Store
	// RunDir is a folder that only the gate can write to, for the copy that runs.
	RunDir string
}

// planned names the program too, so that an approval does not carry over to a
// version accepted later.
type planned struct {
	SHA256 string          `json:"sha256"`
	Input  json.RawMessage `json:"input"`
}

// Operations returns the one action.
func (c *Command) Operations() ([]capability.Operation, error) {
	op := capability.Operation{Name: c.Name, Summary: c.Spec.Summary, Schema: c.Spec.Schema, Plan: c.plan, Run: c.run}
	if op.Summary == "" {
		op.Summary = "Run the owner's program " + c.Name + "."
	}
	if len(op.Schema) == 0 {
		op.Schema = json.RawMessage(`{"type":"object"}`)
	}
	var err error
	op.Schema, err = closed(op.Schema)
	return []capability.Operation{op}, err
}

// Probe checks that the program is unchanged and that its secrets are there.
func (c *Command) Probe(context.Context) (string, error) {
	if err := c.copyProgram(io.Discard); err != nil {
		return "", err
	}
	_, err := c.secrets()
	return "", err
}

func (c *Command) plan(ctx context.Context, payload json.RawMessage) (capability.Plan, error) {
	object, err := capability.Parse(payload)
	if err != nil {
		return capability.Plan{}, err
	}
	if _, err := c.Probe(ctx); err != nil {
		return capability.Plan{}, err
	}
	plan := capability.Plan{Title: "Run " + c.Name, Facts: capability.Fields(object), Money: c.Spec.Money || c.Spec.CostField != ""}
	if c.Spec.Summary != "" {
		plan.Title += ": " + c.Spec.Summary
	}
	if value, ok := lookUp(object, c.Spec.CostField); ok {
		cost, err := capability.ParseAmount(fmt.Sprint(value))
		if err != nil {
			return capability.Plan{}, fault.Invalid.Errorf("%s: %w", c.Spec.CostField, err)
		}
		plan.Cost, plan.Amounts = &cost, []capability.Fact{{Name: c.Spec.CostField, Value: cost.String()}}
	}
	plan.Terms = terms(plan.Facts, c.Spec.CostField)
	input, err := encode(object)
	if err != nil {
		return capability.Plan{}, err
	}
	plan.Payload, err = encode(planned{c.Spec.SHA256, input})
	return plan, err
}

// terms leaves the cost to a grant's money limit. It adds the list of fields,
// so that a grant need not cover a later payload that adds "force": true.
func terms(facts []capability.Fact, costField string) []capability.Fact {
	names := []string{}
	for _, fact := range facts {
		names = append(names, fact.Name)
	}
	if len(names) == 0 {
		names = append(names, "(none)")
	}
	pinned := slices.DeleteFunc(slices.Clone(facts), func(f capability.Fact) bool { return f.Name == costField })
	return append(pinned, capability.Fact{Name: "only these fields", Value: strings.Join(names, ", ")})
}

func lookUp(value any, path string) (any, bool) {
	for key := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		if value = object[key]; value == nil {
			return nil, false
		}
	}
	return value, path != ""
}

// encode leaves "&" and "<" alone, for a script that reads its input simply.
func encode(value any) (json.RawMessage, error) {
	var text strings.Builder
	e := json.NewEncoder(&text)
	e.SetEscapeHTML(false)
	err := e.Encode(value)
	return json.RawMessage(strings.TrimSpace(text.String())), err
}
