package schwab

import (
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"strings"

	"github.com/whogoes/whogoes/internal/capability"
	"github.com/whogoes/whogoes/internal/provider"
)

// Schwab has no way to ask for every type but to name them.
const transactionTypes = "TRADE,RECEIVE_AND_DELIVER,DIVIDEND_OR_INTEREST,ACH_RECEIPT,ACH_DISBURSEMENT,CASH_RECEIPT," +
	"CASH_DISBURSEMENT,ELECTRONIC_FUND,WIRE_OUT,WIRE_IN,JOURNAL,MEMORANDUM,MARGIN_CALL,MONEY_MARKET,SMA_ADJUSTMENT"

// Accounts is the result of schwab.accounts, and the body of /schwab/accounts.
type Accounts struct {
	OK       bool              `json:"ok"`
	Count    int               `json:"count"`
	Accounts []json.RawMessage `json:"accounts"`
	Warning  string            `json:"warning,omitempty"`
}

// Listing is what a list of an account's history begins with.
type Listing struct {
	OK            bool   `json:"ok"`
	AccountNumber string `json:"accountNumber"`
	From          string `json:"from"`
	To            string `json:"to"`
	Count         int    `json:"count"`
	Warning       string `json:"warning,omitempty"`
}

// Transactions is the result of schwab.transactions, and the body of /schwab/transactions.
type Transactions struct {
	Listing
	Transactions []json.RawMessage `json:"transactions"`
}

// Orders is the result of schwab.orders.
type Orders struct {
	Listing
	Orders []json.RawMessage `json:"orders"`
}

type rangeChoice struct {
	accountChoice
	From string `json:"from"`
	To   string `json:"to"`
}

func (s *Schwab) readAccounts(ctx context.Context, payload json.RawMessage) (any, error) {
	if err := capability.Decode(payload, &struct{}{}); err != nil {
		return nil, err
	}
	all, err := s.accounts(ctx)
	if err != nil {
		return nil, err
	}
	rows := []json.RawMessage{}
	if err := s.api.JSON(ctx, provider.Request{Path: "/accounts", Query: url.Values{"fields": {"positions"}}}, &rows); err != nil {
		return nil, err
	}
	for i := range rows {
		if rows[i], err = all.release(rows[i]); err != nil {
			return nil, err
		}
	}
	return Accounts{OK: true, Count: len(rows), Accounts: rows, Warning: s.loginWarning()}, nil
}

func (s *Schwab) readTransactions(ctx context.Context, payload json.RawMessage) (any, error) {
	var p struct {
		rangeChoice
		Symbol string `json:"symbol"`
	}
	if err := capability.Decode(payload, &p); err != nil {
		return nil, err
	}
	source := history{path: "/transactions", fromName: "startDate", toName: "endDate", query: url.Values{"types": {transactionTypes}}}
	if p.Symbol != "" {
		symbol, _, err := parseSymbol(p.Symbol)
		if err != nil {
			// History also has symbols that cannot be ordered, such as $SPX.
			symbol = strings.ToUpper(strings.TrimSpace(p.Symbol))
		}
		source.query.Set("symbol", symbol)
	}
	listing, rows, err := s.list(ctx, source, p.rangeChoice)
	if err != nil {
		return nil, err
	}
	return Transactions{listing, rows}, nil
}

func (s *Schwab) readOrders(ctx context.Context, payload json.RawMessage) (any, error) {
	var p rangeChoice
	if err := capability.Decode(payload, &p); err != nil {
		return nil, err
	}
	listing, rows, err := s.list(ctx, orderHistory(), p)
	if err != nil {
		return nil, err
	}
	return Orders{listing, rows}, nil
}

func (s *Schwab) list(ctx context.Context, source history, p rangeChoice) (Listing, []json.RawMessage, error) {
	from, to, err := s.parseRange(p.From, p.To)
	if err != nil {
		return Listing{}, nil, err
	}
	a, all, err := s.choose(ctx, p.accountChoice)
	if err != nil {
		return Listing{}, nil, err
	}
	found, err := s.fetch(ctx, a, source, from, to)
	if err != nil {
		return Listing{}, nil, err
	}
	rows := make([]json.RawMessage, len(found))
	for i, row := range found {
		if rows[i], err = all.release(row); err != nil {
			return Listing{}, nil, err
		}
	}
	return Listing{
		OK: true, AccountNumber: a.label, Count: len(rows), Warning: s.loginWarning(),
		From: cmp.Or(p.From, from.UTC().Format(queryTime)), To: cmp.Or(p.To, "today"),
	}, rows, nil
}
