package mail

import (
	"strings"

	"github.com/whogoes/whogoes/internal/address"
)

// Author returns the one address in the one From field, or "" if there is not exactly one.
func (h Header) Author() address.Address {
	from := h.values("From")
	if len(from) != 1 {
		return ""
	}
	if list := parseAddresses(from[0]); len(list) == 1 && strings.Contains(string(list[0]), "@") {
		return list[0]
	}
	return ""
}

// Recipients returns everyone in To, Cc and Bcc.
func (h Header) Recipients() []address.Address { return h.Addresses("To", "Cc", "Bcc") }

// Addresses returns everyone in the named fields, once each. An entry that is
// not plainly an address is kept as an Odd one, which no domain's rule covers.
func (h Header) Addresses(names ...string) []address.Address {
	var all []address.Address
	seen := map[address.Address]bool{}
	for _, name := range names {
		for _, value := range h.values(name) {
			for _, a := range parseAddresses(value) {
				if !seen[a] {
					seen[a], all = true, append(all, a)
				}
			}
		}
	}
	return all
}

// parseAddresses reads an address list. Unlike net/mail it never decodes a
// display name, so no name can spoil or pose as the address beside it.
func parseAddresses(s string) []address.Address {
	var list []address.Address
	var bare strings.Builder // the entry, outside its brackets and comments
	var bracketed []string
	unquotedAt := false
	finish := func(last bool) {
		outside := tidySpec(bare.String())
		// "ann@example.com <eve@example.net>" is read in both ways by other programs.
		twoWays := unquotedAt && (len(bracketed) != 1 || !strings.EqualFold(outside, bracketed[0]))
		// Words before a comma are half a name: Doe, Ann <ann@example.com>.
		if twoWays || last && len(bracketed) == 0 && outside != "" {
			bracketed = append(bracketed, outside)
		}
		for _, spec := range bracketed {
			if spec == "" {
				continue // "Undisclosed recipients" <>
			}
			if !strings.Contains(spec, "@") {
				spec = "<" + spec + ">" // so that it cannot pass for a phone number or a name
			}
			list = append(list, address.FromProvider(spec, ""))
		}
		bare.Reset()
		bracketed, unquotedAt = nil, false
	}
	var inner strings.Builder
	out := &bare
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '(' || c == '"':
			end, ok := skipEnclosed(s, i)
			if !ok {
				return append(list, address.FromProvider("<"+s+">", ""))
			}
			if c == '"' {
				out.WriteString(s[i : end+1])
			} else {
				out.WriteByte(' ')
			}
			i = end
		case out == &inner && c == '>':
			bracketed, out = append(bracketed, tidySpec(inner.String())), &bare
			inner.Reset()
		case out == &inner:
			inner.WriteByte(c)
		case c == '<':
			out = &inner
		case c == ',' || c == ';':
			finish(false)
		case c == ':' && !unquotedAt: // what came before is a group's name
			bare.Reset()
		default:
			unquotedAt = unquotedAt || c == '@'
			bare.WriteByte(c)
		}
	}
	if out == &inner {
		bracketed = append(bracketed, "<"+inner.String())
	}
	finish(true)
	return list
}

// tidySpec drops the space that may surround an address and its @.
func tidySpec(s string) string {
	const space = " \t\r\n"
	if local, host, ok := strings.Cut(s, "@"); ok {
		return strings.Trim(local, space) + "@" + strings.Trim(host, space)
	}
	return strings.Trim(s, space)
}

// skipEnclosed returns the index that closes the comment or quoted string opened at s[start].
func skipEnclosed(s string, start int) (end int, ok bool) {
	quoted, depth := s[start] == '"', 1
	for i := start + 1; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\':
			i++
		case quoted && c == '"', !quoted && c == ')':
			if depth--; depth == 0 {
				return i, true
			}
		case !quoted && c == '(':
			depth++
		}
	}
	return 0, false
}
