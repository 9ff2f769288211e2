package web_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/capability"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/testenv"
	"github.com/whogoes/whogoes/internal/web"
	"github.com/whogoes/whogoes/internal/web/visitor"
)

func TestMain(m *testing.M) { gatetest.Main(m) }

const (
	ann      = "+12025550100"
	stranger = "+12025550166"
	plumber  = "+12025550142"
)

// site is a served gate with a broker, a message from Ann, and a paired browser.
type site struct {
	*gatetest.Gate
	testenv.Checks
	t      *testing.T
	url    string
	owner  *visitor.Visitor
	broker *broker
}

func newSite(t *testing.T, before ...func(*gatetest.Gate)) *site {
	t.Helper()
	t.Parallel()
	s := &site{Gate: gatetest.New(t), Checks: testenv.Checks{TB: t}, t: t, broker: &broker{}}
	s.App.Gate.OpenCapability = func(config.Capability) (capability.Capability, error) { return s.broker, nil }
	s.Configure(func(cfg *config.Config) {
		cfg.Capabilities = []config.Capability{{Name: "broker", Exec: s.Messages.Path()}}
	})
	s.Messages.Add(sim.Message{From: ann, Text: "Lunch on Friday?"})
	for _, prepare := range before {
		prepare(s.Gate)
	}
	s.url = s.Serve()
	s.owner = s.paired()
	return s
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s *site) paired() *visitor.Visitor {
	v := &visitor.Visitor{Base: s.url}
	s.OK(v.Pair(s.t.Context(), must(s.Account.PairingLink(s.t.Context(), gatetest.Owner))))
	return v
}

func (s *site) open(link string) string { return must(s.owner.Open(s.t.Context(), link)) }

// form is what a button on a page sends, with some fields replaced.
func (s *site) form(link, button string, fields ...string) visitor.Form {
	return with(must(visitor.FormOf(s.open(link), button)), fields...)
}

func with(form visitor.Form, fields ...string) visitor.Form {
	form.Values = must(url.ParseQuery(form.Values.Encode()))
	for i := 0; i < len(fields); i += 2 {
		form.Values.Set(fields[i], fields[i+1])
	}
	return form
}

func formTo(action string, fields ...string) visitor.Form {
	return with(visitor.Form{Action: action}, fields...)
}

func (s *site) try(form visitor.Form) error {
	_, err := s.owner.Submit(s.t.Context(), form)
	return err
}

func (s *site) submit(form visitor.Form) web.Reply {
	s.t.Helper()
	reply, err := s.owner.Submit(s.t.Context(), form)
	s.OK(err)
	return reply
}

// raw makes the owner's request after changing it.
func (s *site) raw(link string, form url.Values, change func(*http.Request)) (status int, _ http.Header, body string) {
	r := must(s.owner.Request(s.t.Context(), link, form))
	change(r)
	response, err := http.DefaultClient.Do(r)
	s.OK(err)
	defer response.Body.Close()
	return response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))
}

func (s *site) ask(why string, senders ...string) gate.RequestLink {
	return *must(api.Ask.Call(s.t.Context(), s.Agent, gate.Asking{Senders: senders, Why: why})).Request
}

func (s *site) held(_ any, err error) gate.RequestLink {
	s.t.Helper()
	problem, ok := errors.AsType[*api.Problem](err)
	if !ok || !problem.Held() {
		s.t.Fatalf("got %v, want it held", err)
	}
	return *problem.Request
}

func (s *site) send(text string) gate.RequestLink {
	return s.held(api.Send.Call(s.t.Context(), s.Agent, gate.Sending{Recipient: plumber, Text: text}))
}

func (s *site) buy(symbol string) (gate.Did, error) {
	return api.Do.Call(s.t.Context(), s.Agent, gate.Doing{Name: "broker.buy", Payload: must(json.Marshal(order{symbol}))})
}

func (s *site) wantStatus(link gate.RequestLink, want hub.Status) hub.Request {
	s.t.Helper()
	r := must(s.App.Gate.Await(s.t.Context(), link.ID))
	if r.Status != want {
		s.t.Fatalf("the request is %s (%s), want %s", r.Status, r.Error, want)
	}
	return r
}

// read returns what the agent gets of someone, or its refusal.
func (s *site) read(sender string) string {
	conversation, err := api.Read.Call(s.t.Context(), s.Agent, gate.ReadQuery{Sender: sender})
	if err != nil {
		return err.Error()
	}
	return string(must(json.Marshal(conversation.Messages)))
}

func (s *site) rule(subject address.Address) policy.Rule {
	return policy.NewSet(must(s.Account.Rules(s.t.Context(), config.IMessage)), nil, s.Hub.Now()).Match(subject)
}

type order struct{ Symbol string }

// broker buys one share for $150. LOST has an unknown outcome, and BAD fails.
type broker struct {
	mu     sync.Mutex
	orders []string
}

func (b *broker) placed() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Join(b.orders, " ")
}

func (b *broker) Probe(context.Context) (string, error) { return "", nil }

func (b *broker) Operations() ([]capability.Operation, error) {
	return []capability.Operation{{Name: "broker.buy", Schema: json.RawMessage(`{"type": "object"}`),
		Plan: func(_ context.Context, payload json.RawMessage) (capability.Plan, error) {
			var o order
			err := json.Unmarshal(payload, &o)
			symbol := o.Symbol
			return capability.Plan{Payload: payload, Title: "Buy 1 share of " + symbol, Money: true, Cost: new(decimal.NewFromInt(150)),
				Facts:    []capability.Fact{{Name: "Account", Value: "Brokerage …0123"}, {Name: "Order", Value: "Limit $150.00, " + symbol}},
				Terms:    []capability.Fact{{Name: "symbol", Value: symbol}, {Name: "quantity", Value: "1"}},
				Warnings: []string{"The market is closed, so " + symbol + " would be bought when it opens."}}, err
		},
		Run: func(_ context.Context, payload json.RawMessage) (any, error) {
			b.mu.Lock()
			defer b.mu.Unlock()
			var o order
			if err := json.Unmarshal(payload, &o); err != nil {
				return nil, err
			}
			switch b.orders = append(b.orders, o.Symbol); o.Symbol {
			case "LOST":
				return nil, fault.Uncertain.Errorf("the broker did not answer")
			case "BAD":
				return nil, fault.Upstream.Errorf("the broker rejected it")
			}
			return map[string]any{"filled": o.Symbol}, nil
		}}}, nil
}
