package command

import (
	"bytes"
	"encoding/json"
	"slices"
)

// closed makes a schema refuse the fields that it does not list. JSON Schema
// lets them through, so "Amount" would pass a limit that was set on "amount".
func closed(raw json.RawMessage) (json.RawMessage, error) {
	d := json.NewDecoder(bytes.NewReader(raw))
	d.UseNumber()
	var schema any
	if err := d.Decode(&schema); err != nil {
		return nil, err
	}
	closeObjects(schema)
	return json.Marshal(schema)
}

// closeObjects leaves alone a schema that says itself what else may come, or
// that may list more fields elsewhere.
func closeObjects(value any) {
	schema, _ := value.(map[string]any)
	if schema == nil || slices.ContainsFunc([]string{"$ref", "allOf", "anyOf", "oneOf", "if", "dependencies", "dependentSchemas"}, has(schema)) {
		return
	}
	closeObjects(schema["items"])
	properties, listed := schema["properties"].(map[string]any)
	for _, property := range properties {
		closeObjects(property)
	}
	if listed && !slices.ContainsFunc([]string{"additionalProperties", "unevaluatedProperties"}, has(schema)) {
		schema["additionalProperties"] = false
	}
}

func has(schema map[string]any) func(keyword string) bool {
	return func(keyword string) bool { return schema[keyword] != nil }
}
