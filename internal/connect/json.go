package connect

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// jsonFile is JSON, perhaps with comments, that is changed by splicing its text.
// After its first error it changes no more.
type jsonFile struct {
	text string
	root hujson.Value
	err  error
}

func (p *plan) editJSON(path string, edit func(*jsonFile)) error {
	return p.edit(path, func(text string) (string, error) {
		if strings.TrimSpace(text) == "" {
			if p.Remove {
				return text, nil
			}
			text = "{}\n"
		}
		doc := &jsonFile{text: text}
		doc.splice(0, 0, "")
		if doc.err == nil && doc.root.Value.Kind() != '{' {
			doc.fail("it is not a JSON object")
		}
		edit(doc)
		return doc.text, doc.err
	})
}

func (f *jsonFile) fail(format string, args ...any) {
	f.err = cmp.Or(f.err, fmt.Errorf(format, args...))
}

func (f *jsonFile) splice(start, end int, with string) {
	if f.err == nil {
		f.text = f.text[:start] + with + f.text[end:]
		f.root, f.err = hujson.Parse([]byte(f.text))
	}
}

// walk follows a path as far as it exists, and returns the rest. Of two equal keys the last counts.
func (f *jsonFile) walk(path []string) (at *hujson.Value, rest []string) {
	at = &f.root
	for ; len(path) > 0; path = path[1:] {
		i := memberIndex(at, path[0])
		if i < 0 {
			break
		}
		at = &at.Value.(*hujson.Object).Members[i].Value
	}
	return at, path
}

func memberIndex(v *hujson.Value, key string) int {
	if object, ok := v.Value.(*hujson.Object); ok {
		for i, member := range slices.Backward(object.Members) {
			if isString(member.Name, key) {
				return i
			}
		}
	}
	return -1
}

func isString(v hujson.Value, s string) bool {
	literal, ok := v.Value.(hujson.Literal)
	return ok && literal.Kind() == '"' && literal.String() == s
}

func (f *jsonFile) has(path ...string) bool {
	_, rest := f.walk(path)
	return len(rest) == 0
}

// set gives a path a value, making the objects on the way.
func (f *jsonFile) set(value any, path ...string) {
	if f.err != nil {
		return
	}
	switch at, rest := f.walk(path); {
	case len(rest) == 0:
		old := at.Clone()
		if old.Minimize(); !bytes.Equal(old.Pack(), []byte(f.encode(value))) {
			f.splice(at.StartOffset, at.EndOffset, f.encode(value))
		}
	case at.Value.Kind() != '{':
		f.fail("%s is not an object", strings.Join(path[:len(path)-len(rest)], "."))
	case len(rest) == 1:
		f.add(at, f.encode(rest[0])+": "+f.encode(value))
	default:
		f.add(at, f.encode(rest[0])+": {}")
		f.set(value, path...)
	}
}

// include puts a string in a list, if it is not there.
func (f *jsonFile) include(item string, path ...string) {
	if !f.has(path...) {
		f.set([]string{}, path...)
	}
	at, _ := f.walk(path)
	if list, ok := at.Value.(*hujson.Array); !ok {
		f.fail("%s is not a list", strings.Join(path, "."))
	} else if !slices.ContainsFunc(list.Elements, func(v hujson.Value) bool { return isString(v, item) }) {
		f.add(at, f.encode(item))
	}
}

// exclude takes a string out of a list, and with the last one, the list.
func (f *jsonFile) exclude(item string, path ...string) {
	at, rest := f.walk(path)
	if list, ok := at.Value.(*hujson.Array); ok && len(rest) == 0 {
		if i := slices.IndexFunc(list.Elements, func(v hujson.Value) bool { return isString(v, item) }); i >= 0 {
			f.cut(at, i, path)
		}
	}
}

// remove takes a key out, and the objects that this empties.
func (f *jsonFile) remove(path ...string) {
	if len(path) > 0 && f.has(path...) {
		parent := path[:len(path)-1]
		at, _ := f.walk(parent)
		f.cut(at, memberIndex(at, path[len(parent)]), parent)
	}
}

func (f *jsonFile) encode(value any) string {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	f.err = cmp.Or(f.err, encoder.Encode(value))
	return strings.TrimSpace(line.String())
}

// entry is where a member or an element lies, and the comma after it, or -1.
type entry struct{ start, end, comma int }

func entries(v *hujson.Value) (all []entry) {
	note := func(first, last hujson.Value, more bool) {
		e := entry{first.StartOffset, last.EndOffset, -1}
		// This is how the parser tells of a trailing comma.
		if more || last.AfterExtra != nil {
			e.comma = last.EndOffset + len(last.AfterExtra)
		}
		all = append(all, e)
	}
	switch v := v.Value.(type) {
	case *hujson.Object:
		for i, m := range v.Members {
			note(m.Name, m.Value, i < len(v.Members)-1)
		}
	case *hujson.Array:
		for i, e := range v.Elements {
			note(e, e, i < len(v.Elements)-1)
		}
	}
	return all
}

const space = " \t\r\n"

// spaceBefore returns where the white space that ends at an offset begins.
func (f *jsonFile) spaceBefore(offset int) int { return len(strings.TrimRight(f.text[:offset], space)) }

// indent returns that of the line that holds an offset.
func (f *jsonFile) indent(offset int) string {
	line := f.text[strings.LastIndexByte(f.text[:offset], '\n')+1 : offset]
	return line[:len(line)-len(strings.TrimLeft(line, space))]
}

// add appends an entry to an object or a list, laid out as its neighbours are.
func (f *jsonFile) add(to *hujson.Value, text string) {
	all, closing := entries(to), to.EndOffset-1
	at, newline, step := f.spaceBefore(closing), lineEnd(f.text), "  "
	if top := entries(&f.root); len(top) > 0 {
		step = cmp.Or(f.indent(top[0].start), step)
	}
	lead := newline + f.indent(to.StartOffset) + step
	if len(all) == 0 {
		if at == closing {
			text += newline + f.indent(to.StartOffset)
		}
		f.splice(at, at, lead+text)
		return
	}
	last := all[len(all)-1]
	if strings.Contains(f.text[to.StartOffset:last.start], "\n") {
		lead = newline + f.indent(last.start)
	} else if !strings.Contains(f.text[last.end:at], "/") {
		// Only a comment forces a new line.
		lead = " "
	}
	if last.comma >= 0 {
		f.splice(at, at, lead+text+",")
	} else {
		f.splice(last.end, at, ","+f.text[last.end:at]+lead+text)
	}
}

// cut undoes add, and removes the container at path if nothing is left in it.
func (f *jsonFile) cut(from *hujson.Value, i int, path []string) {
	all, opening := entries(from), from.StartOffset
	e := all[i]
	start, end := f.spaceBefore(e.start), max(e.end, e.comma+1)
	if after := strings.TrimLeft(f.text[end:], " \t\r"); !strings.HasPrefix(after, "\n") && strings.Contains(f.text[start:e.start], "\n") {
		// What shares its line must not move up into a comment.
		start = e.start
	}
	if e.comma < 0 && i > 0 {
		comma := all[i-1].comma
		f.splice(comma, end, f.text[comma+1:start])
	} else {
		f.splice(start, end, "")
	}
	if at, _ := f.walk(path); f.err == nil && strings.Trim(f.text[opening+1:at.EndOffset-1], space) == "" {
		f.splice(opening+1, at.EndOffset-1, "")
		f.remove(path...)
	}
}
