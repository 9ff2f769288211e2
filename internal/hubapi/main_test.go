package hubapi_test

import (
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/hubapi"
	"github.com/whogoes/whogoes/internal/testenv"
)

func TestMain(m *testing.M) { gatetest.Main(m) }

const (
	friend   = "+12025550100"
	stranger = "+12025550111"
	imessage = "imessage"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func second[T any](_ T, err error) error { return err }

func wantKind(t *testing.T, what string, err error, want fault.Kind) {
	t.Helper()
	if got := fault.KindOf(err); got != want {
		t.Errorf("%s: got %q (%v), want %q", what, got, err, want)
	}
}

// held asks to write to a stranger, and returns the request's id.
func held(t *testing.T, g *gatetest.Gate, text string) string {
	t.Helper()
	_, err := api.Send.Call(t.Context(), g.Agent, gate.Sending{Recipient: stranger, Text: text})
	if err == nil || !api.ProblemOf(err).Held() {
		t.Fatalf("it was not held: %v", err)
	}
	return api.ProblemOf(err).Request.ID
}

// approve taps Approve on the hub.
func approve(t *testing.T, h *gatetest.Hub, id string, d hub.Decision) {
	t.Helper()
	d.Approve, d.Hash = true, must(h.Account.Request(t.Context(), id)).Hash
	must(h.Account.Decide(t.Context(), gatetest.Owner, id, d))
}

func status(t *testing.T, h *gatetest.Hub, id string) hub.Status {
	return must(h.Account.Request(t.Context(), id)).Status
}

// withToken is a gate that whoever holds the read token has made up.
func withToken(t *testing.T, h *gatetest.Hub, name string) *hubapi.Client {
	client := must(hubapi.NewClient(h.Base, func() (hubapi.Credentials, error) {
		return hubapi.Credentials{Token: h.Token, Key: strings.Repeat("k", 40) + name}, nil
	}))
	t.Cleanup(client.Close)
	must(client.Join(t.Context(), name, hub.Profile{Region: "US"}))
	return client
}

var has, lacks = testenv.Has, testenv.Lacks
