package mail

import "strings"

const resultsField = "Authentication-Results"

// results is one Authentication-Results field (RFC 8601).
type results struct {
	// id names the server that wrote it. Microsoft's older form has none.
	id     string
	checks []check
	// damaged means that a sender's text may have broken out of its quoting.
	damaged bool
}

// check is one clause, such as "dkim=pass header.d=example.com", in lower case.
type check struct {
	method, result string
	properties     map[string]string
}

// pair is "key=value", or a bare word with no value.
type pair struct {
	key, value string
	assigned   bool
}

func parseResults(field string) results {
	clauses, ok := tokenize(field)
	r := results{damaged: !ok}
	for i, clause := range clauses {
		switch {
		case len(clause) == 0:
		case clause[0].assigned:
			method, _, _ := strings.Cut(clause[0].key, "/")
			c := check{method: method, result: clause[0].value, properties: map[string]string{}}
			for _, p := range clause[1:] {
				if old, repeated := c.properties[p.key]; repeated && old != p.value && c.decisive() {
					r.damaged = true
				}
				c.properties[p.key] = p.value
			}
			r.checks = append(r.checks, c)
		case i == 0:
			r.id = clause[0].key
		}
	}
	return r
}

func (c check) decisive() bool { return c.method == "dmarc" || c.method == "dkim" || c.method == "spf" }

// tokenize splits a field at its semicolons into pairs, without its comments.
// If the quoting is broken it returns what came before, and false.
func tokenize(s string) (clauses [][]pair, ok bool) {
	var clause []pair
	var word []byte
	var started, spaced bool // whether a word has begun, and whether a space has come since the last "="
	endWord := func() {
		if !started {
			return
		}
		if last := len(clause) - 1; last >= 0 && clause[last].assigned && clause[last].value == awaited {
			clause[last].value = lowerASCII(word)
		} else {
			clause = append(clause, pair{key: lowerASCII(word)})
		}
		word, started = word[:0], false
	}
	endClause := func() {
		endWord()
		clauses, clause = append(clauses, clause), nil
	}
	for i := 0; i < len(s); i++ {
		switch c := s[i]; c {
		case '(', '"':
			end, closed := skipEnclosed(s, i)
			// Servers echo the sender's address in comments. Half a quoted string
			// there means that a ")" in the address has closed the comment.
			if !closed || c == '(' && strings.Count(s[i:end], `"`)%2 == 1 {
				endClause()
				return clauses, false
			}
			if c == '"' {
				word, started = append(word, s[i+1:end]...), true
			} else {
				endWord()
			}
			i = end
		case ')':
			endClause()
			return clauses, false
		case ';':
			endClause()
		case ' ', '\t', '\r', '\n':
			endWord()
			spaced = true
		case '=':
			if last := len(clause) - 1; last >= 0 && clause[last].value == awaited {
				if !spaced {
					word, started = append(word, c), true // part of a value
					continue
				}
				clause[last].value = "" // "smtp.mailfrom= smtp.helo=…"
			}
			spaced = false
			endWord()
			if last := len(clause) - 1; last >= 0 && !clause[last].assigned {
				clause[last].assigned, clause[last].value = true, awaited
			}
		default:
			word, started = append(word, c), true
		}
	}
	endClause()
	return clauses, true
}

// awaited stands for a value not yet read. No value equals it, as values are in lower case.
const awaited = "NONE"

// lowerASCII leaves other scripts alone: Unicode folding maps the Kelvin sign onto k.
func lowerASCII(b []byte) string {
	for i, c := range b {
		if c >= 'A' && c <= 'Z' {
			b[i] = c + 'a' - 'A'
		}
	}
	return string(b)
}
