package hub_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

func (f *fixture) joined(a *hub.Account, name string) *hub.Account {
	f.t.Helper()
	g, err := a.Join(f.t.Context(), strings.Repeat(name, 32), name, hub.Profile{Region: "US"})
	f.must(err)
	return g
}

func TestRulesAreBoundedAndAnAgentsBlocksLeaveTheOwnerRoom(t *testing.T) {
	f := setUp(t)
	f.hub.MostRules = 4
	block := func(by hub.Owner, name string, until time.Time, want fault.Kind) {
		t.Helper()
		_, err := f.SetRules(t.Context(), by, policy.Rule{Channel: "mail", Subject: address.Address(name + "@example.com"), Status: policy.Denied, Expires: until})
		if fault.KindOf(err) != want {
			t.Errorf("blocking %s: %v", name, err)
		}
	}
	var always time.Time
	block(anybody, "a", always, "")
	block(anybody, "b", always, "")
	block(anybody, "c", always, fault.TooLarge)
	r, err := f.File(t.Context(), hub.Filing{ID: "r", Hash: "h", Agent: "local", Kind: "sender", Channel: "mail", Card: hub.Card{Standing: hub.StandingRule, Parties: []hub.Party{{Address: ann}}}})
	f.must(err)
	if _, err := f.Decide(t.Context(), anybody, r.ID, hub.Decision{Block: true}); fault.KindOf(err) != fault.TooLarge {
		t.Errorf("blocking from a card: %v", err)
	}
	block(fresh, "c", always, "")
	block(fresh, "d", time.Now().Add(time.Hour), "")
	block(fresh, "e", always, fault.TooLarge)
	block(anybody, "c", always, "")
	f.skew.Add(int64(2 * time.Hour))
	block(fresh, "e", always, "")
}

func TestAListWithoutProofWidensNothing(t *testing.T) {
	f := setUp(t)
	rule := func(subject address.Address, status policy.Status) policy.Rule {
		return policy.Rule{Channel: "mail", Subject: subject, Status: status, Rights: policy.Plain}
	}
	_, err := f.SetRules(t.Context(), fresh, rule("*@example.com", policy.Approved), rule(bob, policy.Denied))
	f.must(err)
	briefly := rule(bob, policy.Denied)
	briefly.Expires = time.Now().Add(time.Hour)
	for _, last := range []policy.Rule{rule(bob, policy.Approved), briefly} {
		if _, err := f.SetRules(t.Context(), anybody, rule(ann, policy.Denied), last); fault.KindOf(err) != fault.NeedPassword {
			t.Errorf("%+v: %v", last, err)
		}
	}
}

func TestAMadeUpGatePushesOutNobodyElsesHistory(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	f.hub.KeepEntries = 10
	account, _, _, err := f.hub.AddAccount(ctx, "owner@example.com", password)
	f.must(err)
	mac, madeUp := f.joined(account, "mac"), f.joined(account, "other")
	f.must(account.ConfirmGate(ctx, fresh, mac.Gate().ID))
	f.must(mac.Record(ctx, hub.Entry{Actor: "local", Action: "read"}))
	for i := range 60 {
		f.skew.Add(int64(time.Second))
		f.must(madeUp.Record(ctx, hub.Entry{Actor: "local", Action: "read"}))
		r, err := madeUp.File(ctx, hub.Filing{ID: hub.NewID(), Hash: "h", Agent: fmt.Sprint("agent", i), Kind: "send", Allowance: &hub.Allowance{}})
		f.must(err)
		f.must(madeUp.Finish(ctx, r.ID, hub.Outcome{ErrorKind: fault.Refused}))
	}
	kept, err := mac.Audit(ctx, hub.AuditQuery{Limit: 100})
	if f.must(err); len(kept) != 3 {
		t.Errorf("of its joining, its confirming and its read, the owner's gate has %v", kept)
	}
	requests, err := madeUp.Requests(ctx, hub.RequestQuery{Limit: 100})
	if f.must(err); len(requests) < 10 || len(requests) > 13 {
		t.Errorf("%d requests are kept", len(requests))
	}
}

func TestWhatAGateApprovesForItselfCountsAsOpen(t *testing.T) {
	f := setUp(t)
	g := f.joined(f.Account, "mac")
	for i := range 10*hub.MaxPending + 1 {
		_, err := g.File(t.Context(), hub.Filing{ID: hub.NewID(), Hash: "h", Agent: "local", Kind: "send", Allowance: &hub.Allowance{}})
		if (fault.KindOf(err) == fault.Throttled) != (i == 10*hub.MaxPending) {
			t.Fatalf("request %d: %v", i, err)
		}
	}
}
