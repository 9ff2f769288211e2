package mask

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// shape is the way in which a token looks like a code.
type shape int

const (
	noShape  shape = iota
	short          // 4821, 48213
	long           // 482193, 482-193, 4 8 2 1, G-482193
	overlong       // 4821937560, which is more often a phone number
	mixed          // X7K2P9, AB1-2CD
	capitals       // QWERTY, ABC-DEF
)

type token struct {
	span
	shape shape
}

// word is a run of letters and digits.
type word struct {
	span
	digits, upper, lower int
}

func (w word) size() int { return w.digits + w.upper + w.lower }

func (w word) numeric() bool { return w.digits > 0 && w.digits == w.size() }

func wordAt(s string, i int) word {
	w := word{span: span{i, len(s)}}
	for n, r := range s[i:] {
		switch {
		case isDigit(r):
			w.digits++
		case r >= 'A' && r <= 'Z':
			w.upper++
		case r >= 'a' && r <= 'z':
			w.lower++
		default:
			w.end = i + n
			return w
		}
	}
	return w
}

// findTokens returns what is shaped like a code, outside the links.
func findTokens(s string, links []span) []token {
	var tokens []token
	var chain []word
	for i := 0; i < len(s); {
		limit := len(s)
		if len(links) > 0 {
			if limit = links[0].start; i >= limit {
				i, links = links[0].end, links[1:]
				continue
			}
		}
		w := wordAt(s[:limit], i)
		if w.size() == 0 {
			_, n := utf8.DecodeRuneInString(s[i:])
			i += n
			continue
		}
		for chain = chain[:0]; w.size() > 0; w = nextInChain(s[:limit], w) {
			chain = append(chain, w)
		}
		last := chain[len(chain)-1]
		if shape := shapeOf(chain); shape != noShape {
			tokens = append(tokens, token{span{i, last.end}, shape})
		} else if len(chain) > 1 {
			tokens = appendGlued(tokens, chain)
		}
		i = last.end
	}
	return tokens
}

// appendGlued finds a code that a hyphen joins to a word: "code-482193".
func appendGlued(tokens []token, chain []word) []token {
	for i, w := range chain {
		rest := chain[:i]
		if i == 0 {
			rest = chain[1:]
		}
		if (i == 0 || i == len(chain)-1) && w.numeric() && w.digits >= 6 && w.digits <= 8 &&
			!slices.ContainsFunc(rest, func(other word) bool { return other.digits > 0 }) {
			tokens = append(tokens, token{w.span, long})
		}
	}
	return tokens
}

// nextInChain returns the word that continues w: after a hyphen, or as one more
// group of as many digits. Codes set in a table's boxes arrive as "4 | 8 | 2".
func nextInChain(s string, w word) word {
	rest := s[w.end:]
	if strings.HasPrefix(rest, "-") {
		return wordAt(s, w.end+1)
	}
	if !w.numeric() || w.digits > 4 {
		return word{}
	}
	for _, gap := range []string{" | ", " ", "\u00a0", "\u2009", "\u202f", "\u2011", "–", "\n"} {
		if strings.HasPrefix(rest, gap) && (w.digits == 1 || gap != " | " && gap != "\n") {
			if next := wordAt(s, w.end+len(gap)); next.numeric() && next.digits == w.digits {
				return next
			}
		}
	}
	return word{}
}

func shapeOf(chain []word) shape {
	var all word
	even := true
	for _, w := range chain {
		all.digits, all.upper, all.lower = all.digits+w.digits, all.upper+w.upper, all.lower+w.lower
		even = even && w.size() == chain[0].size()
	}
	first, size := chain[0], all.size()
	switch {
	case size < 4 || size > 16:
	case len(chain) == 2 && first.upper == first.size() && first.upper <= 3 && chain[1].numeric() && chain[1].digits >= 5 && chain[1].digits <= 8:
		return long
	case !even:
	case all.numeric():
		switch {
		case len(chain) == 1 && size <= 5:
			return short
		case size <= 8 && (size >= 6 || first.size() == 1):
			return long
		case len(chain) == 1 && size <= 10:
			return overlong
		}
	case len(chain) > 1 && first.size() < 3, len(chain) == 1 && size > 10:
	case all.digits > 0 && (all.lower == 0 || size >= 6 && all.digits >= 2):
		return mixed
	case all.upper == size:
		return capitals
	}
	return noShape
}
