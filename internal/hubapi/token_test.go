package hubapi_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/hubapi"
	"github.com/whogoes/whogoes/internal/policy"
)

func TestEachRouteTakesWhatItsTableSays(t *testing.T) {
	t.Parallel()
	h := gatetest.NewHub(t)
	withToken(t, h, "mac")
	key := strings.Repeat("k", 40) + "mac"
	call := func(route hubapi.Route, token, key string, body []byte) int {
		r, w := httptest.NewRequest(route.Method, route.Path, bytes.NewReader(body)), httptest.NewRecorder()
		r.Header = http.Header{hubapi.TokenHeader: {token}, hubapi.GateHeader: {key}}
		h.ServeHTTP(w, r)
		return w.Code
	}
	for _, route := range hubapi.Routes() {
		want := func(what string, got, want int) {
			if got != want {
				t.Errorf("%s %s with %s: %d, want %d", route.Method, route.Path, what, got, want)
			}
		}
		if route.Access == hubapi.ForNobody {
			want("everything", call(route, h.Token, key, nil), http.StatusForbidden)
			continue
		}
		want("no token", call(route, "", key, nil), http.StatusUnauthorized)
		if route.Access >= hubapi.ForGates {
			want("no key", call(route, h.Token, "", nil), http.StatusUnauthorized)
			want("the gate's id for its key", call(route, h.Token, must(h.Account.Gates(t.Context()))[0].ID, nil), http.StatusUnauthorized)
		}
		if route.Method != http.MethodGet {
			want("broken JSON", call(route, h.Token, key, []byte(`{"a`)), http.StatusBadRequest)
			want("a huge body", call(route, h.Token, key, make([]byte, 3<<20)), http.StatusRequestEntityTooLarge)
		}
	}
}

func TestTheTokenNeitherApprovesNorWidens(t *testing.T) {
	t.Parallel()
	h, ctx := gatetest.NewHub(t), t.Context()
	h.Join("mac").Block(imessage, friend)
	c := withToken(t, h, "other")
	// Claiming a proof is not having one.
	claimed := hub.Owner{Via: "phone", Proof: hub.Fresh}
	parties := []hub.Party{{Address: stranger}}

	for _, standing := range []hub.Standing{hub.StandingRule, hub.StandingWrite, hub.StandingGrant} {
		f := hub.Filing{ID: hub.NewID(), Agent: "local", Kind: "send", Channel: imessage, Hash: string(standing), Card: hub.Card{Parties: parties, Standing: standing}}
		r := must(c.File(ctx, f))
		wantKind(t, "approving", second(c.Decide(ctx, claimed, r.ID, hub.Decision{Approve: true, Hash: r.Hash, Always: true})), fault.NeedPassword)
		wantKind(t, "claiming", second(c.Claim(ctx, r.ID, r.Hash)), fault.Conflict)
		wantKind(t, "finishing", c.Finish(ctx, r.ID, hub.Outcome{}), fault.Conflict)
		f.ID, f.Allowance = hub.NewID(), &hub.Allowance{Name: "send"}
		must(c.File(ctx, f))
	}
	wantKind(t, "allowing", second(c.SetRules(ctx, claimed, policy.Rule{Channel: imessage, Subject: stranger, Status: policy.Approved, Rights: policy.Plain})), fault.NeedPassword)
	wantKind(t, "lifting a block", c.RemoveRule(ctx, claimed, imessage, friend), fault.NeedPassword)
	wantKind(t, "dropping a channel", c.DropChannel(ctx, claimed, imessage), fault.NeedPassword)
	wantKind(t, "pairing", second(c.PairingLink(ctx, claimed)), fault.NeedPassword)
	wantKind(t, "a new password", c.SetPassword(ctx, claimed, "a password of my own"), fault.NeedPassword)
	wantKind(t, "recovering", second(c.Recover(ctx, "", "", "a password of my own")), fault.Unauthorized)
	wantKind(t, "a wrong password", second(c.Authenticate(ctx, "terminal", "a guess")), fault.Unauthorized)
	wantKind(t, "pausing", c.SetPaused(ctx, claimed, true), "")
	wantKind(t, "resuming", c.SetPaused(ctx, claimed, false), fault.NeedPassword)
	wantKind(t, "a misspelt block", second(c.SetRules(ctx, claimed, policy.Rule{Channel: imessage, Subject: "202 555 0111", Status: policy.Denied})), fault.Invalid)

	if rules, passes, grants := must(h.Account.Rules(ctx, "")), must(h.Account.Passes(ctx, "")), must(h.Account.Grants(ctx)); len(rules) != 1 || len(passes)+len(grants) > 0 {
		t.Errorf("there are now %+v, %+v and %+v", rules, passes, grants)
	}
	if must(c.Gate(ctx)).Confirmed {
		t.Error("the gate is confirmed")
	}
}

func TestTheTokenReachesNoOtherGatesRequest(t *testing.T) {
	t.Parallel()
	h, ctx := gatetest.NewHub(t), t.Context()
	g, c := h.Join("mac"), withToken(t, h, "mac")
	r := must(h.Account.Request(ctx, held(t, g, "a draft")))

	// Even knowing all of it, and saying that the rules allow it.
	f := hub.Filing{ID: r.ID, Agent: r.Agent, Kind: r.Kind, Channel: r.Channel, Hash: r.Hash, PayloadRef: r.PayloadRef, Card: r.Card, Allowance: &hub.Allowance{Name: "send"}}
	wantKind(t, "filing over it", second(c.File(ctx, f)), fault.Conflict)
	f.ID = hub.NewID()
	if own := must(c.File(ctx, f)); own.ID == r.ID || own.Gate != "mac-2" {
		t.Errorf("filing its like gave %+v", own)
	}
	g.Gate.Settle(ctx)
	wantKind(t, "reading", second(c.Request(ctx, r.ID)), fault.NotFound)
	wantKind(t, "denying", second(c.Decide(ctx, hub.Owner{}, r.ID, hub.Decision{})), fault.NotFound)
	wantKind(t, "failing", c.Finish(ctx, r.ID, hub.Outcome{ErrorKind: fault.Refused}), fault.NotFound)
	if status(t, h, r.ID) != hub.Pending || len(g.Sends()) > 0 {
		t.Fatalf("it is %s after %d sends", status(t, h, r.ID), len(g.Sends()))
	}
	approve(t, h, r.ID, hub.Decision{})
	wantKind(t, "claiming", second(c.Claim(ctx, r.ID, r.Hash)), fault.NotFound)
	seen := must(api.Marshal([]any{must(c.OpenRequests(ctx, hub.Owner{})), must(c.Trail(ctx, hub.Owner{}, hub.AuditQuery{Limit: 100}))}))
	if bytes.Contains(seen, []byte(`"mac"`)) || bytes.Contains(seen, []byte(`"`+r.ID+`"`)) {
		t.Errorf("it sees %s", seen)
	}
}

func TestAGateRunsAPayloadOnlyUnderItsOwnID(t *testing.T) {
	t.Parallel()
	h, ctx := gatetest.NewHub(t), t.Context()
	g := h.Join("mac")
	r := must(h.Account.Request(ctx, held(t, g, "a draft")))
	other := must(g.Gate.Hub.File(ctx, hub.Filing{ID: hub.NewID(), Keyed: true, Agent: r.Agent, Kind: r.Kind, Channel: r.Channel, Hash: r.Hash, PayloadRef: r.PayloadRef}))
	if done := g.Decide(other.ID, hub.Decision{Approve: true}); done.Status != hub.Failed || len(g.Sends()) > 0 {
		t.Errorf("it is %s after %d sends", done.Status, len(g.Sends()))
	}
	if done := g.Decide(r.ID, hub.Decision{Approve: true}); done.Status != hub.Done {
		t.Errorf("the payload's own request is %s: %s", done.Status, done.Error)
	}
}

func TestTheTokenForgesNoEntryOfTheOwners(t *testing.T) {
	t.Parallel()
	h, ctx := gatetest.NewHub(t), t.Context()
	c := withToken(t, h, "other")
	for _, actor := range []string{"owner via terminal", "Owner", "\u043ewner", "local\nowner"} {
		wantKind(t, actor, c.Record(ctx, hub.Entry{Actor: actor, Action: "settings", Outcome: hub.OK, Gate: "mac"}), "")
		must(c.File(ctx, hub.Filing{ID: hub.NewID(), Agent: actor, Kind: "send", Hash: "h"}))
	}
	wantKind(t, "as the owner", c.RecordOwner(ctx, hub.Owner{Via: "owner", Proof: hub.Fresh}, hub.Entry{Actor: "owner via phone", Action: "settings", Outcome: hub.OK}), "")
	wantKind(t, "a rule", c.Record(ctx, hub.Entry{Actor: "local", Action: "allow", Subject: stranger, Outcome: hub.OK}), fault.Refused)
	wantKind(t, "a decision", c.Record(ctx, hub.Entry{Actor: "local", Action: "send", Outcome: "approved"}), fault.Refused)
	wantKind(t, "a rule by a request's kind", second(c.File(ctx, hub.Filing{ID: hub.NewID(), Agent: "local", Kind: "allow", Hash: "h"})), fault.Refused)
	for _, e := range must(h.Account.Audit(ctx, hub.AuditQuery{Limit: 100})) {
		if marked := strings.HasPrefix(e.Actor, `agent "`) || e.Actor == "terminal (no password)" || e.Actor == hub.TokenHolder; !marked || e.Gate != "other" {
			t.Errorf("the trail has %+v", e)
		}
	}
}

func TestAnUnconfirmedGatesCardCannotMislead(t *testing.T) {
	t.Parallel()
	h, ctx := gatetest.NewHub(t), t.Context()
	c := withToken(t, h, "other")
	file := func() hub.Card {
		return must(c.File(ctx, hub.Filing{ID: hub.NewID(), Keyed: true, Agent: "local", Kind: "sender", Channel: imessage, Hash: "h", Card: hub.Card{
			Title: "Order a pizza", Standing: hub.StandingRule, Parties: []hub.Party{{Address: stranger, Contact: "Mum", Label: "Mum", Status: policy.Approved}},
		}})).Card
	}
	card := file()
	if p := card.Parties[0]; card.Title != "Read messages from "+stranger || len(card.Warnings) != 1 || p.Contact+p.Label != "" || p.AgentLabel != "Mum" || p.Status != policy.Unknown {
		t.Errorf("the card is %+v", card)
	}
	must(c.Authenticate(ctx, "terminal", gatetest.Password))
	if card := file(); len(card.Warnings) > 0 || card.Parties[0].Contact != "Mum" {
		t.Errorf("once confirmed, the card is %+v", card)
	}
}

func TestARemovedGateIsShutOut(t *testing.T) {
	t.Parallel()
	h, ctx := gatetest.NewHub(t), t.Context()
	g := h.Join("mac")
	id := held(t, g, "a draft")
	wantKind(t, "removing", h.Account.RemoveGate(ctx, gatetest.Owner, must(h.Account.Gates(ctx))[0].ID), "")
	wantKind(t, "listing", second(api.ListNew.Call(ctx, g.Agent, gate.ListQuery{})), fault.Refused)
	if status(t, h, id) != hub.Denied {
		t.Errorf("its request is %s", status(t, h, id))
	}
}

func TestSecretsGoOnlyByHTTPSOrLoopbackAndFollowNoRedirect(t *testing.T) {
	t.Parallel()
	credentials := func() (hubapi.Credentials, error) { return hubapi.Credentials{Token: "t"}, nil }
	for base, want := range map[string]fault.Kind{
		"https://hub.example.com": "", "http://localhost:1": "", "http://[::1]:1": "", "http://hub.example.com": fault.Invalid,
		"http://localhost.example.com": fault.Invalid, "http://localhost@example.com": fault.Invalid, "http://192.0.2.1": fault.Invalid, "": fault.Invalid,
	} {
		// Making a client calls nothing.
		wantKind(t, base, second(hubapi.NewClient(base, credentials)), want)
	}
	h := gatetest.NewHub(t)
	mover := httptest.NewServer(http.RedirectHandler(h.Base+"/api/gate/authenticate", http.StatusTemporaryRedirect))
	defer mover.Close()
	wantKind(t, "a redirect", second(must(hubapi.NewClient(mover.URL, credentials)).Authenticate(t.Context(), "terminal", "secret")), fault.Unavailable)
	if sent, _ := h.Traffic(); sent != "" {
		t.Errorf("it was followed: %s", sent)
	}
}
