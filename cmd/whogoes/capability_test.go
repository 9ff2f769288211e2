package main

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/capability/schwab/schwabtest"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
)

func withSchwab(t *testing.T) (user, *schwabtest.Server) {
	u, schwab := newUser(t), schwabtest.New(t, nil)
	u.owner("capabilities", "add", "schwab", "--api-url", schwab.URL, "--client-id", schwabtest.ClientID,
		"--secret-file", u.file("secret", schwabtest.ClientSecret+"\n"), "--refresh-token", schwab.RefreshToken()).has(`"ready": true`)
	return u, schwab
}

func order(symbol string, quantity any, price string) string {
	return fmt.Sprintf(`{"account":"1234","side":"BUY","symbol":%q,"quantity":%v,"type":"LIMIT","price":%q}`, symbol, quantity, price)
}

func TestAnOrderRunsOnlyAsApproved(t *testing.T) {
	t.Parallel()
	u, schwab := withSchwab(t)
	u.run(0, "do").has("schwab.order").lacks("schwab.accounts")
	u.run(1, "do", "schwab.accounts").has("accounts scope")
	u.owner("agents", "set", "local", "--scopes", "propose,accounts")
	u.run(0, "do", "schwab.accounts").has("1234").lacks(schwabtest.Account)

	for _, bad := range []string{order("VTI", -1, "1"), order("VTI", 1.5, "1"), `{"childOrderStrategies":[]}`, "{", "[]"} {
		u.run(2, "do", "schwab.order", "--payload", bad)
	}
	u.run(1, "do", "schwab.order", "--payload", `{"symbol":"`+strings.Repeat("A", 20_000)+`"}`).has("at most")
	u.run(1, "do", "schwab.sell-everything")
	u.run(1, "do", "schwab.transfer").has("no API for transfers")
	if _, code := u.Run("do", "schwab.order", "--payload", order(schwabtest.Halted, 1, "1")); code == 0 || code == 3 {
		t.Errorf("a rejected preview gave exit %d", code)
	}
	u.run(0, "requests").has(`"requests": []`)

	id := u.run(3, "do", "schwab.order", "--payload", order("VTI", 3, "240.10"), "--why", "Buy 1 share").request()
	if r, err := u.Account.Request(t.Context(), id); err != nil || !r.Card.Money || strings.Contains(r.Card.Title, "1 share") || time.Until(r.ExpiresAt) > 15*time.Minute {
		t.Errorf("the request is %+v, %v", r, err)
	}
	u.owner("approve", id).has(`"done"`, "WORKING")
	if orders := schwab.Orders(); len(orders) != 1 || orders[0].Symbol != "VTI" || orders[0].Quantity != "3" || !strings.HasPrefix(orders[0].Price, "240.1") {
		t.Errorf("placed %+v", orders)
	}
	u.run(0, "requests", "wait", id).has("order_id")
}

func TestAnOrderMayBeSpelledAsPeopleTypeIt(t *testing.T) {
	t.Parallel()
	u, _ := withSchwab(t)
	clean := u.run(3, "do", "schwab.order", "--payload", `{"account":"1234","side":"buy","symbol":"VTI","quantity":3,"type":"stop_limit","price":240.1,"stop_price":240}`)
	u.owner("capabilities", "add", "Schwab").has(`"name": "schwab"`)
	typed := u.run(3, "do", "Schwab.Order", "--payload", `{“account”:1234,"side":"Buy ","symbol":"vti","quantity":"3","type":"Stop-Limit","price":"$240.10","stop_price":"240"}`)
	if clean.request() != typed.request() {
		t.Error("one order made two requests")
	}
	u.run(2, "do", "schwab.order", "--payload", order("VTI", `"-3"`, "1"))
	u.run(2, "do", "schwab.order", "--payload", order("VTI", `1,"quantity":900`, "1")).has("twice")
}

func TestAFieldThatTheSchemaDoesNotListIsRefused(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.addPayments()
	u.owner("capabilities", "add", "pay", "--schema", u.file("lax.json",
		`{"properties":{"amount":{"maximum":100},"lines":{"items":{"properties":{"sku":{}}}},"notes":{"properties":{},"additionalProperties":true}}}`))
	u.run(2, "do", "pay", "--payload", `{"Amount":9000}`).has("Amount")
	u.run(2, "do", "pay", "--payload", `{"lines":[{"sku":"a","force":true}]}`).has("force")
	u.run(3, "do", "pay", "--payload", `{"amount":9,"lines":[{"sku":"a"}],"notes":{"any":"thing"}}`)
}

func TestSchwabsLoginGoesThroughItsHTTPSCallback(t *testing.T) {
	t.Parallel()
	u, schwab := withSchwab(t)
	u.owner("capabilities", "add", "schwab", "--callback-url", "https://127.0.0.1:0")
	schwab.Revoke()
	u.run(1, "do", "schwab.order", "--payload", order("VTI", 1, "1")).has("capabilities login schwab")
	// The callback's certificate is self-signed, and the owner goes on past the warning.
	u.loginInBrowser(&http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}, "capabilities", "login", "schwab")
	u.run(3, "do", "schwab.order", "--payload", order("VTI", 1, "1"))
}

func TestSnazisSchwabRoutes(t *testing.T) {
	t.Parallel()
	u, schwab := withSchwab(t)
	schwab.AddTransactions(time.Now().Add(-time.Hour))
	base, token := u.Serve(), u.AddAgent("laptop", config.Scopes...)
	call := func(status int, method, path, body string) output {
		t.Helper()
		request, _ := http.NewRequest(method, base+path, strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body)
		if response.StatusCode != status {
			t.Errorf("%s %s: %s %s", method, path, response.Status, answer)
		}
		return output{t, string(answer)}
	}
	call(200, "GET", "/schwab/accounts", "").has(`"ok":true`, `"count":2`, `"accounts":[`)
	call(200, "GET", "/schwab/transactions?accountNumber=XXXX1234&from="+time.Now().AddDate(0, 0, -3).Format(time.DateOnly), "").has(`"to":"today"`, `"count":1`)
	call(501, "POST", "/schwab/action", `{"type":"transfer","payload":{"amount":5},"description":"x"}`).has("no API for transfers")
	link := call(200, "POST", "/schwab/action", `{"type":"order","payload":`+order("VTI", 1, "1")+`,"description":"x"}`).has("/decide?", "ttl_ms", "expires_at")
	u.run(1, "approve", link.get("code"))
	if len(schwab.Orders()) > 0 {
		t.Error("an order was placed without the owner")
	}
}

func TestTwoHundredSimultaneousRequestsNeverOverspendAGrant(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.addPayments()
	u.owner("approve", u.run(3, "do", "pay", "--payload", `{"to":"water","amount":10}`).request(), "--for", "1d", "--total", "$105")

	// Four processes and this one ask at once; what the grant does not cover is held.
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			for range 5 {
				u.Run("do", "pay", "--payload", `{"to":"water","amount":10}`)
			}
		})
	}
	for range 180 {
		all.Go(func() {
			_, _ = api.Do.Call(t.Context(), u.Agent, gate.Doing{Name: "pay", Payload: []byte(`{"to":"water","amount":10}`)})
		})
	}
	all.Wait()
	if paid := u.payments(); len(paid) != 10 {
		t.Errorf("%d payments of 10 went under a grant of 105", len(paid))
	}
	u.run(0, "grants").has(`"spent": "100"`)
}

func (u user) addPayments() {
	if runtime.GOOS == "windows" {
		u.t.Skip("the sample program is a shell script")
	}
	u.owner("capabilities", "add", "pay", "--cost-field", "amount", "--secret", "BANK_KEY="+u.file("key", "s3cret-key\n"),
		"--exec", u.file("pay.sh", "#!/bin/sh\necho \"$(cat) $BANK_KEY$WHOGOES_HOME\" >>paid\necho \"{\\\"key\\\": \\\"$BANK_KEY\\\"}\"\n"),
		"--schema", u.file("pay.json", "\ufeff"+`{"type":"object","required":["to","amount"],"additionalProperties":false,
			"properties":{"to":{"type":"string"},"amount":{"type":"number","exclusiveMinimum":0}}}`+"\r\n")).has(`"ready": true`)
}

func (u user) payments() []string {
	paid, _ := os.ReadFile(filepath.Join(u.Dir, "paid"))
	return strings.FieldsFunc(string(paid), func(r rune) bool { return r == '\n' })
}

func TestTheOwnersProgramRunsOnlyAsAccepted(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.addPayments()
	u.run(2, "do", "pay", "--payload", `{"to":"water","amount":-5}`)
	u.run(2, "do", "pay", "--payload", `{"to":"water","amount":5,"force":true}`)
	id := u.run(3, "do", "pay", "--payload", `{"to":"$(touch pwned)\u202e","amount":12.50}`).request()
	if r, err := u.Account.Request(t.Context(), id); err != nil || !strings.Contains(hub.Visible(fmt.Sprint(r.Card.Facts)), "202") {
		t.Errorf("the card shows %v, %v", r.Card.Facts, err)
	}
	u.owner("approve", id).has(`"done"`).lacks("s3cret-key")
	if paid := u.payments(); len(paid) != 1 || !strings.Contains(paid[0], "$(touch pwned)") || !strings.Contains(paid[0], "12.50") || !strings.HasSuffix(paid[0], " s3cret-key") {
		t.Errorf("the program got %q", paid)
	}

	waiting := u.run(3, "do", "pay", "--payload", "\ufeff"+`{"to":"gas","amount":1}`+"\r").request()
	u.owner("capabilities", "add", "pay")
	u.file("pay.sh", "#!/bin/sh\necho changed >>paid\n")
	u.run(1, "approve", waiting, "--password-stdin").has("has changed")
	u.run(1, "do", "pay", "--payload", `{"to":"gas","amount":1}`).has("has changed")
	u.run(1, "capabilities", "add", "pay").has("password")
	u.owner("capabilities", "add", "pay")
	u.owner("approve", u.run(3, "do", "pay", "--payload", `{"to":"gas","amount":1}`).request())
	if paid := u.payments(); len(paid) != 2 || paid[1] != "changed" {
		t.Errorf("the program wrote %q", paid)
	}
}
