package mask

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// reach is how many bytes may lie between a code word and its code.
const reach = 64

// isCode decides whether a token is a one-time code.
func (m *message) isCode(f *field, t token) bool {
	text := f.text[t.start:t.end]
	before, after := f.before(t.start, reach), f.after(t.end, reach)
	if isWebOTP(before) {
		return true
	}
	announced := m.says(codeCues)
	if !announced && !m.says(codeWords) && !m.says(accountWords) || inLargerValue(before, after) {
		return false
	}
	lead := strings.TrimRightFunc(before, isPadding)
	tail := strings.TrimLeftFunc(after, isPadding)
	gap, named := gapFromCodeWord(lead)
	// "code 4821", "code for Acme is 4821", "4821 is your Acme code".
	tied := named && (gap == "" || ties.ends(gap) && !labelled(gap)) ||
		tiesAfter.starts(tail) && (hasCodeWord(tail) || codeCues.in(tail)) ||
		announced && codeCues.ends(strings.TrimRight(strings.TrimSuffix(lead, " is"), ":："))
	switch {
	case t.shape == capitals:
		return !codeWords.in(fold(text)) && !codeCues.in(fold(text)) &&
			(announced && alone(before, after) && strings.Contains(text, "-") ||
				tied && gap != "" && (announced || strings.Contains(text, "-")))
	case t.shape == mixed && !announced && m.says(shopWords):
		return false
	case tied:
		return true
	case t.shape == overlong, ordinary(text, before, after):
		return false
	case announced:
		return true
	case alone(before, after):
		return named || m.mentionsCode()
	}
	return t.shape == long && (named || hasCodeWord(tail) || accountWords.in(lead) || accountWords.in(tail))
}

// isWebOTP recognises what precedes the code in "@example.com #482193".
func isWebOTP(before string) bool {
	rest, ok := strings.CutSuffix(before, " #")
	site := rest[strings.LastIndexAny(rest, " \n")+1:]
	return ok && strings.HasPrefix(site, "@") && strings.Contains(site, ".")
}

func isPadding(r rune) bool {
	return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || strings.ContainsRune(`*"'“”«»[]()【】「」-#`, r)
}

// meansSecret tells a code word at s[start:end] from "zip code" and "code review".
func meansSecret(s string, start, end int) bool {
	return !otherCodes.ends(strings.TrimRight(s[max(0, start-16):start], " -")) &&
		!otherCodesAfter.starts(strings.TrimLeft(s[end:min(len(s), end+16)], " "))
}

func hasCodeWord(s string) bool {
	return codeWords.find(s, func(start, end int) bool { return meansSecret(s, start, end) })
}

func (m *message) mentionsCode() bool {
	if m.mentions == nil {
		m.mentions = new(false)
		for _, f := range m.fields {
			*m.mentions = *m.mentions || hasCodeWord(f.lower)
		}
	}
	return *m.mentions
}

// gapFromCodeWord returns what follows the last code word in s, if that word means a secret.
func gapFromCodeWord(s string) (gap string, ok bool) {
	var last span
	codeWords.find(s, func(start, end int) bool {
		if end > last.end {
			last = span{start, end}
		}
		return false
	})
	if last.end == 0 || !meansSecret(s, last.start, last.end) {
		return "", false
	}
	return s[last.end:], true
}

// inLargerValue recognises a piece of a price, decimal, date, time or mail address.
func inLargerValue(before, after string) bool {
	prev, n := utf8.DecodeLastRuneInString(before)
	beforePrev, _ := utf8.DecodeLastRuneInString(before[:len(before)-n])
	next, n := utf8.DecodeRuneInString(after)
	afterNext, _ := utf8.DecodeRuneInString(after[n:])
	return unicode.Is(unicode.Sc, prev) || unicode.Is(unicode.Sc, next) || prev == '+' || next == '%' || next == '@' && isAlnum(afterNext) ||
		strings.ContainsRune(".,:/", prev) && isDigit(beforePrev) || strings.ContainsRune(".,:/", next) && isDigit(afterNext)
}

// labelled reports whether s ends in a label such as "order no." or "flight:".
func labelled(s string) bool {
	for _, filler := range []string{" is", " number", " no", " nr", " id", " code", ""} {
		s = strings.TrimSuffix(strings.TrimRight(s, " :#.*"), filler)
	}
	return labels.ends(s) || strings.HasSuffix(s, " at")
}

// ordinary recognises years, amounts, phone numbers, postal addresses and labelled numbers.
func ordinary(text, before, after string) bool {
	lead, tail := strings.TrimRight(before, " "), strings.TrimLeft(after, " ")
	prev, _ := utf8.DecodeLastRuneInString(lead)
	next, _ := utf8.DecodeRuneInString(tail)
	number := wordAt(text, 0)
	switch {
	case labelled(before), otherCodes.ends(strings.TrimSuffix(strings.TrimRight(strings.TrimSuffix(lead, " is"), ":"), " code")):
		return true
	case unicode.Is(unicode.Sc, prev), unicode.Is(unicode.Sc, next), units.starts(tail):
		return true
	case !number.numeric():
		unit := strings.TrimLeft(fold(text), "0123456789")
		return len(unit) < len(text) && cues("am|pm|min*|hr*|hour*|day*|st|nd|rd|th|gb|mb").starts(unit)
	case len(text) == 4 && (strings.HasPrefix(text, "19") || strings.HasPrefix(text, "20")):
		return !alone(before, after)
	case number.digits <= 4 && (isDigit(prev) || prev == ')' || wordAt(tail, 0).digits >= 3):
		return true // a group of a phone number
	case len(text) == 5 && len(lead) >= 4 && strings.HasPrefix(lead[len(lead)-4:], ", "):
		return true // "Springfield, IL 62704"
	}
	street, _, _ := strings.Cut(tail, ",")
	words := strings.Fields(street)
	return len(text) <= 5 && len(words) >= 2 && (streets.starts(words[1]) || len(words) > 2 && streets.starts(words[2]))
}

// alone reports whether a token has its line to itself.
func alone(before, after string) bool {
	after, _, _ = strings.Cut(after, "\n")
	return strings.TrimFunc(before[strings.LastIndexByte(before, '\n')+1:]+after, isPadding) == ""
}
