package mcp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/gate"
)

// doing keeps the payload apart, so that none of its fields can be taken for ours.
type doing struct {
	Payload json.RawMessage `json:"payload,omitempty"`
	gate.Intent
}

// operationTools makes a tool of each operation that the agent's scopes reach.
func operationTools(ctx context.Context, client *api.Client) (tools []tool, _ error) {
	list, err := api.Operations.Call(ctx, client, struct{}{})
	for _, op := range list.Operations {
		t := tool{name: toolName(op.Name), title: op.Name, about: op.Summary, tailor: func(in *jsonschema.Schema, _ gate.Self) error {
			if !op.Action {
				drop(in, "key", "why")
			}
			return nest(in, op.Schema)
		}}
		if op.Action {
			t.effect = reachesOut
			t.about += "\nUnless a standing grant covers it, this is held for the owner, and comes back as an error with a link: it has not happened yet."
		}
		tools = append(tools, calling(func(ctx context.Context, client *api.Client, d doing) (gate.Did, error) {
			return api.Do.Call(ctx, client, gate.Doing{Name: op.Name, Payload: d.Payload, Intent: d.Intent})
		}, t))
	}
	return tools, err
}

// maxName leaves room for a client's "mcp__whogoes__" within the 64 characters that models take.
const maxName = 50

// toolName turns schwab.accounts into do_schwab_accounts. A name that could be
// confused with another's gets a hash, so that a tool never changes its meaning.
func toolName(operation string) string {
	name := "do_" + strings.Map(func(r rune) rune {
		if r == '-' || r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return r
		}
		return '_'
	}, operation)
	// The first underscore then stands for the dot, and any other for itself.
	capability, rest, _ := strings.Cut(name[len("do_"):], "_")
	exact := operation == strings.TrimSuffix(capability+"."+rest, ".") && !strings.HasSuffix(name, "_")
	if exact && len(name) <= maxName {
		return name
	}
	return fmt.Sprintf("%.*s_%.3x", maxName-7, name, sha256.Sum256([]byte(operation)))
}

// nest makes an operation's schema that of the payload, and fails if it is no schema.
func nest(in *jsonschema.Schema, raw json.RawMessage) error {
	var tree any
	if err := json.Unmarshal(raw, &tree); err != nil {
		return err
	}
	if root, ok := tree.(map[string]any); ok {
		delete(root, "$schema")
		delete(root, "$id")
	}
	repoint(tree)
	payload := new(jsonschema.Schema)
	moved, err := json.Marshal(tree)
	if err = cmp.Or(err, json.Unmarshal(moved, payload)); err != nil {
		return err
	}
	if in.Properties["payload"] = payload; len(payload.Required) > 0 {
		in.Required = append(in.Required, "payload")
	}
	_, err = in.Resolve(nil)
	return err
}

// repoint keeps a schema's references to its own parts true in its new place.
func repoint(tree any) {
	switch tree := tree.(type) {
	case []any:
		for _, item := range tree {
			repoint(item)
		}
	case map[string]any:
		if ref, _ := tree["$ref"].(string); ref == "#" || strings.HasPrefix(ref, "#/") {
			tree["$ref"] = "#/properties/payload" + ref[1:]
		}
		for _, value := range tree {
			repoint(value)
		}
	}
}
