package schwab

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/whogoes/whogoes/internal/capability"
	"github.com/whogoes/whogoes/internal/fault"
)

const maxQuantity = 1_000_000

type side struct {
	option, buys bool
	// short sales can lose far more than they bring in.
	short bool
}

func sides() map[string]side {
	return map[string]side{
		"buy":           {buys: true},
		"sell":          {},
		"sell_short":    {short: true},
		"buy_to_cover":  {buys: true},
		"buy_to_open":   {option: true, buys: true},
		"buy_to_close":  {option: true, buys: true},
		"sell_to_open":  {option: true, short: true},
		"sell_to_close": {option: true},
	}
}

// orderPayload is an order as an agent writes it.
type orderPayload struct {
	accountChoice
	Side      string `json:"side"`
	Symbol    string `json:"symbol"`
	Quantity  scalar `json:"quantity"`
	Type      string `json:"type"`
	Price     scalar `json:"price"`
	StopPrice scalar `json:"stop_price"`
	Duration  string `json:"duration"`
	Session   string `json:"session"`
}

// order is an order that has been checked, in Schwab's words. Absent prices are zero.
type order struct {
	Instruction string          `json:"instruction"`
	Symbol      string          `json:"symbol"`
	Quantity    decimal.Decimal `json:"quantity"`
	Type        string          `json:"type"`
	Price       decimal.Decimal `json:"price"`
	StopPrice   decimal.Decimal `json:"stop_price"`
	Duration    string          `json:"duration"`
	Session     string          `json:"session"`
}

func (o order) side() side { return sides()[strings.ToLower(o.Instruction)] }

func (p orderPayload) check() (order, error) {
	o := order{
		Instruction: strings.ToUpper(p.Side),
		Duration:    strings.ToUpper(cmp.Or(p.Duration, "day")),
		Session:     strings.ToUpper(cmp.Or(p.Session, "normal")),
	}
	side, known := sides()[strings.ToLower(o.Instruction)]
	if !known || !slices.Contains([]string{"DAY", "GOOD_TILL_CANCEL", "FILL_OR_KILL"}, o.Duration) || !slices.Contains([]string{"NORMAL", "AM", "PM", "SEAMLESS"}, o.Session) {
		return o, fault.Invalid.Errorf("the side, duration or session is not one that the schema lists")
	}
	symbol, isOption, err := parseSymbol(p.Symbol)
	switch o.Symbol = symbol; {
	case err != nil:
		return o, err
	case isOption && !side.option:
		return o, fault.Invalid.Errorf("an option's side is buy_to_open, buy_to_close, sell_to_open or sell_to_close")
	case !isOption && side.option:
		return o, fault.Invalid.Errorf(`that side is for options, whose symbols look like "AAPL  270115C00200000"`)
	}
	o.Quantity, err = capability.ParseAmount(string(p.Quantity))
	if err != nil || !o.Quantity.IsInteger() || !o.Quantity.IsPositive() || o.Quantity.GreaterThan(decimal.NewFromInt(maxQuantity)) {
		return o, fault.Invalid.Errorf("quantity must be a whole number from 1 to %d; Schwab's API trades no fractions", maxQuantity)
	}
	if o.Price, err = parsePrice("price", p.Price); err != nil {
		return o, err
	}
	if o.StopPrice, err = parsePrice("stop_price", p.StopPrice); err != nil {
		return o, err
	}
	switch limit, stop := o.Price.IsPositive(), o.StopPrice.IsPositive(); {
	case limit && stop:
		o.Type = "STOP_LIMIT"
	case limit:
		o.Type = "LIMIT"
	case stop:
		o.Type = "STOP"
	default:
		o.Type = "MARKET"
	}
	// A forgotten price must not turn into an order at any price.
	if !strings.EqualFold(p.Type, o.Type) && (p.Type != "" || o.Type == "MARKET") {
		return o, fault.Invalid.Errorf(`the type and prices disagree: limit takes price, stop takes stop_price, stop_limit takes both, and "type": "market" takes neither`)
	}
	return o, nil
}

func parsePrice(name string, text scalar) (decimal.Decimal, error) {
	if text == "" {
		return decimal.Zero, nil
	}
	price, err := capability.ParseAmount(strings.TrimPrefix(strings.TrimSpace(string(text)), "$"))
	if err != nil {
		return price, fault.Invalid.Errorf("%s: %w", name, err)
	}
	places := int32(2)
	if price.LessThan(decimal.NewFromInt(1)) {
		places = 4
	}
	if !price.IsPositive() || !price.Equal(price.Truncate(places)) {
		return price, fault.Invalid.Errorf("%s must be above zero, with at most two decimals, or four below $1", name)
	}
	return price, nil
}

// parseSymbol gives a symbol Schwab's spelling: BRK/B, and an option's root
// padded to six characters.
func parseSymbol(text string) (symbol string, isOption bool, err error) {
	const letters, digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"
	symbol = strings.ToUpper(strings.TrimSpace(text))
	if len(symbol) <= 10 && symbol != "" && strings.Contains(letters, symbol[:1]) && strings.Trim(symbol, letters+digits+"./") == "" {
		return strings.ReplaceAll(symbol, ".", "/"), false, nil
	}
	if len(symbol) > 15 {
		root, series := strings.TrimSpace(symbol[:len(symbol)-15]), tail(symbol, 15)
		_, err := time.Parse("060102", series[:6])
		if err == nil && root != "" && len(root) <= 6 && strings.Trim(root, letters+digits) == "" &&
			(series[6] == 'C' || series[6] == 'P') && strings.Trim(series[7:], digits) == "" {
			return (root + "     ")[:6] + series, true, nil
		}
	}
	return "", false, fault.Invalid.Errorf(`symbol must be a ticker such as "VTI", or an option such as "AAPL  270115C00200000": root, expiry as YYMMDD, C or P, and the strike in thousandths`)
}

// body is the order as Schwab takes it, for the preview and for real.
func (o order) body() object {
	assetType := "EQUITY"
	if o.side().option {
		assetType = "OPTION"
	}
	body := object{
		"orderStrategyType": "SINGLE", "orderType": o.Type, "duration": o.Duration, "session": o.Session,
		"orderLegCollection": []object{{
			"instruction": o.Instruction,
			"quantity":    json.Number(o.Quantity.String()),
			"instrument":  object{"symbol": o.Symbol, "assetType": assetType},
		}},
	}
	if o.Price.IsPositive() {
		body["price"] = json.Number(o.Price.String())
	}
	if o.StopPrice.IsPositive() {
		body["stopPrice"] = json.Number(o.StopPrice.String())
	}
	return body
}

// entered is an order as Schwab reports it.
type entered struct {
	OrderID                          scalar
	Status, StatusDescription        string
	EnteredTime                      string
	Cancelable                       bool
	OrderType, Duration, Session     string
	Price, StopPrice, FilledQuantity decimal.Decimal
	ChildOrderStrategies             []json.RawMessage
	OrderLegCollection               []struct {
		Instruction string
		Quantity    decimal.Decimal
		Instrument  struct{ Symbol string }
	}

	raw json.RawMessage
}

func parseEntered(raw json.RawMessage) (entered, error) {
	e := entered{raw: raw}
	if json.Unmarshal(raw, &e) != nil || e.OrderID == "" {
		return e, fault.Upstream.Errorf("Schwab described an order in a way that its API does not document")
	}
	return e, nil
}

// leg returns one leg as an order of its own.
func (e entered) leg(i int) order {
	leg := e.OrderLegCollection[i]
	return order{leg.Instruction, leg.Instrument.Symbol, leg.Quantity, e.OrderType, e.Price, e.StopPrice, e.Duration, e.Session}
}

func (e entered) is(o order) bool {
	return len(e.OrderLegCollection) == 1 && len(e.ChildOrderStrategies) == 0 && e.leg(0).key() == o.key()
}

// key is equal for orders that Schwab's list cannot tell apart.
func (o order) key() string {
	return strings.Join([]string{o.Instruction, o.Symbol, o.Quantity.String(), o.Type, o.Price.String(), o.StopPrice.String(), o.Duration, o.Session}, "|")
}
