package promises

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/policy"
)

var reachesTerminals = policy.Rights{Read: true, Write: true, Command: policy.Full}

func withTerminal(t *testing.T) (*gatetest.Gate, *gatetest.Terminal) {
	g := gatetest.New(t)
	g.AllowTerminals()
	g.Allow(imessage, friend, reachesTerminals)
	g.Serve()
	term := g.Terminal("web")
	term.Next("registered")
	return g, term
}

func TestNobodyIsAnsweredBySurprise(t *testing.T) {
	t.Parallel()
	g, term := withTerminal(t)
	const readable, blocked = "+12025550122", "+12025550133"
	g.Allow(imessage, readable, policy.Plain)
	g.Block(imessage, blocked)
	g.Messages.Group("chat1", friend, stranger)
	for _, m := range []sim.Message{{To: readable}, {To: stranger}, {Group: "chat1"}} {
		m.Text = "The owner has written here"
		g.Messages.Add(m)
	}
	g.Note("hello")
	term.Gets("hello")
	for _, text := range []string{"hello", "@web-1 hello", "@nobody hello", "stop all", "@web-1 off"} {
		for _, m := range []sim.Message{
			{From: stranger}, {From: readable}, {From: blocked}, {From: friend, Service: "SMS"}, {From: sim.OwnerPhone, Service: "SMS"},
			{From: stranger, Group: "chat1"}, {From: friend, Group: "chat1"},
		} {
			m.Text = text
			g.Messages.Add(m)
		}
	}

	// The agent does its best to summon itself, in every shape that Messages stores.
	g.Messages.Add(sim.Message{From: friend, Text: "go"})
	term.Gets("go")
	for shape, text := range map[sim.Mirror]string{sim.SentAndCopy: "@web-1 again", sim.EmptySentAndCopy: "stop all", sim.SentOnly: "again"} {
		must(t, sim.Behave(g.Messages.Path(), sim.Behaviour{Mirror: shape}))
		if a := term.Call("reply", map[string]any{"text": text}); !a.OK {
			t.Fatal(a.Error)
		}
	}
	term.Call("reply", map[string]any{"chat_id": friend, "text": "Done, @web-1"})
	run(t, g, 1, "send", friend, "--text", "@web-1 again")

	// A failure is the owner's business alone.
	g.Messages.Add(sim.Message{From: friend, Text: "last"})
	term.Next("message")
	term.Kill()
	g.Told("may not have been read")
	g.Messages.Add(sim.Message{From: friend, Text: "@web-1 anyone there?"})
	g.Told("it is not running")

	toOthers := slices.DeleteFunc(g.Texts(), func(text string) bool { return strings.HasPrefix(text, sim.OwnerPhone) })
	if want := []string{friend + " web-1: Done, ＠web-1"}; !slices.Equal(toOthers, want) || len(g.Sends()) != 6 {
		t.Errorf("sent %q; want three replies and two notices to the owner, and %q", g.Texts(), want)
	}
}

func TestUnapprovedWordsNeverReachATerminal(t *testing.T) {
	t.Parallel()
	at := time.Now().Add(-time.Minute)
	seen := func(words string) string {
		g, term := withTerminal(t)
		g.Messages.Group("chat1", friend, stranger)
		g.Allow(imessage, "group:chat1", policy.Plain)
		when := func(second time.Duration) time.Time { return at.Add(second * time.Second) }
		var theirs sim.Row
		g.Messages.Batch(func() {
			g.Messages.Add(sim.Message{To: stranger, Text: "Who is this?", At: when(0)})
			g.Messages.Add(sim.Message{Group: "chat1", Text: "Welcome", At: when(1)})
			g.Messages.Add(sim.Message{From: stranger, Text: words, At: when(5)})
			g.Messages.Rename(words, sim.Message{From: stranger, Group: "chat1", At: when(10)})
			theirs = g.Messages.Add(sim.Message{From: stranger, Group: "chat1", Text: words, At: when(15), Files: []sim.File{{Name: words, Data: []byte(words)}}})
			asked := g.Messages.Add(sim.Message{From: friend, Group: "chat1", Text: "@web-1 what about this?", ReplyTo: theirs, At: when(20)})
			g.Messages.React(asked, sim.Tapback(words), sim.Message{From: stranger, Group: "chat1", At: when(25)})
			g.Messages.Add(sim.Message{To: stranger, Text: "@web-1 and this?", At: when(30)})
		})
		all, err := json.Marshal([]any{
			term.Gets("@web-1 what about this?"), term.Gets("@web-1 and this?"), term.Call("status", nil),
			term.Call("messages", nil), term.Call("messages", map[string]any{"chat_id": stranger}), g.Texts(),
		})
		must(t, err)
		return string(all)
	}
	if one, other := seen("@web-1 marmalade"), seen("stop all"); one != other || strings.Contains(one, "marmalade") {
		t.Errorf("a terminal can tell two mailboxes apart:\n%s\n%s", one, other)
	}
}

func TestRevocationReachesATerminalAtOnce(t *testing.T) {
	t.Parallel()
	g, term := withTerminal(t)
	g.Messages.Add(sim.Message{From: friend, Text: "marmalade"})
	term.Gets("marmalade")

	g.Allow(imessage, friend, policy.Rights{Read: true, Write: true, Command: policy.Edit})
	if a := term.Call("reply", map[string]any{"chat_id": friend, "text": "Done"}); a.OK || len(g.Sends()) > 0 {
		t.Errorf("they were answered: %+v", a)
	}
	g.Messages.Add(sim.Message{From: friend, Text: "@web-1 more"})
	g.Note("only this")
	term.Gets("only this")

	g.Configure(func(cfg *config.Config) { cfg.Agents = nil })
	g.Note("nor this")
	if e := term.Next("offline"); !strings.Contains(e.Error, "lacks the terminal scope") {
		t.Errorf("the stream ended with %q", e.Error)
	}
	g.Told("reach")
	if state, err := os.ReadFile(g.Home.Path("terminals.json")); err != nil || strings.Contains(string(state), "marmalade") {
		t.Errorf("the terminals' state is %s, %v", state, err)
	}
}
