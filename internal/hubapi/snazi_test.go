package hubapi_test

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/testenv"
	"github.com/whogoes/whogoes/internal/web/visitor"
)

// skill calls the web API with the real curl, as snazi's skill has an agent do.
type skill struct {
	t         *testing.T
	base, key string
}

func (s skill) curl(wantStatus, path string, args ...string) string {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), testenv.Program(s.t, "curl"),
		append([]string{"-q", "-s", "-w", "%{http_code}", "-H", "x-api-key: " + s.key, s.base + path}, args...)...)
	cmd.Env = []string{}
	body, found := strings.CutSuffix(string(must(cmd.Output())), wantStatus)
	if !found {
		s.t.Fatalf("%s %v: %s, want %s", path, args, body, wantStatus)
	}
	return body
}

func (s skill) send(wantStatus, method, path, body string) string {
	s.t.Helper()
	return s.curl(wantStatus, path, "-X", method, "-H", "Content-Type: application/json", "-d", body)
}

type madeLink struct{ URL, Code string }

func linkIn(t *testing.T, body string) (link madeLink) {
	if err := json.Unmarshal([]byte(body), &link); err != nil {
		t.Fatal(err)
	}
	return link
}

const transfer = `{"type":"transfer","payload":{"from":"checking","amount":500},"description":"Move $500 to brokerage"}`

func TestSnazisWebAPI(t *testing.T) {
	t.Parallel()
	t.Run("hosted", func(t *testing.T) {
		t.Parallel()
		h := gatetest.NewHub(t)
		g := h.Join("mac")
		useWebAPI(t, g, skill{t, h.Base, h.Token})
		has(t, skill{t, g.Serve(), h.Token}.curl("404", "/api/senders"), h.Base)
	})
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		g := gatetest.New(t)
		useWebAPI(t, g, skill{t, g.Serve(), g.AddAgent("laptop")})
	})
}

func useWebAPI(t *testing.T, g *gatetest.Gate, s skill) {
	ctx := t.Context()
	decide := func(code string, approve bool) {
		r := must(g.Account.Request(ctx, code))
		must(g.Account.Decide(ctx, gatetest.Owner, code, hub.Decision{Approve: approve, Hash: r.Hash}))
	}
	g.Messages.Add(sim.Message{From: stranger, Text: "lunch?"})
	s.curl("404", "/api/action-link?code="+held(t, g, "a draft"))
	const check, ask = "/api/senders/check?channel=imessage&address=%2B12025550111", "/api/decide-link?channel=imessage&sender=%2B12025550111&label=Mom"
	const relabel = `{"channel_id":"imessage","sender_address":"+12025550111","label":"Mother"}`

	has(t, skill{t, s.base, "wrong"}.curl("401", "/api/senders"), `{"error":"Unauthorized."}`)
	has(t, skill{t, s.base, ""}.curl("200", "/api/senders", "-H", "Authorization: Bearer "+s.key), `{"senders":[]}`)
	s.send("404", "PATCH", "/api/senders/label", relabel)
	has(t, s.send("200", "POST", "/api/senders/auto-approve", `{"channel":"imessage","address":"+12025550111"}`), `"approved":false`, `"reason":"`)

	made := s.curl("200", ask)
	has(t, made, `"channel":"imessage"`, `"sender":"+12025550111"`, `"expires_at":"`, `"ttl_ms":86400000`)
	link := linkIn(t, made)
	if link.URL != s.base+"/decide?s="+link.Code || linkIn(t, s.curl("200", ask, "-H", "Host: elsewhere.example")) != link {
		t.Errorf("the link is %+v", link)
	}
	has(t, s.curl("200", check), `{"status":"unknown"}`)
	decide(link.Code, true)
	for _, path := range []string{check, "/api/senders/check?address=+12025550111", "/api/senders/check?channel=imessage&address=(202)%20555-0111"} {
		has(t, s.curl("200", path), `{"status":"approved"}`)
	}
	must(api.Read.Call(ctx, g.Agent, gate.ReadQuery{Sender: stranger}))
	has(t, s.curl("200", "/api/senders?channel=imessage"), `"id":"`, `"owner_id":"`, `"channel_id":"imessage"`, `"sender_address":"+12025550111"`, `"label":"Mom"`, `"status":"approved"`, `"decided_at":"`, `"decided_by":"`)
	has(t, s.send("200", "PATCH", "/api/senders/label", relabel), `{"sender":{`, `"label":"Mother"`)

	g.Allow(imessage, "*@example.org", policy.Plain)
	g.Block(imessage, "eve@mail.example.org")
	has(t, s.curl("200", "/api/senders/check?address=Ann@mail.example.org"), "approved")
	has(t, s.curl("200", "/api/senders/check?address=eve@mail.example.org"), "denied")
	s.curl("403", "/api/decide-link?sender=eve@mail.example.org")
	for _, path := range []string{"/api/senders/check", "/api/decide-link", "/api/decide-link?sender=*@gmail.com", ask + strings.Repeat("m", 64), "/api/senders?channel=a%00b"} {
		has(t, s.curl("400", path), `"error":"`)
	}

	made = s.send("200", "POST", "/api/action-link", transfer)
	has(t, made, "/decide?a=", `"type":"transfer"`, `"description":"Move $500 to brokerage"`, `"ttl_ms":86400000`)
	code := linkIn(t, made).Code
	has(t, s.send("403", "POST", "/api/actions/"+code+"/decide", `{"decision":"approved"}`), `"ok":false`, `"code":"unauthorized"`)
	has(t, s.curl("200", "/api/action-link?code="+code), `"status":"pending"`)
	decide(code, true)
	has(t, s.curl("200", "/api/action-link?code="+code), `"status":"approved"`)
	for _, body := range []string{`{}`, `{"type":"a b","payload":{},"description":"d"}`, `{"type":"a","payload":[],"description":"d"}`,
		`{"type":"a","payload":{"k":"` + strings.Repeat("v", 8<<10) + `"},"description":"d"}`, `{"type":"a","payload":{},"description":" "}`} {
		s.send("400", "POST", "/api/action-link", body)
	}

	if err := g.Account.SetPaused(ctx, gatetest.Owner, true); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{check, ask, "/api/senders"} {
		has(t, s.curl("403", path), "paused")
	}
	has(t, s.send("403", "POST", "/api/action-link", transfer), "paused")
}

func TestAShortLinkShowsItsCardOnlyToTheSignedInOwner(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	s := skill{t, g.Serve(), g.AddAgent("laptop")}
	browser := &visitor.Visitor{Base: s.base}
	links := map[string]string{
		linkIn(t, s.curl("200", "/api/decide-link?sender=%2B12025550111")).URL: "2025550111",
		linkIn(t, s.send("200", "POST", "/api/action-link", transfer)).URL:     "Move $500",
	}
	for link, words := range links {
		lacks(t, must(browser.Open(t.Context(), link)), words)
	}
	if err := browser.Pair(t.Context(), must(g.Account.PairingLink(t.Context(), gatetest.Owner))); err != nil {
		t.Fatal(err)
	}
	for link, words := range links {
		has(t, must(browser.Open(t.Context(), link)), words, "Your call")
	}
}

func TestAnAgentsKeyKeepsItsScopesAndChannels(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	g.Allow(imessage, friend, policy.Plain)
	g.AddMailbox(config.Gmail)
	s := skill{t, g.Serve(), g.AddAgent("reader", config.Read)}
	has(t, s.curl("403", "/api/decide-link?sender=%2B12025550111"), "scope")
	has(t, s.send("403", "POST", "/api/action-link", transfer), "scope")
	has(t, s.curl("200", "/api/senders"), friend)
	g.Configure(func(cfg *config.Config) { cfg.Agents[0].Channels = []string{config.Gmail} })
	lacks(t, s.curl("200", "/api/senders"), friend)
	s.curl("403", "/api/senders/check?address=%2B12025550100")
	s.send("404", "POST", "/api/gate/policy", "{}")
}
