package hub

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/store"
)

// The bounds of single fields.
const (
	// maxWord holds a name, an id or a hash, and maxSubject the longest domain.
	maxWord    = 100
	maxSubject = 300
	maxDetail  = 500
	maxTitle   = 2000
	maxLimits  = 10
	maxDigits  = 40
)

func checkWords(words ...string) error {
	if slices.ContainsFunc(words, func(s string) bool { return len(s) > maxWord }) {
		return fault.TooLarge.Errorf("a name or an id is over %d bytes; check what was sent", maxWord)
	}
	return nil
}

func checkSubject(subject address.Address) error {
	if len(subject.Public()) > maxSubject {
		return fault.TooLarge.Errorf("an address is over %d bytes; check what was sent", maxSubject)
	}
	return nil
}

// clip returns plain text of at most most bytes, which shows where it was cut.
func clip(s string, most int) string {
	const mark = "…"
	if s = store.Text(s); len(s) <= most {
		return s
	}
	return strings.ToValidUTF8(s[:most-len(mark)], "") + mark
}

// checkSizes bounds all of a filing that is not weighed.
func (f *Filing) checkSizes() error {
	allowance := cmp.Or(f.Allowance, &Allowance{})
	if len(f.Card.Title) > maxTitle || len(allowance.Limits) > maxLimits {
		return fault.TooLarge.Errorf("a request has a title of at most %d bytes, and at most %d limits", maxTitle, maxLimits)
	}
	return cmp.Or(checkAmount(f.Card.Cost), checkWords(f.Agent, f.Kind, f.Channel, f.Hash, f.InputHash, f.PayloadRef, allowance.Name))
}

// checkAmount refuses such as 1e999999999, which would be written out in full.
func checkAmount(amount *decimal.Decimal) error {
	if amount != nil && (amount.Exponent() > maxDigits || amount.Exponent() < -maxDigits || amount.NumDigits() > maxDigits) {
		return fault.Invalid.Errorf("an amount of money has at most %d digits", maxDigits)
	}
	return nil
}
