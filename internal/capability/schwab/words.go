package schwab

import (
	"fmt"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// plain turns GOOD_TILL_CANCEL into "good till cancel".
func plain(word string) string { return strings.ReplaceAll(strings.ToLower(word), "_", " ") }

// dollars never rounds: $1,234.50, $0.1234.
func dollars(amount decimal.Decimal) string {
	whole, fraction, _ := strings.Cut(amount.Abs().String(), ".")
	for i := len(whole) - 3; i > 0; i -= 3 {
		whole = whole[:i] + "," + whole[i:]
	}
	text := "$" + whole + "." + fraction + "00"[min(len(fraction), 2):]
	if amount.IsNegative() {
		return "-" + text
	}
	return text
}

// what is such as "buy 10 shares of VTI".
func (o order) what() string {
	s := "s"
	if o.Quantity.Equal(decimal.NewFromInt(1)) {
		s = ""
	}
	symbol, isOption, err := parseSymbol(o.Symbol)
	if err != nil || !isOption {
		return fmt.Sprintf("%s %s share%s of %s", plain(o.Instruction), o.Quantity, s, o.Symbol)
	}
	expiry, _ := time.Parse("060102", symbol[6:12]) // parseSymbol checked it
	strike := decimal.RequireFromString(symbol[13:]).Shift(-3)
	right := "call"
	if symbol[12] == 'P' {
		right = "put"
	}
	return fmt.Sprintf("%s %s %s %s %s%s expiring %s", plain(o.Instruction), o.Quantity, strings.TrimSpace(symbol[:6]), dollars(strike), right, s, expiry.Format("2 January 2006"))
}

// atWhatPrice is such as "at $250.00 a share or less".
func (o order) atWhatPrice() string {
	bound, moves := "more", "falls"
	if o.side().buys {
		bound, moves = "less", "rises"
	}
	text := "at the market price"
	if o.Price.IsPositive() {
		text = fmt.Sprintf("at %s a share or %s", dollars(o.Price), bound)
	}
	if o.StopPrice.IsPositive() {
		text += fmt.Sprintf(", once the price %s to %s", moves, dollars(o.StopPrice))
	}
	return text
}

func (o order) title() string {
	what := o.what()
	return strings.ToUpper(what[:1]) + what[1:] + " " + o.atWhatPrice()
}

func (o order) howLong() string {
	text := plain(o.Duration)
	switch o.Duration {
	case "DAY":
		text = "one trading day"
	case "GOOD_TILL_CANCEL":
		text = "until it is filled or cancelled"
	case "FILL_OR_KILL":
		text = "filled at once and in full, or not at all"
	}
	switch o.Session {
	case "AM":
		text += ", before the market opens"
	case "PM":
		text += ", after the market closes"
	case "SEAMLESS":
		text += ", in extended hours too"
	}
	return text
}
