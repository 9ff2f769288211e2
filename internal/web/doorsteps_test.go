package web_test

import (
	"html"
	"log/slog"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/web"
	"github.com/whogoes/whogoes/internal/web/visitor"
)

func TestAStrangerKnocksAtAHostedDoorAndIsAllowed(t *testing.T) {
	t.Parallel()
	const caller, writtenTo = "+12025550177", "+12025550178"
	h, ctx := gatetest.NewHub(t), t.Context()
	g := h.Join("mac")
	var site *httptest.Server
	site = httptest.NewServer(&web.Pages{Hub: h.Hub, URLs: func() []string { return []string{site.URL} }, Log: slog.New(slog.DiscardHandler)})
	defer site.Close()
	phone := &visitor.Visitor{Base: site.URL}
	if err := phone.Pair(ctx, must(h.Account.PairingLink(ctx, gatetest.Owner))); err != nil {
		t.Fatal(err)
	}
	shows := func(words string) bool {
		return strings.Contains(html.UnescapeString(must(phone.Open(ctx, "/"))), words)
	}
	reports := func() int {
		_, calls := h.Traffic()
		return strings.Count(strings.Join(calls, " "), "doorstep")
	}
	g.Messages.Add(sim.Message{To: writtenTo, Text: "Hello"})
	must(g.API.Console.Configure(ctx, gatetest.Owner, owner.Settings{ReportKnocks: new(true)}))
	g.Serve()
	g.Eventually("the checklist, and an empty doorstep", func() bool { return shows(writtenTo) && reports() == 2 })

	g.Messages.Add(sim.Message{From: caller, Text: "Is Friday good?"})
	g.Eventually("the knock", func() bool { return shows(caller) })
	read := func() (string, error) {
		out, err := api.Read.Call(ctx, g.Agent, gate.ReadQuery{Sender: caller})
		return string(must(api.Marshal(out))), err
	}
	if _, err := read(); err == nil || shows("Friday") || reports() != 3 {
		t.Fatalf("before the tap, a read gave %v, after %d reports", err, reports())
	}
	must(phone.Tap(ctx, "/", "Allow"))
	if shows(caller) {
		t.Error("they are still at the door")
	}
	if out, err := read(); !strings.Contains(out, "Is Friday good?") {
		t.Errorf("the agent read %s, %v", out, err)
	}
}
