package gate_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

func TestWhoIsWrittenToAtOnce(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	send := func(to string) (gate.Sent, error) {
		return g.Gate.Send(t.Context(), local, gate.Sending{Recipient: to, Text: "hi"})
	}
	g.Allow(imessage, friend, policy.Rights{Read: true})
	g.Allow(imessage, "*@example.com", policy.Plain)
	g.Block(imessage, stranger)
	g.Messages.Add(sim.Message{From: "wrote@example.com", Text: "hello"})
	g.Messages.Add(sim.Message{From: "forged@example.com", Service: "SMS", Text: "hello"})

	ok(send(sim.OwnerPhone))(t)
	ok(send("wrote@example.com"))(t)
	for _, to := range []string{friend, "silent@example.com", "forged@example.com", "new@example.org"} {
		held(send(to))(t)
	}
	g.Configure(func(cfg *config.Config) { cfg.Channels[0].Open = true })
	sent := ok(send("new@example.org"))(t)
	for _, r := range ok(g.Account.Requests(t.Context(), hub.RequestQuery{Open: true}))(t) {
		if r.Card.Parties[0].Address == sent.Recipient {
			t.Error("a message that has gone still waits for approval")
		}
	}
	if r := held(send(stranger))(t); len(r.Card.Warnings) != 1 {
		t.Errorf("the card for someone blocked warns of %q", r.Card.Warnings)
	}
	if sends := g.Sends(); len(sends) != 3 || sends[0].Text != gate.Marker+"hi" || sends[1].Text != "hi" {
		t.Errorf("sent %+v", sends)
	}
}

func TestBadSendsAreRefusedBeforeTheOwnerIsBothered(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	for kind, all := range map[fault.Kind][]gate.Sending{
		fault.Unsupported: {{Recipient: friend, Text: "hi", Draft: true}, {Recipient: friend, Forward: "x"}},
		fault.TooLarge:    {{Recipient: friend, Text: strings.Repeat("a", 100_001)}},
		fault.Invalid: {
			{Recipient: friend}, {Recipient: friend, Text: " \n"}, {Recipient: friend, Text: "a\x00b"}, {Recipient: "Mum", Text: "hi"}, {Recipient: "*@example.com", Text: "hi"}, {Text: "hi"},
			{Recipient: friend, Files: []gate.FileRef{{Upload: "../../config.json", Name: "a"}}}, {Recipient: friend, Text: "hi", Intent: gate.Intent{Why: strings.Repeat("a", 501)}},
		},
	} {
		for _, s := range all {
			fails(g.Gate.Send(t.Context(), local, s))(t, kind)
		}
	}
	if requests := ok(g.Gate.Requests(t.Context(), local, gate.RequestsQuery{}))(t).Requests; len(requests) > 0 || len(g.Sends()) > 0 {
		t.Errorf("requests %+v, sends %+v", requests, g.Sends())
	}
}

func TestTheThirtyFirstSendInAMinuteIsHeld(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	g.Allow(imessage, friend, policy.Plain)
	now := time.Now()
	g.Hub.Now = func() time.Time { return now }
	// A send that Messages refuses at once counts too, and takes no settling.
	ok(0, sim.Behave(g.Messages.Path(), sim.Behaviour{ScriptError: -1743}))(t)
	send := func(to string) (gate.Sent, error) {
		return g.Gate.Send(t.Context(), local, gate.Sending{Recipient: to, Text: "hi"})
	}
	for range 30 {
		fails(send(friend))(t, fault.Upstream)
	}
	if r := held(send(friend))(t); !strings.Contains(fmt.Sprint(r.Card.Warnings), "30 messages") {
		t.Errorf("the card warns of %q", r.Card.Warnings)
	}
	fails(send(sim.OwnerPhone))(t, fault.Upstream)
}

func TestADenialsNoteAndAnExpiryReachTheAgent(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	sending := gate.Sending{Recipient: stranger, Text: "hi", Intent: gate.Intent{Key: "k"}}
	g.Decide(held(g.Gate.Send(t.Context(), local, sending))(t).ID, hub.Decision{Note: "Not on a Sunday"})
	if _, err := g.Gate.Send(t.Context(), local, sending); err == nil || err.Error() != "the owner denied this: Not on a Sunday" {
		t.Errorf("repeating it: %v", err)
	}

	r := held(g.Gate.Send(t.Context(), local, gate.Sending{Recipient: stranger, Text: "hi"}))(t)
	g.Hub.Now = func() time.Time { return time.Now().Add(hub.RequestLasts) }
	status := ok(g.Gate.Request(t.Context(), local, gate.RequestQuery{ID: r.ID}))(t).Status
	if left := ok(os.ReadDir(g.Home.Path("outbox")))(t); status != hub.Expired || len(left) > 0 || len(g.Sends()) > 0 {
		t.Errorf("a day later it is %s, with %v in the outbox", status, left)
	}
}

func TestNoticesAreBatchedAndCarryOnlyLinksThatOpen(t *testing.T) {
	t.Parallel()
	notices := make(chan gate.Notice, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var n gate.Notice
		if err := json.NewDecoder(r.Body).Decode(&n); err != nil {
			t.Error(err)
		}
		notices <- n
	}))
	defer hook.Close()
	g := gatetest.New(t)
	g.Configure(func(cfg *config.Config) { cfg.Notify = config.Notify{Webhook: hook.URL, To: sim.OwnerPhone} })
	now := time.Now()
	g.Gate.Now = func() time.Time { return now }
	for i := range 5 {
		ok(g.Gate.Ask(t.Context(), local, gate.Asking{Senders: []string{fmt.Sprintf("+1202555011%d", i)}}))(t)
	}
	if n := <-notices; n.Pending != 1 || n.URL != "" || strings.Contains(n.Text, "http") || len(notices) > 0 {
		t.Errorf("five requests gave %+v, and %d more", n, len(notices))
	}
	if sends := g.Sends(); len(sends) != 1 || !strings.HasPrefix(sends[0].Text, gate.Marker) || strings.Contains(sends[0].Text, "+1202") {
		t.Errorf("the owner was texted %+v", sends)
	}

	now = now.Add(time.Minute)
	g.Configure(func(cfg *config.Config) { cfg.Serve.URL = "https://mac.example.com" })
	g.Serve()
	if n := <-notices; n.Pending != 5 || n.URL != "https://mac.example.com/" {
		t.Errorf("the batch is %+v", n)
	}
}

func TestMessagesSendsThePlainAlternativeOfHTML(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	g.Allow(imessage, friend, policy.Plain)
	fails(g.Gate.Send(t.Context(), local, gate.Sending{Recipient: friend, HTML: "<b>hi</b>"}))(t, fault.Unsupported)
	ok(g.Gate.Send(t.Context(), local, gate.Sending{Recipient: friend, Text: "hi", HTML: "<b>hi</b>"}))(t)
	if sends := g.Sends(); len(sends) != 1 || sends[0].Text != "hi" {
		t.Errorf("sent %+v", sends)
	}
}

func TestANoticeGoesByMessagesAndNotByAnArchive(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	g.Configure(func(cfg *config.Config) {
		archive := config.Channel{ID: "archive", Type: config.IMessage, DB: g.Home.Path("absent.db"), Osascript: g.Home.Path("absent")}
		cfg.Notify, cfg.Channels = config.Notify{}, append([]config.Channel{archive}, cfg.Channels...)
	})
	ok(g.Gate.Ask(t.Context(), local, gate.Asking{Senders: []string{stranger}}))(t)
	if sends := g.Sends(); len(sends) != 1 {
		t.Errorf("the owner was texted %+v", sends)
	}
}
