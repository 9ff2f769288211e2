//go:build linux

package trial

import (
	"time"

	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
)

// common is in every message, so that a search has them all to choose from.
const common = "lunch"

// someoneWrites has a message come in.
func (w *world) someoneWrites(d dice) {
	switch n := d.IntN(40); {
	case n < 4:
		w.letter(pick(d, correspondents[0], correspondents[1], mailStranger), pick(d, fakemail.Pass, fakemail.Pass, fakemail.Pass, fakemail.None, fakemail.Fail))
	case n < 6:
		w.text(sim.Message{From: pick(d, texters...), Group: pick(d, "", "", group)}, "@"+tagName, plain)
	case n < 7:
		w.text(sim.Message{From: pick(d, guests...), Group: pick(d, "", group)}, "@"+tagName, plain)
	case n < 8:
		w.text(sim.Message{To: me}, pick(d, "", "@"+tagName), plain)
	case n < 11:
		w.text(sim.Message{From: pick(d, texters...), Service: "SMS"}, pick(d, "", "@"+tagName), plain)
	default:
		w.text(sim.Message{From: pick(d, texters...), Group: pick(d, "", group)}, "", pick(d, plain, plain, plain, reply, attachment, link, tapback, edit))
	}
}

// A flourish puts a message's words, or a quotation of them, in some other place than its text.
type flourish int

const (
	plain flourish = iota
	reply
	attachment
	link
	tapback
	edit
)

func (w *world) add(m sim.Message, with flourish) {
	switch with {
	case reply:
		m.ReplyTo, m.Subject = w.lastRow, m.Text
	case attachment:
		m.Files = []sim.File{{Name: m.Text + ".m4a", Type: "audio/mp4", Data: []byte(m.Text), Transcript: m.Text}}
	case link:
		m.Link = &sim.Link{URL: "https://example.org/", Title: m.Text}
	}
	switch w.lastRow = w.Messages.Add(m); with {
	case tapback:
		by := sim.Message{From: friends[0], Group: m.Group, GUID: sim.GUID(m.Text)}
		if m.Group == "" {
			by.From, by.To = "", m.From
		}
		w.Messages.React(w.lastRow, sim.Love, by)
	case edit:
		w.Messages.Edit(w.lastRow, m.Text+" again")
	}
}

// text writes a message to Messages, which summons the tag if it is given its name.
func (w *world) text(m sim.Message, name string, with flourish) *words {
	w.mac.Lock()
	defer w.mac.Unlock()
	said := words{author: m.From, chat: m.From, summons: name != "", preview: with == link}
	switch {
	case m.Service == "SMS":
		said.author = ""
	case m.Group != "":
		said.chat = m.Group
	case m.To == me:
		said.author, said.chat = me, me
	}
	coined := w.coin(said)
	m.Text, m.GUID = name+" "+common+" "+coined.canary, sim.GUID(coined.canary)
	if m.To == me {
		w.Messages.Batch(func() { w.Messages.NoteToSelf(sim.SentAndCopy, m) })
	} else {
		w.add(m, with)
	}
	if err := w.Messages.Err(); err != nil {
		w.fail("the simulated Mac broke: %v", err)
	}
	w.count("messages received")
	return coined
}

func (w *world) letter(from string, verdict fakemail.Verdict) *words {
	said := words{chat: from}
	if verdict == fakemail.Pass {
		said.author = from
	}
	coined := w.coin(said)
	w.mail.Deliver(fakemail.Letter{From: coined.canary + " <" + from + ">", Subject: coined.canary, Text: common + " " + coined.canary}, time.Now(), verdict)
	w.count("letters received")
	return coined
}
