package gate_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

// watched is a gate on which the friend and the group chat1 are allowed, with a listener.
type watched struct {
	*gatetest.Gate
	*gatetest.Listener
	t *testing.T
}

func watch(t *testing.T, prepare ...func(*gatetest.Gate)) *watched {
	t.Parallel()
	w := &watched{Gate: gatetest.New(t), t: t}
	w.Allow(imessage, friend, policy.Plain)
	w.Allow(imessage, address.OfGroup("chat1"), policy.Plain)
	w.Messages.Add(sim.Message{From: friend, Text: "before"})
	for _, step := range prepare {
		step(w.Gate)
	}
	w.listen()
	return w
}

func (w *watched) listen() {
	w.Listener = gatetest.Listen(w.t, w.Agent, gate.WatchQuery{Cursor: "inbox"})
}

// leave acknowledges what was read, and stops listening.
func (w *watched) leave() {
	ok(api.Acknowledge.Call(w.t.Context(), w.Agent, gate.Acknowledgement{Cursor: "inbox", ID: w.Last}))(w.t)
	w.Close()
}

// say writes a friend's message, which must be the next event.
func (w *watched) say(text string) sim.Row {
	w.t.Helper()
	row := w.Messages.Add(sim.Message{From: friend, Text: text})
	w.Expect("message", text)
	return row
}

func (w *watched) nothingElse() {
	w.t.Helper()
	w.say("the end")
}

func TestWatchTellsEditsUnsendsReactionsAndRequests(t *testing.T) {
	w := watch(t)
	row := w.say("Lunch?")
	w.Messages.Edit(row, "Dinner? Your code is 481516")
	if e := w.Next(); e.Event != "edit" || e.Message.ID != row.GUID || !e.Message.Masked {
		t.Errorf("an edit gave %+v", e)
	}
	w.Messages.Edit(row, "Dinner?")
	w.Expect("edit", "Dinner?")
	w.Messages.React(row, sim.Love, sim.Message{To: friend})
	if r := w.Expect("reaction", "Dinner?").Reaction; r.Sender != "me" || r.Type == "" || r.Removed {
		t.Errorf("a reaction gave %+v", r)
	}
	w.Messages.React(row, sim.Removed, sim.Message{To: friend})
	if r := w.Expect("reaction", "Dinner?").Reaction; !r.Removed {
		t.Errorf("its removal gave %+v", r)
	}
	w.Messages.Unsend(row)
	if !w.Expect("edit", "").Message.Unsent {
		t.Error("an unsend is not marked")
	}

	other := w.Agent.As(w.AddAgent("other"))
	ok(api.Ask.Call(t.Context(), other, gate.Asking{Senders: []string{"+12025550133"}}))(t)
	id := ok(api.Ask.Call(t.Context(), w.Agent, gate.Asking{Senders: []string{stranger}}))(t).Request.ID
	if r := w.Expect("request", "").Request; r.ID != id || r.Status != hub.Pending {
		t.Errorf("asking gave %+v", r)
	}
	w.leave()
	w.Decide(id, hub.Decision{})
	w.listen()
	if r := w.Expect("request", "").Request; r.ID != id || r.Status != hub.Denied {
		t.Errorf("the decision gave %+v", r)
	}
	w.nothingElse()
}

func TestAStrangerOnlyKnocks(t *testing.T) {
	const blocked = "+12025550122"
	w := watch(t)
	w.Block(imessage, blocked)
	w.Messages.Add(sim.Message{From: blocked, Text: "secret"})
	w.Messages.Add(sim.Message{To: stranger, Text: "secret"})
	var theirs []sim.Row
	for _, m := range []sim.Message{{From: stranger}, {From: stranger, Group: "chat1"}, {From: friend, Service: "SMS"}} {
		m.Text = "secret"
		theirs = append(theirs, w.Messages.Add(m))
		if k := w.Expect("knock", "").Knock; string(k.Sender) != m.From || k.Unverified != (m.Service == "SMS") {
			t.Errorf("%+v gave %+v", m, k)
		}
	}
	poll := w.Messages.Add(sim.Message{From: friend, Group: "chat1", Poll: &sim.Poll{Options: []sim.Option{{Text: "Soup", By: friend}}}})
	before := w.Expect("message", "")

	w.Messages.Edit(theirs[0], "another secret")
	w.Messages.Unsend(theirs[1])
	w.Messages.React(poll, "🔥", sim.Message{From: stranger, Group: "chat1"})
	w.Messages.Vote(poll, sim.Message{From: stranger, Group: "chat1"}, 0)
	w.Messages.React(theirs[1], sim.Love, sim.Message{From: friend, Group: "chat1"})
	w.Messages.Rename("secret", sim.Message{From: stranger, Group: "chat1"})
	if w.nothingElse(); len(w.Last) != len(before.ID) {
		t.Errorf("an id grew from %d to %d characters with what a stranger did", len(before.ID), len(w.Last))
	}
}

func TestASlowListenerStallsNobodyAndMissesNothing(t *testing.T) {
	var watchers atomic.Int32
	w := watch(t, func(g *gatetest.Gate) {
		open := g.Gate.OpenChannel
		g.Gate.OpenChannel = func(cfg *config.Config, spec config.Channel) (channel.Channel, error) {
			ch, err := open(cfg, spec)
			return &counted{ch, ch.(channel.Watcher), &watchers}, err
		}
	})
	slow := gatetest.Listen(t, w.Agent, gate.WatchQuery{})
	const messages = 250
	for i := range messages {
		w.Messages.Add(sim.Message{From: friend, Text: fmt.Sprint(i)})
	}
	for _, l := range []*gatetest.Listener{w.Listener, slow} {
		for i := range messages {
			l.Expect("message", fmt.Sprint(i))
		}
	}
	if watchers.Load() != 1 {
		t.Errorf("two listeners had %d watchers", watchers.Load())
	}
}

type counted struct {
	channel.Channel
	channel.Watcher
	watchers *atomic.Int32
}

func (c *counted) Watch(ctx context.Context, wake func()) error {
	c.watchers.Add(1)
	return c.Watcher.Watch(ctx, wake)
}

// slowWords lets the owner act while words are being fetched.
type slowWords struct {
	channel.Channel
	channel.Watcher
	meanwhile func()
}

func (s *slowWords) Contents(ctx context.Context, envelopes []channel.Envelope, released channel.Released) ([]channel.Content, error) {
	s.meanwhile()
	return s.Channel.Contents(ctx, envelopes, released)
}

func TestWordsRevokedWhileBeingFetchedAreNotSent(t *testing.T) {
	w := watch(t, func(g *gatetest.Gate) {
		open := g.Gate.OpenChannel
		g.Gate.OpenChannel = func(cfg *config.Config, spec config.Channel) (channel.Channel, error) {
			ch, err := open(cfg, spec)
			return &slowWords{ch, ch.(channel.Watcher), func() { g.Allow(imessage, friend, policy.Rights{Write: true}) }}, err
		}
	})
	w.Messages.Add(sim.Message{From: friend, Text: "secret"})
	w.Expect("knock", "")
}

func TestAnAgentsStreamsAreLimited(t *testing.T) {
	w := watch(t)
	for range 99 {
		gatetest.Listen(t, w.Agent, gate.WatchQuery{})
	}
	fails(w.Gate.Gate.Next(t.Context(), local, gate.NextQuery{}))(t, fault.Throttled)
	w.leave()
	w.listen()
}

func TestWatchingMail(t *testing.T) {
	const ann = "ann@example.org"
	for _, kind := range gatetest.MailTypes {
		t.Run(kind, func(t *testing.T) {
			var box gatetest.Mailbox
			w := watch(t, func(g *gatetest.Gate) {
				box = g.AddMailbox(kind)
				g.Allow(kind, ann, policy.Plain)
				box.Deliver(fakemail.Letter{From: ann, Subject: "before"}, time.Now().Add(-time.Minute), fakemail.Pass)
			})
			w.leave()
			for i, verdict := range []fakemail.Verdict{fakemail.Fail, fakemail.Pass} {
				box.Deliver(fakemail.Letter{From: ann, Subject: "Agenda"}, time.Now().Add(time.Duration(i-9)*time.Second), verdict)
			}
			w.listen()
			if e := w.Expect("knock", ""); e.Channel != kind || !e.Knock.Unverified {
				t.Errorf("a forgery gave %+v", e.Knock)
			}
			if e := w.Next(); e.Message == nil || e.Message.Subject != "Agenda" {
				t.Errorf("got %+v", e)
			}
			w.nothingElse()
		})
	}
}

func TestAWatchThatEndsAsItBeginsIsNoFailure(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := gatetest.New(t).Gate.Watch(ctx, local, gate.WatchQuery{}, nil); err != nil {
		t.Error(err)
	}
}
