package web_test

import (
	"encoding/json"
	"net/url"
	"slices"
	"testing"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/web/visitor"
)

func pair(t *testing.T, g *gatetest.Gate, wantFix func(link *url.URL) []string) string {
	t.Helper()
	var answer struct {
		URL string
		Fix []string
	}
	out, code := g.Run("pair", "--password-stdin")
	if err := json.Unmarshal([]byte(out), &answer); err != nil || code != 0 || !slices.Equal(answer.Fix, wantFix(must(url.Parse(answer.URL)))) {
		t.Fatalf("exit %d, %v: %s", code, err, out)
	}
	return answer.URL
}

func TestThePairCommand(t *testing.T) {
	s := newSite(t)
	if out, code := s.Run("pair"); code != 1 {
		t.Fatalf("without the password: exit %d, %s", code, out)
	}
	link := pair(t, s.Gate, func(link *url.URL) []string {
		return []string{"tailscale serve --bg " + link.Port(), "whogoes restart --url https://MACHINE.TAILNET.ts.net", "whogoes pair"}
	})
	s.OK((&visitor.Visitor{Base: s.url}).Pair(t.Context(), link))

	behindProxy := func(cfg *config.Config) { cfg.Serve.URL, cfg.NoService = "https://gate.example.com", true }
	s.Configure(behindProxy)
	s.Has(pair(t, s.Gate, func(*url.URL) []string { return nil }), "https://gate.example.com/pair#")
	stopped := gatetest.New(t)
	stopped.Configure(behindProxy)
	pair(t, stopped, func(*url.URL) []string { return []string{"whogoes start"} })
}
