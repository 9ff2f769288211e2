package router_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/router"
	"github.com/whogoes/whogoes/internal/testenv"
)

func TestMain(m *testing.M) { gatetest.Main(m) }

const (
	friend   = "+12025550100"
	guest    = "+12025550101"
	stranger = "+12025550102"
)

// tags stands in for two tags, and notes what it is given.
type tags struct {
	mu   sync.Mutex
	log  []string
	last router.Summons
}

func (*tags) Names() []string     { return []string{"helper", "other"} }
func (*tags) Run(context.Context) {}
func (f *tags) Stop(name string)  { f.add("stop " + name) }

func (f *tags) add(line string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.log = append(f.log, line)
}

func (f *tags) latest() router.Summons {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.last
}

func (f *tags) Summon(_ context.Context, s router.Summons) error {
	if !strings.HasPrefix(s.Message.Text, "@other flush") {
		f.mu.Lock()
		f.last = s
		f.mu.Unlock()
	}
	f.add(fmt.Sprintf("%s/%s: %s", s.Speaker(), s.Level, s.Message.Text))
	return nil
}

func (f *tags) TurnedAway(_ context.Context, name string, o gate.Origin) error {
	f.add(fmt.Sprintf("%s may not summon %s", o.Speaker(), name))
	return nil
}

func (*tags) Follows(_ context.Context, o gate.Origin, text string) string {
	if o.Owner && text == "2" {
		return "helper"
	}
	return ""
}

type world struct {
	*gatetest.Gate
	*tags
	t *testing.T
}

func start(t *testing.T, prepare ...func(*gatetest.Gate)) *world {
	t.Parallel()
	w := &world{gatetest.New(t), &tags{}, t}
	w.Router.Responders = []router.Responder{w.tags}
	for _, p := range prepare {
		p(w.Gate)
	}
	w.Serve()
	return w
}

var must = testenv.Check

// expect checks all that was routed up to a last message of its own.
func (w *world) expect(want ...string) {
	w.t.Helper()
	w.Messages.Add(sim.Message{To: "+12025550150", Text: "@other flush"})
	var got []string
	w.Eventually("the router", func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		end := slices.Index(w.log, "me/full: @other flush")
		if end >= 0 {
			got, w.log = w.log[:end], w.log[end+1:]
		}
		return end >= 0
	})
	if !slices.Equal(got, want) {
		w.t.Errorf("routed %q, want %q", got, want)
	}
}

func commands(level policy.Level) policy.Rights {
	return policy.Rights{Read: true, Write: true, Command: level}
}

func TestWhoIsHeard(t *testing.T) {
	w := start(t)
	w.Allow(config.IMessage, friend, policy.Plain)
	w.Allow(config.IMessage, guest, commands(policy.Chat))
	w.Messages.Group("chat1", friend, guest)

	w.Messages.Add(sim.Message{From: guest, Text: "@helper before the owner ever wrote"})
	w.Messages.Add(sim.Message{From: stranger, Text: "@helper hi"})
	w.Messages.Add(sim.Message{From: sim.OwnerPhone, Service: "SMS", Text: "@helper forged"})
	w.expect()

	hello := w.Messages.Add(sim.Message{To: guest, Text: "hello"})
	w.Messages.Add(sim.Message{To: friend, Text: "hello"})
	w.Messages.Add(sim.Message{Group: "chat1", Service: "RCS", Text: "@Helper from RCS"})
	w.Messages.Add(sim.Message{From: guest, Text: "hey @helper"})
	w.Messages.Add(sim.Message{From: guest, Service: "SMS", Text: "@helper by SMS"})
	w.Messages.Add(sim.Message{From: guest, Text: "@helper and @other"})
	w.Messages.Add(sim.Message{From: guest, Text: "no name"})
	w.Messages.React(hello, sim.Love, sim.Message{From: guest, Text: "@helper"})
	w.Messages.Add(sim.Message{From: guest, Group: "chat1", Text: "@helper in a group that is off"})
	waiting := w.Messages.Add(sim.Message{From: friend, Text: "@helper please"})
	w.expect("me/full: @Helper from RCS", guest+"/chat: hey @helper", guest+" may not summon helper", friend+" may not summon helper")

	w.Allow(config.IMessage, friend, commands(policy.Read))
	w.Allow(config.IMessage, "group:chat1", policy.Plain)
	if err := w.Router.Again(t.Context(), config.IMessage, waiting.GUID); err != nil {
		t.Fatal(err)
	}
	w.Messages.Add(sim.Message{From: guest, Group: "chat1", Text: "@helper now"})
	w.expect(friend+"/read: @helper please", guest+"/chat: @helper now")
	if sends := w.Sends(); len(sends) > 0 {
		t.Errorf("sent %+v", sends)
	}
}
