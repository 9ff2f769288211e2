package schwabtest

import (
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// Halted is a symbol that the preview rejects. Other shares are quoted at $250
// and options at $2, with $0.65 commission and a $0.01 fee a contract.
const Halted = "HALT"

// Mishap is something that goes wrong with placing or cancelling an order.
type Mishap int

// "After" means that the order or the cancellation takes effect first.
const (
	HangAfter Mishap = iota + 1
	HangBefore
	DropAfter
	DropBefore
	FailAfter   // it answers 500
	NoLocation  // it answers 201 without naming the order
	RejectLater // it answers 201, and the order is REJECTED
	FillFirst   // the order fills before its cancellation
)

// Order is an order that reached the fake. Absent prices are "".
type Order struct {
	ID                           int
	Account, Status              string
	Instruction, Symbol          string
	Quantity, Price, StopPrice   string
	AssetType                    string
	OrderType, Duration, Session string
	Entered                      time.Time
}

// Next queues mishaps, one for each coming call that places or cancels.
func (s *Server) Next(mishaps ...Mishap) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mishaps = append(s.mishaps, mishaps...)
}

// Orders returns every order placed, oldest first.
func (s *Server) Orders() []Order {
	s.mu.Lock()
	defer s.mu.Unlock()
	var orders []Order
	for _, o := range s.orders {
		orders = append(orders, *o)
	}
	return orders
}

func (s *Server) nextMishap() (m Mishap) {
	if len(s.mishaps) > 0 {
		m, s.mishaps = s.mishaps[0], s.mishaps[1:]
	}
	return m
}

func readOrder(r *http.Request) (*Order, bool) {
	var body struct {
		OrderStrategyType, OrderType, Duration, Session string
		Price, StopPrice                                json.Number
		OrderLegCollection                              []struct {
			Instruction string
			Quantity    json.Number
			Instrument  struct{ Symbol, AssetType string }
		}
	}
	d := json.NewDecoder(r.Body)
	d.DisallowUnknownFields()
	if d.Decode(&body) != nil || len(body.OrderLegCollection) != 1 || r.Header.Get("Content-Type") != "application/json" {
		return nil, false
	}
	// The server notices a caller's leaving only once the body is read out.
	_, err := io.Copy(io.Discard, r.Body)
	leg := body.OrderLegCollection[0]
	o := &Order{
		Instruction: leg.Instruction, Symbol: leg.Instrument.Symbol, AssetType: leg.Instrument.AssetType, Quantity: leg.Quantity.String(),
		Price: body.Price.String(), StopPrice: body.StopPrice.String(), OrderType: body.OrderType, Duration: body.Duration, Session: body.Session,
	}
	quantity, _ := strconv.Atoi(o.Quantity) // 0 unless it is whole
	option := o.AssetType == "OPTION"
	return o, err == nil && quantity > 0 && body.OrderStrategyType == "SINGLE" && o.Duration != "" && o.Session != "" &&
		(option || o.AssetType == "EQUITY") && option == (len(o.Symbol) == 21) &&
		option == (strings.HasSuffix(o.Instruction, "_OPEN") || strings.HasSuffix(o.Instruction, "_CLOSE")) &&
		strings.Contains(o.OrderType, "LIMIT") == (o.Price != "") && strings.Contains(o.OrderType, "STOP") == (o.StopPrice != "")
}

func number(d decimal.Decimal) json.Number { return json.Number(d.String()) }

func (s *Server) preview(r *http.Request, account string) answer {
	o, ok := readOrder(r)
	if !ok {
		return refuse(http.StatusBadRequest, "A validation error occurred while processing the request.")
	}
	quantity := decimal.RequireFromString(o.Quantity)
	quote, shares, contracts := decimal.NewFromInt(250), quantity, decimal.Zero
	if o.AssetType == "OPTION" {
		quote, shares, contracts = decimal.NewFromInt(2), quantity.Shift(2), quantity
	}
	price := quote
	if o.Price != "" {
		price = decimal.RequireFromString(o.Price)
	}
	commission := number(contracts.Mul(decimal.New(65, -2)))
	status, validation := "ACCEPTED", object{}
	if o.Symbol == Halted {
		status, validation["rejects"] = "REJECTED", []object{{"activityMessage": "Account " + account + " cannot trade a halted security.", "originalSeverity": "REJECT"}}
	}
	return answer{status: http.StatusOK, body: object{
		"orderStrategy": object{
			"accountNumber": account, "status": status,
			"orderBalance": object{"orderValue": number(price.Mul(shares)), "projectedCommission": commission, "projectedBuyingPower": 20000},
			"orderLegs":    []object{{"bidPrice": number(quote), "askPrice": number(quote), "lastPrice": number(quote), "instrument": object{"symbol": o.Symbol}}},
		},
		"orderValidationResult": validation,
		"commissionAndFee": object{
			"commission": object{"commissionLegs": []object{{"commissionValues": []object{{"type": "COMMISSION", "value": commission}}}}},
			"fee":        object{"feeLegs": []object{{"feeValues": []object{{"type": "OPT_REG_FEE", "value": number(contracts.Shift(-2))}}}}},
		},
	}}
}

func (s *Server) place(r *http.Request, account string) answer {
	o, ok := readOrder(r)
	if !ok {
		return refuse(http.StatusBadRequest, "A validation error occurred while processing the request.")
	}
	a := answer{status: http.StatusCreated, mishap: s.nextMishap()}
	if a.mishap == HangBefore || a.mishap == DropBefore {
		return a
	}
	o.ID, o.Account, o.Entered, o.Status = 1_000_000_000_001+len(s.orders), account, s.now(), "WORKING"
	if a.mishap == RejectLater || o.Symbol == Halted {
		o.Status = "REJECTED"
	} else if o.OrderType == "MARKET" {
		o.Status = "FILLED"
	}
	s.orders = append(s.orders, o)
	if a.mishap != NoLocation && o.Status != "FILLED" {
		a.location = "http://" + r.Host + r.URL.Path + "/" + strconv.Itoa(o.ID)
	}
	return a
}

func (o *Order) report() object {
	quantity := json.Number(o.Quantity + ".0")
	report := object{
		"orderId": o.ID, "accountNumber": json.Number(o.Account), "status": o.Status, "cancelable": o.Status == "WORKING",
		"orderStrategyType": "SINGLE", "orderType": o.OrderType, "duration": o.Duration, "session": o.Session,
		"enteredTime": o.Entered.UTC().Format(answerTime), "quantity": quantity, "filledQuantity": json.Number("0.0"),
		"orderLegCollection": []object{{"instruction": o.Instruction, "quantity": quantity, "instrument": object{"symbol": o.Symbol, "assetType": o.AssetType}}},
	}
	if o.Price != "" {
		report["price"] = json.Number(o.Price)
	}
	if o.StopPrice != "" {
		report["stopPrice"] = json.Number(o.StopPrice)
	}
	switch o.Status {
	case "FILLED":
		report["filledQuantity"] = quantity
	case "REJECTED":
		report["statusDescription"] = "Account " + o.Account + " lacks the buying power."
	}
	return report
}

func (s *Server) listOrders(r *http.Request, account string) answer {
	within, ok := span(r, "fromEnteredTime", "toEnteredTime")
	if !ok {
		return refuse(http.StatusBadRequest, "fromEnteredTime and toEnteredTime are required, for at most one year")
	}
	rows := []object{}
	for _, o := range s.orders {
		if o.Account == account && within(o.Entered) && len(rows) < maxRows {
			rows = append(rows, o.report())
		}
	}
	return answer{status: http.StatusOK, body: rows}
}

func (s *Server) find(r *http.Request, account string) *Order {
	for _, o := range s.orders {
		if o.Account == account && strconv.Itoa(o.ID) == r.PathValue("id") {
			return o
		}
	}
	return nil
}

func (s *Server) getOrder(r *http.Request, account string) answer {
	if o := s.find(r, account); o != nil {
		return answer{status: http.StatusOK, body: o.report()}
	}
	return refuse(http.StatusNotFound, "Order not found")
}

func (s *Server) cancel(r *http.Request, account string) answer {
	o := s.find(r, account)
	if o == nil {
		return refuse(http.StatusNotFound, "Order not found")
	} else if o.Status != "WORKING" {
		return refuse(http.StatusBadRequest, "Order cannot be canceled")
	}
	a := answer{status: http.StatusOK, mishap: s.nextMishap()}
	switch a.mishap {
	case HangBefore, DropBefore:
	case FillFirst:
		o.Status = "FILLED"
	default:
		o.Status = "CANCELED"
	}
	return a
}
