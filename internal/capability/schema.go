package capability

import (
	"encoding/json"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/shopspring/decimal"

	"github.com/whogoes/whogoes/internal/fault"
)

// Check refuses a payload that does not fit the operation's schema.
func (op Operation) Check(payload json.RawMessage) error {
	var value any
	if err := json.Unmarshal(payload, &value); err != nil {
		return fault.Invalid.Errorf("the payload is not valid JSON: %w", err)
	}
	if _, ok := value.(map[string]any); !ok {
		return fault.Invalid.Errorf("the payload must be one JSON object")
	}
	var schema jsonschema.Schema
	var resolved *jsonschema.Resolved
	err := json.Unmarshal(op.Schema, &schema)
	if err == nil {
		EachSchema(&schema, func(s *jsonschema.Schema) { exactMultiples(s, value) })
		resolved, err = schema.Resolve(nil)
	}
	if err != nil {
		return fault.Unsupported.Errorf("the schema of %s is not valid (%w); the owner must add it again", op.Name, err)
	}
	if err := resolved.Validate(value); err != nil {
		return fault.Invalid.Errorf("the payload does not fit %s: %s; `whogoes do` shows its schema", op.Name, plainly(err))
	}
	return nil
}

// EachSchema visits all the schemas inside one, and then that one.
func EachSchema(s *jsonschema.Schema, visit func(*jsonschema.Schema)) {
	if s == nil {
		return
	}
	for _, list := range [][]*jsonschema.Schema{
		{s.Items, s.AdditionalItems, s.UnevaluatedItems, s.Contains, s.AdditionalProperties, s.UnevaluatedProperties, s.PropertyNames, s.Not, s.If, s.Then, s.Else},
		s.AllOf, s.AnyOf, s.OneOf, s.PrefixItems, s.ItemsArray,
	} {
		for _, inner := range list {
			EachSchema(inner, visit)
		}
	}
	for _, named := range []map[string]*jsonschema.Schema{s.Properties, s.PatternProperties, s.Defs, s.Definitions, s.DependentSchemas, s.DependencySchemas} {
		for _, inner := range named {
			EachSchema(inner, visit)
		}
	}
	visit(s)
}

// exactMultiples spares the payload's true multiples the validator's test,
// which divides floats and so finds 19.99 no multiple of 0.01.
func exactMultiples(s *jsonschema.Schema, payload any) {
	if s.MultipleOf == nil || *s.MultipleOf <= 0 {
		return
	}
	step := decimal.NewFromFloat(*s.MultipleOf)
	var multiples []any
	eachNumber(payload, func(n float64) {
		if decimal.NewFromFloat(n).Mod(step).IsZero() {
			multiples = append(multiples, n)
		}
	})
	if len(multiples) > 0 {
		s.AllOf = append(s.AllOf, &jsonschema.Schema{If: &jsonschema.Schema{Enum: multiples}, Else: &jsonschema.Schema{MultipleOf: s.MultipleOf}})
		s.MultipleOf = nil
	}
}

func eachNumber(value any, visit func(float64)) {
	switch v := value.(type) {
	case float64:
		visit(v)
	case []any:
		for _, item := range v {
			eachNumber(item, visit)
		}
	case map[string]any:
		for _, field := range v {
			eachNumber(field, visit)
		}
	}
}

var (
	fieldInPath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/properties/([^/]+)`) })
	comparison  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\w+): (-?\d+/\d+) (is [a-z ]+) (-?\d+\.\d+)$`) })
)

// plainly rewords the validator, which names each schema on its way and writes 19.99 as a fraction.
func plainly(err error) string {
	text, where := err.Error(), ""
	for strings.HasPrefix(text, "validating ") {
		where, text, _ = strings.Cut(text, ": ")
	}
	if m := comparison().FindStringSubmatch(text); m != nil {
		fraction, _ := new(big.Rat).SetString(m[2]) // a Rat wrote it
		n, _ := fraction.Float64()
		text = strconv.FormatFloat(n, 'f', -1, 64) + " " + m[3] + " " + strings.TrimSuffix(strings.TrimRight(m[4], "0"), ".")
	}
	text = strings.NewReplacer("<invalid reflect.Value>", "null", "unexpected additional properties", "it takes no field").Replace(text)
	var fields []string
	for _, m := range fieldInPath().FindAllStringSubmatch(where, -1) {
		fields = append(fields, m[1])
	}
	return strings.TrimPrefix(strings.Join(fields, ".")+": "+text, ": ")
}
