package hub_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/testenv"
)

// hosted makes the fixture's account a hosted one, with a confirmed gate and a made-up one.
func (f *fixture) hosted() (mac, madeUp *hub.Account) {
	f.t.Helper()
	var err error
	f.Account, _, _, err = f.hub.AddAccount(f.t.Context(), "owner@example.com", password)
	f.must(err)
	f.must(f.ConfirmGate(f.t.Context(), fresh, f.joined(f.Account, "mac").Gate().ID))
	return f.joined(f.Account, "mac"), f.joined(f.Account, "other")
}

func (f *fixture) export() string {
	f.t.Helper()
	var text strings.Builder
	write, err := f.Export(f.t.Context(), fresh)
	f.must(err)
	f.must(write(&text))
	return text.String()
}

// withEachLong calls try once for each string in a value, with that one made long.
func withEachLong(v reflect.Value, long string, try func()) {
	switch v.Kind() {
	case reflect.String:
		was := v.String()
		// A prefix stays, so that an address keeps its kind.
		v.SetString(was + long)
		try()
		v.SetString(was)
	case reflect.Pointer:
		withEachLong(v.Elem(), long, try)
	case reflect.Slice:
		for i := range v.Len() {
			withEachLong(v.Index(i), long, try)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				withEachLong(value, long, try)
			}
		}
	default:
	}
}

func TestNoFieldIsKeptLongerThanItsAccountHasRoomFor(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	f.hub.MostBytes = 64 << 10
	mac, _ := f.hosted()
	long := strings.Repeat("x", 2*int(f.hub.MostBytes))
	try := func(value any, call func() error) {
		t.Helper()
		f.must(call())
		withEachLong(reflect.ValueOf(value), long, func() { _ = call() }) // it may be refused, cut or dropped
	}
	filed := func(filing hub.Filing, end func(id string) error) error {
		filing.ID = hub.NewID()
		r, err := mac.File(ctx, filing)
		if err != nil {
			return err
		}
		defer mac.Finish(ctx, r.ID, hub.Outcome{ErrorKind: fault.Refused}) //nolint:errcheck // it may have ended
		return end(r.ID)
	}
	const domain = "*@example.com"
	entry := hub.Entry{Actor: "local", Action: "read", Subject: domain}
	try(&entry, func() error { return mac.Record(ctx, entry) })
	rule := policy.Rule{Channel: "mail", Subject: domain, Status: policy.Denied}
	try(&rule, func() error { _, err := mac.SetRules(ctx, fresh, rule); return err })
	pass := policy.Pass{Channel: "mail", Subject: domain, Message: "m", Digest: "d"}
	try(&pass, func() error { return mac.Release(ctx, fresh, pass.Channel, pass.Subject, pass.Message, pass.Digest) })

	filing := hub.Filing{Agent: "local", Kind: "send", Hash: "h", Channel: "mail", Allowance: &hub.Allowance{Limits: []hub.Limit{{Most: -1}}},
		Card: hub.Card{Editable: true, Parties: []hub.Party{{Address: domain}}, Mailboxes: []string{"work"}, Draft: hub.Draft{Facts: []hub.Fact{{}}}}}
	holdsNone := func(string) error {
		if text := f.export(); strings.Contains(text, long) {
			t.Fatalf("it holds …%s…", text[strings.Index(text, long)-40:][:80])
		}
		return nil
	}
	try(&filing, func() error { return filed(filing, holdsNone) })
	outcome := hub.Outcome{ErrorKind: fault.Refused}
	try(&outcome, func() error { return filed(filing, func(id string) error { return mac.Finish(ctx, id, outcome) }) })
	decision := hub.Decision{Approve: true, Hash: "h", Edit: new("Hello")}
	try(&decision, func() error {
		return filed(filing, func(id string) error {
			_, err := mac.Decide(ctx, fresh, id, decision)
			f.must(holdsNone(id))
			return err
		})
	})
	f.must(holdsNone(""))
}

func TestRequestsAreWeighedAndTheTokenCrowdsOutNoConfirmedGate(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	f.hub.MostBytes = 1 << 20
	mac, madeUp := f.hosted()
	heavy := strings.Repeat("x", 20<<10)
	file := func(g *hub.Account, text string) (hub.Request, error) {
		return g.File(ctx, hub.Filing{ID: hub.NewID(), Hash: hub.NewID(), Agent: "local", Kind: "send", Card: hub.Card{Draft: hub.Draft{Text: text}}})
	}
	end := func(g *hub.Account) hub.Request {
		r, err := file(g, "")
		f.must(err)
		f.must(g.Finish(ctx, r.ID, hub.Outcome{ErrorKind: fault.Refused, Error: heavy}))
		return r
	}
	first := end(mac)
	var last hub.Request
	for range 40 {
		last = end(madeUp)
	}
	kept, err := madeUp.Requests(ctx, hub.RequestQuery{Limit: 100})
	// A quarter of a mebibyte holds twelve, and up to four more wait to be weighed.
	if f.must(err); len(kept) < 12 || len(kept) > 16 || kept[0].ID != last.ID {
		t.Errorf("%d ended requests are kept", len(kept))
	}
	f.is(first, hub.Failed)
	testenv.Has(t, f.export(), "old requests of unconfirmed gates")

	for range 2 {
		_, err = file(madeUp, heavy)
		f.must(err)
	}
	_, err = file(madeUp, heavy)
	f.fails(fault.TooLarge, err)
	_, err = file(mac, heavy)
	f.must(err)
}

func TestShortInputsDoNotGrowInTheHub(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	mac, madeUp := f.hosted()
	filing := hub.Filing{ID: "r", Hash: "h", Agent: "local", Kind: "order", Allowance: &hub.Allowance{}}
	for _, amount := range []decimal.Decimal{decimal.New(1, 99_999), decimal.New(1, -99_999)} {
		dear := filing
		dear.Card.Cost = &amount
		_, err := madeUp.File(ctx, dear)
		f.fails(fault.Invalid, err)
		_, err = mac.Decide(ctx, fresh, "r", hub.Decision{Limits: hub.GrantLimits{Money: &amount}})
		f.fails(fault.Invalid, err)
	}

	_, err := madeUp.File(ctx, filing)
	f.must(err)
	f.must(madeUp.Finish(ctx, "r", hub.Outcome{ErrorKind: fault.Refused, Result: json.RawMessage(strings.Repeat("[", 1000) + strings.Repeat("]", 1000))}))
	if text := f.export(); len(text) > 10_000 || !json.Valid([]byte(text)) {
		t.Errorf("the export has %d bytes: %.200s", len(text), text)
	}

	_, err = madeUp.SetRules(ctx, anybody, policy.Rule{Channel: "mail", Subject: ann, Status: policy.Denied,
		Expires: time.Date(9999, 12, 31, 23, 0, 0, 0, time.FixedZone("", -2*60*60))})
	f.fails(fault.Invalid, err)

	card := hub.Card{Standing: hub.StandingRule}
	for i := range 50 {
		card.Parties = append(card.Parties, hub.Party{Address: address.Address(fmt.Sprint("p", i, "@example.com"))})
		card.Mailboxes = append(card.Mailboxes, fmt.Sprint("c", i))
	}
	_, err = madeUp.File(ctx, hub.Filing{ID: "s", Hash: "h", Agent: "local", Kind: "sender", Channel: "mail", Card: card})
	f.must(err)
	_, err = madeUp.Decide(ctx, anybody, "s", hub.Decision{Block: true, Everywhere: true})
	f.fails(fault.TooLarge, err)
}

func TestWhatTheOwnerAddsIsBoundedAndWhatHasExpiredMakesRoom(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	f.hub.MostBytes = 32 * 2000
	for name, add := range map[string]func() error{
		"passes": func() error { return f.Release(ctx, fresh, "mail", ann, hub.NewID(), "digest") },
		"grants": func() error {
			r := f.file(hub.Filing{Kind: hub.NewID(), Card: hub.Card{Standing: hub.StandingGrant}})
			return f.decide(fresh, r, hub.Decision{Approve: true, For: time.Hour})
		},
		"tickets": func() error { _, err := f.PairingLink(ctx, fresh); return err },
	} {
		var err error
		for i := 0; i < 5 && err == nil; i++ {
			err = add()
		}
		testenv.Checks{TB: t}.Refused(err, name)
		f.pass(hub.ReleaseLasts + time.Hour)
		f.must(add())
	}

	for range 101 {
		_, err := f.SignIn(ctx, fresh, "Browser", "password")
		f.must(err)
	}
	if devices, err := f.Devices(ctx); err != nil || len(devices) != 100 {
		t.Errorf("%d browsers are signed in: %v", len(devices), err)
	}
}
