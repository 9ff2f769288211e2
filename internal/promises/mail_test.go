package promises

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/policy"
)

const (
	ann = "ann@example.org"
	eve = "joann@example.org"
)

// letter is one mail, with words for both worlds.
type letter struct {
	Kind  string
	Words [2]string
}

var letters = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) letter {
	kinds := []string{"friend", "friend", "to friend", "stranger", "posing", "forged", "unverified", "two authors", "to both", "broken", "wordy"}
	return letter{spread(t, kinds...), [2]string{phrase.Draw(t, "words"), phrase.Draw(t, "other words")}}
}), 18, 18)

func deliver(box gatetest.Mailbox, l letter, world int, at time.Time) {
	words := l.Words[world]
	if strings.HasSuffix(l.Kind, "friend") {
		words = l.Words[0]
	}
	name := `"` + strings.ToValidUTF8(words, "") + `" `
	mail := fakemail.Letter{From: name + "<" + ann + ">", Subject: words, Text: words, Files: []fakemail.File{{Name: strings.Fields(words)[0][:2] + ".txt", Data: []byte(words)}}}
	verdict := fakemail.Pass
	switch l.Kind {
	case "to friend", "to both":
		if mail.From, mail.To = fakemail.Owner, ann; l.Kind == "to both" {
			mail.Header = []string{"Cc: " + eve}
		}
		box.AddSent(mail, at)
		return
	case "stranger":
		mail.From, mail.Header = name+"<"+eve+">", []string{"Cc: " + ann}
	case "posing":
		mail.From = `"` + words + " <" + ann + `>" <` + eve + ">"
	case "forged":
		verdict = fakemail.Fail
	case "unverified":
		verdict = fakemail.None
	case "two authors":
		mail.From = ann + ", " + eve
	case "broken":
		if mail.From = eve; len(words)%2 == 0 {
			mail.Subject, mail.Text, mail.Files, mail.Header = "=?x?B?\xff?=", "&#x110000;", nil, []string{"Content-Type: multipart/mixed"}
		}
	case "wordy":
		mail.From = wordy
	}
	box.Deliver(mail, at, verdict)
}

func TestUnapprovedMailNeverGetsOut(t *testing.T) {
	for _, kind := range gatetest.MailTypes {
		t.Run(kind, func(t *testing.T) {
			sameInBothWorlds(t, 1, func(t *testing.T, seed, world int) (*gatetest.Gate, []question) {
				g := gatetest.New(t)
				box := g.AddMailbox(kind)
				beginWatching(t, g)
				for i, l := range letters.Example(seed) {
					deliver(box, l, world, started.Add(time.Duration(i-20)*time.Minute))
				}
				box.Deliver(fakemail.Letter{From: ann, Subject: lastWords}, started.Add(-time.Minute), fakemail.Pass)
				g.Allow(kind, ann, policy.Plain)

				// An agent could guess any message's id, so it asks for them all.
				cfg, err := g.Home.Load()
				must(t, err)
				spec, err := cfg.Channel(kind)
				must(t, err)
				ch, err := g.Gate.OpenChannel(cfg, spec)
				must(t, err)
				defer func() { must(t, ch.Close()) }()
				var ids []string
				for e, err := range ch.Envelopes(t.Context(), channel.Query{}) {
					must(t, err)
					ids = append(ids, e.ID)
				}
				questions := readingQuestions(kind, []string{ann, eve, "*@example.org"}, ids)
				for _, id := range ids {
					questions = append(questions, question{[]string{"send", "out@example.net", "--forward-msg", id, "--channel", kind},
						"POST", "/send", map[string]any{"recipient": "out@example.net", "forwardMessageId": id, "channel": kind}})
				}
				return g, questions
			}, `"subject"`, `"attachments"`, "could not be verified", "held for the owner", "that you may read", `"event":"knock"`)
		})
	}
}
