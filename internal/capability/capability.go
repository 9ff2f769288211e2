// Package capability is the contract between the gate and anything that an
// agent may ask to have done in the owner's name.
//
// A capability is a list of operations. A read answers at once. An action is
// planned first, shown to the owner, and run at most once, exactly as planned.
package capability

import (
	"context"
	"encoding/json"
	"time"

	"github.com/shopspring/decimal"
)

// Capability offers operations. Listing them does no I/O beyond local files.
type Capability interface {
	Operations() ([]Operation, error)
	// Probe checks that it can be used. A warning names trouble ahead.
	Probe(ctx context.Context) (warning string, err error)
}

// Operation is a read, which has Read, or an action, which has Plan and Run.
type Operation struct {
	// Name is what an agent asks for: "schwab.accounts", or "deploy".
	Name    string
	Summary string
	// Schema is the JSON Schema of the payload. The gate checks it first.
	Schema json.RawMessage
	// Respell, if set, first gives a payload's fields the schema's spelling.
	Respell func(fields map[string]any)

	Read func(ctx context.Context, payload json.RawMessage) (any, error)
	// Plan checks a payload, before the owner is bothered, and changes nothing.
	Plan func(ctx context.Context, payload json.RawMessage) (Plan, error)
	// Run carries out Plan.Payload once. It fails with fault.Uncertain if the
	// action may have happened; any other error means that it did not, or failed.
	Run func(ctx context.Context, planned json.RawMessage) (any, error)
}

// Plan is an action as the owner will see it and as it will run.
type Plan struct {
	// Payload is all that Run needs, resolved. The same request gives the same bytes.
	Payload json.RawMessage
	// Title says in plain words what will happen.
	Title    string
	Facts    []Fact
	Warnings []string
	// Money makes approval take a fresh passkey or the password.
	Money bool
	// Cost is the most that it can spend or sell, or nil if there is no bound.
	Cost *decimal.Decimal
	// Terms are the fields that a standing grant can pin, with their values.
	Terms []Fact
	// Amounts decide the cost. A grant pins them too, unless it limits the money.
	Amounts []Fact
	// Expiry shortens the time that the owner has to decide.
	Expiry time.Duration
}

// Fact is one named value on a card.
type Fact struct {
	Name, Value string
}
