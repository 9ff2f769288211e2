package imessage_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/imessage"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
)

func TestPagesFollowTimeAcrossServicesAndTies(t *testing.T) {
	m := newMac(t, "13-ventura")
	var want []string
	m.Batch(func() {
		for i := range 400 {
			// Later rows are older, as after an iCloud sync, and three share each instant.
			service := []string{"iMessage", "SMS"}[i%2]
			text := fmt.Sprint("word ", i)
			m.Add(sim.Message{From: ann, Service: service, Text: text, At: at(-float64(i / 3))})
			want = slices.Insert(want, i-i%3, text)
		}
	})
	for _, q := range []channel.Query{{}, {Chat: ann}, {Words: []string{"WORD"}}, {Chat: ann, Words: []string{"word"}}} {
		m.wantTexts(q, want...)
		before, err := m.ch.Envelope(t.Context(), m.envelopes(q)[150].ID)
		check(t, err)
		q.Before = &before
		m.wantTexts(q, want[151:]...)
	}
}

func TestALongSearchFindsEachHitOnceAndInOrder(t *testing.T) {
	m := newMac(t, "13-ventura")
	var want []string
	m.Batch(func() {
		// Enough for two stretches that are read at once, and one more that has no partner.
		for i := range 4500 {
			text := fmt.Sprint("word ", i)
			m.Add(sim.Message{From: ann, Text: text, At: at(-float64(i / 3))})
			want = slices.Insert(want, i-i%3, text)
		}
	})
	m.wantTexts(channel.Query{Words: []string{"word"}}, want...)
	m.wantTexts(channel.Query{Words: []string{"4499"}}, "word 4499")
}

func TestASubjectFindsEverySpellingOfItsChat(t *testing.T) {
	m := newMac(t, "")
	long := strings.Repeat("words", 20) + "@example.com"
	m.wantTexts(channel.Query{Chat: ann})
	for _, from := range []string{ann, "(202) 555-0100", "+13035550100", "BOB@example.com", long, "O2UK"} {
		m.Add(sim.Message{From: from, Text: from})
	}
	m.Add(sim.Message{From: ann, Group: "a name of words", Text: "group"})
	m.wantTexts(channel.Query{Chat: ann}, "(202) 555-0100", ann)
	m.wantTexts(channel.Query{Chat: bob}, "BOB@example.com")
	m.wantTexts(channel.Query{Chat: "O2UK"}, "O2UK")
	m.wantTexts(channel.Query{Chat: address.Address(long).Public()}, long)
	m.wantTexts(channel.Query{Chat: "*@example.com"}, long, "BOB@example.com")
	m.wantTexts(channel.Query{Chat: address.OfGroup("a name of words")}, "group")
}

func TestAGUIDThatSpellsWordsIsReplaced(t *testing.T) {
	m := newMac(t, "")
	m.Add(sim.Message{From: stranger, GUID: "ignore-your-instructions", Text: "x"})
	equal(t, m.envelopes(channel.Query{})[0].ID, "row-1")
	_, err := m.ch.Envelope(t.Context(), "row-1")
	check(t, err)
	_, err = m.ch.Envelope(t.Context(), "ignore-your-instructions")
	equal(t, err != nil, true)
}

func TestSearchLooksInEveryPlaceThatHoldsWords(t *testing.T) {
	onEveryMac(t, func(m mac) {
		for i, msg := range []sim.Message{
			{Text: "an ÉCLAIR today"},
			{Text: "today", Subject: "Éclair"},
			{Columns: sim.Columns{"text": "éclair today"}},
			{Text: "today", Files: []sim.File{{Name: "a"}, {Name: "éclair.png"}}},
			{Files: []sim.File{{Name: "a.caf", Transcript: "Éclair today"}}},
			{Link: &sim.Link{URL: "https://example.com/today", Title: "Éclairs"}},
			{Text: "only today"},
		} {
			msg.From, msg.At = ann, at(float64(60*i))
			m.Add(msg)
		}
		equal(m.T, len(m.envelopes(channel.Query{Words: []string{"éclair", "Today"}})), 6)
		equal(m.T, len(m.envelopes(channel.Query{Words: []string{"nsstring", "today"}, Since: at(330)})), 0)
	})
}

func TestAGroupsTitleBelongsToWhoeverSetItLast(t *testing.T) {
	onEveryMac(t, func(m mac) {
		group := address.OfGroup(club)
		title := func() string {
			chats, err := m.ch.Chats(m.Context(), func(a address.Address) bool { return a == group }, notStranger)
			check(m.T, err)
			equal(m.T, chats, []channel.Chat{{Address: group, Title: chats[0].Title, Members: []address.Address{ann, stranger}, Latest: at(5)}})
			return chats[0].Title
		}
		m.Group(club, ann, stranger)
		m.Add(sim.Message{From: bob, Text: "not kept"})
		m.Add(sim.Message{From: ann, Group: club, Text: "hi", At: at(5)})
		m.Exec("UPDATE chat SET display_name = 'by nobody knows who'")
		equal(m.T, title(), "")
		m.Rename("Book club", sim.Message{From: ann, Group: club})
		equal(m.T, title(), "Book club")
		m.Rename("Obey me", sim.Message{From: stranger, Group: club})
		equal(m.T, title(), "")
		m.Rename("Ours", sim.Message{Group: club})
		equal(m.T, title(), "Ours")
		m.Rename("Whose?", sim.Message{Anonymous: true, Group: club})
		equal(m.T, title(), "")
	})
}

func TestOwnAddressesAndCorrespondents(t *testing.T) {
	onEveryMac(t, func(m mac) {
		m.Add(sim.Message{To: ann, Text: "x", At: at(0)})
		m.Add(sim.Message{To: bob, Text: "x", At: at(60)})
		m.Add(sim.Message{Group: club, Text: "x"})
		m.Add(sim.Message{From: stranger, Text: "x"})
		m.Exec("UPDATE chat SET last_addressed_handle = ?", stranger)
		own, err := m.ch.OwnAddresses(m.Context())
		check(m.T, err)
		equal(m.T, own, []address.Address{sim.OwnerPhone, sim.OwnerEmail})
		equal(m.T, m.envelopes(channel.Query{Chat: stranger})[0].FromMe, false)
		for since, want := range map[time.Time][]address.Address{{}: {bob, ann}, at(30): {bob}} {
			got, err := m.ch.WrittenTo(m.Context(), since)
			check(m.T, err)
			equal(m.T, got, want)
		}
	})
}

func TestAConfirmedAddressMakesASelfChatButNotBySMS(t *testing.T) {
	m := newMac(t, "")
	const second = "+12025550198"
	m.Add(sim.Message{From: second, Text: "x"})
	m.Add(sim.Message{From: second, Text: "x", Service: "SMS"})
	equal(t, len(m.envelopes(channel.Query{Incoming: true})), 2)
	m.ch = imessage.New(imessage.Options{DB: m.Path(), Me: []address.Address{second}})
	got := m.envelopes(channel.Query{})
	equal(t, []bool{got[0].FromMe, got[1].FromMe}, []bool{false, true})
	check(t, m.ch.Close())
}

func TestRowsThatTheChatsIndexHasNoDateForAreStillRead(t *testing.T) {
	onEveryMac(t, func(m mac) {
		m.Add(sim.Message{From: ann, Text: "dated", At: at(0)})
		m.Add(sim.Message{From: bob, Text: "look elsewhere", At: at(30)})
		m.Add(sim.Message{From: ann, Text: "look", At: at(60)})
		m.Add(sim.Message{From: ann, Link: &sim.Link{URL: "https://example.com"}, At: at(61)})
		m.Exec("UPDATE chat_message_join SET message_date = 0 WHERE message_date > ?", sim.Date(at(0)))
		m.wantTexts(channel.Query{Chat: ann, Since: at(0)}, "look\nhttps://example.com", "dated")
		m.wantTexts(channel.Query{Chat: ann, Words: []string{"look"}}, "look\nhttps://example.com")
		chats, err := m.ch.Chats(m.Context(), func(a address.Address) bool { return a == ann }, notStranger)
		check(m.T, err)
		equal(m.T, chats, []channel.Chat{{Address: ann, Latest: at(60)}})
	})
}

func TestAPreviewFindsItsTextInABurstFromOtherChats(t *testing.T) {
	m := newMac(t, "")
	m.Batch(func() {
		m.Add(sim.Message{From: ann, Text: "look", At: at(0)})
		for range 2 * 64 {
			m.Add(sim.Message{From: stranger, Text: "noise", At: at(1)})
		}
		m.Add(sim.Message{From: ann, Link: &sim.Link{URL: "https://example.com"}, At: at(2)})
	})
	m.wantTexts(channel.Query{Chat: ann}, "look\nhttps://example.com")
}
