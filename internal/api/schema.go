package api

import (
	"encoding/json"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/whogoes/whogoes/internal/gate"
)

// Schema returns the JSON Schema of what an operation takes or gives.
func Schema(t reflect.Type) (*jsonschema.Schema, error) {
	stranger, err := jsonschema.For[stranger](nil)
	if err != nil {
		return nil, err
	}
	// Most of these types write or read their own JSON.
	return jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[gate.Stranger]():   stranger,
		reflect.TypeFor[json.RawMessage](): {Description: "any JSON value"},
		reflect.TypeFor[gate.Span]():       {Types: []string{"string", "number"}},
		reflect.TypeFor[gate.Flag]():       {Types: []string{"boolean", "string"}},
	}})
}

// stranger is gate.Stranger with its embedded type renamed. Reflection would take
// that type's name to hide its field Sender, which JSON does not.
type stranger struct {
	Channel string `json:"channel"`
	knocker
}

type knocker = gate.Sender
