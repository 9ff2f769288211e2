package schwab

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/whogoes/whogoes/internal/capability"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/provider"
)

const sharesPerContract = 100

type plannedOrder struct {
	AccountHash string `json:"account_hash"`
	Order       order  `json:"order"`
}

type notice struct{ ActivityMessage, Message string }

type charges []struct{ Value decimal.Decimal }

// preview is Schwab's opinion of an order that it has not placed.
type preview struct {
	OrderStrategy struct {
		Status       string
		OrderBalance struct {
			OrderValue, ProjectedCommission decimal.Decimal
			ProjectedBuyingPower            *decimal.Decimal
		}
		OrderLegs []struct {
			BidPrice, AskPrice, LastPrice decimal.Decimal
			Instrument                    struct{ Description string }
		}
	}
	OrderValidationResult struct{ Rejects, Reviews, Alerts, Warns []notice }
	CommissionAndFee      struct {
		Commission struct {
			CommissionLegs []struct{ CommissionValues charges }
		}
		Fee struct{ FeeLegs []struct{ FeeValues charges } }
	}
}

func (c charges) sum() (total decimal.Decimal) {
	for _, charge := range c {
		total = total.Add(charge.Value)
	}
	return total
}

func (p preview) fees() decimal.Decimal {
	var commission, fees decimal.Decimal
	for _, leg := range p.CommissionAndFee.Commission.CommissionLegs {
		commission = commission.Add(leg.CommissionValues.sum())
	}
	for _, leg := range p.CommissionAndFee.Fee.FeeLegs {
		fees = fees.Add(leg.FeeValues.sum())
	}
	return decimal.Max(commission, p.OrderStrategy.OrderBalance.ProjectedCommission).Add(fees)
}

func (all accounts) messages(notices ...[]notice) (texts []string) {
	for _, n := range slices.Concat(notices...) {
		texts = append(texts, all.mask(cmp.Or(n.ActivityMessage, n.Message, "no reason was given")))
	}
	return texts
}

func (s *Schwab) preview(ctx context.Context, a account, all accounts, o order) (preview, error) {
	var p preview
	err := s.api.JSON(ctx, provider.Request{Method: http.MethodPost, Path: a.path("/previewOrder"), JSON: o.body(), Repeatable: true}, &p)
	switch {
	case provider.StatusOf(err) == http.StatusBadRequest:
		return p, fault.Invalid.Errorf("%w to the order's preview; check its symbol, and that its type, duration and session go together", err)
	case err != nil:
		return p, err
	case len(p.OrderValidationResult.Rejects) > 0 || p.OrderStrategy.Status == "REJECTED":
		reasons := strings.Join(all.messages(p.OrderValidationResult.Rejects), " ")
		return p, fault.Invalid.Errorf("Schwab would reject this order: %s", cmp.Or(reasons, "no reason was given"))
	case p.OrderStrategy.Status == "" && len(p.OrderStrategy.OrderLegs) == 0:
		return p, fault.Upstream.Errorf("Schwab's preview of the order was empty; try again")
	}
	return p, nil
}

// cost is the most that an order can spend, or the worth of what it sells, with fees.
func cost(o order, p preview) *decimal.Decimal {
	side, price := o.side(), o.Price
	if side.short || !price.IsPositive() {
		return nil
	}
	if !side.buys {
		// A seller's limit is only a floor: a limit of one cent sells at the market.
		var quote decimal.Decimal
		for _, leg := range p.OrderStrategy.OrderLegs {
			quote = decimal.Max(quote, leg.BidPrice, leg.AskPrice, leg.LastPrice)
		}
		if !quote.IsPositive() {
			return nil
		}
		price = decimal.Max(price, quote)
	}
	value := price.Mul(o.Quantity)
	if side.option {
		value = value.Mul(decimal.NewFromInt(sharesPerContract))
	}
	// Schwab's own figure is the higher one for an adjusted contract.
	total := decimal.Max(value, p.OrderStrategy.OrderBalance.OrderValue.Abs()).Add(p.fees()).RoundUp(2)
	return &total
}

func (s *Schwab) planOrder(ctx context.Context, payload json.RawMessage) (capability.Plan, error) {
	var asked orderPayload
	if err := capability.Decode(payload, &asked); err != nil {
		return capability.Plan{}, err
	}
	o, err := asked.check()
	if err != nil {
		return capability.Plan{}, err
	}
	a, all, err := s.choose(ctx, asked.accountChoice)
	if err != nil {
		return capability.Plan{}, err
	}
	p, err := s.preview(ctx, a, all, o)
	if err != nil {
		return capability.Plan{}, err
	}
	twins, err := s.twins(ctx, a, o, s.clock.Now())
	if err != nil {
		return capability.Plan{}, err
	}
	plan := capability.Plan{Title: o.title(), Money: true, Cost: cost(o, p), Expiry: requestExpiry, Terms: []capability.Fact{
		{Name: "account", Value: a.label},
		{Name: "side", Value: strings.ToLower(o.Instruction)},
		{Name: "symbol", Value: o.Symbol},
		{Name: "type", Value: strings.ToLower(o.Type)},
		{Name: "duration", Value: strings.ToLower(o.Duration)},
		{Name: "session", Value: strings.ToLower(o.Session)},
	}}
	plan.Amounts = []capability.Fact{{Name: "quantity", Value: o.Quantity.String()}}
	if o.Price.IsPositive() {
		plan.Amounts = append(plan.Amounts, capability.Fact{Name: "price", Value: dollars(o.Price)})
	}
	if o.StopPrice.IsPositive() {
		plan.Amounts = append(plan.Amounts, capability.Fact{Name: "stop_price", Value: dollars(o.StopPrice)})
	}
	plan.Facts = orderFacts(a, o, p, plan.Cost)
	plan.Warnings = s.orderWarnings(all, o, p, twins)
	plan.Payload, err = json.Marshal(plannedOrder{a.Hash, o})
	return plan, err
}

func orderFacts(a account, o order, p preview, cost *decimal.Decimal) (facts []capability.Fact) {
	add := func(name, value string) { facts = append(facts, capability.Fact{Name: name, Value: value}) }
	add("Account", a.label)
	add("Symbol", o.Symbol)
	if legs := p.OrderStrategy.OrderLegs; len(legs) > 0 {
		if name := legs[0].Instrument.Description; name != "" {
			add("Security", name)
		}
		if legs[0].AskPrice.IsPositive() {
			add("Quote", fmt.Sprintf("bid %s, ask %s", dollars(legs[0].BidPrice), dollars(legs[0].AskPrice)))
		}
	}
	add("Lasts", o.howLong())
	balance := p.OrderStrategy.OrderBalance
	add("Schwab's estimate", dollars(balance.OrderValue.Abs()))
	add("Commission and fees", dollars(p.fees()))
	if cost != nil && o.side().buys {
		add("Costs at most", dollars(*cost))
	} else if cost != nil {
		add("Counts against a limit as", dollars(*cost))
	}
	if balance.ProjectedBuyingPower != nil {
		add("Buying power afterwards", dollars(*balance.ProjectedBuyingPower))
	}
	return facts
}

func (s *Schwab) orderWarnings(all accounts, o order, p preview, twins []entered) (warnings []string) {
	if !o.Price.IsPositive() {
		warnings = append(warnings, "This order has no limit, so it can fill far from the estimate.")
	}
	if o.side().short {
		warnings = append(warnings, "This opens a short position, which can lose far more than it brings in.")
	}
	if o.side().option {
		warnings = append(warnings, "Prices are for one share; a contract is usually for 100.")
	}
	if len(twins) > 0 {
		at, _ := parseTime(twins[0].EnteredTime, time.UTC) // only shown
		warnings = append(warnings, fmt.Sprintf("The same order was already entered on %s, and is %s.", s.when(at), plain(twins[0].Status)))
	}
	result := p.OrderValidationResult
	for _, text := range all.messages(result.Reviews, result.Alerts, result.Warns) {
		warnings = append(warnings, "Schwab says: "+text)
	}
	if warning := s.loginWarning(); warning != "" {
		warnings = append(warnings, warning)
	}
	return warnings
}
