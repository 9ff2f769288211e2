package mcp_test

import (
	"testing"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/mcp"
	"github.com/whogoes/whogoes/internal/mcp/mcptest"
)

func TestWaitingLosesNothingBetweenCalls(t *testing.T) {
	g := inbox(t)
	token := g.AddAgent("bot")
	piped, networked := mcptest.InProcess(t, g.Agent.As(token)), mcptest.HTTP(t, g.Serve(), token)
	wait := func(s *mcptest.Session, ack, want string) string {
		t.Helper()
		text := expect(t, s, "wait_for_messages", args{"ack": ack}, false, mcp.Notice)
		if err := validate(t, s.List()["wait_for_messages"].OutputSchema, decode[any](t, text)); err != nil {
			t.Error(err)
		}
		news := decode[gate.News](t, text)
		if len(news.Events) != 1 || news.Events[0].Message.Text != want {
			t.Fatalf("got %s, want only %q", text, want)
		}
		return news.Receipt
	}
	expect(t, piped, "wait_for_messages", args{"wait": 1}, false, `"events":[]`)

	g.Messages.Add(sim.Message{From: ann, Text: "one"})
	wait(piped, "", "one")
	receipt := wait(networked, "", "one")
	g.Messages.Add(sim.Message{From: ann, Text: "two"})
	wait(piped, receipt, "two")
	// That answer was lost on its way, so the client has only the old receipt.
	receipt = wait(networked, receipt, "two")
	expect(t, piped, "wait_for_messages", args{"ack": receipt, "wait": 1}, false, `"events":[]`)
}
