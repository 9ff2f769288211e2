package schwab

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/whogoes/whogoes/internal/capability"
	"github.com/whogoes/whogoes/internal/capability/schwab/schwabtest"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/oauth"
	"github.com/whogoes/whogoes/internal/provider/providertest"
	"github.com/whogoes/whogoes/internal/secret"
	"github.com/whogoes/whogoes/internal/testenv"
)

var app = oauth.App{ClientID: schwabtest.ClientID, ClientSecret: schwabtest.ClientSecret}

type rig struct {
	*Schwab
	t    *testing.T
	fake *schwabtest.Server
	time *providertest.Clock
}

var check = testenv.Check

func start(t *testing.T) *rig {
	r := &rig{t: t, time: providertest.NewClock()}
	r.fake = schwabtest.New(t, r.time.Now)
	var err error
	r.Schwab, err = New(Config{
		Secrets: secret.OpenPlain(t.TempDir()), BaseURL: r.fake.URL, CallbackURL: "https://127.0.0.1:0",
		Zone: time.UTC, Timeout: 2 * time.Second, Clock: r.time.Provider(),
	})
	check(t, err)
	check(t, r.Login.Import(t.Context(), app, r.fake.RefreshToken()))
	return r
}

func (r *rig) operation(name string) capability.Operation {
	ops, err := r.Operations()
	check(r.t, err)
	for _, op := range ops {
		if op.Name == "schwab."+name {
			return op
		}
	}
	r.t.Fatalf("no operation %s", name)
	return capability.Operation{}
}

// do reads, or plans and runs. What succeeds must fit the schema, and nothing
// may show an account number.
func (r *rig) do(name, payload string) (text string, err error) {
	r.t.Helper()
	op := r.operation(name)
	var result any
	var plan capability.Plan
	if op.Read != nil {
		result, err = op.Read(r.t.Context(), []byte(payload))
	} else if plan, err = op.Plan(r.t.Context(), []byte(payload)); err == nil {
		result, err = op.Run(r.t.Context(), plan.Payload)
	}
	if err != nil {
		text = err.Error()
	} else {
		r.fitsSchema(op, payload)
		raw, err := json.Marshal(result)
		check(r.t, err)
		text = string(raw)
	}
	if strings.Contains(strings.ReplaceAll(text, "-", ""), schwabtest.Account) || strings.Contains(text, "owner-login") {
		r.t.Errorf("%s gave away the account: %.300s", name, text)
	}
	return text, err
}

func (r *rig) fitsSchema(op capability.Operation, payload string) {
	var schema jsonschema.Schema
	var value any
	check(r.t, json.Unmarshal(op.Schema, &schema))
	check(r.t, json.Unmarshal([]byte(payload), &value))
	resolved, err := schema.Resolve(nil)
	check(r.t, err)
	check(r.t, resolved.Validate(value))
}

func (r *rig) expect(name, payload string, kind fault.Kind, part string) {
	r.t.Helper()
	if got, err := r.do(name, payload); fault.KindOf(err) != kind || !strings.Contains(got, part) {
		r.t.Errorf("%s %s\n got %q %.400s\nwant %q %s", name, payload, fault.KindOf(err), got, kind, part)
	}
}

func TestTheSevenDayLogin(t *testing.T) {
	r := start(t)
	login, err := oauth.Begin(r.Login.Provider, app.ClientID)
	check(t, err)
	// The owner clicks through the warning about the self-signed certificate.
	browser := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	page, err := browser.Get(login.URL)
	check(t, err)
	check(t, page.Body.Close())
	grant, err := login.Wait(t.Context(), nil)
	check(t, err)
	check(t, login.Close())
	check(t, r.Login.Exchange(t.Context(), app, grant))
	for days := range 7 {
		if warning, err := r.Probe(t.Context()); err != nil || strings.Contains(warning, "capabilities login schwab") != (days >= 5) {
			t.Errorf("after %d days: %q, %v", days, warning, err)
		}
		r.time.Advance(day)
	}
	r.expect("accounts", `{}`, fault.LoginExpired, "whogoes capabilities login schwab")
}

func TestARevokedLoginIsTriedOnce(t *testing.T) {
	r := start(t)
	r.expect("accounts", `{}`, "", `{"ok":true,"count":2,"accounts":[{"securitiesAccount":{"accountNumber":"XXXX1234","currentBalances":{"buyingPower":25000.10},"positions"`)
	r.fake.Revoke()
	r.expect("accounts", `{}`, fault.LoginExpired, "login schwab")
	r.expect("order", buy, fault.LoginExpired, "login schwab")
	if calls := r.fake.Calls("POST /token"); calls != 2 {
		t.Errorf("%d token calls", calls)
	}
}

func TestNamingAnAccount(t *testing.T) {
	r := start(t)
	for _, name := range []string{"34", "XXXX1234", "...1234", "5550-1234", schwabtest.Account} {
		r.expect("transactions", `{"accountNumber":"`+name+`","from":"2026-01-01"}`, "",
			`{"ok":true,"accountNumber":"XXXX1234","from":"2026-01-01","to":"today","count":0,"transactions":[]}`)
	}
	r.expect("orders", `{"account":"4"}`, fault.Invalid, "XXXX1234, XXXX9874")
	r.expect("orders", `{}`, fault.Invalid, "XXXX1234, XXXX9874")
	r.expect("orders", `{"account":"55501235"}`, fault.NotFound, "XXXX1234")
	for guess := range 10 {
		// The right guess at a hidden digit must look like the wrong ones.
		r.expect("orders", fmt.Sprintf(`{"account":"%d1234"}`, guess), "", `"accountNumber":"XXXX1234"`)
	}
	r.fake.Answer("GET /accounts/accountNumbers", []byte(`[{"accountNumber":"11111234","hashValue":"a"},{"accountNumber":22221234,"hashValue":"b"}]`))
	r.expect("orders", `{"account":"1234"}`, fault.Invalid, "XXXX11234, XXXX21234")
}

func TestLongAndBusyRangesAreSplitWithoutLossOrRepeat(t *testing.T) {
	r := start(t)
	end := time.Date(2025, 6, 30, 0, 0, 0, 0, time.UTC)
	for i := range 1000 {
		r.fake.AddTransactions(end.AddDate(0, 0, -i))
	}
	for i := range 3200 {
		r.fake.AddTransactions(end.Add(-time.Duration(i) * time.Hour))
	}
	for _, to := range []string{"2025-06-30", "2025-06-30T00:00:00Z"} {
		r.expect("transactions", `{"account":"1234","from":"2020-01-01","to":"`+to+`"}`, "", `"count":4200,`)
	}
	r.expect("transactions", `{"account":"1234","from":"2025-06-29","to":"2025-06-29"}`, "", `"count":25,`)
	r.expect("transactions", `{"account":"1234","from":"2025-02-31"}`, fault.Invalid, "real dates")
	r.expect("transactions", `{"account":"1234","from":"2025-02-02","to":"2025-02-01"}`, fault.Invalid, "after")
	r.expect("transactions", `{"account":"1234","from":"0001-01-01"}`, fault.TooLarge, "years")
}

func TestTransferIsRefusedWithItsReason(t *testing.T) {
	r, payload := start(t), `{"from":"checking","to":"brokerage","amount":500}`
	r.fitsSchema(r.operation("transfer"), payload)
	r.expect("transfer", payload, fault.Unsupported, "no API for transfers")
}
