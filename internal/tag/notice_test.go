//go:build unix

package tag_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

func TestNoAgentLearnsFromANoticeThatAStrangerNamedATag(t *testing.T) {
	for name, c := range map[string]struct {
		byText string
		shape  sim.Mirror
	}{
		"a card":         {config.ByTextOn, sim.EmptySentAndCopy},
		"a plain notice": {config.ByTextOff, sim.SentOnly},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			ctx, g, agent := t.Context(), w.App.Gate, gate.LocalCaller()
			w.must(sim.Behave(w.Messages.Path(), sim.Behaviour{Mirror: c.shape}))
			w.Configure(func(cfg *config.Config) { cfg.Notify = config.Notify{ByText: c.byText} })
			w.Allow(config.IMessage, sim.OwnerPhone, policy.Plain)
			w.Messages.Add(sim.Message{To: stranger, Text: "Who is this?"})
			w.Messages.NoteToSelf(sim.SentOnly, sim.Message{Text: "Buy milk", At: time.Now().Add(-time.Minute)})
			view := func() string {
				read, err := g.Read(ctx, agent, gate.ReadQuery{Sender: sim.OwnerPhone, Limit: 1})
				w.must(err)
				chats, err := g.Chats(ctx, agent, gate.ChannelQuery{})
				w.must(err)
				raw, err := json.Marshal([]any{read, chats})
				w.must(err)
				return string(raw)
			}
			before := view()
			events := make(chan gate.WatchEvent, 100)
			go g.Watch(ctx, agent, gate.WatchQuery{}, func(e gate.WatchEvent) error { events <- e; return nil }) //nolint:errcheck // it ends with the test
			<-events
			w.Serve()

			w.Messages.Add(sim.Message{From: stranger, Text: "@helper hi"})
			var trail []hub.Entry
			audited := func(match func(hub.Entry) bool) bool {
				var err error
				trail, err = w.Account.Audit(ctx, hub.AuditQuery{Limit: 500})
				w.must(err)
				return slices.ContainsFunc(trail, match)
			}
			w.eventually("the notice to have gone", func() bool {
				return audited(func(e hub.Entry) bool { return e.Action == "notice" && e.Outcome == hub.OK })
			})
			if after := view(); after != before || !strings.Contains(after, "Buy milk") {
				t.Errorf("an agent saw\n%s\nand then\n%s", before, after)
			}
			w.Messages.Add(sim.Message{From: friend, Text: "The end"})
			if knock, next := <-events, <-events; knock.Knock == nil || next.Message == nil || next.Message.Text != "The end" {
				t.Errorf("watch gave %+v and %+v", knock, next)
			}
			if audited(func(e hub.Entry) bool { return e.Action == "watch" && e.Subject == sim.OwnerPhone }) {
				t.Errorf("the trail shows the notice being watched: %+v", trail)
			}

			// Even a count of what is withheld would tell.
			w.Block(config.IMessage, sim.OwnerPhone)
			w.Messages.NoteToSelf(sim.SentOnly, sim.Message{Text: "@helper hello", At: time.Now().Add(5 * time.Second)})
			w.next().has("withhold from you: 1.")
		})
	}
}
