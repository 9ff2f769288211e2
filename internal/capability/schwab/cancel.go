package schwab

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/whogoes/whogoes/internal/capability"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/provider"
)

type plannedCancel struct {
	AccountHash string `json:"account_hash"`
	OrderID     string `json:"order_id"`
}

func closed(status string) bool {
	return slices.Contains([]string{"CANCELED", "FILLED", "EXPIRED", "REJECTED", "REPLACED"}, status)
}

func (s *Schwab) planCancel(ctx context.Context, payload json.RawMessage) (capability.Plan, error) {
	var asked struct {
		accountChoice
		OrderID scalar `json:"order_id"`
	}
	if err := capability.Decode(payload, &asked); err != nil {
		return capability.Plan{}, err
	}
	id := string(asked.OrderID)
	if !isOrderID(id) {
		return capability.Plan{}, fault.Invalid.Errorf("order_id must be an orderId from schwab.orders")
	}
	a, _, err := s.choose(ctx, asked.accountChoice)
	if err != nil {
		return capability.Plan{}, err
	}
	e, err := s.order(ctx, a, id)
	if err != nil {
		return capability.Plan{}, err
	}
	if !e.Cancelable {
		return capability.Plan{}, fault.Conflict.Errorf("order %s is %s, and cannot be cancelled", id, e.Status)
	}
	plan := cancelCard(a, e)
	plan.Payload, err = json.Marshal(plannedCancel{a.Hash, id})
	return plan, err
}

// cancelCard describes any order, since the owner may have entered it elsewhere.
func cancelCard(a account, e entered) capability.Plan {
	plan := capability.Plan{Title: "Cancel order " + string(e.OrderID), Money: true, Cost: new(decimal.Decimal), Expiry: requestExpiry}
	var legs, symbols, instructions []string
	for i := range e.OrderLegCollection {
		leg := e.leg(i)
		legs, symbols, instructions = append(legs, leg.what()), append(symbols, leg.Symbol), append(instructions, leg.Instruction)
	}
	if len(legs) > 0 {
		plan.Title = "Cancel the order to " + strings.Join(legs, " and ")
	}
	terms := plain(e.OrderType)
	if e.Price.IsPositive() {
		terms += ", at " + dollars(e.Price)
	}
	if e.StopPrice.IsPositive() {
		terms += ", with a stop at " + dollars(e.StopPrice)
	}
	plan.Facts = []capability.Fact{
		{Name: "Account", Value: a.label},
		{Name: "Order", Value: string(e.OrderID)},
		{Name: "Type", Value: terms},
		{Name: "Status", Value: plain(e.Status)},
		{Name: "Filled so far", Value: e.FilledQuantity.String()},
	}
	plan.Terms = []capability.Fact{
		{Name: "account", Value: a.label},
		{Name: "side", Value: strings.ToLower(strings.Join(instructions, ", "))},
		{Name: "symbol", Value: strings.Join(symbols, ", ")},
		{Name: "type", Value: strings.ToLower(e.OrderType)},
	}
	if strings.Contains(e.OrderType, "STOP") {
		plan.Warnings = append(plan.Warnings, "This is a stop order, which may be protecting a position.")
	}
	if len(e.ChildOrderStrategies) > 0 {
		plan.Warnings = append(plan.Warnings, "Other orders depend on this one, and may be cancelled with it.")
	}
	return plan
}

func (s *Schwab) cancel(ctx context.Context, payload json.RawMessage) (any, error) {
	var p plannedCancel
	if err := json.Unmarshal(payload, &p); err != nil {
		return nil, err
	}
	a, all, err := s.planned(ctx, p.AccountHash)
	if err != nil {
		return nil, err
	}
	_, sendErr := s.api.Do(ctx, provider.Request{Method: http.MethodDelete, Path: a.path("/orders/" + provider.Segment(p.OrderID))})
	refused := sendErr != nil && fault.KindOf(sendErr) != fault.Uncertain
	if refused && provider.StatusOf(sendErr) != http.StatusBadRequest {
		return nil, fault.KindOf(sendErr).Errorf("the order was not cancelled: %w", sendErr)
	}
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), followUpTime)
	defer stop()
	// An order can fill before the cancellation reaches it.
	e := s.follow(ctx, a, p.OrderID, entered{}, func(status string) bool { return refused || closed(status) })
	switch {
	case e.Status == "CANCELED":
		return outcome(a, all, e, false)
	case closed(e.Status):
		return nil, fault.Conflict.Errorf("order %s was %s before it could be cancelled", p.OrderID, e.Status)
	case refused:
		return nil, fault.Upstream.Errorf("the order was not cancelled: %w", sendErr)
	}
	return nil, fault.Uncertain.Errorf("Schwab has not confirmed that order %s is cancelled, and it may still fill; check schwab.orders", p.OrderID)
}
