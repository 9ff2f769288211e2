package htmltext

import (
	"strings"
	"unicode"

	"golang.org/x/net/html/atom"
)

// gap is what separates two words. Of several in a row, the widest counts.
type gap int

const (
	noGap gap = iota
	space
	newLine
	blankLine
)

// page collects text. Gaps wait for the next word, so empty markup leaves no trace.
type page struct {
	out     []byte
	pending gap
	bullet  string
	// bars is how many cell borders lie before the next word.
	bars int
	// lineStart and cellStart are offsets in out.
	lineStart, cellStart int
	rowHasText           bool

	href      string
	alt       string
	linkStart int // in out, or 0 until the link has a word
}

func (p *page) String() string { return strings.TrimSpace(string(p.out)) }

func (p *page) gap(g gap) { p.pending = max(p.pending, g) }

func (p *page) lineBreak() { p.pending = min(max(p.pending, space)+1, blankLine) }

func (p *page) row() { p.bars, p.rowHasText = 0, false }

func (p *page) cell(first, keepEmpty bool) {
	switch {
	case first:
	case p.rowHasText && p.lineStart > p.cellStart:
		p.gap(newLine) // a cell of several lines is a column of a layout
		p.row()
	case p.rowHasText || keepEmpty:
		p.bars++
	}
}

func (p *page) leave(tag atom.Atom) {
	switch tag {
	case atom.Tr, atom.Table:
		p.row()
	case atom.Li:
		p.bullet = ""
	}
}

func (p *page) text(s string, pre bool) {
	if pre && strings.TrimSpace(s) != "" {
		p.word(s)
		return
	}
	for s != "" {
		end := strings.IndexFunc(s, unicode.IsSpace)
		if end < 0 {
			end = len(s)
		}
		// Joiners belong in some scripts' words, but alone they only pad a preview.
		if word := s[:end]; strings.Trim(word, "\u200c\u200d") != "" {
			p.word(word)
		}
		if s = s[end:]; s != "" {
			p.gap(space)
			s = strings.TrimLeftFunc(s, unicode.IsSpace)
		}
	}
}

func (p *page) word(w string) {
	if p.linkStart > 0 || p.bars > 0 && p.rowHasText {
		p.pending = min(p.pending, space)
	}
	if len(p.out) > 0 {
		p.out = append(p.out, [...]string{"", " ", "\n", "\n\n"}[p.pending]...)
	}
	if p.pending >= newLine {
		p.lineStart = len(p.out)
	}
	p.out = append(p.out, strings.Repeat("| ", p.bars)...)
	if p.bars > 0 || !p.rowHasText {
		p.cellStart = len(p.out)
	}
	p.out = append(p.out, p.bullet...)
	if p.href != "" && p.linkStart == 0 {
		p.out = append(p.out, '[')
		p.linkStart = len(p.out)
	}
	p.out = append(p.out, w...)
	p.pending, p.bars, p.bullet, p.rowHasText = noGap, 0, "", true
}

// startLink reports whether href leads anywhere outside the message.
func (p *page) startLink(href string) bool {
	href = strings.TrimSpace(Visible(href))
	scheme, rest, _ := strings.Cut(href, ":")
	switch scheme = strings.ToLower(scheme); {
	case p.href != "", scheme == "javascript", scheme == "file":
		return false
	case scheme == "mailto", scheme == "tel", strings.HasPrefix(rest, "//"):
		p.href = escapeURL(href)
		return true
	}
	return false
}

// escapeURL keeps an address in one piece between its brackets.
func escapeURL(href string) string {
	const hex = "0123456789ABCDEF"
	var b []byte
	for _, c := range []byte(href) {
		switch {
		case c == '\n' || c == '\t':
		case c <= ' ' || c > '~' || strings.IndexByte(`()[]<>"`, c) >= 0:
			b = append(b, '%', hex[c>>4], hex[c&15])
		default:
			b = append(b, c)
		}
	}
	return string(b)
}

func (p *page) image(alt string) {
	if p.href != "" && p.alt == "" {
		if p.alt = strings.TrimSpace(alt); p.alt == "" {
			p.alt = "image"
		}
	}
}

func (p *page) endLink() {
	if p.linkStart == 0 {
		p.text(p.alt, false)
	}
	if p.linkStart > 0 {
		if text := string(p.out[p.linkStart:]); text == p.href || "mailto:"+text == p.href {
			p.out = append(p.out[:p.linkStart-1], text...)
		} else {
			p.out = append(p.out, "]("+p.href+")"...)
		}
	}
	p.href, p.alt, p.linkStart = "", "", 0
}

// Visible drops the characters that a person cannot see and a model can, and
// leaves valid UTF-8 whose lines end in "\n".
func Visible(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t' || r >= ' ' && r <= '~':
		case r == '\r':
			return '\n'
		case unicode.IsControl(r), r == 0xAD, r == 0x34F, r == 0x200B, r == 0xFEFF,
			r >= 0x202A && r <= 0x202E, r >= 0x2060 && r <= 0x2069, r >= 0xE0000 && r <= 0xE01EF:
			return -1
		}
		return r
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}
