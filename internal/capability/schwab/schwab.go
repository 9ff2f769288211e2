// Package schwab lets an agent read brokerage accounts and propose orders,
// through Schwab's Trader API. It has been run against schwabtest and recorded
// responses, and never against Schwab.
//
// An order is built from typed fields, so the card shows all that is sent. It
// is sent once: Schwab has no idempotency key, so an order whose answer is lost
// is looked for, and never sent again. Money is decimal throughout, and no
// result or error holds a whole account number.
package schwab

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/whogoes/whogoes/internal/capability"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/oauth"
	"github.com/whogoes/whogoes/internal/provider"
	"github.com/whogoes/whogoes/internal/secret"
)

const (
	// DefaultCallbackURL must match the app's registration exactly.
	DefaultCallbackURL = "https://127.0.0.1:8182"

	renew         = "the owner can run `whogoes capabilities login schwab`"
	loginLifetime = 7 * 24 * time.Hour
	warnBefore    = 2 * 24 * time.Hour
	// requestExpiry is short because the card's prices go stale.
	requestExpiry = 15 * time.Minute
)

// Config sets the capability up. Only Secrets is needed.
type Config struct {
	Secrets *secret.Store
	// BaseURL is the host of both the API and the login.
	BaseURL     string
	CallbackURL string
	// Zone is where a date with no time is meant. It defaults to the machine's.
	Zone *time.Location
	// Timeout bounds one call to Schwab.
	Timeout time.Duration
	Clock   provider.Clock
}

// Schwab is the capability.
type Schwab struct {
	// Login is the saved login. Its Provider is what oauth.Begin takes.
	Login *oauth.Source

	api   *provider.Client
	clock provider.Clock
	zone  *time.Location

	// placing lets one order out at a time, so that twins can be told apart.
	placing sync.Mutex
	// lost holds when each order that was sent and never found was sent.
	lost map[string]time.Time
}

// New returns the capability. It does no I/O.
func New(config Config) (*Schwab, error) {
	base := strings.TrimSuffix(cmp.Or(config.BaseURL, "https://api.schwabapi.com"), "/")
	s := &Schwab{clock: config.Clock.OrSystem(), zone: cmp.Or(config.Zone, time.Local), lost: map[string]time.Time{}}
	s.Login = &oauth.Source{Secrets: config.Secrets, Name: "capability/schwab", Now: s.clock.Now, Provider: oauth.Provider{
		Name:        "Schwab",
		AuthURL:     base + "/v1/oauth/authorize",
		TokenURL:    base + "/v1/oauth/token",
		RedirectURL: cmp.Or(config.CallbackURL, DefaultCallbackURL),
		BasicAuth:   true,
		NoPKCE:      true,
		Lifetime:    loginLifetime,
		Renew:       renew,
	}}
	var err error
	s.api, err = provider.New(provider.Config{
		Name:    "Schwab",
		BaseURL: base + "/trader/v1",
		Token:   s.Login.Token,
		Header:  http.Header{"Accept": {"application/json"}},
		Timeout: config.Timeout,
		Quota:   provider.Quota{Units: 120, Per: time.Minute},
		Clock:   s.clock,
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Operations lists the reads and the actions.
func (s *Schwab) Operations() ([]capability.Operation, error) {
	return []capability.Operation{
		{Name: "schwab.accounts", Summary: "List Schwab accounts, with balances and positions.", Schema: schema(nil), Read: s.readAccounts},
		{Name: "schwab.transactions", Summary: "List an account's transactions, newest first.", Schema: transactionsSchema(), Respell: respell, Read: s.readTransactions},
		{Name: "schwab.orders", Summary: "List an account's orders, newest first.", Schema: ordersSchema(), Respell: respell, Read: s.readOrders},
		{Name: "schwab.order", Summary: "Place one order for a stock, an ETF or a single option.", Schema: orderSchema(), Respell: respell, Plan: s.planOrder, Run: s.place},
		{Name: "schwab.cancel", Summary: "Cancel an open order.", Schema: cancelSchema(), Respell: respell, Plan: s.planCancel, Run: s.cancel},
		{
			Name: "schwab.transfer", Summary: "Always refused: Schwab's API cannot move money.", Schema: json.RawMessage(`{"type":"object"}`),
			Plan: func(context.Context, json.RawMessage) (capability.Plan, error) {
				return capability.Plan{}, noTransfer()
			},
			Run: func(context.Context, json.RawMessage) (any, error) { return nil, noTransfer() },
		},
	}, nil
}

func noTransfer() error {
	return fault.Unsupported.Errorf("Schwab has no API for transfers, only for orders; the owner must move money on Schwab's own site or app")
}

// Probe tries the login, and warns in its last two days.
func (s *Schwab) Probe(ctx context.Context) (string, error) {
	if _, err := s.accounts(ctx); err != nil {
		return "", err
	}
	status, err := s.Login.Status()
	if err == nil && status.Expires.IsZero() {
		return "this Schwab login was imported, so it ends at an unknown time within seven days; " + renew, nil
	}
	return s.loginWarning(), err
}

// loginWarning also goes with reads and on cards, where it will be seen.
func (s *Schwab) loginWarning() string {
	status, err := s.Login.Status()
	if err != nil || status.Expires.IsZero() || status.Expires.Sub(s.clock.Now()) > warnBefore {
		return ""
	}
	return fmt.Sprintf("Schwab's seven-day login runs out on %s; %s", s.when(status.Expires), renew)
}

func (s *Schwab) when(t time.Time) string { return t.In(s.zone).Format("Mon 2 Jan at 15:04 MST") }
