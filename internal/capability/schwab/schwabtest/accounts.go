package schwabtest

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	answerTime = "2006-01-02T15:04:05-0700"
	maxRows    = 3000
)

type transaction struct {
	id int
	at time.Time
}

// AddTransactions gives Account a dividend at each of these times.
func (s *Server) AddTransactions(times ...time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, at := range times {
		s.transactions = append(s.transactions, transaction{90_000_000_000 + len(s.transactions), at})
	}
}

func (s *Server) listNumbers(*http.Request, string) answer {
	return answer{status: http.StatusOK, body: []object{
		{"accountNumber": Account, "hashValue": Hash(Account)},
		{"accountNumber": OtherAccount, "hashValue": Hash(OtherAccount)},
	}}
}

func (s *Server) listAccounts(r *http.Request, _ string) answer {
	var list []object
	for _, number := range []string{Account, OtherAccount} {
		account := object{"type": "MARGIN", "accountNumber": number, "currentBalances": object{"buyingPower": json.Number("25000.10")}}
		if r.FormValue("fields") == "positions" {
			account["positions"] = []object{{
				"longQuantity": json.Number("40.0"), "marketValue": json.Number("10000.0"),
				"instrument": object{"assetType": "EQUITY", "symbol": "VTI"},
			}}
		}
		list = append(list, object{"securitiesAccount": account})
	}
	return answer{status: http.StatusOK, body: list}
}

// span reads a required range of at most a year, with both ends included.
func span(r *http.Request, fromName, toName string) (within func(time.Time) bool, ok bool) {
	const layout = "2006-01-02T15:04:05.000Z"
	from, fromErr := time.Parse(layout, r.FormValue(fromName))
	to, toErr := time.Parse(layout, r.FormValue(toName))
	ok = fromErr == nil && toErr == nil && !to.Before(from) && !to.After(from.AddDate(1, 0, 0))
	return func(t time.Time) bool { return !t.Before(from) && !t.After(to) }, ok
}

func (s *Server) listTransactions(r *http.Request, account string) answer {
	within, ok := span(r, "startDate", "endDate")
	if !ok || r.FormValue("types") == "" {
		return refuse(http.StatusBadRequest, "startDate, endDate and types are required, for at most one year")
	}
	rows := []object{}
	wanted := account == Account && r.FormValue("symbol") == "" && slices.Contains(strings.Split(r.FormValue("types"), ","), "DIVIDEND_OR_INTEREST")
	for _, t := range s.transactions {
		if wanted && within(t.at) && len(rows) < maxRows {
			rows = append(rows, object{
				"activityId": t.id, "time": t.at.UTC().Format(answerTime), "type": "DIVIDEND_OR_INTEREST", "accountNumber": account,
				"netAmount": json.Number("12.30"), "description": "Paid to " + account[:4] + "-" + account[4:], "user": object{"login": "owner-login"},
			})
		}
	}
	return answer{status: http.StatusOK, body: rows}
}
