// Package mention reads the @names and the owner's commands in a text.
//
// It is pure. The router asks it what a message means, and the gate what an
// agent's text would mean, so the two cannot disagree.
package mention

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxName is the length of the longest name.
const MaxName = 32

// Name returns a typed name in its one spelling: lower case, without the @.
func Name(typed string) (name string, ok bool) {
	name = strings.TrimPrefix(strings.TrimSpace(visible(typed)), "@")
	if name == "" || len(name) > MaxName || strings.TrimFunc(name, inName) != "" {
		return "", false
	}
	return strings.ToLower(name), true
}

// Names returns the different names in a text, in order. An @ inside a word, an
// address, a path or a URL names nobody, nor does one that a tapback quotes.
func Names(text string) (names []string) {
	if text = visible(text); !strings.Contains(text, "@") || isTapback(text) {
		return nil
	}
	seen := map[string]bool{}
	for _, name := range scan(text) {
		if !seen[name] {
			seen[name], names = true, append(names, name)
		}
	}
	return names
}

// Among returns those of a text's names that are known.
func Among(text string, known []string) (names []string) {
	for _, typed := range Names(text) {
		if name := Known(typed, known); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Known returns the known name that a typed one means, or "". A hyphen at its end may be a dash.
func Known(typed string, known []string) string {
	for _, name := range []string{typed, strings.TrimRight(typed, "-")} {
		if slices.Contains(known, name) {
			return name
		}
	}
	return ""
}

// pauses are what people, and their phones, put after a name or a command.
const pauses = ",:;.!…-–—，：。、！"

func isPause(r rune) bool { return unicode.IsSpace(r) || hidden(r) || strings.ContainsRune(pauses, r) }

// Leading splits a text that starts with a name. Any other text is all rest.
func Leading(text string) (name, rest string) {
	if clean := strings.TrimSpace(visible(text)); strings.HasPrefix(clean, "@") {
		if name = nameAt(clean[1:]); name != "" {
			rest = strings.TrimLeftFunc(text[strings.IndexByte(text, '@')+1:], hidden)
			for range name {
				rest = strings.TrimLeftFunc(rest[1:], hidden)
			}
			return name, strings.TrimSpace(strings.TrimLeftFunc(rest, isPause))
		}
	}
	return "", text
}

// Defuse returns a text that reads the same, but is no command or answer and summons none
// of the known names. The change is a visible one, since Messages may drop any other.
func Defuse(text string, known []string) string {
	text = defuseApproval(text)
	defused := map[int]bool{}
	for nth, name := range scan(visible(text)) {
		defused[nth] = Known(name, known) != ""
	}
	var b strings.Builder
	for i, piece := range strings.Split(text, "@") {
		if defused[i-1] {
			b.WriteString("＠")
		} else if i > 0 {
			b.WriteString("@")
		}
		b.WriteString(piece)
	}
	if _, is := ParseCommand(b.String()); is {
		return "“" + b.String() + "”"
	}
	return b.String()
}

// scan yields each name, with how many @ signs come before its own.
func scan(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var before rune
		nth, inURL := 0, false
		for i, r := range text {
			switch {
			case unicode.IsSpace(r):
				inURL = false
			case r == '/', (r == '?' || r == '#') && strings.Contains(text[max(0, i-8):i], ".") && inWord(before):
				inURL = true
			case r == '@':
				if !inURL && !inWord(before) && !strings.ContainsRune(`+=%&\@`, before) {
					if name := nameAt(text[i+1:]); name != "" && !yield(nth, name) {
						return
					}
				}
				nth++
			}
			before = r
		}
	}
}

// nameAt returns the name that a text starts with, unless it goes on as a word, a host or a path.
func nameAt(text string) string {
	rest := strings.TrimLeftFunc(text, inName)
	name := text[:len(text)-len(rest)]
	next, _ := utf8.DecodeRuneInString(strings.TrimPrefix(rest, "."))
	if len(name) > MaxName || inWord(next) || next == '/' || next == '@' {
		return ""
	}
	return strings.ToLower(name)
}

func inName(r rune) bool {
	return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-')
}

// inWord leaves out the scripts that put no space between words.
func inWord(r rune) bool {
	return inName(r) || unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) && !unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// hidden covers what keyboards add and Messages drops unseen, and an attachment's placeholder.
func hidden(r rune) bool {
	return r >= utf8.RuneSelf && (r == '\ufffc' || unicode.In(r, unicode.Cf, unicode.Variation_Selector))
}

func visible(text string) string {
	return strings.Map(func(r rune) rune {
		if hidden(r) {
			return -1
		}
		return r
	}, text)
}

// isTapback recognises a reaction that travelled as words, as it does by SMS, which may straighten its quotes.
func isTapback(text string) bool {
	text = strings.NewReplacer("“", `"`, "”", `"`).Replace(text)
	verb, _, quotes := strings.Cut(text, ` "`)
	return quotes && strings.HasSuffix(text, `"`) &&
		(slices.Contains([]string{"Liked", "Loved", "Disliked", "Laughed at", "Emphasized", "Questioned"}, verb) ||
			strings.HasPrefix(verb, "Reacted ") && strings.HasSuffix(verb, " to") || strings.HasPrefix(verb, "Removed ") && strings.HasSuffix(verb, " from"))
}

// HasPrefix reports whether a text starts with a mark, whatever Messages did to its case and spacing.
func HasPrefix(text, mark string) bool {
	return strings.HasPrefix(squeeze(text), squeeze(mark))
}

func squeeze(s string) string { return strings.ToLower(strings.Join(strings.Fields(visible(s)), "")) }
