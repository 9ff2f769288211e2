// Package mask hides the parts of a message that would let its reader into an
// account: one-time codes, and links that sign in, verify or reset a password.
//
// It judges by shape and by nearby words, so it is a safeguard and not a proof.
// It is pure, takes time in proportion to its input, and changes nothing
// outside what it hides.
package mask

import (
	"slices"
	"strings"
)

// What stands in for the hidden parts.
const (
	HiddenCode = "[code hidden]"
	HiddenLink = "[link hidden]"
)

// Message masks the fields of one message, such as its subject, text and file
// names. They are judged together, since a cue in one can announce a code in
// another. Known codes are hidden wherever they stand. If nothing is hidden,
// the result is parts itself.
func Message(parts []string, known []string) (masked []string, changed bool) {
	known = slices.DeleteFunc(slices.Clone(known), func(code string) bool { return strings.TrimSpace(code) == "" })
	if len(known) == 0 && !slices.ContainsFunc(parts, suspect) {
		return parts, false
	}
	m := message{fields: make([]field, len(parts)), codes: map[string]bool{}}
	for i, text := range parts {
		links := findLinks(text)
		m.fields[i] = field{text: text, lower: fold(text), links: links, tokens: findTokens(text, links)}
	}
	for i := range m.fields {
		f := &m.fields[i]
		for _, t := range f.tokens {
			if m.isCode(f, t) {
				m.codes[f.text[t.start:t.end]] = true
			}
		}
	}
	hideKnown := replacer(known)
	masked = make([]string, len(parts))
	for i := range m.fields {
		masked[i] = m.rewrite(&m.fields[i], hideKnown)
	}
	if slices.Equal(masked, parts) {
		return parts, false
	}
	return masked, true
}

// suspect lets most text through in one pass: a code has four digits or
// capitals close together, and a link has a slash.
func suspect(s string) bool {
	run, gap := 0, 0
	for _, r := range s {
		switch {
		case r == '/':
			return true
		case isDigit(r):
			run, gap = run+2, 0
		case r >= 'A' && r <= 'Z':
			run, gap = run+1, 0
		default:
			if gap++; gap > 3 {
				run = 0
			}
		}
		if run >= 4 {
			return true
		}
	}
	return false
}

type span struct{ start, end int }

type field struct {
	text   string
	lower  string // text in lower case, at the same offsets
	links  []span
	tokens []token
}

// before returns up to n bytes of lower-case text that end at i.
func (f *field) before(i, n int) string { return f.lower[max(0, i-n):i] }

// after returns up to n bytes of lower-case text that start at i.
func (f *field) after(i, n int) string { return f.lower[i:min(len(f.lower), i+n)] }

type message struct {
	fields []field
	codes  map[string]bool
	// What the whole message says is worked out once, and only if needed.
	said     map[cues]bool
	mentions *bool
}

// says reports whether any field holds one of the cues.
func (m *message) says(c cues) bool {
	found, ok := m.said[c]
	if !ok {
		found = slices.ContainsFunc(m.fields, func(f field) bool { return c.in(f.lower) })
		if m.said == nil {
			m.said = map[cues]bool{}
		}
		m.said[c] = found
	}
	return found
}

func (m *message) rewrite(f *field, hideKnown func(string) string) string {
	var b strings.Builder
	done := 0
	hide := func(s span, with string) {
		b.WriteString(hideKnown(f.text[done:s.start]))
		b.WriteString(with)
		done = s.end
	}
	tokens := f.tokens
	hideCodesBefore := func(end int) {
		for ; len(tokens) > 0 && tokens[0].start < end; tokens = tokens[1:] {
			if t := tokens[0]; m.codes[f.text[t.start:t.end]] {
				hide(t.span, HiddenCode)
			}
		}
	}
	for _, l := range f.links {
		hideCodesBefore(l.start)
		if url := f.text[l.start:l.end]; hideKnown(url) != url || m.isKey(f, l) {
			hide(l, HiddenLink)
		}
	}
	hideCodesBefore(len(f.text))
	if done == 0 {
		return hideKnown(f.text)
	}
	return b.String() + hideKnown(f.text[done:])
}

func replacer(known []string) func(string) string {
	if len(known) == 0 {
		return func(s string) string { return s }
	}
	// The longest goes first, so that a shorter one leaves no tail of it behind.
	slices.SortFunc(known, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, code := range known {
		pairs = append(pairs, code, HiddenCode)
	}
	return strings.NewReplacer(pairs...).Replace
}
