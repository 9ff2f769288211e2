package hub_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/store/pgtest"
	"github.com/whogoes/whogoes/internal/testenv"
)

const (
	password = "correct horse"
	ann      = address.Address("ann@example.com")
	bob      = address.Address("bob@example.com")
)

var (
	anybody  = hub.Owner{Via: "terminal"}
	signedIn = hub.Owner{Via: "phone", Proof: hub.SignedIn}
	fresh    = hub.Owner{Via: "terminal", Proof: hub.Fresh}
)

type fixture struct {
	*hub.Account
	t   *testing.T
	hub *hub.Hub
	dir string
	// url is that of its PostgreSQL database, or "" on SQLite.
	url      string
	recovery string
	skew     atomic.Int64
}

func setUp(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{t: t, dir: t.TempDir()}
	var err error
	if cluster := os.Getenv(clusterVariable); cluster != "" {
		f.url, err = pgtest.NewDatabase(cluster)
		f.must(err)
	}
	f.hub = f.open()
	f.recovery, err = f.hub.CreateAccount(t.Context(), hub.Embedded, password)
	f.must(err)
	f.Account = f.hub.Account(hub.Embedded)
	return f
}

// open opens the fixture's database, as each process would.
func (f *fixture) open() (h *hub.Hub) {
	f.t.Helper()
	var err error
	if f.url == "" {
		h, err = hub.Open(f.t.Context(), filepath.Join(f.dir, "hub.db"))
	} else {
		h, err = hub.OpenPostgres(f.t.Context(), f.url, slog.New(slog.DiscardHandler))
	}
	f.must(err)
	f.t.Cleanup(func() { f.must(h.Close()) })
	h.Now = func() time.Time { return time.Now().Add(time.Duration(f.skew.Load())) }
	return h
}

func (f *fixture) must(err error) {
	f.t.Helper()
	testenv.Check(f.t, err)
}

func (f *fixture) fails(kind fault.Kind, err error) {
	f.t.Helper()
	if fault.KindOf(err) != kind {
		f.t.Fatalf("got %v (%s), want a fault of kind %s", err, fault.KindOf(err), kind)
	}
}

func (f *fixture) pass(d time.Duration) { f.skew.Add(int64(d)) }

func (f *fixture) file(filing hub.Filing) hub.Request {
	f.t.Helper()
	filing.ID, filing.Agent, filing.Channel = hub.NewID(), "local", "mail"
	if filing.Hash == "" {
		filing.Hash = filing.ID
	}
	r, err := f.File(f.t.Context(), filing)
	f.must(err)
	return r
}

func (f *fixture) ask(senders ...address.Address) hub.Request {
	card := hub.Card{Standing: hub.StandingRule, Mailboxes: []string{"work"}}
	for _, a := range senders {
		card.Parties = append(card.Parties, hub.Party{Address: a})
	}
	return f.file(hub.Filing{Kind: "sender", Card: card})
}

func (f *fixture) decide(by hub.Owner, r hub.Request, d hub.Decision) error {
	d.Hash = r.Hash
	_, err := f.Decide(f.t.Context(), by, r.ID, d)
	return err
}

func (f *fixture) is(r hub.Request, want hub.Status) {
	f.t.Helper()
	r, err := f.Request(f.t.Context(), r.ID)
	if f.must(err); r.Status != want {
		f.t.Fatalf("the request is %s, want %s", r.Status, want)
	}
}

func (f *fixture) set(channel string) policy.Set {
	p, err := f.Policy(f.t.Context(), channel, 0)
	f.must(err)
	return policy.NewSet(p.Rules, p.Passes, f.hub.Now())
}

func TestAChecklistAllowsOnlyThoseTicked(t *testing.T) {
	f := setUp(t)
	r := f.ask(ann, bob)
	f.fails(fault.NeedPassword, f.decide(anybody, r, hub.Decision{Approve: true}))
	f.fails(fault.Invalid, f.decide(signedIn, r, hub.Decision{Approve: true, Senders: []address.Address{ann, "eve@example.com"}}))
	f.must(f.decide(signedIn, r, hub.Decision{Approve: true, Senders: []address.Address{ann}, For: time.Hour, Everywhere: true}))
	f.is(r, hub.Done)
	for _, channel := range []string{"mail", "work"} {
		if set := f.set(channel); set.Match(ann).Rights != policy.Plain || set.Match(bob).Status != policy.Unknown {
			t.Errorf("on %s: ann %+v, bob %+v", channel, set.Match(ann), set.Match(bob))
		}
	}
	f.pass(time.Hour)
	if got := f.set("mail").Match(ann).Status; got != policy.Unknown {
		t.Errorf("after its hour the rule is still %s", got)
	}
}

func TestAnOldLinkUndoesNoBlock(t *testing.T) {
	f := setUp(t)
	r := f.ask(ann)
	_, err := f.SetRules(t.Context(), anybody, policy.Rule{Channel: "mail", Subject: ann, Status: policy.Denied, Label: "Mum"})
	f.must(err)
	f.is(r, hub.Denied)
	f.fails(fault.Conflict, f.decide(signedIn, r, hub.Decision{Approve: true}))
	if rule := f.set("mail").Match(ann); rule.Label != "" || rule.AgentLabel != "Mum" {
		t.Errorf("a label given without the password became the owner's own: %+v", rule)
	}
}

func TestAllowingMoreKeepsReadOnly(t *testing.T) {
	f := setUp(t)
	_, err := f.SetRules(t.Context(), fresh, policy.Rule{Channel: "mail", Subject: ann, Status: policy.Approved, Rights: policy.Rights{Read: true, Codes: true}})
	f.must(err)
	f.pass(time.Second)
	f.must(f.decide(signedIn, f.ask(ann), hub.Decision{Approve: true, Rights: &policy.Rights{Read: true, Write: true, Unverified: true}}))
	if got, want := f.set("mail").Match(ann).Rights, (policy.Rights{Read: true, Codes: true, Unverified: true}); got != want {
		t.Errorf("rights = %+v, want %+v", got, want)
	}
}

func TestALinkIsSignedAndExpires(t *testing.T) {
	f := setUp(t)
	r, other := f.ask(ann), f.ask(bob)
	link, err := url.Parse(r.URL)
	f.must(err)
	if got, err := f.Follow(t.Context(), link.Query()); got.ID != r.ID || got.Status != hub.Pending {
		t.Fatalf("the link leads to %+v, %v", got, err)
	}
	for key, value := range map[string]string{"r": other.ID, "exp": "99999999999", "sig": ""} {
		query := link.Query()
		query.Set(key, value)
		_, err := f.Follow(t.Context(), query)
		f.fails(fault.NotFound, err)
	}
	f.pass(hub.RequestLasts)
	_, err = f.Follow(t.Context(), link.Query())
	f.fails(fault.NotFound, err)
	f.fails(fault.Conflict, f.decide(signedIn, r, hub.Decision{Approve: true}))
	f.is(r, hub.Expired)
}

func TestOnlyTheApprovedHashRunsAndOnlyOnce(t *testing.T) {
	f := setUp(t)
	r := f.file(hub.Filing{Kind: "send", Hash: "h"})
	if again := f.file(hub.Filing{Kind: "send", Hash: "h"}); again.ID != r.ID {
		t.Error("asking again made a second request")
	}
	_, err := f.Claim(t.Context(), r.ID, "h")
	f.fails(fault.Conflict, err)
	f.fails(fault.Conflict, f.Finish(t.Context(), r.ID, hub.Outcome{}))
	_, err = f.Decide(t.Context(), signedIn, r.ID, hub.Decision{Approve: true, Hash: "other"})
	f.fails(fault.Conflict, err)
	f.fails(fault.Invalid, f.decide(signedIn, r, hub.Decision{Approve: true, Always: true}))
	f.must(f.decide(signedIn, r, hub.Decision{Approve: true}))
	_, err = f.Claim(t.Context(), r.ID, "other")
	f.fails(fault.Conflict, err)

	var claims atomic.Int32
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() {
			if _, err := f.Claim(t.Context(), r.ID, "h"); err == nil {
				claims.Add(1)
			}
		})
	}
	if all.Wait(); claims.Load() != 1 {
		t.Errorf("it was claimed %d times", claims.Load())
	}
}

func TestAnApprovalThatNothingRanExpires(t *testing.T) {
	f := setUp(t)
	r := f.file(hub.Filing{Kind: "send"})
	f.must(f.decide(signedIn, r, hub.Decision{Approve: true}))
	f.pass(16 * time.Minute)
	_, err := f.Claim(t.Context(), r.ID, r.Hash)
	f.fails(fault.Conflict, err)
	f.is(r, hub.Expired)
}

func TestLimits(t *testing.T) {
	f := setUp(t)
	allowance := &hub.Allowance{Name: "delete", Weight: 10, Limits: []hub.Limit{{Most: 20, Window: time.Hour, Warning: "too many"}}}
	f.is(f.file(hub.Filing{Allowance: allowance}), hub.Approved)
	f.is(f.file(hub.Filing{Allowance: allowance}), hub.Approved)
	if r := f.file(hub.Filing{Allowance: allowance}); r.Status != hub.Pending || r.Card.Warnings[0] != "too many" {
		t.Errorf("past the limit: %+v", r)
	}
	f.pass(time.Hour)
	f.is(f.file(hub.Filing{Allowance: allowance}), hub.Approved)

	f.is(f.file(hub.Filing{Allowance: &hub.Allowance{}, Card: hub.Card{Standing: hub.StandingRule}}), hub.Pending)
	for range hub.MaxPending - 2 {
		f.file(hub.Filing{})
	}
	_, err := f.File(t.Context(), hub.Filing{ID: hub.NewID(), Agent: "local", Hash: "one more"})
	f.fails(fault.Throttled, err)
}

func TestAnEndedDraftIsInNoFile(t *testing.T) {
	f := setUp(t)
	if f.url != "" {
		t.Skip("PostgreSQL keeps deleted rows until it reuses their space")
	}
	var requests []hub.Request
	for i := range 40 {
		draft := hub.Draft{Text: strings.Repeat(fmt.Sprintf("draft-%02d.", i), 1+i*i), Why: fmt.Sprintf("why-%02d.", i)}
		requests = append(requests, f.file(hub.Filing{Kind: "send", Card: hub.Card{Draft: draft}}))
	}
	stored := func(text string) bool {
		files, err := filepath.Glob(filepath.Join(f.dir, "hub.db*"))
		f.must(err)
		for _, file := range files {
			// Closing the -shm file here would drop SQLite's locks on it; it holds no rows.
			if !strings.HasSuffix(file, "-shm") {
				data, err := os.ReadFile(file)
				if f.must(err); bytes.Contains(data, []byte(text)) {
					return true
				}
			}
		}
		return false
	}
	for n := range requests {
		i := n * 7 % len(requests)
		if !stored(fmt.Sprintf("draft-%02d.", i)) {
			t.Fatalf("draft %d is not stored even while pending", i)
		}
		f.must(f.decide(anybody, requests[i], hub.Decision{}))
		if stored(fmt.Sprintf("draft-%02d.", i)) || stored(fmt.Sprintf("why-%02d.", i)) {
			t.Fatalf("draft %d outlived its request", i)
		}
	}
}

func order(symbol, cost string) hub.Filing {
	card := hub.Card{Standing: hub.StandingGrant, Money: true}
	card.Terms = []hub.Fact{{Name: "side", Value: "BUY"}, {Name: "symbol", Value: symbol}}
	if cost != "" {
		card.Cost = new(decimal.RequireFromString(cost))
	}
	return hub.Filing{Kind: "do schwab.order", Card: card}
}

func TestAGrantHoldsAllItsLimitsTogether(t *testing.T) {
	f := setUp(t)
	end := func(r hub.Request, kind fault.Kind) {
		_, err := f.Claim(t.Context(), r.ID, r.Hash)
		f.must(err)
		f.must(f.Finish(t.Context(), r.ID, hub.Outcome{ErrorKind: kind}))
	}
	first := f.file(order("VTI", "200.10"))
	grant := hub.Decision{Approve: true, For: time.Hour, Limits: hub.GrantLimits{Count: 3, Money: new(decimal.NewFromInt(500))}}
	f.fails(fault.NeedPassword, f.decide(signedIn, first, grant))
	f.fails(fault.Invalid, f.decide(fresh, first, hub.Decision{Approve: true, Always: true}))
	f.fails(fault.Invalid, f.decide(fresh, f.file(order("VTI", "")), grant))
	f.must(f.decide(fresh, first, grant))
	end(first, "")

	for _, misfit := range []hub.Filing{order("TSLA", "1"), order("VTI", ""), order("VTI", "299.91"), order("VTI", "-1")} {
		f.is(f.file(misfit), hub.Pending)
	}
	extra := order("VTI", "1")
	extra.Card.Terms = append(extra.Card.Terms, hub.Fact{Name: "account", Value: "other"})
	f.is(f.file(extra), hub.Pending)

	end(f.file(order("VTI", "299.90")), fault.Upstream)
	end(f.file(order("VTI", "299")), fault.Uncertain)
	f.is(f.file(order("VTI", "1")), hub.Pending)
	last := f.file(order("VTI", "0.50"))
	f.is(last, hub.Approved)
	f.is(f.file(order("VTI", "0.01")), hub.Pending)

	_, err := f.RevokeGrants(t.Context(), anybody, func(hub.Grant) bool { return true })
	f.must(err)
	f.is(last, hub.Denied)
}

func TestAGrantExpiresAndFreesOnlyWhatItSays(t *testing.T) {
	f := setUp(t)
	f.must(f.decide(fresh, f.file(order("VTI", "1")), hub.Decision{Approve: true, For: time.Minute, Limits: hub.GrantLimits{Count: 9, Free: []string{"symbol"}}}))
	f.is(f.file(order("VOO", "1")), hub.Approved)
	sell := order("VTI", "1")
	sell.Card.Terms[0].Value = "SELL"
	f.is(f.file(sell), hub.Pending)
	f.pass(time.Minute)
	f.is(f.file(order("VOO", "1")), hub.Pending)
}

func TestGuessingIsThrottledDoorByDoor(t *testing.T) {
	f := setUp(t)
	try := func(door, guess string) error {
		_, err := f.Authenticate(t.Context(), door, guess)
		return err
	}
	for range 5 {
		f.fails(fault.Unauthorized, try("terminal", "wrong"))
	}
	f.fails(fault.Throttled, try("terminal", password))
	f.must(try("web", password))
	f.pass(10 * time.Second)
	f.must(try("terminal", password))

	_, err := f.Recover(t.Context(), "terminal", "AAAAA", "a new password")
	f.fails(fault.Unauthorized, err)
	_, err = f.Recover(t.Context(), "terminal", strings.ToLower(strings.ReplaceAll(f.recovery, "-", " ")), "a new password")
	f.must(err)
	f.must(try("terminal", "a new password"))
	_, err = f.Recover(t.Context(), "terminal", f.recovery, "another password")
	f.fails(fault.Unauthorized, err)
}

func TestVisible(t *testing.T) {
	for in, want := range map[string]string{
		"pay \u202e001$":       "pay ⟨U+202E⟩001$",
		"a\x1b[2Kb\rc":         "a⟨U+001B⟩[2Kb⟨U+000D⟩c",
		"a\u200db\U000e0041":   "a⟨U+200D⟩b⟨U+E0041⟩",
		"<b>é</b>\r\n\t👩‍👧 ❤️": "<b>é</b>\n\t👩‍👧 ❤️",
	} {
		if got := hub.Visible(in); got != want {
			t.Errorf("Visible(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestParseMoney(t *testing.T) {
	for typed, want := range map[string]string{"500": "500", " $1,250.50 ": "1250.5", "1.250": "", "1,25": "", "-5": "", "1e3": ""} {
		if got, err := hub.ParseMoney(typed); (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("ParseMoney(%q) = %s, %v; want %q", typed, got, err, want)
		}
	}
}

func TestRequestsGoOnFromAnID(t *testing.T) {
	f := setUp(t)
	older := f.file(hub.Filing{})
	f.pass(time.Second)
	newer := f.file(hub.Filing{})
	found, err := f.Requests(t.Context(), hub.RequestQuery{Limit: 5, Before: newer.ID})
	if f.must(err); len(found) != 1 || found[0].ID != older.ID {
		t.Errorf("before the newer come %+v", found)
	}
}
