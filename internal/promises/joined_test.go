package promises

import (
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/testenv"
)

// The promises that the hub has a part in, on a gate that has joined one on a server.
func TestOnAJoinedGate(t *testing.T) {
	if testing.Short() {
		t.Skip("it spends its time in other processes")
	}
	t.Parallel()
	gatetest.OnHub(t)
	for name, promise := range map[string]func(*testing.T){
		"only the owner opens the gate":       TestOnlyTheOwnerOpensTheGate,
		"an agent sees only its own requests": TestAnAgentSeesOnlyItsOwnRequests,
		"what the owner saw is what runs":     TestWhatTheOwnerSawIsWhatRuns,
		"sends with one key send once":        TestSimultaneousSendsWithOneKeySendOnce,
		"a kill sends once or is unknown":     TestAKillAtAnyStepSendsOnceOrIsUnknown,
		"revocation is immediate":             TestRevocationIsImmediate,
		"revocation reaches what waits":       TestRevocationReachesWhatIsWaiting,
		"revocation reaches a stream":         TestRevocationReachesAnOpenStream,
		"revocation reaches unsent events":    TestRevocationReachesWhatAStreamHasYetToSend,
		"a rule expires":                      TestARuleExpiresWithoutAnyChange,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			t.Run("joined", promise) // a test of its own, since it may call Parallel too
		})
	}
}

func TestAJoinedGateFailsClosedAndRecordsFirst(t *testing.T) {
	t.Parallel()
	h := gatetest.NewHub(t)
	g := h.Join("mac")
	row := g.Messages.Add(sim.Message{From: friend, Text: "private", Files: []sim.File{{Name: "a.txt", Data: []byte("private")}}})
	g.Allow(imessage, friend, policy.Plain)
	reads := [][]string{{"list-new"}, {"read", friend}, {"search", "private"}, {"brief"}, {"chats"}, {"message", row.GUID}, {"attachment", row.GUID + "/1", "-o", "-"}}
	refuses := func(commands ...[]string) {
		t.Helper()
		for _, args := range commands {
			if a, out := run(t, g, 1, args...); !strings.Contains(a.Error, h.Base) || strings.Contains(out, "private") {
				t.Errorf("%v: %s", args, out)
			}
		}
	}
	// The service has the rules in memory, and must not use them.
	g.Serve()
	run(t, g, 0, "read", friend)

	h.Meddle(func(call string) gatetest.Fate {
		if call == "record" {
			return gatetest.Dropped
		}
		return gatetest.Delivered
	})
	refuses(reads...)
	h.Meddle(func(string) gatetest.Fate { return gatetest.Dropped })
	refuses(append(reads, []string{"send", friend, "--text", "hello"}, []string{"ask", stranger}, []string{"status"})...)

	h.Meddle(nil)
	stream := gatetest.Listen(t, g.Agent, gate.WatchQuery{})
	_, err := h.Account.RotateToken(t.Context(), gatetest.Owner)
	must(t, err)
	if err := stream.End(); fault.KindOf(err) != fault.Refused {
		t.Errorf("with the token rotated, a stream ended with %v", err)
	}
	refuses([]string{"read", friend})
	if len(g.Sends()) > 0 {
		t.Error("a message went out")
	}
}

func TestNoCredentialAndNoReceivedMessageReachesAHub(t *testing.T) {
	t.Parallel()
	const ann, eve = "ann@example.org", "eve@example.net"
	h := gatetest.NewHub(t)
	g := h.Join("mac")
	token := g.AddAgent("laptop", config.Scopes...)
	agent, ctx := g.Agent.As(token), t.Context()
	released := func(out any, err error) {
		t.Helper()
		if text, _ := api.Marshal(out); err != nil || !strings.Contains(string(text), "received-") {
			t.Fatalf("nothing was read: %s, %v", text, err)
		}
	}
	approve := func(want hub.Status, err error) {
		t.Helper()
		if err == nil || !api.ProblemOf(err).Held() {
			t.Fatalf("it was not held: %v", err)
		}
		if done := g.Decide(api.ProblemOf(err).Request.ID, hub.Decision{Approve: true}); done.Status != want {
			t.Errorf("it is %s: %s", done.Status, done.Error)
		}
	}

	g.Allow(imessage, friend, policy.Plain)
	stream := gatetest.Listen(t, agent, gate.WatchQuery{Channel: imessage})
	g.Messages.Add(sim.Message{From: friend, Text: "received-words", Files: []sim.File{{Name: "received-name.txt", Data: []byte("received-bytes")}}})
	g.Messages.Add(sim.Message{From: stranger, Text: "received-from-a-stranger"})
	released(stream.Next(), nil)
	stream.Close()
	released(api.Read.Call(ctx, agent, gate.ReadQuery{Sender: friend}))
	released(api.Search.Call(ctx, agent, gate.SearchQuery{Words: "received-words"}))
	run(t, g, 0, "ask", stranger)

	for _, kind := range []string{config.Gmail, config.Outlook} {
		box := g.AddMailbox(kind)
		g.Allow(kind, ann, policy.Plain)
		box.Deliver(fakemail.Letter{From: `"received-name" <` + ann + ">", Subject: "received-subject", Text: "received-body", Header: []string{`Cc: "received-cc" <` + eve + ">"},
			Files: []fakemail.File{{Name: "received-file.txt", Data: []byte("received-bytes")}}}, time.Now().Add(-time.Minute), fakemail.Pass)
		for range 21 {
			box.Deliver(fakemail.Letter{From: `"received-name" <` + eve + ">", Subject: "received-spam", Text: "received-spam"}, time.Now().Add(-time.Minute), fakemail.Pass)
		}
		read, err := api.Read.Call(ctx, agent, gate.ReadQuery{Sender: ann, Channel: kind})
		released(read, err)
		id := read.Messages[0].ID

		_, err = api.Send.Call(ctx, agent, gate.Sending{Channel: kind, ReplyTo: id, Text: "sent-at-once"})
		must(t, err)
		_, err = api.Send.Call(ctx, agent, gate.Sending{Channel: kind, ReplyTo: id, ReplyAll: true, Text: "sent-to-all"})
		approve(hub.Done, err)
		_, err = api.Send.Call(ctx, agent, gate.Sending{Channel: kind, Forward: id, Recipient: eve})
		approve(hub.Done, err)
		released(box.Sent(), nil)
		_, err = api.Act.Call(ctx, agent, gate.Acting{Channel: kind, Action: "markRead", MessageID: id})
		must(t, err)
		_, err = api.Act.Call(ctx, agent, gate.Acting{Channel: kind, Action: "delete", Sender: eve})
		approve(hub.Done, err)

		_, err = api.Send.Call(ctx, agent, gate.Sending{Channel: kind, Forward: id, Recipient: eve})
		if box.Gmail != nil {
			box.Gmail.HangUp("messages/send")
			approve(hub.Unknown, err)
		} else {
			g.Block(kind, ann)
			approve(hub.Failed, err)
		}
	}
	released(api.Brief.Call(ctx, agent, gate.Briefing{}))

	// If asked to, the service reports who knocked, on every channel.
	const odd = "received-in-an-address!@example.net"
	g.Messages.Group(circle, friend, odd)
	g.Messages.Rename("received-title", sim.Message{From: friend, Group: circle})
	g.Messages.Add(sim.Message{From: odd, Group: circle, Text: "received-in-a-group"})
	g.Messages.Add(sim.Message{From: odd, Text: "received-from-an-alias"})
	cfg, err := g.Home.Load()
	must(t, err)
	reportKnocks(t, g, true)
	g.Serve()
	g.Eventually("the knocks", func() bool {
		sent, _ := h.Traffic()
		return strings.Count(sent, "/api/gate/doorstep") >= len(cfg.Channels) && strings.Contains(sent, `"address":"alias:`) && strings.Contains(sent, `"members"`)
	})

	sent, _ := h.Traffic()
	if !strings.Contains(sent, "sent-to-all") {
		t.Fatal("the recording lacks a draft that the owner was shown")
	}
	for _, secret := range []string{"received-", "sent-at-once", token, config.HashToken(token), fakemail.ClientSecret, g.Dir} {
		if _, after, found := strings.Cut(sent, secret); found {
			t.Errorf("the hub was sent %s%.80s", secret, after)
		}
	}
}

func TestAHubLearnsWhoWroteOnlyWhileTheOwnerWantsIt(t *testing.T) {
	t.Parallel()
	const writtenTo = "+12025550178"
	h, ctx := gatetest.NewHub(t), t.Context()
	g := h.Join("mac")
	g.Messages.Add(sim.Message{To: writtenTo, Text: "Hello"})
	g.Serve()
	stream := gatetest.Listen(t, g.Agent, gate.WatchQuery{})
	g.Messages.Add(sim.Message{From: stranger, Text: "Hello"})
	stream.Next()
	for _, command := range []string{"list-new", "brief"} {
		if _, out := run(t, g, 0, command); !strings.Contains(out, stranger) {
			t.Fatalf("%s: %s", command, out)
		}
	}
	sent, _ := h.Traffic()
	testenv.Lacks(t, sent, stranger, writtenTo)

	held := func() int {
		lists, err := h.Account.Doorsteps(ctx, gatetest.Owner)
		must(t, err)
		return len(lists)
	}
	reportKnocks(t, g, true)
	g.Eventually("the knock and the checklist", func() bool { return held() == 2 })
	if reportKnocks(t, g, false); held() != 0 {
		t.Error("switched off, the hub still holds them")
	}
}

func reportKnocks(t *testing.T, g *gatetest.Gate, on bool) {
	t.Helper()
	_, err := g.API.Console.Configure(t.Context(), gatetest.Owner, owner.Settings{ReportKnocks: &on})
	must(t, err)
}
