package main

import "testing"

func TestAGrantWithNoMoneyLimitPinsTheAmounts(t *testing.T) {
	t.Parallel()
	u, schwab := withSchwab(t)
	buy := func(code, quantity int, price string) output {
		t.Helper()
		return u.run(code, "do", "schwab.order", "--payload", order("VTI", quantity, price))
	}
	u.owner("approve", buy(3, 1, "100").request(), "--for", "1d", "--times", "2")
	buy(3, 1000, "100")
	dearer := buy(3, 1, "200").request()
	buy(0, 1, "100.00")
	buy(3, 1, "100")

	u.run(2, "approve", dearer, "--for", "1d", "--times", "2", "--vary", "cost", "--password-stdin").has("quantity, price")
	u.owner("approve", dearer, "--for", "1d", "--times", "2", "--vary", "price")
	buy(3, 2, "200")
	buy(0, 1, "210")
	if n := len(schwab.Orders()); n != 4 {
		t.Errorf("%d orders, want 4", n)
	}

	u.addPayments()
	u.owner("approve", u.run(3, "do", "pay", "--payload", `{"to":"water","amount":10}`).request(), "--always", "--times", "5")
	u.run(3, "do", "pay", "--payload", `{"to":"water","amount":10000}`)
	u.run(0, "do", "pay", "--payload", `{"to":"water","amount":10.00}`)
}

func TestUpToThreeBuysForFiveHundredInAll(t *testing.T) {
	t.Parallel()
	u, schwab := withSchwab(t)
	propose := func(code int, payload string) output {
		t.Helper()
		return u.run(code, "do", "schwab.order", "--payload", payload)
	}
	u.owner("approve", propose(3, order("VTI", 1, "100")).request(), "--for", "5d", "--times", "3", "--total", "$500", "--vary", "type")
	propose(3, order("BND", 1, "10"))
	propose(3, order("VTI", 5, "100"))
	propose(3, `{"account":"1234","side":"buy","symbol":"VTI","quantity":1,"type":"market"}`)
	propose(0, order("VTI", 2, "90"))
	propose(0, order("VTI", 1, "10"))
	propose(3, order("VTI", 1, "11"))
	if n := len(schwab.Orders()); n != 3 {
		t.Errorf("%d orders, want 3", n)
	}
}
