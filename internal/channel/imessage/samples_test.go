package imessage_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/imessage"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
)

func TestRealAndLongBodiesComeBackExactly(t *testing.T) {
	m := newMac(t, "26-tahoe")
	var texts map[string]string
	check(t, json.Unmarshal(shared(t, "attributedbody/expected.json"), &texts))
	inParts := map[string]string{
		"ie-MultiPart.bin":            "test 1\ntest 2 \ntest 3",
		"ie-MultiPartWithDeleted.bin": "From arbitrary byte stream:\rTo native Rust data structures:\r",
		"bp-fixture1.bin":             "1\n2",
		"bp-fixture2.bin":             "part 0\npart 2\npart 4",
	}
	for name, text := range texts {
		got := m.content(m.Add(sim.Message{From: ann, Body: shared(t, "attributedbody/"+name)})).Text
		if name == "bp-partial_multiple_middle_adjacent_unsend.bin" {
			equal(t, strings.Count(got, "\n"), 1)
			got = strings.ReplaceAll(got, "\n", "")
		}
		want, ok := inParts[name]
		if !ok {
			want = strings.Trim(text, "\uFFFC")
		}
		equal(t, name+got, name+want)
	}
	for _, size := range []int{127, 150, 292, 300, 70_000} {
		text := strings.Repeat("a", size-3) + "語"
		equal(t, m.content(m.Add(sim.Message{From: ann, Text: text})).Text == text, true)
	}
	equal(t, m.content(m.Add(sim.Message{From: ann, Body: shared(t, "attributedbody-damaged/ie-ExtraData.bin")})).Unreadable, true)
}

func TestRealEditsAndUnsends(t *testing.T) {
	m := newMac(t, "13-ventura")
	var summaries map[string]struct {
		Unsent []int `json:"unsent_parts"`
		Edited []int `json:"edited_parts"`
		Fully  bool  `json:"fully_unsent"`
		Row    struct{ AttributedBody string }
	}
	check(t, json.Unmarshal(shared(t, "summary-info/expected.json"), &summaries))
	for name, want := range summaries {
		msg := sim.Message{From: ann, Text: "current", Columns: sim.Columns{"message_summary_info": shared(t, "summary-info/"+name)}}
		if want.Row.AttributedBody != "" {
			msg.Body = shared(t, "summary-info/"+want.Row.AttributedBody)
		}
		got := m.content(m.Add(msg))
		equal(t, []any{name, got.Unsent, got.Edited, got.Text == ""}, []any{name, len(want.Unsent) > 0, len(want.Edited) > 0, want.Fully})
	}
}

func TestRealLinksAndPolls(t *testing.T) {
	m := newMac(t, "26-tahoe")
	payload := func(name string) sim.Columns {
		return sim.Columns{"payload_data": shared(t, "payloads/ie-"+name+".plist")}
	}
	n := 0.0
	for name, want := range map[string]channel.Link{
		"MetadataURL": {URL: "https://chrissardegna.com", Title: "Christopher Sardegna", Summary: "Sample page description", Site: "Christopher Sardegna"},
		"Reminder":    {URL: "https://www.icloud.com/reminders/ZmFrZXVybF9mb3JfcmVtaW5kZXI#TestList"},
	} {
		n++
		equal(t, m.content(m.Add(sim.Message{From: ann, At: at(60 * n), Link: &sim.Link{}, Columns: payload("link-" + name)})).Link, &want)
	}
	m.Add(sim.Message{From: ann, At: at(600), Link: &sim.Link{}, Columns: payload("link-Twitter")})
	equal(t, m.contents(channel.Query{Words: []string{"bella”"}})[0].Link.Summary, "“Hello Twitter, meet Bella”")

	poll := m.Add(sim.Message{From: ann, Poll: &sim.Poll{}, Columns: payload("PollCreate")})
	m.Vote(poll, sim.Message{From: ann, Columns: payload("PollVote2")})
	options := m.content(poll).Poll.Options
	equal(t, []any{len(options), options[0].Text, len(options[0].Voters), len(options[1].Voters), len(options[2].Voters)}, []any{4, "Option 1", 1, 1, 0})
}

func TestARealDatabaseOpens(t *testing.T) {
	path := filepath.Join(t.TempDir(), "chat.db")
	check(t, os.WriteFile(path, shared(t, "schema/chat-macos15-sample.db"), 0o600))
	ch := imessage.New(imessage.Options{DB: path})
	check(t, ch.Probe(t.Context()))
	check(t, ch.Close())
}
