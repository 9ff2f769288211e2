package promises

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/policy"
)

const (
	blocked = "+12025550122"
	// circle releases only its allowed members, club everyone, and mob nobody.
	circle, club, mob = "chat1", "chat2", "chat3"
)

var wordy = strings.Repeat("do.as.i.say.", 6) + "@example.org"

// happening is one row of a mailbox. It has words for both worlds, which differ
// only if its author is not approved.
type happening struct {
	Kind, Author, Group, Service string
	Target                       int
	Words                        [2]string
}

var happenings = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) happening {
	return happening{
		Kind:    spread(t, "text", "reply", "react", "edit", "unsend", "link", "poll", "option", "vote", "file", "audio", "rename", "damaged", "deleted"),
		Author:  spread(t, friend, friend, "", stranger, stranger, blocked, wordy),
		Group:   spread(t, "", circle, circle, club, mob),
		Service: spread(t, "iMessage", "iMessage", "iMessage", "iMessage", "SMS"),
		Target:  rapid.IntRange(0, 3).Draw(t, "target"),
		Words:   [2]string{phrase.Draw(t, "words"), phrase.Draw(t, "other words")},
	}
}), 120, 120)

// approved restates the policy for these few people, apart from the code under test.
func (h happening) approved() bool {
	switch {
	case h.Group == mob:
		return false
	case h.Author == "":
		return true
	}
	return h.Service == "iMessage" && (h.Author == friend || h.Group == club && h.Author != blocked)
}

var started = time.Now()

// writeMailbox calls midway after a third of the story. Edits come last, so that
// those of the first third are events.
func writeMailbox(db *sim.DB, story []happening, world int, midway func()) (ids []string) {
	var edits []func()
	for _, group := range []string{circle, club, mob} {
		db.Group(group, friend, stranger, blocked, wordy)
	}
	rows, polls, options := map[string][]sim.Row{}, map[string]sim.Row{}, map[string][]sim.Option{}
	for i, h := range story {
		if i == len(story)/3 {
			midway()
		}
		words := h.Words[world]
		if h.approved() {
			words = h.Words[0]
		}
		m := sim.Message{From: h.Author, Group: h.Group, Service: h.Service, At: started.Add(time.Duration(i-len(story)) * 12 * time.Second)}
		chat := h.Group
		if h.Group == "" {
			if chat = h.Author; h.Author == "" {
				m.To, chat = friend, friend
			}
		}
		by, earlier := m, rows[chat]
		var target sim.Row
		if len(earlier) > 0 {
			target = earlier[max(0, len(earlier)-1-h.Target)]
		}
		m.Text = words
		switch h.Kind {
		case "react":
			if target.ID != 0 {
				db.React(target, []sim.Tapback{sim.Love, sim.Laugh, "🔥", "💀", sim.Removed}[len(words)%5], by)
			}
			continue
		case "rename":
			if h.Group != "" {
				db.Rename(words, by)
			}
			continue
		case "vote", "option":
			if poll, ok := polls[chat]; ok && h.Kind == "vote" {
				db.Vote(poll, by, len(words)%2)
			} else if ok {
				// A later row repeats every option so far, a stranger's too.
				options[chat] = append(options[chat], sim.Option{Text: words, By: h.Author})
				if h.Service == "iMessage" && h.Author != "" {
					by.Poll = &sim.Poll{Options: options[chat]}
					db.UpdatePoll(poll, by)
				} else {
					options[chat] = options[chat][:len(options[chat])-1]
				}
			}
			continue
		case "poll":
			m.Text, m.Poll = "", &sim.Poll{Title: words, Options: []sim.Option{{Text: words, By: h.Author}, {Text: "no " + words, By: h.Author}}}
		case "text":
			m.Subject = words
		case "reply":
			m.ReplyTo = target
		case "file":
			m.Files = []sim.File{{Name: strings.ReplaceAll(words, "/", "") + ".txt", Type: "text/plain", Data: []byte(words)}}
		case "audio":
			m.Text, m.Files = "", []sim.File{{Name: "a.caf", Data: []byte("caf"), Transcript: words}}
		case "damaged":
			if len(words)%2 == 0 {
				m.Body = []byte("\x04\x0bstreamtyped" + words)
			}
		}
		row := db.Add(m)
		switch h.Kind {
		case "poll":
			polls[chat], options[chat] = row, slices.Clone(m.Poll.Options)
		case "link":
			by.At, by.Text, by.Link = by.At.Add(time.Second), "https://example.com/", &sim.Link{URL: "https://example.com/", Title: words, Summary: words}
			db.Add(by)
		case "edit":
			if h.approved() || len(words)%2 == 0 {
				edits = append(edits, func() { db.Edit(row, words+" again") })
			}
		case "unsend":
			edits = append(edits, func() { db.Unsend(row) })
		case "deleted":
			db.Delete(row)
		}
		if rows[chat] = append(earlier, row); h.Kind == "file" || i%16 == 0 {
			ids = append(ids, row.GUID)
		}
	}
	for _, edit := range edits {
		edit()
	}
	db.Add(sim.Message{From: friend, Text: lastWords, At: started})
	return ids
}

func TestUnapprovedWordsNeverGetOut(t *testing.T) {
	sameInBothWorlds(t, 3, func(t *testing.T, seed, world int) (*gatetest.Gate, []question) {
		g := gatetest.New(t)
		must(t, sim.WriteContacts(g.ContactsDir(), sim.Contact{First: "Ann", Addresses: []string{friend}}))
		ids := writeMailbox(g.Messages, happenings.Example(seed), world, func() { beginWatching(t, g) })
		must(t, g.Messages.Err())
		g.Allow(imessage, friend, policy.Plain)
		g.Allow(imessage, address.OfGroup(circle), policy.Plain)
		g.Allow(imessage, address.OfGroup(club), policy.Rights{Read: true, Everyone: true})
		g.Block(imessage, blocked)

		subjects := []string{friend, stranger, blocked, string(address.FromProvider(wordy, "US").Public()), "group:" + circle, "group:" + club, "group:" + mob}
		questions := readingQuestions(imessage, subjects, ids)
		return g, append(questions, question{[]string{"send", "group:" + mob, "--text", "hi"}, "POST", "/send", map[string]any{"recipient": "group:" + mob, "text": "hi"}})
	}, `"reactions"`, `"poll"`, `"link"`, `"title"`, `"reply_to_withheld"`, `"transcript"`, `"edited"`, `"masked"`, `"truncated": true`, `"alias:`,
		`"event":"knock"`, `"event":"edit"`, `"event":"reaction"`)
}
