package capability

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/whogoes/whogoes/internal/fault"
)

const maxDepth = 16

// Parse reads a payload that has only one reading: an object of sound text, in
// which no two keys differ only by case, since some parsers ignore it. Numbers
// are json.Number, so that they keep their digits.
func Parse(payload json.RawMessage) (map[string]any, error) {
	d := json.NewDecoder(bytes.NewReader(payload))
	d.UseNumber()
	value, err := parseValue(d, 0)
	if err != nil {
		return nil, fault.Invalid.Errorf("the payload cannot be read: %w", err)
	}
	object, ok := value.(map[string]any)
	if _, err := d.Token(); !ok || !errors.Is(err, io.EOF) {
		return nil, fault.Invalid.Errorf("the payload must be one JSON object")
	}
	return object, nil
}

func nextToken(d *json.Decoder) (json.Token, error) {
	token, err := d.Token()
	// The decoder puts this character in place of bad UTF-8 and lone surrogates.
	if text, ok := token.(string); ok && strings.ContainsRune(text, utf8.RuneError) {
		return nil, errors.New("it holds broken text; send it as UTF-8")
	}
	return token, err
}

func parseValue(d *json.Decoder, depth int) (any, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("it is nested more than %d deep", maxDepth)
	}
	token, err := nextToken(d)
	switch token {
	case json.Delim('{'):
		return parseObject(d, depth)
	case json.Delim('['):
		list := []any{}
		for d.More() {
			item, err := parseValue(d, depth+1)
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		_, err = d.Token()
		return list, err
	}
	return token, err
}

func parseObject(d *json.Decoder, depth int) (any, error) {
	object, seen := map[string]any{}, map[string]bool{}
	for d.More() {
		token, err := nextToken(d)
		if err != nil {
			return nil, err
		}
		key, _ := token.(string) // the decoder allows nothing else here
		folded := strings.ToLower(strings.ToUpper(key))
		if seen[folded] {
			return nil, fmt.Errorf("it has the field %.64q twice", key)
		}
		seen[folded] = true
		if object[key], err = parseValue(d, depth+1); err != nil {
			return nil, err
		}
	}
	_, err := d.Token()
	return object, err
}

// Decode reads a payload as Parse does, into a struct that has all its fields.
func Decode(payload json.RawMessage, out any) error {
	if _, err := Parse(payload); err != nil {
		return err
	}
	d := json.NewDecoder(bytes.NewReader(payload))
	d.DisallowUnknownFields()
	if err := d.Decode(out); err != nil {
		return fault.Invalid.Errorf("the payload does not fit: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// Fields lists every value in a parsed payload, under names such as
// "items[0].sku". Different payloads give different lists.
func Fields(object map[string]any) []Fact {
	if len(object) == 0 {
		return nil
	}
	return appendFields(nil, "", object)
}

func appendFields(facts []Fact, path string, value any) []Fact {
	switch v := value.(type) {
	case map[string]any:
		if len(v) == 0 {
			return append(facts, Fact{path, "{}"})
		}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			name := key
			if key == "" || strings.Trim(key, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") != "" {
				name = strconv.Quote(key)
			}
			facts = appendFields(facts, strings.TrimPrefix(path+"."+name, "."), v[key])
		}
		return facts
	case []any:
		if len(v) == 0 {
			return append(facts, Fact{path, "[]"})
		}
		for i, item := range v {
			facts = appendFields(facts, fmt.Sprintf("%s[%d]", path, i), item)
		}
		return facts
	case string:
		// Text is quoted where it could pass for something else, or hide something.
		if quoted := strconv.Quote(v); v == "" || v != strings.TrimSpace(v) || len(quoted) != len(v)+2 || json.Valid([]byte(v)) {
			v = quoted
		}
		return append(facts, Fact{path, v})
	case nil:
		return append(facts, Fact{path, "null"})
	}
	return append(facts, Fact{path, fmt.Sprint(value)})
}

// ParseAmount reads an amount that is not negative. It takes no exponent, with
// which a few bytes could ask for a billion digits.
func ParseAmount(text string) (decimal.Decimal, error) {
	if len(text) <= 32 && strings.Trim(text, "0123456789.") == "" {
		if amount, err := decimal.NewFromString(text); err == nil {
			return amount, nil
		}
	}
	return decimal.Zero, fault.Invalid.Errorf("%.40q is not a plain amount such as 12.50, with no sign or separator", text)
}
