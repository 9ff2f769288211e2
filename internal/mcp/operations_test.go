package mcp_test

import (
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/capability"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/mcp/mcptest"
)

type operations []capability.Operation

func (o operations) Operations() ([]capability.Operation, error) { return o, nil }
func (operations) Probe(context.Context) (string, error)         { return "", nil }

func TestEachOperationIsAToolAndABrokenOneBreaksNoOther(t *testing.T) {
	g := inbox(t)
	echo := func(_ context.Context, payload json.RawMessage) (any, error) { return payload, nil }
	read := func(name, schema string) capability.Operation {
		return capability.Operation{Name: name, Schema: json.RawMessage(schema), Read: echo}
	}
	g.Gate.OpenCapability = func(config.Capability) (capability.Capability, error) {
		return operations{
			read("schwab.a_b", `{"type":"object"}`), read("schwab.a.b", `true`), read("schwab."+strings.Repeat("long", 20), `{}`),
			read("schwab.broken", `{"type":5}`), read("schwab.dangling", `{"$ref":"#/$defs/none"}`),
			{
				Name: "schwab.pay", Summary: "Pay a bill", Run: echo,
				Schema: json.RawMessage(`{"type":"object","required":["key"],"properties":{"key":{"$ref":"#/$defs/amount"}},"$defs":{"amount":{"type":"number"}}}`),
				Plan: func(_ context.Context, payload json.RawMessage) (capability.Plan, error) {
					return capability.Plan{Payload: payload, Title: "Pay"}, nil
				},
			},
		}, nil
	}
	g.Configure(func(cfg *config.Config) { cfg.Capabilities = []config.Capability{{Name: "schwab"}} })
	listed := func(s *mcptest.Session) []string {
		return slices.DeleteFunc(slices.Sorted(maps.Keys(s.List())), func(name string) bool { return !strings.HasPrefix(name, "do_") })
	}

	reader := mcptest.InProcess(t, g.Agent.As(g.AddAgent("reader", config.Accounts)))
	names := listed(reader)
	if !regexp.MustCompile(`^do_schwab_a_b do_schwab_a_b_\w{6} do_schwab_long\w{36}$`).MatchString(strings.Join(names, " ")) {
		t.Fatalf("the reads are %v", names)
	}
	expect(t, reader, names[0], nil, false, `"name":"schwab.a_b"`)
	expect(t, reader, names[1], nil, false, `"name":"schwab.a.b"`)

	s := mcptest.InProcess(t, g.Agent)
	if got := listed(s); !slices.Equal(got, []string{"do_schwab_pay"}) {
		t.Fatalf("the actions are %v", got)
	}
	schema := s.List()["do_schwab_pay"].InputSchema
	if validate(t, schema, args{"payload": args{"key": 5}, "key": "k"}) != nil || validate(t, schema, args{"payload": args{"key": "five"}}) == nil || validate(t, schema, args{}) == nil {
		t.Errorf("the schema is %s", encode(t, schema))
	}
	const exact = `{"key":12345678901234567890.10}`
	held := decode[api.Problem](t, expect(t, s, "do_schwab_pay", args{"payload": json.RawMessage(exact)}, true, "NOT DONE"))
	g.Decide(held.Request.ID, hub.Decision{Approve: true})
	expect(t, s, "request", args{"id": held.Request.ID}, false, exact)
}
