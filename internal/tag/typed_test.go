//go:build unix

package tag_test

import (
	"testing"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/runner"
	"github.com/whogoes/whogoes/internal/tag"
)

func TestAFolderCanBePickedBeforeItsOfferIsConfirmed(t *testing.T) {
	w := served(t)
	site := w.folder("site")
	w.must(sim.Behave(w.Messages.Path(), sim.Behaviour{Stuck: true, Mirror: sim.SentOnly}))
	w.note("@helper find my site")
	w.next().ended <- outcome{Result: runner.Result{Reply: "Which?", Folders: []string{site}}}
	w.told("1. " + site)
	w.note("1")
	w.await(tag.Waiting, 1)
	w.eventually("the offer to be confirmed", func() bool {
		w.Messages.Exec("UPDATE message SET is_sent = 1, is_delivered = 1 WHERE is_from_me")
		return w.count(tag.Delivered) == 1
	})
	if turn := w.next(); turn.Folder != site {
		t.Errorf("the number led to %s", turn.Folder)
	}
}

func TestAWaitingRequestRunsAsItNowStands(t *testing.T) {
	w := served(t)
	first := w.ask(sim.Message{From: guest, Text: "@helper one"})
	unsent := w.Messages.Add(sim.Message{From: guest, Text: "@helper a regret"})
	edited := w.Messages.Add(sim.Message{From: guest, Text: "@helper a tpyo"})
	w.await(tag.Waiting, 2)
	w.Messages.Unsend(unsent)
	w.Messages.Edit(edited, "@helper a typo")
	first.reply("One.")
	w.next().has("a typo").lacks("regret", "tpyo").reply("Three.")
	w.told("was taken back")
	w.expectSent(guest, "helper\nOne.", "helper\nThree.")
}
