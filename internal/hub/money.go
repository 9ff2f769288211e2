package hub

import (
	"regexp"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/whogoes/whogoes/internal/fault"
)

// ParseMoney reads an amount as the owner types it: 500, $1,250.50. It refuses
// 1.250 and 1,25, which mean different things in different countries.
func ParseMoney(typed string) (decimal.Decimal, error) {
	amount := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(typed), "$"))
	if !regexp.MustCompile(`^(\d{1,12}|\d{1,3}(,\d{3}){1,3})(\.\d{1,2})?$`).MatchString(amount) {
		return decimal.Zero, fault.Invalid.Errorf("%.32q is not a plain amount; write it as 500 or 1,250.50", typed)
	}
	return decimal.NewFromString(strings.ReplaceAll(amount, ",", ""))
}
