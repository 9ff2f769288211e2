package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
)

const (
	mum     = "+12025550100"
	spammer = "+12025550111"
)

// emptied is a user whose state folder is new, beside the same Messages.
func emptied(t *testing.T) user {
	g := *gatetest.New(t)
	g.App = &app.App{Home: &config.Home{Dir: filepath.Join(g.Dir, "new")}}
	return user{&g, t}
}

func TestANewGateJoinsWithTheTokenAlone(t *testing.T) {
	t.Parallel()
	h, u := gatetest.NewHub(t), emptied(t)
	u.Messages.Add(sim.Message{From: mum, Text: "Lunch?"})
	u.run(2, "init", "--api-url", h.Base).has("--token")
	u.run(2, "init", "--token", h.Token).has("--api-url")
	u.run(2, "init", "--api-url", "http://hub.example.com", "--token", h.Token).has("https://")
	u.run(1, "init", "--api-url", h.Base, "--token", "wrong").has("does not know this read token")
	u.run(2, "init", "--api-url", h.Base+"/decide", "--token", h.Token).has("no hub at")
	u.run(2, "init", "--yes", "--report-knocks").has("joined a hub")
	u.run(0, "status").has("not set up")

	u.run(0, "init", "--api-url", h.Base+"/", "--token", " “"+strings.ToUpper(h.Token)+"”\r\n", "--gate-name", "mac").
		has(`"apiUrl": "`+h.Base+`"`, "…(64)", `"gate": "mac"`).lacks(h.Token, "recovery_code", `"password"`)
	u.run(0, "status").has(h.Base, `"gate": "mac"`, `"server_reachable": true`).lacks(h.Token)
	u.run(0, "doctor").has("not yet as yours")
	if settings, err := os.ReadFile(u.Home.ConfigPath()); err != nil || strings.Contains(strings.ToLower(string(settings)), h.Token) {
		t.Errorf("the settings are %s, %v", settings, err)
	}

	u.run(1, "channels", "add", "imessage", "--db", u.Messages.Path()).has("password")
	u.owner("channels", "add", "imessage", "--db", u.Messages.Path())
	u.run(0, "doctor").has("knows this gate as mac", `"apiUrl": "http`, `"token_present": true`).lacks("not yet as yours")
	u.owner("pair").has(h.Base + "/pair#").lacks("tailscale")
	asked := u.run(0, "ask", mum).has(h.Base + "/decide?")
	u.owner("approve", asked.request())
	u.run(0, "read", mum).has("Lunch?")
	u.run(1, "import", "embedded", "--password-stdin").has("nothing to import")

	rotated, err := h.Account.RotateToken(t.Context(), gatetest.Owner)
	if err != nil {
		t.Fatal(err)
	}
	u.run(1, "read", mum).has("rotated")
	u.run(0, "init", "--token", rotated, "--region", "GB", "--password-stdin").has(`"gate": "mac"`, `"region": "GB"`)
	u.run(0, "read", mum).has("Lunch?")
	if gates, err := h.Account.Gates(t.Context()); err != nil || len(gates) != 1 || !gates[0].Confirmed || !gates[0].Has("imessage") || gates[0].Region != "GB" {
		t.Errorf("the hub has %+v, %v", gates, err)
	}

	if err := os.RemoveAll(u.Home.Path("secrets")); err != nil {
		t.Fatal(err)
	}
	u.run(2, "read", mum).has("init --token")
	u.owner("init", "--token", rotated, "--gate-name", "mac", "--region", "US").has(`"gate": "mac-2"`, `"region": "US"`)
	u.run(0, "read", mum).has("Lunch?")
}

func TestAnAgentCannotTurnAGateToItsOwnHub(t *testing.T) {
	t.Parallel()
	home, theirs := gatetest.NewHub(t), gatetest.NewHub(t)
	_, neighbours, _, err := home.AddAccount(t.Context(), "agent@example.com", "the agent's password")
	if err != nil {
		t.Fatal(err)
	}
	joined := user{home.Join("mac"), t}
	for _, u := range []user{newUser(t), joined} {
		before, _ := os.ReadFile(u.Home.ConfigPath())
		u.run(1, "init", "--yes", "--api-url", theirs.Base, "--token", theirs.Token).has("password")
		u.run(1, "init", "--yes", "--api-url", home.Base, "--token", neighbours).has("password")
		u.run(1, "init", "--yes").has("password")
		u.run(1, "init-agent", "--yes", "--url", theirs.Base, "--token", "wg_token").has("password")
		if after, _ := os.ReadFile(u.Home.ConfigPath()); string(after) != string(before) {
			t.Errorf("the settings became %s", after)
		}
	}
	if sent, _ := theirs.Traffic(); strings.Contains(sent, "/api/") {
		t.Errorf("the agent's hub was sent %s", sent)
	}
	joined.run(1, "init", "--token", home.Token, "--report-knocks").has("password")
	joined.owner("init", "--report-knocks").has(`"report_knocks": true`)
	// The owner chooses afresh for each hub.
	joined.owner("init", "--api-url", theirs.Base, "--token", theirs.Token).has(`"report_knocks": false`)
	joined.run(0, "status").has(theirs.Base)
	joined.owner("init", "--api-url", home.Base, "--token", home.Token, "--report-knocks").has(`"report_knocks": true`)
}

func TestAnEmbeddedHubsRulesMoveOver(t *testing.T) {
	t.Parallel()
	h, u := gatetest.NewHub(t), newUser(t)
	u.Messages.Add(sim.Message{From: mum, Text: "Lunch?"})
	u.owner("allow", mum, "--label", "Mum", "--read-only", "--codes", "--for", "3d")
	u.owner("allow", "*@example.org")
	u.run(0, "block", spammer)
	waiting := u.run(3, "send", mum, "--text", "a draft").request()
	expires := u.run(0, "check", mum).get("expires_at")

	u.owner("init", "--api-url", h.Base, "--token", h.Token).has("import embedded")
	if sent, _ := h.Traffic(); strings.Contains(sent, "Whogoes-Password") {
		t.Error("the gate's former password was sent to the hub")
	}
	if r, err := u.Account.Request(t.Context(), waiting); err != nil || r.Status != hub.Denied {
		t.Errorf("what was waiting is %s, %v", r.Status, err)
	}
	// This process was opened on the former hub, whose rules allow the read.
	if _, err := api.Read.Call(t.Context(), u.Agent, gate.ReadQuery{Sender: mum}); fault.KindOf(err) != fault.Unavailable {
		t.Errorf("an earlier process read with %v", err)
	}
	u.run(1, "read", mum)

	u.run(1, "import", "embedded").has("password")
	u.owner("import", "embedded").has(`"allowed": 2`, `"blocked": 1`)
	u.run(0, "read", mum).has("Lunch?")
	u.run(0, "check", mum).has(`"label": "Mum"`, `"write": false`, `"codes": true`, expires)
	u.run(0, "check", spammer).has("denied")

	u.run(0, "remove", mum)
	u.owner("import", "embedded").has(`"allowed": 0`, `"unchanged": 2`, "decided otherwise")
	u.run(1, "read", mum)
}
