package command

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/whogoes/whogoes/internal/capability"
	"github.com/whogoes/whogoes/internal/fault"
)

const draft7, draft2020 = "http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"

// dialect returns the name by which the validator knows a $schema, or "".
// Draft 7 reads the two before it too, or refuses what has changed.
func dialect(name string) string {
	switch _, version, _ := strings.Cut(strings.TrimSuffix(name, "#"), "://json-schema.org/"); version {
	case "draft-04/schema", "draft-06/schema", "draft-07/schema", "schema":
		return draft7
	case "draft/2020-12/schema":
		return draft2020
	}
	return ""
}

// checkSchema refuses now what would later refuse every payload, or silently limit none.
func checkSchema(raw json.RawMessage, costField string) error {
	if len(raw) == 0 {
		return nil
	}
	var schema jsonschema.Schema
	err := json.Unmarshal(raw, &schema)
	if err == nil {
		_, err = schema.Resolve(nil)
	}
	switch {
	case err != nil:
		return fault.Invalid.Errorf("the schema is not a valid JSON Schema: %w", err)
	case !bytes.HasPrefix(bytes.TrimSpace(raw), []byte("{")), schema.Type != "" && schema.Type != "object":
		return fault.Invalid.Errorf(`a payload is an object, so the schema's type must be "object"`)
	case schema.Schema != "" && dialect(schema.Schema) == "":
		return fault.Invalid.Errorf("the schema's $schema is not a draft that whogoes checks; use %s or %s", draft2020, draft7)
	}
	var unknown []string
	capability.EachSchema(&schema, func(s *jsonschema.Schema) { unknown = append(unknown, unknownWords(s)...) })
	if len(unknown) > 0 {
		return fault.Invalid.Errorf("JSON Schema has no %.64q, so it would not be checked; correct it, or start a note's keyword with x-", slices.Min(unknown))
	}
	if first, _, _ := strings.Cut(costField, "."); first != "" && len(schema.Properties) > 0 && schema.Properties[first] == nil && schema.Ref == "" && schema.AllOf == nil {
		return fault.Invalid.Errorf("the schema lists no field %.64q; give --cost-field as one of its properties", first)
	}
	return nil
}

// unknownWords returns a schema's misspelt keywords and types.
func unknownWords(s *jsonschema.Schema) []string {
	keywords := slices.DeleteFunc(slices.Collect(maps.Keys(s.Extra)), func(keyword string) bool { return strings.HasPrefix(keyword, "x-") })
	types := slices.DeleteFunc(append([]string{s.Type}, s.Types...), func(name string) bool {
		return slices.Contains([]string{"", "object", "array", "string", "number", "integer", "boolean", "null"}, name)
	})
	return append(keywords, types...)
}

// closed makes a schema refuse the fields that it does not list. JSON Schema
// lets them through, so "Amount" would pass a limit that was set on "amount".
func closed(raw json.RawMessage) (json.RawMessage, error) {
	d := json.NewDecoder(bytes.NewReader(raw))
	d.UseNumber()
	var schema map[string]any
	if err := d.Decode(&schema); err != nil {
		return nil, err
	}
	if name, ok := schema["$schema"].(string); ok {
		schema["$schema"] = cmp.Or(dialect(name), name)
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
		required, _ := schema["required"].([]any)
		for _, field := range required {
			if name, ok := field.(string); ok && properties[name] == nil {
				properties[name] = map[string]any{}
			}
		}
	}
}

func has(schema map[string]any) func(keyword string) bool {
	return func(keyword string) bool { return schema[keyword] != nil }
}
