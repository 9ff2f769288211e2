package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// DecodeJSON reads one JSON value strictly. Its error names the key or the line.
func DecodeJSON(raw []byte, into any) error {
	raw, err := Text(raw)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d is not valid JSON: %w", 1+bytes.Count(raw[:syntax.Offset], []byte("\n")), err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return errors.New("it must be a JSON object")
		}
		return fmt.Errorf("%s: found a JSON %s where %s belongs", keyPath(wrong.Field), wrong.Value, jsonForm(wrong.Type))
	}
	switch {
	case err == nil && len(bytes.TrimSpace(raw[decoder.InputOffset():])) > 0:
		return errors.New("something follows the end of the JSON")
	case err == nil:
		return repeatedKey(json.NewDecoder(bytes.NewReader(raw)))
	case strings.HasSuffix(err.Error(), "EOF"):
		return errors.New("the JSON is empty or ends too soon")
	}
	return errors.New(strings.Replace(err.Error(), "json: unknown field", "unknown key", 1))
}

// keyPath drops the names of embedded structs, which the decoder counts as keys.
func keyPath(field string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(field, "."), func(key string) bool { return strings.IndexFunc(key, unicode.IsUpper) == 0 }), ".")
}

func jsonForm(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case zero.CanInt(), zero.CanUint():
		return "a whole number such as 5"
	case zero.CanFloat():
		return "a number"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Slice:
		return "a list in [ ]"
	case t.Kind() == reflect.Struct, t.Kind() == reflect.Map:
		return "an object in { }"
	}
	return "text in quotes"
}

// ErrRepeatedKey comes from DecodeJSON once it has decoded the rest, and the last of the two.
var ErrRepeatedKey = errors.New("a key is there twice")

// repeatedKey reads one valid value, and refuses an object that has a key twice.
// The decoder would drop the first without a word, and the next save would erase it.
func repeatedKey(decoder *json.Decoder) error {
	decoder.UseNumber()
	open, err := decoder.Token()
	if _, nested := open.(json.Delim); !nested {
		return err
	}
	seen := map[json.Token]bool{}
	for decoder.More() {
		if open == json.Delim('{') {
			key, err := decoder.Token()
			if err != nil {
				return err
			}
			if seen[key] {
				return fmt.Errorf("%w: %.64q", ErrRepeatedKey, key)
			}
			seen[key] = true
		}
		if err := repeatedKey(decoder); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}
