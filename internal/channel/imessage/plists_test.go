package imessage

import (
	"bytes"
	"database/sql/driver"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/channel/imessage/typedstream"
)

func FuzzPayloads(f *testing.F) {
	f.Add(sim.Link{URL: "https://example.com", Title: "Café"}.Payload())
	f.Add([]byte("bplist00" + strings.Repeat("\xff", 40)))
	f.Fuzz(func(t *testing.T, payload []byte) {
		readPoll(payload)
		readSummary(payload)
		link := readLink(payload)
		if link == nil || !bytes.HasPrefix(payload, []byte("bplist")) || !utf8.ValidString(link.Title) || strings.ContainsAny(link.Title, "\x00\uFFFD") {
			return
		}
		if words := searchWords([]string{link.Title}); !matches([]driver.Value{words, nil, payload}, true) {
			t.Errorf("a search misses the title %q", link.Title)
		}
	})
}

func FuzzSearchFindsWhatTheGateWould(f *testing.F) {
	f.Add("Straße İSTANBUL \u212Aelvin", "kelvin")
	f.Add("ΟΔΟΣ", "οδοσ")
	f.Add("abc", "abd")
	f.Fuzz(func(t *testing.T, text, word string) {
		want := true
		for w := range strings.FieldsSeq(strings.ToLower(word)) {
			want = want && strings.Contains(strings.ToLower(text), w)
		}
		if got := matches([]driver.Value{searchWords([]string{word}), typedstream.Encode(typedstream.Run{Text: text})}, true); got != want {
			t.Errorf("%q in %q: got %v", word, text, got)
		}
	})
}
