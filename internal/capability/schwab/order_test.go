package schwab

import (
	"fmt"
	"testing"

	"github.com/whogoes/whogoes/internal/capability/schwab/schwabtest"
	"github.com/whogoes/whogoes/internal/fault"
)

const (
	buy     = `{"account":"1234","side":"buy","symbol":"VTI","quantity":2,"price":"249.10"}`
	placing = "POST /accounts/{hash}/orders"
)

func TestTitlesAndCosts(t *testing.T) {
	r := start(t)
	const call = `"symbol":"aapl270115c00200500","quantity":2,`
	for fields, want := range map[string]string{
		`"side":"BUY","symbol":" brk.b","quantity":3.0,"price":1000.1`:       "3000.3 Buy 3 shares of BRK/B at $1,000.10 a share or less",
		`"side":"buy","symbol":"VTI","quantity":1,"price":"0.1234"`:          "0.13 Buy 1 share of VTI at $0.1234 a share or less",
		`"side":"buy","symbol":"VTI","quantity":1,"type":"market"`:           "<nil> Buy 1 share of VTI at the market price",
		`"side":"sell","symbol":"VTI","quantity":1,"stop_price":200`:         "<nil> Sell 1 share of VTI at the market price, once the price falls to $200.00",
		`"side":"buy","symbol":"VTI","quantity":1,"stop_price":9,"price":10`: "10 Buy 1 share of VTI at $10.00 a share or less, once the price rises to $9.00",
		`"side":"sell","symbol":"VTI","quantity":40,"price":"$0.01"`:         "10000 Sell 40 shares of VTI at $0.01 a share or more",
		`"side":"sell_short","symbol":"VTI","quantity":2,"price":260`:        "<nil> Sell short 2 shares of VTI at $260.00 a share or more",
		call + `"side":"buy_to_open","price":1.5`:                            "301.32 Buy to open 2 AAPL $200.50 calls expiring 15 January 2027 at $1.50 a share or less",
		call + `"side":"sell_to_open","price":1.5`:                           "<nil> Sell to open 2 AAPL $200.50 calls expiring 15 January 2027 at $1.50 a share or more",
	} {
		payload := `{"account":"1234",` + fields + `}`
		r.fitsSchema(r.operation("order"), payload)
		plan, err := r.planOrder(t.Context(), []byte(payload))
		if got := fmt.Sprintf("%v %s", plan.Cost, plan.Title); got != want || !plan.Money || plan.Expiry.Minutes() != 15 {
			t.Errorf("%s\n got %s, %v\nwant %s", fields, got, err, want)
		}
	}
	if r.fake.Calls(placing) != 0 {
		t.Error("planning placed an order")
	}
}

func TestBadOrdersAreRefusedWithoutCallingSchwab(t *testing.T) {
	r := start(t)
	for _, fields := range []string{
		`"quantity":-1,"price":1`, `"quantity":0,"price":1`, `"quantity":1.5,"price":1`, `"quantity":1e99,"price":1`, `"quantity":1000001,"price":1`,
		`"quantity":1`, `"quantity":1,"type":"limit"`, `"quantity":1,"type":"market","price":1`, `"quantity":1,"price":1.001`, `"quantity":1,"price":0,"type":"market"`,
		`"quantity":1,"price":{}`, `"quantity":1,"price":1,"childOrderStrategies":[]`, `"quantity":1,"price":1,"Quantity":900`, `"quantity":1,"price":1,"duration":"ever"`,
	} {
		r.expect("order", `{"account":"1234","side":"buy","symbol":"VTI",`+fields+`}`, fault.Invalid, "")
	}
	for _, symbol := range []string{"", "<b>", `V\u202eTI`, "AAPL  270115C00200000", "AAPL  270231C00200000"} {
		r.expect("order", `{"account":"1234","side":"buy","quantity":1,"price":1,"symbol":"`+symbol+`"}`, fault.Invalid, "")
	}
	if r.fake.Calls("POST /token") != 0 {
		t.Error("Schwab was called")
	}
	r.expect("order", `{"account":"1234","side":"buy","quantity":1,"price":1,"symbol":"HALT"}`, fault.Invalid, "would reject this order: Account XXXX1234")
}

func TestExactlyThePlannedOrderArrives(t *testing.T) {
	r := start(t)
	r.expect("order", buy, "", `"order_id":"1000000000001","status":"WORKING","order":`)
	want := schwabtest.Order{
		ID: 1000000000001, Account: schwabtest.Account, Status: "WORKING", Instruction: "BUY", Symbol: "VTI", Quantity: "2", Price: "249.1",
		AssetType: "EQUITY", OrderType: "LIMIT", Duration: "DAY", Session: "NORMAL", Entered: r.time.Now(),
	}
	if got := r.fake.Orders(); len(got) != 1 || got[0] != want {
		t.Errorf("got %+v", got)
	}
	if plan, err := r.planOrder(t.Context(), []byte(buy)); len(plan.Warnings) != 1 {
		t.Errorf("a repeat has the warnings %q, %v", plan.Warnings, err)
	}
	r.expect("order", `{"account":"1234","side":"buy","symbol":"VTI","quantity":2,"type":"market"}`, "", `"status":"FILLED","reconciled":true`)
	r.expect("orders", `{"account":"1234"}`, "", `"count":2`)
}

func TestAnOrderIsSentOnceAndNeverMistakenForItsTwin(t *testing.T) {
	const found = `"order_id":"1000000000002","status":"WORKING","reconciled":true`
	for mishap, want := range map[schwabtest.Mishap]struct {
		kind fault.Kind
		part string
	}{
		schwabtest.HangAfter: {"", found}, schwabtest.DropAfter: {"", found}, schwabtest.FailAfter: {"", found}, schwabtest.NoLocation: {"", found},
		schwabtest.HangBefore: {fault.Uncertain, "not sent again"}, schwabtest.DropBefore: {fault.Uncertain, "not sent again"},
		schwabtest.RejectLater: {fault.Upstream, "REJECTED: Account XXXX1234"},
	} {
		t.Run(fmt.Sprint(mishap), func(t *testing.T) {
			t.Parallel()
			r := start(t)
			r.expect("order", buy, "", "WORKING")
			r.fake.Next(mishap)
			r.expect("order", buy, want.kind, want.part)
			if calls := r.fake.Calls(placing); calls != 2 {
				t.Errorf("two orders took %d calls", calls)
			}
		})
	}
}

func TestALostOrderMakesItsTwinAmbiguous(t *testing.T) {
	r := start(t)
	r.fake.Next(schwabtest.DropBefore, schwabtest.DropAfter)
	r.expect("order", buy, fault.Uncertain, "")
	r.expect("order", buy, fault.Uncertain, "")
}

func TestAnUnreadableStatusIsNotAFailure(t *testing.T) {
	r := start(t)
	r.fake.Answer("GET /accounts/{hash}/orders/{id}", []byte(`{}`))
	r.expect("order", buy, fault.Uncertain, "accepted order 1000000000001")
}

func TestCancelling(t *testing.T) {
	const cancel = `{"account":"1234","order_id":1000000000001}`
	for mishap, kind := range map[schwabtest.Mishap]fault.Kind{0: "", schwabtest.DropAfter: "", schwabtest.FillFirst: fault.Conflict, schwabtest.DropBefore: fault.Uncertain} {
		r := start(t)
		r.expect("cancel", cancel, fault.NotFound, "")
		r.expect("order", buy, "", "")
		r.fake.Next(mishap)
		r.expect("cancel", cancel, kind, "1000000000001")
		if kind != fault.Uncertain {
			r.expect("cancel", cancel, fault.Conflict, "cannot be cancelled")
		}
		if calls := r.fake.Calls("DELETE /accounts/{hash}/orders/{id}"); calls != 1 {
			t.Errorf("mishap %d: %d calls", mishap, calls)
		}
	}
	start(t).expect("cancel", `{"account":"1234","order_id":"../1"}`, fault.Invalid, "order_id")
}

func FuzzParseSymbol(f *testing.F) {
	f.Add("brk.b")
	f.Add("SPXW 251212P06790000")
	f.Fuzz(func(t *testing.T, text string) {
		symbol, isOption, err := parseSymbol(text)
		if err != nil {
			return
		}
		if again, _, err := parseSymbol(symbol); again != symbol || isOption != (len(symbol) == 21) {
			t.Fatalf("%q became %q, then %q, %v", text, symbol, again, err)
		}
		if title := (order{Instruction: "BUY", Symbol: symbol}).title(); fmt.Sprintf("%+q", title) != `"`+title+`"` {
			t.Fatalf("the title %q is not plain", title)
		}
	})
}
