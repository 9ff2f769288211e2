package router_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/policy"
)

func (w *world) send(to, text string) error {
	_, err := api.Send.Call(w.t.Context(), w.Agent, gate.Sending{Recipient: to, Text: text})
	return err
}

func TestEachShapeOfSelfChatIsHeardOnceAndOurOwnNever(t *testing.T) {
	for name, shape := range map[string]sim.Mirror{"copy": sim.SentAndCopy, "empty": sim.EmptySentAndCopy, "sent only": sim.SentOnly} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			must(t, sim.Behave(w.Messages.Path(), sim.Behaviour{Mirror: shape}))
			w.Messages.NoteToSelf(shape, sim.Message{Text: "@helper hi", At: time.Now().Add(-time.Minute)})
			w.expect("me/full: @helper hi")
			if !w.latest().SelfChat {
				t.Error("it is not known as the owner's own chat")
			}
			_, err := w.App.Gate.Reply(t.Context(), "helper", w.latest().Origin, "@helper hi")
			must(t, err)
			must(t, w.send(sim.OwnerPhone, "2"))
			w.Messages.NoteToSelf(shape, sim.Message{Text: "\u200e [WhoGoes]\u00a0@helper as Messages may store it", At: time.Now().Add(time.Minute)})
			w.expect()
		})
	}
}

func TestOnlyAConfirmedAddressIsTheOwnersOwnChat(t *testing.T) {
	var offered atomic.Int32
	w := start(t, func(g *gatetest.Gate) {
		g.Router.Intercept = func(_ context.Context, s gate.Heard) bool {
			offered.Add(1)
			return strings.HasPrefix(s.Message.Text, "yes")
		}
	})
	w.Messages.NoteToSelf(sim.SentOnly, sim.Message{To: sim.OwnerEmail, Text: "stop all", At: time.Now().Add(-time.Minute)})
	w.Messages.Add(sim.Message{From: sim.OwnerPhone, Service: "SMS", Text: "stop all"})
	w.Messages.Add(sim.Message{To: friend, Text: "stop all"})
	w.Messages.Add(sim.Message{From: stranger, Text: "stop all"})
	w.Messages.Exec("UPDATE chat SET last_addressed_handle = ?", stranger)
	w.Note("yes @helper")
	w.Note("@helper stop")
	w.expect("stop helper")
	if offered.Load() != 2 {
		t.Errorf("%d texts were offered, want the 2 in the owner's own chat", offered.Load())
	}
}

func TestCommandsAsAPhoneWritesThem(t *testing.T) {
	w := start(t)
	for _, text := range []string{"@Helper. Stop ", "@helper- stop", "@helper off", "@helper- hello"} {
		w.Note(text)
	}
	w.expect("stop helper", "stop helper", "me/full: @helper- hello")
	w.Told("@helper is a tag")
}

func TestAnAgentCannotSpeakAsTheOwner(t *testing.T) {
	w := start(t)
	w.Allow(config.IMessage, friend, policy.Plain)
	for _, to := range []string{friend, sim.OwnerPhone} {
		for _, text := range []string{"hey @Helper", "@hel\u200dper", "Stop all.", "@web-1 rename @x"} {
			if err := w.send(to, text); fault.KindOf(err) != fault.Refused {
				t.Errorf("sending %q to %s: %v", text, to, err)
			}
		}
	}
	must(t, w.send(friend, "See you @5, and write to ann@helper.com"))
	// Neither is refused: one summons only as a follow-up, and the other only once it is split.
	must(t, w.send(friend, "2"))
	must(t, w.send(friend, strings.Repeat("x", 4000)+"@helper hi"))
	w.expect()
	w.Messages.Add(sim.Message{To: friend, Text: "2"})
	w.expect("me/full: 2")

	must(t, sim.Behave(w.Messages.Path(), sim.Behaviour{ScriptError: -1743}))
	if w.send(friend, "lost") == nil {
		t.Fatal("the send did not fail")
	}
	must(t, sim.Behave(w.Messages.Path(), sim.Behaviour{}))
	w.Messages.Add(sim.Message{To: friend, Text: "@helper who wrote this?"})
	w.expect()
	w.Told("send it again in a minute")
}

func TestOurSendsFromBeforeAStartAreNotInput(t *testing.T) {
	w := start(t, func(g *gatetest.Gate) {
		g.Gate.Feed(t.Context(), config.IMessage, "router") // as an earlier run left it
		g.Allow(config.IMessage, friend, policy.Plain)
		if out, code := g.Run("send", friend, "--text", "@helper is no tag in that process"); code != 0 {
			t.Fatal(out)
		}
		g.Messages.Add(sim.Message{To: friend, Text: "@helper but this is the owner"})
	})
	w.expect("me/full: @helper but this is the owner")
	if !w.latest().CatchUp {
		t.Error("it is not marked as caught up on")
	}
}

func TestAMessageWrittenInStagesIsOneSummonsInItsOwnChat(t *testing.T) {
	w := start(t)
	w.Messages.Group("chat1", friend)
	late := w.Messages.Add(sim.Message{Group: "chat1", Text: "@helper late", Unjoined: true})
	w.Messages.Add(sim.Message{To: friend, Text: "@helper never joined", Unjoined: true})
	w.expect()
	w.Messages.Join(late)
	w.expect("me/full: @helper late")
	if chat := w.latest().Envelope.Chat; chat != "group:chat1" {
		t.Errorf("it would be answered in %s", chat)
	}
	w.Messages.Batch(func() {
		w.Messages.Add(sim.Message{To: guest, Text: "@helper look at https://example.com"})
		w.Messages.Add(sim.Message{To: guest, Text: "https://example.com", Link: &sim.Link{URL: "https://example.com", Title: "@other"}})
		w.Messages.Add(sim.Message{To: friend, Text: "@helper", Poll: &sim.Poll{Title: "@helper?", Options: []sim.Option{{Text: "@helper"}}}})
	})
	w.expect("me/full: @helper look at https://example.com")
}

func TestACapEndsALoop(t *testing.T) {
	if testing.Short() {
		t.Skip("it spends its time in osascript")
	}
	w := start(t)
	w.Messages.Add(sim.Message{To: friend, Text: "@helper go"})
	w.expect("me/full: @helper go")
	var err error
	sent := -1
	for ; err == nil && sent < 40; sent++ {
		_, err = w.App.Gate.Reply(t.Context(), "helper", w.latest().Origin, "and again")
	}
	if !errors.Is(err, gate.ErrLoop) || sent != 30 || len(w.Sends()) != 30 {
		t.Fatalf("after %d replies: %v", sent, err)
	}
	w.Messages.Add(sim.Message{To: friend, Text: "@helper more"})
	w.expect()
	w.Told("may be a loop")
}

func TestAResumeThatIsSeenLateLiftsNoPause(t *testing.T) {
	var old sim.Row
	w := start(t, func(g *gatetest.Gate) {
		g.Gate.Feed(t.Context(), config.IMessage, "router") // as an earlier run left it
		old = g.Note("resume")
		if out, code := g.Run("pause"); code != 0 {
			t.Fatal(out)
		}
	})
	paused := func() bool {
		paused, err := w.App.Gate.Paused(t.Context())
		must(t, err)
		return paused
	}
	w.Told("seen late")
	if must(t, w.Router.Again(t.Context(), config.IMessage, old.GUID)); !paused() {
		t.Fatal("a text from before the pause lifted it")
	}
	w.Note("resume")
	w.Eventually("the pause to end", func() bool { return !paused() })
}
