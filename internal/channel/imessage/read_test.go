package imessage_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/imessage"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/testenv"
)

const (
	ann      = "+12025550100"
	bob      = "bob@example.com"
	stranger = "+12025550166"
	club     = "chat123"
)

var start = time.Date(2025, 6, 1, 12, 0, 0, 0, time.UTC)

func at(seconds float64) time.Time { return start.Add(time.Duration(seconds * float64(time.Second))) }

// mac is a database and a channel on it.
type mac struct {
	*sim.DB
	*testing.T
	ch *imessage.Channel
}

func newMac(t *testing.T, schema string) mac {
	t.Helper()
	path := filepath.Join(t.TempDir(), "my #1? 100% Mac", "chat.db")
	create := sim.Create
	if schema != "" {
		create = func(path string) (*sim.DB, error) {
			return sim.CreateFrom(path, string(shared(t, "schema/chat-macos"+schema+".sql")))
		}
	}
	db, err := create(path)
	check(t, err)
	m := mac{db, t, imessage.New(imessage.Options{DB: path, Region: "US"})}
	t.Cleanup(func() {
		check(t, m.ch.Close())
		check(t, db.Close())
	})
	return m
}

// onEveryMac runs a test on our own schema and on each of Apple's.
func onEveryMac(t *testing.T, test func(m mac)) {
	for _, schema := range []string{"", "12-monterey", "13-ventura", "15-sequoia", "26-tahoe"} {
		t.Run(schema, func(t *testing.T) { test(newMac(t, schema)) })
	}
}

func (m mac) before(version string) bool {
	schema := filepath.Base(m.Name())
	return schema[0] == '1' && schema < version
}

func shared(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(testenv.Shared(t, "data/imessage/"+path))
	check(t, err)
	return data
}

var check = testenv.Check

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func notStranger(e channel.Envelope) bool {
	return e.Author != stranger && e.Trust == channel.Verified
}

func (m mac) envelopes(q channel.Query) (all []channel.Envelope) {
	m.Helper()
	check(m.T, m.Err())
	for e, err := range m.ch.Envelopes(m.Context(), q) {
		check(m.T, err)
		all = append(all, e)
	}
	return all
}

func (m mac) contents(q channel.Query) []channel.Content {
	m.Helper()
	contents, err := m.ch.Contents(m.Context(), m.envelopes(q), notStranger)
	check(m.T, err)
	return contents
}

func (m mac) wantTexts(q channel.Query, want ...string) {
	m.Helper()
	var got []string
	for _, c := range m.contents(q) {
		got = append(got, c.Text)
	}
	equal(m.T, got, want)
}

func (m mac) content(row sim.Row) channel.Content {
	m.Helper()
	check(m.T, m.Err())
	e, err := m.ch.Envelope(m.Context(), row.GUID)
	check(m.T, err)
	contents, err := m.ch.Contents(m.Context(), []channel.Envelope{e}, notStranger)
	check(m.T, err)
	return contents[0]
}

func TestEnvelopesSayWhoWroteWhereAndHowSurely(t *testing.T) {
	onEveryMac(t, func(m mac) {
		group := address.OfGroup(club)
		for i, tc := range []struct {
			m    sim.Message
			want channel.Envelope
		}{
			{sim.Message{From: ann}, channel.Envelope{Chat: ann, Author: ann, Trust: channel.Verified}},
			{sim.Message{From: ann, Service: "iMessageLite"}, channel.Envelope{Chat: ann, Author: ann, Trust: channel.Verified}},
			{sim.Message{From: "2025550100", Service: "SMS"}, channel.Envelope{Chat: ann, Author: ann, Trust: channel.Unverified}},
			{sim.Message{From: ann, Service: "RCS"}, channel.Envelope{Chat: ann, Author: ann, Trust: channel.Unverified}},
			{sim.Message{To: ann, Service: "SMS"}, channel.Envelope{Chat: ann, FromMe: true, Trust: channel.Verified}},
			{sim.Message{From: "53849(smsft_fi)", Service: "SMS"}, channel.Envelope{Chat: "53849", Author: "53849", Trust: channel.Unverified}},
			{sim.Message{From: stranger, To: ann}, channel.Envelope{Chat: ann, Author: stranger, Trust: channel.Verified}},
			{sim.Message{Anonymous: true, To: ann}, channel.Envelope{Chat: ann}},
			{sim.Message{From: "Bob@Example.com", Group: club}, channel.Envelope{Chat: group, Author: bob, Trust: channel.Verified}},
			{sim.Message{Group: club}, channel.Envelope{Chat: group, FromMe: true, Trust: channel.Verified}},
			{sim.Message{From: sim.OwnerPhone}, channel.Envelope{Chat: sim.OwnerPhone, FromMe: true, Trust: channel.Verified}},
			{sim.Message{From: sim.OwnerPhone, Service: "SMS"}, channel.Envelope{Chat: sim.OwnerPhone, Author: sim.OwnerPhone, Trust: channel.Unverified}},
			{sim.Message{From: stranger, To: sim.OwnerPhone}, channel.Envelope{Chat: sim.OwnerPhone, Author: stranger, Trust: channel.Verified}},
		} {
			tc.m.At, tc.m.Text = at(float64(60*i)), "hello"
			tc.want.ID, tc.want.Time = m.Add(tc.m).GUID, tc.m.At
			byID, err := m.ch.Envelope(m.Context(), tc.want.ID)
			check(m.T, err)
			for _, got := range []channel.Envelope{byID, m.envelopes(channel.Query{})[0], m.envelopes(channel.Query{Chat: tc.want.Chat})[0]} {
				equal(m.T, got.Doubt == "", got.Trust == channel.Verified)
				got.Ref, got.Doubt = nil, ""
				equal(m.T, got, tc.want)
			}
		}
		equal(m.T, len(m.envelopes(channel.Query{Chat: ann})), 7)
		equal(m.T, len(m.envelopes(channel.Query{Incoming: true})), 10)
		equal(m.T, len(m.envelopes(channel.Query{Since: at(600)})), 3)
	})
}

func TestRowsThatAreNotMessages(t *testing.T) {
	onEveryMac(t, func(m mac) {
		kept := m.Add(sim.Message{From: ann, Text: "kept word"})
		deleted := m.Add(sim.Message{From: ann, Text: "word"})
		m.Delete(deleted)
		oddStyle := m.Add(sim.Message{From: "+12025550177", Text: "word"})
		m.Exec("UPDATE chat SET style = 44 WHERE ROWID = ?", oddStyle.Chat)
		staged := m.Add(sim.Message{From: ann, Group: club, Text: "staged word", Unjoined: true})
		hidden := []sim.Row{
			deleted, oddStyle, staged,
			m.Add(sim.Message{From: stranger, Text: "word", Junk: true}),
			m.Add(sim.Message{From: ann, Text: "word", Columns: sim.Columns{"is_spam": 1}}),
			m.Rename("word", sim.Message{From: ann, Group: club}),
			m.React(kept, sim.Love, sim.Message{From: ann}),
			m.Vote(kept, sim.Message{From: ann}, 0),
			m.UpdatePoll(kept, sim.Message{From: ann, Poll: &sim.Poll{}}),
		}
		if !m.before("15") {
			hidden = append(hidden, m.Add(sim.Message{To: ann, Text: "word", Scheduled: true, At: time.Now().Add(time.Hour)}))
		}
		m.wantTexts(channel.Query{}, "kept word")
		m.wantTexts(channel.Query{Chat: ann}, "kept word")
		m.wantTexts(channel.Query{Words: []string{"word"}}, "kept word")
		_, missing := m.ch.Envelope(m.Context(), sim.GUID("nothing"))
		equal(m.T, fault.KindOf(missing), fault.NotFound)
		for _, row := range hidden {
			_, err := m.ch.Envelope(m.Context(), row.GUID)
			equal(m.T, err, missing)
		}

		m.Join(staged)
		m.wantTexts(channel.Query{Chat: address.OfGroup(club)}, "staged word")
		m.wantTexts(channel.Query{Chat: ann}, "kept word")
	})
}

func TestEveryKindOfContent(t *testing.T) {
	onEveryMac(t, func(m mac) {
		n := 0.0
		add := func(msg sim.Message) sim.Row {
			n++
			msg.From, msg.At = ann, at(60*n)
			return m.Add(msg)
		}
		first := add(sim.Message{Subject: "Plan", Text: "Bob are you in?", Mention: "Bob@example.com"})
		equal(m.T, m.content(first), channel.Content{Subject: "Plan", Text: "Bob are you in?", Mentions: []address.Address{bob}})
		equal(m.T, m.content(add(sim.Message{Text: "yes", ReplyTo: first})).Parent.ID, first.GUID)
		equal(m.T, m.content(add(sim.Message{Text: "no", ReplyTo: m.Add(sim.Message{From: bob, Text: "elsewhere"})})).Parent, nil)
		equal(m.T, m.content(add(sim.Message{Text: "123456 is it", Code: "123456"})).Codes, []string{"123456"})
		equal(m.T, m.content(add(sim.Message{Columns: sim.Columns{"text": "old \uFFFD style"}})).Text, "old \uFFFD style")
		equal(m.T, m.content(add(sim.Message{Body: []byte("\x04\x0bstreamtyped\x81")})), channel.Content{Unreadable: true})
		equal(m.T, m.content(add(sim.Message{Text: "listen", Files: []sim.File{{Name: "a.caf", Type: "audio/x-caf", Data: []byte("abc"), Transcript: "call me"}}})),
			channel.Content{Text: "listen", Attachments: []channel.Attachment{{Name: "a.caf", Type: "audio/x-caf", Size: 3, Transcript: "call me"}}})
		equal(m.T, m.content(add(sim.Message{Link: &sim.Link{URL: "https://example.com", Title: "Café"}})),
			channel.Content{Text: "https://example.com", Link: &channel.Link{URL: "https://example.com", Title: "Café"}})

		edited, unsent := add(sim.Message{Text: "regret"}), add(sim.Message{Subject: "regret", Text: "regret", Files: []sim.File{{Name: "regret.png"}}})
		m.Edit(edited, "better")
		m.Unsend(unsent)
		m.Set(unsent, sim.Columns{"text": "regret"})
		equal(m.T, m.content(edited), channel.Content{Text: "better", Edited: true})
		equal(m.T, m.content(unsent), channel.Content{Unsent: true})
	})
}

func TestOnlyReleasedReactionsCountAndTheLatestWins(t *testing.T) {
	onEveryMac(t, func(m mac) {
		target := m.Add(sim.Message{From: ann, Group: club, Text: "news"})
		m.React(target, sim.Like, sim.Message{From: bob, Group: club})
		m.React(target, sim.Laugh, sim.Message{From: bob, Group: club})
		m.React(target, sim.Removed, sim.Message{From: bob, Group: club, Service: "SMS"})
		m.React(target, sim.Love, sim.Message{From: ann, Group: club})
		m.React(target, sim.Removed, sim.Message{From: ann, Group: club})
		m.React(target, sim.Dislike, sim.Message{From: ann})
		m.React(target, sim.Love, sim.Message{From: stranger, Group: club})
		m.React(target, "🎉", sim.Message{Group: club, Columns: sim.Columns{"associated_message_guid": "bp:" + target.GUID}})
		want := []channel.Reaction{{Author: bob, Kind: "laugh"}, {Kind: "emoji", Emoji: "🎉"}}
		if m.before("15") {
			want[1].Emoji = ""
		}
		equal(m.T, m.content(target).Reactions, want)
	})
}

func TestAStrangersPollOptionStaysHiddenWhenAFriendRepeatsIt(t *testing.T) {
	onEveryMac(t, func(m mac) {
		options := func(o ...sim.Option) *sim.Poll { return &sim.Poll{Title: "Dinner?", Options: o} }
		pizza := sim.Option{Text: "pizza", By: ann}
		poll := m.Add(sim.Message{From: ann, Group: club, Poll: options(pizza)})
		forged := sim.Option{Text: "secret", By: ann}
		m.UpdatePoll(poll, sim.Message{From: stranger, Group: club, Poll: options(pizza, forged)})
		update := m.UpdatePoll(poll, sim.Message{From: bob, Group: club, Poll: options(pizza, forged, sim.Option{Text: "soup"}, sim.Option{Text: "secret", By: stranger})})
		m.Vote(poll, sim.Message{From: bob, Group: club}, 0)
		m.Vote(update, sim.Message{From: bob, Group: club}, 1, 2)
		m.Vote(poll, sim.Message{Group: club}, 0, 2)
		m.Vote(poll, sim.Message{From: stranger, Group: club}, 0)
		equal(m.T, m.contents(channel.Query{Words: []string{"soup"}}), []channel.Content{{Poll: &channel.Poll{Title: "Dinner?", Options: []channel.PollOption{
			{Text: "pizza", Voters: []address.Address{""}}, {Text: "soup", Voters: []address.Address{"", bob}},
		}}}})
	})
}

func TestATextAndItsPreviewAreOneMessage(t *testing.T) {
	onEveryMac(t, func(m mac) {
		link := &sim.Link{URL: "https://example.com", Title: "Zebras"}
		text := m.Add(sim.Message{From: ann, Text: "look at this", At: at(0)})
		m.Add(sim.Message{From: bob, Text: "between", At: at(1)})
		preview := m.Add(sim.Message{From: ann, Link: link, At: at(5), Columns: sim.Columns{"reply_to_guid": text.GUID}})
		m.React(preview, sim.Like, sim.Message{To: ann, At: at(30)})
		second := m.Add(sim.Message{From: ann, Text: "see https://example.com now", At: at(60)})
		m.Add(sim.Message{From: ann, Link: link, At: at(61)})
		m.Add(sim.Message{From: ann, Link: link, At: at(62)})
		m.Add(sim.Message{From: ann, Link: link, At: at(120), Columns: sim.Columns{"reply_to_guid": second.GUID}})
		m.wantTexts(channel.Query{Chat: ann}, "https://example.com", "see https://example.com now", "look at this\nhttps://example.com")
		equal(m.T, m.content(text).Link.Title, "Zebras")
		equal(m.T, m.content(text).Reactions, []channel.Reaction{{Kind: "like"}})

		between := m.envelopes(channel.Query{Chat: bob})[0]
		m.wantTexts(channel.Query{Words: []string{"LOOK", "zebras"}, Before: &between}, "look at this\nhttps://example.com")

		// Neither another member nor a forged SMS gets its words into Ann's message.
		own := m.Add(sim.Message{From: ann, Group: club, Text: "mine", At: at(200)})
		m.Add(sim.Message{From: stranger, Group: club, Link: link, At: at(201)})
		m.Add(sim.Message{From: ann, Group: club, Link: link, At: at(202), Columns: sim.Columns{"service": "SMS"}})
		equal(m.T, m.content(own), channel.Content{Text: "mine"})
		equal(m.T, len(m.envelopes(channel.Query{Since: at(200)})), 3)
	})
}

func TestNotesWrittenAtOnceStayApart(t *testing.T) {
	// Each row is sent (>) or received (<), a tenth of a second after the last.
	for _, rows := range [][]string{
		{">agent", "<agent", "<owner"},
		{">agent", "<owner", "<agent"},
		{">agent", "<owner"},
		{">", "<agent", "<owner"},
		{">", ">", "<agent", "<owner"},
		{">", ">owner", "<agent", "<owner"},
		{">", ">owner", "<owner", "<agent"},
		{">agent", ">", "<agent", "<owner"},
		{">agent", ">", "<owner"},
		{">agent", ">owner", "<agent", "<owner"},
		{"<agent", ">", "<owner"},
		{"<agent", ">", ">owner"},
	} {
		t.Run(strings.Join(rows, ""), func(t *testing.T) {
			onEveryMac(t, func(m mac) {
				for i, r := range rows {
					message := sim.Message{To: sim.OwnerPhone, Text: r[1:], At: at(float64(i) / 10)}
					if r[0] == '<' {
						message.From = sim.OwnerPhone
					}
					m.Add(message)
				}
				m.wantTexts(channel.Query{}, "owner", "agent")
			})
		})
	}
}

func TestANoteToSelfAppearsOnce(t *testing.T) {
	onEveryMac(t, func(m mac) {
		m.NoteToSelf(sim.SentAndCopy, sim.Message{Text: "hi", At: at(0)})
		m.NoteToSelf(sim.SentAndCopy, sim.Message{Text: "part two", At: at(0.1)})
		m.NoteToSelf(sim.SentAndCopy, sim.Message{Text: "hi", At: at(10)})
		m.NoteToSelf(sim.EmptySentAndCopy, sim.Message{Text: "on the copy", At: at(20)})
		m.NoteToSelf(sim.SentOnly, sim.Message{Text: "ping", At: at(30)})
		m.Add(sim.Message{From: sim.OwnerPhone, Text: "received only", At: at(40)})
		m.Add(sim.Message{To: sim.OwnerEmail, Text: "across", At: at(50)})
		m.Add(sim.Message{From: sim.OwnerPhone, Text: "across", At: at(49.5)})
		m.Unsend(m.NoteToSelf(sim.SentAndCopy, sim.Message{Text: "regret", At: at(60)}))
		m.wantTexts(channel.Query{}, "", "across", "received only", "ping", "on the copy", "hi", "part two", "hi")
		m.wantTexts(channel.Query{Words: []string{"copy"}}, "on the copy")
		m.wantTexts(channel.Query{Incoming: true})

		m.Add(sim.Message{From: sim.OwnerPhone, Service: "SMS", Text: "forged", At: at(30.5)})
		m.wantTexts(channel.Query{Incoming: true}, "forged")
		m.wantTexts(channel.Query{Words: []string{"ping"}}, "ping")
	})
}
