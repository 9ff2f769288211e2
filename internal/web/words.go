package web

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

// clock puts times into words, in the zone of Now.
type clock struct{ Now time.Time }

// When names a moment as briefly as is unambiguous.
func (c clock) When(t time.Time) string {
	t = t.In(c.Now.Location())
	if day := c.Day(t); day == "Today" || day == "Yesterday" || day == "Tomorrow" {
		return strings.ToLower(day) + t.Format(" 15:04")
	}
	return c.Day(t) + t.Format(", 15:04")
}

// Day names a moment's date.
func (c clock) Day(t time.Time) string {
	t = t.In(c.Now.Location())
	for i, name := range []string{"Yesterday", "Today", "Tomorrow"} {
		if c.Now.AddDate(0, 0, i-1).Format(time.DateOnly) == t.Format(time.DateOnly) {
			return name
		}
	}
	if t.Year() == c.Now.Year() {
		return t.Format("Mon 2 Jan")
	}
	return t.Format("2 Jan 2006")
}

// Hour names a moment's time of day.
func (c clock) Hour(t time.Time) string { return t.In(c.Now.Location()).Format("15:04") }

// NextWeek is a date field's value for a week from now.
func (c clock) NextWeek() string { return c.Now.AddDate(0, 0, 7).Format(time.DateOnly) }

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// sentence makes a sentence of an error's text. A first word that is an address
// or a name keeps its spelling.
func sentence(s string) string {
	word, _, _ := strings.Cut(s, " ")
	if word != "" && word != "whogoes" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz,") == "" {
		s = strings.ToUpper(s[:1]) + s[1:]
	}
	return strings.TrimSuffix(s, ".") + "."
}

func isGroup(p hub.Party) bool { return p.Address.Kind() == address.Group }

// nameOf is what the owner calls someone, and never what an agent does.
func nameOf(p hub.Party) string {
	name := cmp.Or(p.Label, p.Contact)
	switch {
	case name == "" && isGroup(p):
		return "Group chat"
	case name == "" && p.Address.Kind() == address.Domain:
		return "Anyone at " + p.Address.Host()
	}
	return name
}

func initials(p hub.Party) string {
	var letters []rune
	for word := range strings.FieldsSeq(cmp.Or(p.Label, p.Contact)) {
		if first, _ := utf8.DecodeRuneInString(word); unicode.IsLetter(first) && len(letters) < 2 {
			letters = append(letters, unicode.ToUpper(first))
		}
	}
	return string(letters)
}

// tint picks one of the style sheet's colours for an address.
func tint(p hub.Party) uint32 { return crc32.ChecksumIEEE([]byte(p.Address)) % 5 }

func rightsOf(r policy.Rights) string { return cmp.Or(strings.Join(r.Names(), " · "), "no rights") }

// deviceName describes a browser in words of our own, never in its header's.
func deviceName(userAgent string) string {
	first := func(fallback string, marksAndNames ...string) string {
		for i := 0; i < len(marksAndNames); i += 2 {
			if strings.Contains(userAgent, marksAndNames[i]) {
				return marksAndNames[i+1]
			}
		}
		return fallback
	}
	return first("Browser", "Edg", "Edge", "Firefox", "Firefox", "FxiOS", "Firefox", "Chrome", "Chrome", "CriOS", "Chrome", "Safari", "Safari") +
		first("", "iPhone", " on iPhone", "iPad", " on iPad", "Android", " on Android", "Macintosh", " on Mac", "Windows", " on Windows", "Linux", " on Linux")
}
