// Package rule reads and judges the parts of a provider's mail rule.
//
// A part is decoded into values and encoded again from them, so what was judged
// is what the provider gets: no repeated or oddly cased key reaches it as one
// that we know. A field that we do not know is a risk.
package rule

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
)

// The risks, as the owner reads them.
const (
	Forwards  = "it forwards mail, from strangers too"
	Redirects = "it redirects mail, from strangers too"
	Deletes   = "it deletes mail, or files it as spam"
	Disguises = "it files received mail among what you wrote"
	Probes    = "it matches on what a message says or holds, which can reveal a stranger's words"
	MatchAll  = "it applies to all mail"
	Unknown   = "it holds a field that whogoes does not know"
)

// Field is one that a provider documents.
type Field struct {
	Name string
	// Read decodes the field's value. Of is the usual way.
	Read func(json.RawMessage) (any, error)
	// Risk is that of having the field at all, if any.
	Risk string
}

// Of reads a T, or nil for a value that providers treat as absent.
func Of[T any](raw json.RawMessage) (any, error) {
	var value T
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	if v := reflect.ValueOf(&value).Elem(); v.IsZero() || v.Kind() == reflect.Slice && v.Len() == 0 {
		return nil, nil
	}
	return value, nil
}

// Schema is the known fields of a rule's conditions, or of its actions.
type Schema []Field

// Part is a rule's conditions, or its actions.
type Part map[string]any

// Read decodes a JSON object, spelling known fields as the provider does.
func (s Schema) Read(raw json.RawMessage) (Part, error) {
	part := Part{}
	if !Given(raw) {
		return part, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') || !json.Valid(raw) {
		return nil, fault.Invalid.Errorf("a rule's criteria and actions must each be one JSON object")
	}
	seen := map[string]bool{}
	for decoder.More() {
		key, err := decoder.Token()
		var encoded json.RawMessage
		if err == nil {
			err = decoder.Decode(&encoded)
		}
		if err != nil {
			return nil, fault.Invalid.Errorf("a rule is not JSON: %w", err)
		}
		field := s.field(fmt.Sprint(key))
		if seen[strings.ToLower(field.Name)] {
			return nil, fault.Invalid.Errorf("a rule names %.64q twice; give it once", field.Name)
		}
		seen[strings.ToLower(field.Name)] = true
		value, err := field.Read(encoded)
		if err != nil {
			return nil, fault.Invalid.Errorf("a rule's %.64q has the wrong type; see the provider's API", field.Name)
		}
		if value != nil {
			part[field.Name] = value
		}
	}
	return part, nil
}

// Given reports whether raw holds a value.
func Given(raw json.RawMessage) bool {
	text := string(bytes.TrimSpace(raw))
	return text != "" && text != "null"
}

func (s Schema) field(name string) Field {
	if i := slices.IndexFunc(s, func(f Field) bool { return strings.EqualFold(f.Name, name) }); i >= 0 {
		return s[i]
	}
	return Field{Name: name, Read: Of[any], Risk: Unknown}
}

// Risks returns those of the fields that a part has.
func (s Schema) Risks(p Part) []string {
	var risks []string
	for name := range p {
		if risk := s.field(name).Risk; risk != "" {
			risks = append(risks, risk)
		}
	}
	return risks
}

// Add copies in what flags ask for, and refuses a field that is already there.
func (p Part) Add(flags Part) error {
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		if _, taken := p[name]; taken {
			return fault.Invalid.Errorf("%s is given both as a flag and in the raw object; give it once", name)
		}
		p[name] = flags[name]
	}
	return nil
}

// Text returns a field that was read as a string.
func (p Part) Text(name string) string {
	text, _ := p[name].(string)
	return text
}

// Texts returns a field that was read as a list of strings.
func (p Part) Texts(name string) []string {
	texts, _ := p[name].([]string)
	return texts
}

// String shows a part on one line, with its values quoted.
func (p Part) String() string {
	var fields []string
	for _, name := range slices.Sorted(maps.Keys(p)) {
		value, _ := json.Marshal(p[name]) // it came from JSON
		if !isMadeOf(name, "") {
			name = fmt.Sprintf("%q", name)
		}
		fields = append(fields, name+" "+string(value))
	}
	return strings.Join(fields, ", ")
}

// IsAddress reports whether a loose match on text can only be about an address.
// Other text also matches display names, or holds search operators.
func IsAddress(text string) bool {
	local, host, _ := strings.Cut(strings.TrimPrefix(text, "*"), "@")
	// To Gmail a leading "-" means everyone else.
	return (local == "" || isMadeOf(local, "._+-") && local[0] != '-') && isMadeOf(host, ".-") && strings.Contains(strings.Trim(host, "."), ".")
}

func isMadeOf(text, marks string) bool {
	return text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"+marks) == ""
}

// CheckAction refuses a spec whose action is unknown or lacks its argument.
func CheckAction(spec channel.FilterSpec) error {
	switch {
	case !slices.Contains([]string{"", "delete", "archive", "label", "markRead", "forward"}, spec.Action):
		return fault.Invalid.Errorf("%.64q is not a rule's action; use delete, archive, label, markRead or forward", spec.Action)
	case spec.Action == "label" && spec.LabelID == "":
		return fault.Invalid.Errorf("the action label needs --label-id")
	case spec.Action == "forward" && spec.ForwardTo == "":
		return fault.Invalid.Errorf("the action forward needs --forward-to")
	}
	return nil
}

// Finish encodes a filter's whole rule, and leaves each of its risks once.
func Finish(f channel.Filter, whole any) (channel.Filter, error) {
	raw, err := json.Marshal(whole)
	if err != nil {
		return channel.Filter{}, fault.Internal.Errorf("encoding a rule: %w", err)
	}
	slices.Sort(f.Risks)
	f.Raw, f.Risks = raw, slices.Compact(f.Risks)
	return f, nil
}
