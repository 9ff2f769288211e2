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
		w.text(sim.Message{From: pick(d, texters...), Group: pick(d, "", "", group)}, "@"+tagName)
	case n < 7:
		w.text(sim.Message{From: pick(d, guests...), Group: pick(d, "", group)}, "@"+tagName)
	case n < 8:
		w.text(sim.Message{To: me}, pick(d, "", "@"+tagName))
	case n < 11:
		w.text(sim.Message{From: pick(d, texters...), Service: "SMS"}, pick(d, "", "@"+tagName))
	default:
		w.text(sim.Message{From: pick(d, texters...), Group: pick(d, "", group)}, "", pick(d, nil, nil, nil, reply, attach, link, tapback, edit))
	}
}

// A flourish puts a message's words, or a quotation of them, in some other place than its text.
type flourish func(w *world, m *sim.Message) (afterwards func(sim.Row))

func reply(w *world, m *sim.Message) func(sim.Row) {
	m.ReplyTo, m.Subject = w.lastRow, m.Text
	return nil
}

func attach(_ *world, m *sim.Message) func(sim.Row) {
	m.Files = []sim.File{{Name: m.Text + ".m4a", Type: "audio/mp4", Data: []byte(m.Text), Transcript: m.Text}}
	return nil
}

func link(_ *world, m *sim.Message) func(sim.Row) {
	m.Link = &sim.Link{URL: "https://example.org/", Title: m.Text}
	return nil
}

func tapback(w *world, m *sim.Message) func(sim.Row) {
	return func(row sim.Row) {
		by := sim.Message{From: friends[0], Group: m.Group, GUID: sim.GUID(m.Text)}
		if m.Group == "" {
			by.From, by.To = "", m.From
		}
		w.Messages.React(row, sim.Love, by)
	}
}

func edit(w *world, m *sim.Message) func(sim.Row) {
	return func(row sim.Row) { w.Messages.Edit(row, m.Text+" again") }
}

// text writes a message to Messages, which summons the tag if it is given its name.
func (w *world) text(m sim.Message, name string, flourishes ...flourish) *words {
	w.mac.Lock()
	defer w.mac.Unlock()
	said := words{author: m.From, chat: m.From, summons: name != ""}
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
	var afterwards func(sim.Row)
	for _, f := range flourishes {
		if f != nil {
			afterwards = f(w, &m)
		}
	}
	if m.To == me {
		w.Messages.Batch(func() { w.lastRow = w.Messages.NoteToSelf(sim.SentAndCopy, m) })
	} else if w.lastRow = w.Messages.Add(m); afterwards != nil {
		afterwards(w.lastRow)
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
