package hubapi_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/policy"
)

func TestEachGateKeepsToItsOwnRequests(t *testing.T) {
	t.Parallel()
	h, ctx := gatetest.NewHub(t), t.Context()
	mac, mini := h.Join("mac"), h.Join("mini")
	first, second := held(t, mac, "the same"), held(t, mini, "the same")
	if list := must(api.Requests.Call(ctx, mini.Agent, gate.RequestsQuery{})).Requests; len(list) != 1 || list[0].ID != second || first == second {
		t.Fatalf("the other gate's agent sees %+v", list)
	}

	if cards := must(mini.API.Console.Pending(ctx, gatetest.Owner, struct{}{})).Requests; len(cards) != 2 || cards[0].Gate != "mac" || cards[1].Gate != "mini" {
		t.Errorf("the owner sees %+v", cards)
	}
	if done := mini.Decide(first, hub.Decision{Approve: true}); !done.OK {
		t.Errorf("approving through the other gate gave %+v", done)
	}
	if mini.Gate.Settle(ctx); status(t, h, first) != hub.Approved {
		t.Fatalf("the other gate left it %s", status(t, h, first))
	}
	// While it runs, the other gate must not take it for cut off.
	var during atomic.Value
	h.Meddle(func(call string) gatetest.Fate {
		if call == "finish" && during.CompareAndSwap(nil, hub.Status("")) {
			mini.Gate.Settle(ctx)
			during.Store(status(t, h, first))
		}
		return gatetest.Delivered
	})
	mac.Gate.Settle(ctx)
	if during.Load() != hub.Running || status(t, h, first) != hub.Done || status(t, h, second) != hub.Pending || len(mac.Sends()) != 1 || len(mini.Sends()) != 0 {
		t.Errorf("it was %v, and is %s after %d and %d sends", during.Load(), status(t, h, first), len(mac.Sends()), len(mini.Sends()))
	}
	for _, e := range must(mini.API.Console.Audit(ctx, gatetest.Owner, owner.AuditQuery{})).Entries {
		if e.Request == first && e.Gate != "mac" || e.Request == second && e.Gate != "mini" {
			t.Errorf("the trail has %+v", e)
		}
	}
}

func TestAGrantBelongsToOneGatesAgent(t *testing.T) {
	t.Parallel()
	h, ctx := gatetest.NewHub(t), t.Context()
	mac, other := h.Join("mac").API.Console.Account, withToken(t, h, "other")
	pay := func(through gate.Hub) hub.Request {
		return must(through.File(ctx, hub.Filing{ID: hub.NewID(), Agent: "local", Kind: "do pay", Hash: "h", Card: hub.Card{Standing: hub.StandingGrant}}))
	}
	approve(t, h, pay(mac).ID, hub.Decision{Always: true})
	if theirs, ours := pay(other), pay(mac); theirs.Status != hub.Pending || ours.DecidedBy != hub.ByGrant || len(must(other.Grants(ctx))) > 0 {
		t.Errorf("the other gate's is %s, and this one's %s", theirs.Status, ours.Status)
	}
	if n := must(mac.RevokeGrants(ctx, hub.Owner{}, func(hub.Grant) bool { return true })); n != 1 || pay(mac).Status != hub.Pending {
		t.Errorf("%d grants were revoked", n)
	}
}

func TestAChannelsRulesStayWhileAnyGateHasIt(t *testing.T) {
	t.Parallel()
	h, ctx := gatetest.NewHub(t), t.Context()
	mac, mini := h.Join("mac"), h.Join("mini")
	mac.Allow(imessage, friend, policy.Plain)
	for i, g := range []*gatetest.Gate{mac, mini} {
		if !must(h.Account.Gates(ctx))[i].Has(imessage) {
			t.Fatal("the channel is not registered")
		}
		must(g.API.Console.RemoveChannel(ctx, gatetest.Owner, owner.Named{Name: imessage}))
		if rules := must(h.Account.Rules(ctx, "")); len(rules) != 1-i {
			t.Errorf("after %d removals there are %d rules", i+1, len(rules))
		}
	}
}

func TestListNewChecksAnyNumberOfSendersInOneRoundTrip(t *testing.T) {
	t.Parallel()
	h := gatetest.NewHub(t)
	g := h.Join("mac")
	for i := range 60 {
		g.Messages.Add(sim.Message{From: fmt.Sprintf("+120255501%02d", i), Text: "hello"})
	}
	g.Allow(imessage, friend, policy.Plain)
	before, earlier := h.Traffic()
	list := must(api.ListNew.Call(t.Context(), g.Agent, gate.ListQuery{})).Senders
	sent, calls := h.Traffic()
	if calls = calls[len(earlier):]; len(list) != 60 || !slices.Equal(calls, []string{"policy", "record"}) {
		t.Errorf("%d senders took %v", len(list), calls)
	}
	lacks(t, sent[len(before):], "202555")
}

func TestADraftReachesTheHubOnlyIfTheOwnerMustSeeIt(t *testing.T) {
	t.Parallel()
	h := gatetest.NewHub(t)
	c := withToken(t, h, "mac")
	file := func(text string) hub.Request {
		return must(c.File(t.Context(), hub.Filing{ID: hub.NewID(), Agent: "local", Kind: "send", Hash: hub.NewID(), Card: hub.Card{Draft: hub.Draft{Text: text}},
			Allowance: &hub.Allowance{Name: "send", Weight: 1, Limits: []hub.Limit{{Most: 1, Window: time.Hour}}}}))
	}
	if within, past := file("within the limit"), file("past the limit"); within.Status != hub.Approved || past.Status != hub.Pending || past.Card.Text != "past the limit" {
		t.Errorf("got %+v and %+v", within, past)
	}
	sent, _ := h.Traffic()
	lacks(t, sent, "within the limit")
}

// mishaps gives the first n calls of a name a fate.
func mishaps(name string, fate gatetest.Fate, n int32) gatetest.Meddler {
	var count atomic.Int32
	return func(call string) gatetest.Fate {
		if call == name && count.Add(1) <= n {
			return fate
		}
		return gatetest.Delivered
	}
}

func TestALostCallOrAnswerSendsExactlyOnce(t *testing.T) {
	t.Parallel()
	h := gatetest.NewHub(t)
	g := h.Join("mac")
	g.Allow(imessage, friend, policy.Plain)
	want := 0
	for _, call := range []string{"file", "requests", "claim", "finish", "requests/find"} {
		for _, fate := range []gatetest.Fate{gatetest.Dropped, gatetest.AnswerLost} {
			h.Meddle(mishaps(call, fate, 2))
			sent, err := api.Send.Call(t.Context(), g.Agent, gate.Sending{Recipient: friend, Text: fmt.Sprint(call, fate)})
			if want++; err != nil || !sent.OK || len(g.Sends()) != want {
				t.Fatalf("with fate %d for %s: %v, after %d sends of %d", fate, call, err, len(g.Sends()), want)
			}
		}
	}
}

func TestAnApprovalOutlastsTheHubsAbsenceAfterItsClaim(t *testing.T) {
	t.Parallel()
	h := gatetest.NewHub(t)
	g := h.Join("mac")
	id := held(t, g, "once")
	approve(t, h, id, hub.Decision{})
	h.Meddle(mishaps("policy", gatetest.Dropped, 5))
	if g.Gate.Settle(t.Context()); status(t, h, id) != hub.Done || len(g.Sends()) != 1 {
		t.Errorf("it is %s after %d sends", status(t, h, id), len(g.Sends()))
	}
}

func TestAnOutcomeWaitsOnDiskForTheHub(t *testing.T) {
	t.Parallel()
	h := gatetest.NewHub(t)
	g := h.Join("mac")
	id := held(t, g, "once")
	approve(t, h, id, hub.Decision{})
	h.Meddle(mishaps("finish", gatetest.Dropped, 1000))
	if g.Gate.Settle(t.Context()); status(t, h, id) != hub.Running {
		t.Fatalf("it is %s", status(t, h, id))
	}
	h.Meddle(nil)
	// Another process, as after a restart.
	out, _ := g.Run("requests", "show", id)
	has(t, out, `"status": "done"`, `"recipient": "`+stranger)
	if len(g.Sends()) != 1 {
		t.Errorf("%d messages went", len(g.Sends()))
	}
}

func TestAFilingThatMayHaveArrivedIsNotCalledAFailure(t *testing.T) {
	t.Parallel()
	h := gatetest.NewHub(t)
	g := h.Join("mac")
	g.Allow(imessage, friend, policy.Plain)
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	var filings atomic.Int32
	h.Meddle(func(call string) gatetest.Fate {
		if call != "file" {
			return gatetest.Delivered
		}
		if filings.Add(1) > 1 {
			giveUp()
		}
		return gatetest.AnswerLost
	})
	once := gate.Sending{Recipient: friend, Text: "once", Intent: gate.Intent{Key: "k"}}
	wantKind(t, "sending", second(g.Gate.Send(ctx, gate.LocalCaller(), once)), fault.Uncertain)
	h.Meddle(nil)
	if sent := must(api.Send.Call(t.Context(), g.Agent, once)); !sent.OK || len(g.Sends()) != 1 {
		t.Errorf("after the repeat, %d messages went", len(g.Sends()))
	}
}

// forgetful is a hub whose database was put back to before a request's claim.
type forgetful struct {
	gate.Hub
	approved hub.Request
}

func (f forgetful) Requests(context.Context, hub.RequestQuery) ([]hub.Request, error) {
	return []hub.Request{f.approved}, nil
}

func (f forgetful) Claim(context.Context, string, string) (hub.Request, error) {
	return f.approved, nil
}

func TestAHubThatForgetsAClaimRunsNothingTwice(t *testing.T) {
	t.Parallel()
	h := gatetest.NewHub(t)
	g := h.Join("mac")
	id := held(t, g, "once")
	approve(t, h, id, hub.Decision{})
	approved := must(h.Account.Request(t.Context(), id))
	h.Meddle(mishaps("finish", gatetest.Dropped, 1000))
	g.Gate.Settle(t.Context())
	h.Meddle(nil)
	g.Gate.Hub = forgetful{g.Gate.Hub, approved}
	if g.Gate.Settle(t.Context()); status(t, h, id) != hub.Done || len(g.Sends()) != 1 {
		t.Errorf("it is %s after %d sends", status(t, h, id), len(g.Sends()))
	}
}

func TestTheServiceEndsWhenItsGateChangesHubs(t *testing.T) {
	t.Parallel()
	h, g := gatetest.NewHub(t), gatetest.New(t)
	err := g.App.Serve(t.Context(), config.Serve{Bind: "127.0.0.1"}, func(app.Listening) {
		if out, code := g.Run("init", "--api-url", h.Base, "--token", h.Token, "--password-stdin"); code != 0 {
			t.Fatal(out)
		}
	})
	if !errors.Is(err, gate.ErrMoved) {
		t.Errorf("it ended with %v", err)
	}
}

func TestTheOwnersCommandsNeedTheHub(t *testing.T) {
	t.Parallel()
	h := gatetest.NewHub(t)
	g := h.Join("mac")
	h.Meddle(func(string) gatetest.Fate { return gatetest.Dropped })
	_, err := g.API.Console.SaveAgent(t.Context(), gatetest.Owner, owner.AgentChange{Name: "laptop", NewToken: true})
	wantKind(t, "adding an agent", err, fault.Unavailable)
	if _, added := must(g.Home.Load()).Agent("laptop"); added {
		t.Error("a change was made that could not be recorded")
	}
}
