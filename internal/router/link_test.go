package router_test

import (
	"context"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/router"
)

func linkAfter(text sim.Row) sim.Message {
	const url = "https://example.com"
	return sim.Message{To: sim.OwnerPhone, Text: url, Link: &sim.Link{URL: url}, At: text.At.Add(time.Second)}
}

func TestASummonsWaitsForTheLinkThatFollowsIt(t *testing.T) {
	heard, written := make(chan struct{}), make(chan struct{})
	w := start(t, func(g *gatetest.Gate) {
		g.Router.LinkWait = router.LinkLag
		g.Router.Intercept = func(context.Context, gate.Heard) bool {
			close(heard)
			<-written
			return false
		}
	})
	text := w.Note("@helper look at this")
	<-heard
	w.Messages.Add(linkAfter(text))
	close(written)
	w.expect("me/full: @helper look at this\nhttps://example.com")
	if sends := w.Texts(); len(sends) > 0 {
		t.Errorf("sent %q", sends)
	}
}

func TestTheOwnerIsToldOfALinkThatCameTooLate(t *testing.T) {
	w := start(t)
	text := w.Note("@helper look at this")
	w.expect("me/full: @helper look at this")
	w.Messages.Add(linkAfter(text))
	w.Told("reached @helper without the link")
	w.expect()
}

func TestATextJustAfterOurOwnSendIsHeard(t *testing.T) {
	w := start(t)
	ours := w.Messages.NoteToSelf(sim.SentAndCopy, sim.Message{Text: gate.Marker + "web-1: still working"})
	w.Messages.Add(sim.Message{From: sim.OwnerPhone, Text: "@helper stop", At: ours.At.Add(time.Second)})
	w.expect("stop helper")
}
