package web_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/capability/schwab/schwabtest"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/testenv"
)

func TestBrowserApprovesExactlyOneSchwabOrderWithAPasskey(t *testing.T) {
	t.Parallel()
	s, schwab := &site{Gate: gatetest.New(t), Checks: testenv.Checks{TB: t}, t: t}, schwabtest.New(t, nil)
	must(s.API.Console.SaveCapability(t.Context(), gatetest.Owner, owner.CapabilityChange{
		Name: config.Schwab, Set: must(json.Marshal(map[string]string{"api_url": schwab.URL})),
		Secrets: owner.Credentials{ClientID: schwabtest.ClientID, Secret: schwabtest.ClientSecret, RefreshToken: schwab.RefreshToken()},
	}))
	s.url = s.Serve()
	buy := func(quantity int) (gate.Did, error) {
		payload := fmt.Appendf(nil, `{"account":"9874","side":"buy","symbol":"VTI","quantity":%d,"price":"240.10"}`, quantity)
		return api.Do.Call(t.Context(), s.Agent, gate.Doing{Name: "schwab.order", Payload: payload, Intent: gate.Intent{Why: "Only <b>one</b> share"}})
	}
	other, order := s.held(buy(300)), s.held(buy(3))

	b := newBrowser(t)
	b.open(must(s.Account.PairingLink(t.Context(), gatetest.Owner)), "Pair this device")
	b.tap("Pair this browser")
	b.see("Buy 300 shares of VTI")
	b.tap("Settings")
	b.tap("Add a passkey")
	b.fill("dialog input", gatetest.Password+"\r")
	b.see("Passkey added.")

	b.open(order.URL, "Buy 3 shares of VTI at $240.10 a share or less")
	b.tap("Let local repeat this without asking")
	b.fill("[name=count]", "2")
	s.Has(b.text(), "XXXX9874", "Schwab's estimate", "$720.30", "Only <b>one</b> share", "only with quantity 3 and price $240.10")
	s.Lacks(b.text(), schwabtest.OtherAccount)
	if placed := schwab.Orders(); len(placed) > 0 {
		t.Fatalf("before the tap, Schwab has %+v", placed)
	}
	b.tap("Approve")
	b.until(`document.querySelector("[data-status=done]")`)

	s.Has(s.wantStatus(order, hub.Done).DecidedBy, "with a passkey")
	s.wantStatus(other, hub.Pending)
	placed := schwab.Orders()
	if len(placed) != 1 {
		t.Fatalf("Schwab has %+v", placed)
	}
	got := placed[0]
	got.ID, got.Entered = 0, time.Time{}
	if want := (schwabtest.Order{Account: schwabtest.OtherAccount, Status: "WORKING", Instruction: "BUY", Symbol: "VTI", Quantity: "3", Price: "240.1",
		AssetType: "EQUITY", OrderType: "LIMIT", Duration: "DAY", Session: "NORMAL"}); got != want {
		t.Errorf("Schwab has %+v, want %+v", got, want)
	}

	// The grant made with that tap covers the same order once more, and no larger one.
	s.held(buy(4))
	must(buy(3))
	s.held(buy(3))
}
