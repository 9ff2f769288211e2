package mention

import (
	"crypto/rand"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A code is two letters, two digits and two letters, such as KM72XP. It has no
// vowel, no hex letter and no look-alike, so that it is known by its shape alone
// and words, hashes and postcodes are not taken for one.
const (
	codeShape   = "LLDDLL"
	codeLetters = "ghjkmnpqrstvwxyz"
	codeDigits  = "23456789"
)

// NoticeMark heads what the gate tells the owner of requests. No agent may read or write such a text.
const NoticeMark = "[from the gate] "

// NewCode returns a random code.
func NewCode() string {
	code := make([]byte, len(codeShape))
	rand.Read(code)
	for i, random := range code {
		from := codeLetters
		if codeShape[i] == 'D' {
			from = codeDigits
		}
		code[i] = from[int(random)%len(from)]
	}
	return strings.ToUpper(string(code))
}

// Answer is a text of the owner's that holds a code.
type Answer struct {
	// Code is in capitals, and may be mistyped. It is empty if the text is not "yes CODE …" or "no CODE …".
	Code string
	Yes  bool
	// Rest is what follows the code, in lower case and without a closing full stop.
	Rest string
}

// ParseAnswer reports whether a text holds a code, or is a yes or no with a
// mistyped one. "Yes please" is neither.
func ParseAnswer(text string) (Answer, bool) {
	all := words(text)
	if len(all) > 1 && all[0].isVerb() && !strings.Contains(text[:all[1].start], "@") {
		if n := codeAt(all[1:], true); n > 0 {
			rest := strings.Trim(strings.Join(strings.Fields(visible(text[all[n].end:])), " "), " .,!\"'“”‘’")
			return Answer{strings.ToUpper(joined(all[1 : n+1])), all[0].text == "yes", strings.ToLower(rest)}, true
		}
	}
	for i := range all {
		if codeAt(all[i:], false) > 0 {
			return Answer{}, true
		}
	}
	return Answer{}, false
}

// HideCodes replaces each code that follows a yes or a no, even a mistyped one,
// and with bare, every other code too. It goes by shape, so it tells nobody which are live.
func HideCodes(text, with string, bare bool) string {
	if !strings.ContainsAny(text, codeDigits) {
		return text
	}
	var b strings.Builder
	all, done := words(text), 0
	for i := 0; i < len(all); i++ {
		answers := i > 0 && all[i-1].isVerb()
		if n := codeAt(all[i:], answers); n > 0 && (answers || bare) {
			b.WriteString(text[done:all[i].start] + with)
			i += n - 1
			done = all[i].end
		}
	}
	return b.String() + text[done:]
}

// PassesForApproval reports whether a text, or any part that it may be cut into,
// could be taken for the owner's answer or for the gate's notice.
func PassesForApproval(text string) bool {
	return IsNotice(text) || nextAnswer(words(text)) >= 0
}

// IsNotice reports whether a text is or quotes one with NoticeMark.
func IsNotice(text string) bool {
	return strings.Contains(text, "[") && strings.Contains(squeeze(text), squeeze(NoticeMark))
}

// nextAnswer returns the word at which a code follows a yes or a no, or -1. A
// cut may fall inside a word, so it asks for no gap before the one or after the other.
func nextAnswer(all []word) int {
	for i := 1; i < len(all); i++ {
		if before := all[i-1].text; strings.HasSuffix(before, "yes") || strings.HasSuffix(before, "no") {
			if shape := shapeOf(joined(all[i:min(len(all), i+len(codeShape))])); strings.HasPrefix(shape, codeShape) {
				return i
			}
		}
	}
	return -1
}

// defuseApproval puts a visible word in the way of each answer, and turns a notice's brackets round.
func defuseApproval(text string) string {
	if IsNotice(text) {
		text = strings.NewReplacer("[", "(", "]", ")").Replace(text)
	}
	var b strings.Builder
	all, done := words(text), 0
	for i := nextAnswer(all); i >= 0; i = nextAnswer(all) {
		b.WriteString(text[done:all[i].start] + "(code) ")
		done, all = all[i].start, all[i:]
	}
	return b.String() + text[done:]
}

// word is a run of letters and digits, in lower case, and where it stands in its text.
type word struct {
	text       string
	start, end int
}

func (w word) isVerb() bool { return w.text == "yes" || w.text == "no" }

func words(text string) (all []word) {
	start, end := -1, 0
	for i, r := range text + " " {
		switch {
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			if end = i + utf8.RuneLen(r); start < 0 {
				start = i
			}
		case start >= 0 && !hidden(r):
			w := word{strings.ToLower(visible(text[start:end])), start, end}
			all, start = append(all, w), -1
		}
	}
	return all
}

func joined(all []word) (text string) {
	for _, w := range all {
		text += w.text
	}
	return text
}

// codeAt returns how many words make up a code at the start, or 0. After a yes
// or a no it may have spaces in it, or one slip of the finger.
func codeAt(all []word, answers bool) int {
	first := all[0].text
	if !answers {
		// The space after the yes or no may be what is missing.
		if slices.ContainsFunc([]string{"", "yes", "no"}, func(verb string) bool {
			return len(first) == len(verb)+len(codeShape) && strings.HasPrefix(first, verb) && shapeOf(first[len(verb):]) == codeShape
		}) {
			return 1
		}
		return 0
	}
	for n := 1; n <= min(len(all), len(codeShape)); n++ {
		if shapeOf(joined(all[:n])) == codeShape {
			return n
		}
	}
	if oneSlipFrom(shapeOf(first), codeShape) {
		return 1
	}
	return 0
}

func shapeOf(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case strings.ContainsRune(codeLetters, r):
			return 'L'
		case strings.ContainsRune(codeDigits, r):
			return 'D'
		}
		return '?'
	}, text)
}

// oneSlipFrom reports whether a character was changed, added, left out or swapped with the next.
func oneSlipFrom(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}
