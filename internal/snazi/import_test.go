package snazi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/capability"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/secret"
	"github.com/whogoes/whogoes/internal/snazi"
	"github.com/whogoes/whogoes/internal/testenv"
)

func TestMain(m *testing.M) { gatetest.Main(m) }

const readToken, connectToken = "the-read-token", "the-connect-token"

var must = testenv.Check

type row map[string]any

func decided(sender, status, by string) row {
	return row{"id": "1", "owner_id": "2", "channel_id": "imessage", "sender_address": sender, "label": nil, "status": status,
		"decided_at": "2024-05-01T10:00:00.123456+00:00", "decided_by": by}
}

func approved(sender string) row { return decided(sender, "approved", "dashboard") }
func denied(sender string) row   { return decided(sender, "denied", "decide-link") }

func (r row) with(key string, value any) row {
	r[key] = value
	return r
}

// install writes snazi's settings as a Windows editor would save them, and serves its list.
func install(t *testing.T, g *gatetest.Gate, settings string, rows ...row) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Api-Key") != readToken {
			http.Error(w, `{"error":"Unauthorized."}`, http.StatusUnauthorized)
		} else if r.Method != http.MethodGet || r.URL.Path != "/api/senders" {
			t.Errorf("snazi's server got %s %s", r.Method, r.URL)
		} else {
			_ = json.NewEncoder(w).Encode(row{"senders": slices.DeleteFunc(append([]row{}, rows...), func(one row) bool { return one["channel_id"] != r.FormValue("channel") })})
		}
	}))
	t.Cleanup(server.Close)
	must(t, os.MkdirAll(snazi.Dir(g.Dir), 0o700))
	text := fmt.Sprintf("\ufeff{\r\n\"apiUrl\": %q,\r\n\"apiKey\": %q, \"checkCacheTtlMs\": 0%s\r\n}\r\n", server.URL+"/", readToken, settings)
	must(t, os.WriteFile(snazi.ConfigPath(snazi.Dir(g.Dir)), []byte(text), 0o600))
}

type outcome struct {
	Added []string
	owner.RulesImported
}

func run(t *testing.T, g *gatetest.Gate, wantCode int, args ...string) (done outcome) {
	t.Helper()
	out, code := g.Run(append([]string{"import", "snazi", "--password-stdin"}, args...)...)
	if code != wantCode || strings.Contains(out, readToken) || strings.Contains(out, connectToken) {
		t.Fatalf("exit %d: %s", code, out)
	}
	must(t, json.Unmarshal([]byte(out), &done))
	return done
}

func wantRules(t *testing.T, g *gatetest.Gate, want ...string) {
	t.Helper()
	rules, err := g.Account.Rules(t.Context(), "")
	must(t, err)
	var got []string
	for _, r := range rules {
		got = append(got, strings.TrimSpace(fmt.Sprint(r.Subject, " ", r.Status, " ", strings.Join(r.Rights.Names(), ","))))
	}
	same(t, "rules", got, want...)
}

func same(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
}

func (o outcome) names() (held, skipped []string) {
	for _, h := range o.Held {
		held = append(held, string(h.Subject))
	}
	for _, s := range o.Skipped {
		skipped = append(skipped, s.What)
	}
	return held, skipped
}

// snapshot is all that an import can change.
func snapshot(t *testing.T, g *gatetest.Gate) []any {
	settings, err := os.ReadFile(g.Home.ConfigPath())
	must(t, err)
	rules, err := g.Account.Rules(t.Context(), "")
	must(t, err)
	trail, err := g.Account.Audit(t.Context(), hub.AuditQuery{Limit: 1})
	must(t, err)
	return []any{string(settings), rules, trail}
}

func TestMovingIn(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	g.Configure(func(cfg *config.Config) { cfg.Region = "GB" })
	g.Messages.Add(sim.Message{From: "+12025550100", Text: "Lunch?"})
	g.Messages.Add(sim.Message{From: "+12025550100", Text: "No signal", Service: "SMS"})
	g.Messages.Add(sim.Message{From: "+12025550101", Text: "From Android", Service: "SMS"})
	install(t, g, `, "channels": ["imessage"], "serveToken": "`+connectToken+`", "serveBind": "127.0.0.1", "servePort": "8799"`,
		approved("+12025550100").with("label", "Ann\n"+strings.Repeat("n", 80)), approved("+12025550101"), approved("262966"),
		decided("+12025550102", "approved", "auto-approve-on-send"), decided("+12025550103", "approved", "auto-approve-on-send"),
		approved("07700900123"), approved("00447700900124"), denied("+447700900124").with("decided_at", nil),
		approved("2"), approved("*@co.uk"), approved("*@gmail.com"), approved("@example.org"), approved("*@example.com"), denied("*@yahoo.com"))

	before := snapshot(t, g)
	if out, _ := g.Run("import", "snazi"); !strings.Contains(out, string(fault.NeedPassword)) || !reflect.DeepEqual(before, snapshot(t, g)) {
		t.Fatalf("without the password: %s", out)
	}
	done := run(t, g, 0)
	held, skipped := done.names()
	same(t, "added", done.Added, "agent snazi", "bind", "port")
	same(t, "held", held, "+12025550101", "262966", "+12025550102", "+12025550103")
	same(t, "skipped", skipped, "2", "*@co.uk", "*@gmail.com", "@example.org", "00447700900124")
	plain := []string{"+12025550100 approved read,write", "+447700900123 approved read,write", "*@example.com approved read,write", "+447700900124 denied", "*@yahoo.com denied"}
	wantRules(t, g, plain...)

	before = snapshot(t, g)
	if again := run(t, g, 0); len(again.Added)+again.Allowed+again.Blocked != 0 || again.Unchanged != len(plain) || !reflect.DeepEqual(before, snapshot(t, g)) {
		t.Errorf("a second import changed something: %+v", again)
	}
	if strings.Contains(before[0].(string), connectToken) {
		t.Error("the token is stored in the clear")
	}

	held, _ = run(t, g, 0, "--restore", "+1 (202) 555-0101, +12025550102").names()
	same(t, "still held", held, "262966", "+12025550103")
	wantRules(t, g, append(plain, "+12025550101 approved read,write,unverified", "+12025550102 approved read,write")...)
	read, err := api.Read.Call(t.Context(), api.Remote(g.Serve()).As(connectToken), readQuery("+12025550101"))
	if err != nil || len(read.Messages) != 1 {
		t.Errorf("with snazi's token: %+v, %v", read, err)
	}
	run(t, g, 1, "--restore", "+12025550199")
	if last := run(t, g, 0, "--restore", "all"); last.Allowed != 2 || len(last.Held) != 0 {
		t.Errorf("restoring all: %+v", last)
	}
}

func readQuery(sender string) (q gate.ReadQuery) {
	q.Sender = sender
	return q
}

func TestTheOwnersLaterDecisionsStand(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	g.Configure(func(cfg *config.Config) { cfg.Serve.Port = 9000 })
	g.Block("imessage", "*@example.org")
	g.Allow("imessage", "+12025550102", policy.Rights{Read: true})
	g.Allow("imessage", "+12025550103", policy.Plain)
	rows := []row{approved("+12025550100"), approved("+12025550101"), approved("+12025550102"), denied("+12025550103"), approved("ann@example.org"), approved("+12025550104")}
	const settings = `, "serveToken": "` + connectToken + `", "servePort": 8799, "serveBind": "::0"`
	install(t, g, settings, rows...)
	_, skipped := run(t, g, 0).names()
	same(t, "skipped", skipped, "bind", "port", "+12025550103", "ann@example.org")

	g.Block("imessage", "+12025550100")
	must(t, g.Account.RemoveRule(t.Context(), gatetest.Owner, "imessage", "+12025550101"))
	_, err := g.API.Console.RemoveAgent(t.Context(), gatetest.Owner, owner.Named{Name: snazi.AgentName})
	must(t, err)
	later := time.Now().Add(time.Second)
	rows[0], rows[5] = rows[0].with("decided_at", later), denied("+12025550104").with("decided_at", later)
	install(t, g, settings, rows...)
	run(t, g, 0, "--restore", "all")
	wantRules(t, g, "*@example.org denied", "+12025550100 denied", "+12025550102 approved read", "+12025550103 approved read,write", "+12025550104 denied")
	if cfg, _ := g.Home.Load(); len(cfg.Agents) != 0 || cfg.Serve != (config.Serve{Port: 9000}) || cfg.Channels[0].DB != g.Messages.Path() {
		t.Errorf("the settings are now %+v", cfg)
	}
}

func TestALongListArrivesWhole(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	var rows []row
	for n := range snazi.PageLimit {
		rows = append(rows, denied(fmt.Sprintf("person%d@example.com", n)))
	}
	install(t, g, "", rows...)
	if done := run(t, g, 0); done.Blocked != len(rows) || len(done.Warnings) != 1 {
		t.Errorf("%d blocked, warnings %q", done.Blocked, done.Warnings)
	}
}

func TestLoginsComeOver(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	var mu sync.Mutex
	var refreshed []string
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, clientSecret, _ := r.BasicAuth()
		mu.Lock()
		defer mu.Unlock()
		refreshed = append(refreshed, fmt.Sprint(id, r.FormValue("client_id"), " ", clientSecret, r.FormValue("client_secret"), " ", r.FormValue("refresh_token")))
		http.Error(w, "", http.StatusTeapot)
	}))
	defer provider.Close()
	openChannel, openCapability := g.Gate.OpenChannel, g.Gate.OpenCapability
	g.Gate.OpenChannel = func(cfg *config.Config, spec config.Channel) (channel.Channel, error) {
		spec.APIURL, spec.TokenURL = provider.URL, provider.URL
		return openChannel(cfg, spec)
	}
	g.Gate.OpenCapability = func(spec config.Capability) (capability.Capability, error) {
		spec.APIURL = provider.URL
		return openCapability(spec)
	}
	g.Configure(func(cfg *config.Config) {
		cfg.Channels = append(cfg.Channels, config.Channel{ID: "gmail", Type: config.Gmail})
	})
	install(t, g, `, "serveToken": "`+connectToken+`", "channels": [{"id": "fax", "type": "fax", "auth": {"clientId": "f"}},
		{"id": "gmail", "type": "gmail", "auth": {"clientId": "g", "clientSecret": "gs", "refreshToken": "gr"}},
		{"id": "work", "type": "outlook", "name": "Work", "auth": {"clientId": "o", "clientSecret": "os", "refreshToken": "or", "tenantId": "example.com"}}]`)
	theirs, err := snazi.Read(snazi.Dir(g.Dir))
	must(t, err)
	settings, _ := theirs.Settings(secret.SchwabLogin{ClientID: "s", ClientSecret: "ss", RefreshToken: "sr"})

	console := g.API.Console
	done, err := console.ImportSettings(t.Context(), gatetest.Owner, settings)
	must(t, err)
	same(t, "added", done.Added, "the login of channel gmail", "channel work", "schwab", "agent snazi")
	mu.Lock()
	same(t, "refreshed", slices.Compact(refreshed), "g gs gr", "o os or", "s ss sr")
	mu.Unlock()
	cfg, _ := g.Home.Load()
	if work, _ := config.Find(cfg.Channels, "work"); work.Tenant != "example.com" || work.Name != "Work" || !cfg.Agents[0].Has(config.Manage) || !cfg.Agents[0].Has(config.Accounts) || len(done.Skipped) != 1 {
		t.Errorf("%+v, skipped %v", cfg, done.Skipped)
	}

	_, err = console.RemoveChannel(t.Context(), gatetest.Owner, owner.Named{Name: "work"})
	must(t, err)
	_, err = console.RemoveCapability(t.Context(), gatetest.Owner, owner.Named{Name: config.Schwab})
	must(t, err)
	if done, err = console.ImportSettings(t.Context(), gatetest.Owner, settings); err != nil || len(done.Added) > 0 {
		t.Errorf("a second import added %q, %v", done.Added, err)
	}
}

func TestTroubleIsNamed(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	install(t, g, `, "apiKey": "rotated", "servePort": 8799`, approved("+12025550100"))
	if done := run(t, g, 1); !slices.Equal(done.Added, []string{"port"}) || !strings.Contains(fmt.Sprint(done.Warnings), "refused the read token") {
		t.Errorf("with an old token: %+v", done)
	}
	dir := t.TempDir()
	for text, want := range map[string]string{"{\n\"a\": 1,\n}": "line 3", `{"channels": 3}`: "channels", "": "empty"} {
		must(t, os.WriteFile(snazi.ConfigPath(dir), []byte(text), 0o600))
		if _, err := snazi.Read(dir); err == nil || !strings.Contains(strings.ReplaceAll(err.Error(), dir, ""), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestAnAgentsMachineMovesIn(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	install(t, g, fmt.Sprintf(`, "remoteUrl": %q, "remoteToken": %q`, g.Serve(), g.AddAgent("laptop")))
	cmd := g.Command("import", "snazi")
	cmd.Env = append(cmd.Env, "WHOGOES_HOME="+filepath.Join(g.Dir, "elsewhere"))
	if out, err := cmd.Output(); err != nil || !strings.Contains(string(out), `"agent": "laptop"`) {
		t.Errorf("%s, %v", out, err)
	}
}
