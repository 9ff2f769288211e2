package connect

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlFile is TOML that is changed by splicing its text, and read again after
// each change. After its first error it changes no more.
type tomlFile struct {
	text       string
	values     map[string]any
	statements []statement
	err        error
}

// statement is a table's header, or a key with its value.
type statement struct {
	header bool
	// table is the header that it is under, or is. Path is that with its own key.
	table, path []string
	// value and valueEnd bound its value, and start and end its whole lines.
	start, value, valueEnd, end int
}

func (p *plan) editTOML(path string, edit func(*tomlFile)) error {
	return p.edit(path, func(text string) (string, error) {
		doc := &tomlFile{text: text}
		if err := doc.parse(); err != nil {
			return "", err
		}
		edit(doc)
		return doc.text, doc.err
	})
}

func (f *tomlFile) fail(format string, args ...any) {
	f.err = cmp.Or(f.err, fmt.Errorf(format, args...))
}

func (f *tomlFile) parse() error {
	f.values, f.statements = nil, nil
	if err := toml.Unmarshal([]byte(f.text), &f.values); err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			return fmt.Errorf("line %d: %w", line, err)
		}
		return err
	}
	var parser unstable.Parser
	var table []string
	for parser.Reset([]byte(f.text)); parser.NextExpression(); {
		node := parser.Expression()
		s := statement{header: node.Kind != unstable.KeyValue}
		var key []string
		for parts := node.Key(); parts.Next(); {
			part := parts.Node()
			key, s.value = append(key, string(part.Data)), int(part.Raw.Offset+part.Raw.Length)
		}
		s.start = strings.LastIndexByte(f.text[:s.value], '\n') + 1
		if s.valueEnd = s.value; s.header {
			table, key = key, nil
		} else {
			s.value = len(f.text) - len(strings.TrimLeft(f.text[s.value:], " \t="))
			s.valueEnd = int(node.Raw.Offset + node.Raw.Length)
		}
		_, rest, _ := strings.Cut(f.text[s.valueEnd:], "\n")
		s.table, s.path, s.end = table, slices.Concat(table, key), len(f.text)-len(rest)
		f.statements = append(f.statements, s)
	}
	return parser.Error()
}

func (f *tomlFile) splice(start, end int, with string, path []string) {
	if f.err == nil {
		if f.text = f.text[:start] + with + f.text[end:]; f.parse() != nil {
			f.unchangeable(path)
		}
	}
}

func (f *tomlFile) unchangeable(path []string) {
	f.fail("%s is not under a [table] header of its own, which is the only form that can be changed in place", dotted(path))
}

func (f *tomlFile) get(path ...string) any {
	var at any = f.values
	for _, key := range path {
		table, _ := at.(map[string]any)
		at = table[key]
	}
	return at
}

// set gives a key a string, or a list of them, making its table if need be.
func (f *tomlFile) set(value any, path ...string) {
	if literal(f.get(path...)) == literal(value) {
		return
	}
	table, newline := path[:len(path)-1], lineEnd(f.text)
	line, at := dotted(path[len(table):])+" = "+literal(value)+newline, -1
	if len(table) == 0 {
		at = 0
	}
	for _, s := range f.statements {
		switch {
		case !s.header && slices.Equal(s.path, path):
			f.splice(s.value, s.valueEnd, literal(value), path)
			return
		case !s.header && slices.Equal(s.path, table) && f.text[s.value] == '{':
			f.setInline(s, value, path)
			return
		case slices.Equal(s.table, table):
			at = s.end
		}
	}
	if at < 0 {
		if at, line = len(f.text), "["+dotted(table)+"]"+newline+line; at > 0 {
			line = newline + line
		}
	}
	if at > 0 && f.text[at-1] != '\n' {
		line = newline + line
	}
	f.splice(at, at, line, path)
}

// setInline adds a key to a table in braces, as env often is.
func (f *tomlFile) setInline(table statement, value any, path []string) {
	pair := " " + dotted(path[len(table.path):]) + " = " + literal(value)
	if others, _ := f.get(table.path...).(map[string]any); len(others) > 0 {
		pair += ","
	}
	f.splice(table.value+1, table.value+1, pair, table.path)
}

func (f *tomlFile) removeKey(path ...string) {
	if i := slices.IndexFunc(f.statements, func(s statement) bool { return slices.Equal(s.path, path) }); i >= 0 {
		f.splice(f.statements[i].start, f.statements[i].end, "", path)
	}
}

// removeTable removes a table and those within it, each with the blank line above it.
func (f *tomlFile) removeTable(path ...string) {
	newline := lineEnd(f.text)
	for _, s := range slices.Backward(f.statements) {
		if len(s.path) >= len(path) && slices.Equal(s.path[:len(path)], path) {
			if above := f.text[:s.start]; s.header && (above == newline || strings.HasSuffix(above, newline+newline)) {
				s.start -= len(newline)
			}
			f.splice(s.start, s.end, "", path)
		}
	}
	if f.get(path...) != nil {
		f.unchangeable(path)
	}
}

func dotted(path []string) string {
	keys := slices.Clone(path)
	for i, key := range keys {
		if key == "" || strings.Trim(key, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") != "" {
			keys[i] = literal(key)
		}
	}
	return strings.Join(keys, ".")
}

// literal writes a string or a list of strings, which TOML spells as JSON does.
func literal(value any) string {
	// What has no JSON, such as NaN, is only ever compared with what has.
	raw, _ := json.Marshal(value)
	return string(raw)
}
