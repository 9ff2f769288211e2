package mask

import (
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

// findLinks returns the URLs in s, and those like "example.com/r/x7K2" that phones make tappable.
func findLinks(s string) []span {
	var links []span
	for from := 0; ; {
		i := strings.IndexByte(s[from:], '/')
		if i < 0 {
			return links
		}
		slash := from + i
		head := s[from:slash]
		scheme := strings.HasSuffix(head, ":") && strings.HasPrefix(s[slash:], "//")
		if scheme {
			head = head[:len(head)-1]
		}
		start := from + len(strings.TrimRightFunc(head, func(r rune) bool {
			return isLetter(r) || !scheme && (isDigit(r) || r == '.' || r == '-')
		}))
		name := s[start : from+len(head)]
		if name == "" || !scheme && !isHost(name) {
			from = slash + 1
			continue
		}
		from = linkEnd(s, slash)
		links = append(links, span{start, from})
	}
}

func isHost(s string) bool {
	dot := strings.LastIndexByte(s, '.')
	return dot > 0 && len(s)-dot > 2 && strings.TrimFunc(s[dot+1:], isLetter) == ""
}

func linkEnd(s string, slash int) int {
	end, depth := len(s), 0
	for i, r := range s[slash:] {
		switch r {
		case '(', '[':
			depth++
		case ')', ']':
			depth--
		}
		if depth < 0 || unicode.IsSpace(r) || strings.ContainsRune(`<>"`, r) || r >= utf8.RuneSelf && unicode.IsPunct(r) {
			end = slash + i
			break
		}
	}
	return slash + len(strings.TrimRight(s[slash:end], ".,;:!?'*"))
}

// isKey decides whether a link would let its holder into an account.
func (m *message) isKey(f *field, l span) bool {
	target := unescape(f.text[l.start:l.end])
	if _, rest, ok := strings.Cut(target, "://"); ok {
		target = rest
	}
	host, path := target, ""
	if i := strings.IndexAny(target, "/?#"); i >= 0 {
		host, path = target[:i], target[i:]
	}
	lower := fold(path)
	secret := false
	for piece := range strings.FieldsFuncSeq(path, func(r rune) bool { return !isAlnum(r) }) {
		if m.codes[piece] {
			return true
		}
		secret = secret || looksRandom(piece)
	}
	switch {
	case keyParameters.in(lower):
		return true
	case !secret && !cues("token=|code=|key=").in(lower):
		// A link with nothing unguessable in it is the same for everyone.
		return false
	case namesKey(lower), keyPaths.starts(fold(host)) && (!isHost(host) || strings.Contains(lower, "token=")):
		return true
	}
	lead := f.before(l.start, 200)
	text := ""
	if rest, ok := strings.CutSuffix(lead, "]("); ok {
		i := strings.LastIndexByte(rest, '[')
		lead, text = rest[:max(i, 0)], rest[i+1:]
	}
	if keyWords.in(text) {
		return true
	}
	if plainLinks.in(text) || plainLinks.starts(strings.TrimPrefix(lower, "/")) {
		return false
	}
	// Words before an earlier link are about that one.
	if i := strings.LastIndex(lead, "://"); i >= 0 {
		lead = strings.TrimLeftFunc(lead[i:], func(r rune) bool { return !unicode.IsSpace(r) })
	}
	tail, _, _ := strings.Cut(f.after(l.end, 40), "\n")
	tail, _, _ = strings.Cut(tail, "[")
	tail, _, _ = strings.Cut(tail, "://")
	return keyWords.in(lead) || keyWords.in(tail) || m.says(keyCues) || m.says(codeCues)
}

// unescape shows the address that a click tracker wraps, through two layers.
func unescape(link string) string {
	for range 2 {
		if plain, err := url.PathUnescape(link); err == nil {
			link = plain
		}
	}
	return link
}

// namesKey looks for a telling name among a path's pieces. An article's slug
// such as "how-to-reset-your-password" and a campaign's name do not count.
func namesKey(path string) bool {
	for piece := range strings.FieldsFuncSeq(path, func(r rune) bool { return strings.ContainsRune("/?&#", r) }) {
		if strings.Count(piece, "-") <= 2 && !strings.HasPrefix(piece, "utm_") && keyPaths.in(piece) {
			return true
		}
	}
	return false
}

// looksRandom tells a generated run of letters and digits from a word or a year.
func looksRandom(piece string) bool {
	w := wordAt(piece, 0)
	switch {
	case w.size() >= 24:
		return true
	case w.numeric():
		return w.digits >= 6
	}
	return w.size() >= 5 && (w.digits > 0 || w.upper >= 2 && w.lower > 0) || w.upper >= 6
}
