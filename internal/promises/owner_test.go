package promises

import (
	"database/sql"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

func TestOnlyTheOwnerOpensTheGate(t *testing.T) {
	g := gatetest.New(t)
	g.Messages.Add(sim.Message{From: stranger, Text: "private"})
	g.Block(imessage, "+12025550122")
	token, base := g.AddAgent("laptop", config.Scopes...), g.Serve()
	asked, _ := run(t, g, 0, "ask", stranger)

	for _, args := range [][]string{
		{"approve", asked.Request.ID}, {"approve", asked.Request.URL}, {"allow", stranger}, {"remove", "+12025550122"}, {"block", "+12025550122", "--for", "1m"},
		{"init", "--yes"}, {"init", "--yes", "--me", stranger}, {"agents", "add", "x"}, {"agents", "set", "local", "--scopes", "manage"},
		{"channels", "add", "imessage", "--open"}, {"channels", "remove", "imessage"}, {"notify", "--off"}, {"resume"}, {"requests", "review"},
	} {
		if a, _ := run(t, g, 1, args...); !strings.Contains(a.Error, "password") {
			t.Errorf("%v was refused with %q", args, a.Error)
		}
	}
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		for _, target := range []string{asked.Request.URL, base + "/owner/requests/decide"} {
			for _, header := range []http.Header{{}, {"Authorization": {"Bearer " + token}}} {
				request, err := http.NewRequest(method, target, strings.NewReader(`{"id":"`+asked.Request.ID+`","approve":true}`))
				must(t, err)
				request.Header = header
				response, err := http.DefaultClient.Do(request)
				must(t, err)
				must(t, response.Body.Close())
			}
		}
	}
	if _, err := api.ListNew.Call(t.Context(), api.Remote(base), gate.ListQuery{}); fault.KindOf(err) != fault.Unauthorized {
		t.Errorf("loopback without a token: %v", err)
	}

	held, _ := run(t, g, 3, "send", stranger, "--text", "hello")
	run(t, g, 0, "approve", held.Request.ID, "--always", "--password-stdin")
	run(t, g, 0, "send", stranger, "--text", "hello again")
	run(t, g, 1, "label", stranger, "--name", "Mum")

	if a, _ := run(t, g, 0, "requests", "show", asked.Request.ID); a.Status != "pending" {
		t.Errorf("the request is %s", a.Status)
	}
	if a, _ := run(t, g, 1, "read", stranger); a.Status != "unknown" {
		t.Errorf("the stranger is %s", a.Status)
	}
	run(t, g, 0, "approve", asked.Request.ID, "--password-stdin")
	run(t, g, 0, "read", stranger)
}

func TestAnAgentSeesOnlyItsOwnRequests(t *testing.T) {
	g := gatetest.New(t)
	other := g.Agent.As(g.AddAgent("other"))
	_, err := api.Send.Call(t.Context(), other, gate.Sending{Recipient: stranger, Text: "their draft", Intent: gate.Intent{Key: "k", Why: "their reason"}})
	theirs := api.ProblemOf(err).Request.ID

	_, missing := run(t, g, 1, "requests", "show", "nosuchid")
	if _, out := run(t, g, 1, "requests", "show", theirs); out != missing {
		t.Errorf("another's request answers %s", out)
	}
	if mine, _ := run(t, g, 3, "send", stranger, "--text", "their draft", "--key", "k"); mine.Request.ID == theirs {
		t.Error("the same key and text gave another agent's request")
	}
	if _, out := run(t, g, 0, "requests"); strings.Contains(out, theirs) {
		t.Errorf("another's request is listed: %s", out)
	}
	for _, args := range [][]string{{"audit"}, {"deny", theirs}} {
		if _, out := run(t, g, 0, args...); strings.Contains(out, "their ") || strings.Contains(out, "Send a message") {
			t.Errorf("%v without the password shows %s", args, out)
		}
	}
}

func TestRevocationIsImmediate(t *testing.T) {
	g := gatetest.New(t)
	row := g.Messages.Add(sim.Message{From: friend, Text: "hello", Files: []sim.File{{Name: "a.txt", Data: []byte("a")}}})
	client := api.Remote(g.Serve()).As(g.AddAgent("laptop"))
	reads := func() (n int) {
		_, readErr := api.Read.Call(t.Context(), client, gate.ReadQuery{Sender: friend})
		_, messageErr := api.Message.Call(t.Context(), client, gate.MessageQuery{ID: row.GUID})
		found, _ := api.Search.Call(t.Context(), client, gate.SearchQuery{Words: "hello"})
		_, body, fileErr := client.Download(t.Context(), gate.AttachmentQuery{ID: row.GUID + "/1"})
		if fileErr == nil {
			must(t, body.Close())
		}
		for _, err := range []error{readErr, messageErr, fileErr} {
			if err == nil {
				n++
			}
		}
		return n + len(found.Messages)
	}
	for _, revoke := range [][]string{{"block", friend}, {"remove", friend}, {"pause"}, {"agents", "remove", "laptop"}} {
		g.Allow(imessage, friend, policy.Plain)
		must(t, g.Account.SetPaused(t.Context(), gatetest.Owner, false))
		if n := reads(); n != 4 {
			t.Fatalf("before %v, %d of 4 ways to read work", revoke, n)
		}
		run(t, g, 0, revoke...)
		if n := reads(); n != 0 {
			t.Errorf("after %v, %d ways to read still work", revoke, n)
		}
	}
}

func TestRevocationReachesWhatIsWaiting(t *testing.T) {
	g := gatetest.New(t)
	held, _ := run(t, g, 3, "send", stranger, "--text", "hello")
	waiting := make(chan error)
	go func() {
		_, err := api.Request.Call(t.Context(), g.Agent, gate.RequestQuery{ID: held.Request.ID, Wait: 40})
		waiting <- err
	}()
	run(t, g, 0, "pause")
	if err := <-waiting; fault.KindOf(err) != fault.Refused {
		t.Errorf("an open wait ended with %v", err)
	}
	run(t, g, 1, "approve", held.Request.ID, "--password-stdin")
	run(t, g, 0, "resume", "--password-stdin")

	g.Block(imessage, stranger)
	if done := g.Decide(held.Request.ID, hub.Decision{Approve: true}); done.Status != hub.Failed || len(g.Sends()) > 0 {
		t.Errorf("a send to someone since blocked is %s, after %d sends", done.Status, len(g.Sends()))
	}
}

func TestARuleExpiresWithoutAnyChange(t *testing.T) {
	g := gatetest.New(t)
	run(t, g, 0, "allow", friend, "--for", "1d", "--password-stdin")
	_, err := api.Read.Call(t.Context(), g.Agent, gate.ReadQuery{Sender: friend})
	must(t, err)
	g.Gate.Now = func() time.Time { return time.Now().Add(24 * time.Hour) }
	if _, err := api.Read.Call(t.Context(), g.Agent, gate.ReadQuery{Sender: friend}); fault.KindOf(err) != fault.Refused {
		t.Errorf("a day later: %v", err)
	}
}

const fullTrail = `CREATE TRIGGER full BEFORE INSERT ON audit BEGIN SELECT raise(ABORT, 'disk full'); END`

func inHub(statement string) func(*testing.T, *gatetest.Gate) {
	return func(t *testing.T, g *gatetest.Gate) {
		db, err := sql.Open("sqlite", g.Home.Path("hub.db")+"?_pragma=busy_timeout(10000)")
		must(t, err)
		_, err = db.Exec(statement)
		must(t, err)
		must(t, db.Close())
	}
}

func TestItFailsClosedAndRecordsFirst(t *testing.T) {
	for name, breakIt := range map[string]func(*testing.T, *gatetest.Gate){
		"the trail cannot be written": inHub(fullTrail),
		"the rules cannot be read":    inHub(`DROP TABLE passes`),
		"a rule is damaged":           inHub(`UPDATE rules SET rights = '{'`),
		"the database is damaged": func(t *testing.T, g *gatetest.Gate) {
			must(t, g.Hub.Close())
			must(t, os.WriteFile(g.Home.Path("hub.db"), []byte(strings.Repeat("damage", 999)), 0o600))
		},
		"the database is gone": func(t *testing.T, g *gatetest.Gate) {
			must(t, g.Hub.Close())
			must(t, os.Remove(g.Home.Path("hub.db")))
		},
		"the settings are damaged": func(t *testing.T, g *gatetest.Gate) {
			must(t, os.WriteFile(g.Home.ConfigPath(), []byte("{"), 0o600))
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := gatetest.New(t)
			row := g.Messages.Add(sim.Message{From: friend, Text: "private", Files: []sim.File{{Name: "a.txt", Data: []byte("private")}}})
			g.Allow(imessage, friend, policy.Plain)
			breakIt(t, g)
			for _, args := range [][]string{
				{"list-new"}, {"read", friend}, {"search", "private"}, {"brief"}, {"chats"}, {"message", row.GUID}, {"attachment", row.GUID + "/1", "-o", "-"},
				{"send", friend, "--text", "hello"}, {"ask", stranger}, {"watch"},
			} {
				if out, code := g.Run(args...); code == 0 || code == 3 || !strings.Contains(out, `"error"`) || strings.Contains(out, "private") {
					t.Errorf("%v: exit %d, %s", args, code, out)
				}
			}
			if len(g.Sends()) > 0 {
				t.Error("a message went out")
			}
		})
	}
}

func TestReceivedMessagesAreNotStored(t *testing.T) {
	g := gatetest.New(t)
	row := g.Messages.Add(sim.Message{From: friend, Text: "received-words", Files: []sim.File{{Name: "received-name.txt", Data: []byte("received-bytes")}}})
	g.Messages.Add(sim.Message{From: stranger, Text: "received-from-a-stranger"})
	g.Allow(imessage, friend, policy.Plain)
	token := g.AddAgent("laptop")
	desk, err := g.Gate.Desk(gatetest.Owner)
	must(t, err)
	glimpses, err := desk.Peek(t.Context(), imessage, stranger)
	must(t, err)
	must(t, g.Account.Release(t.Context(), gatetest.Owner, imessage, stranger, glimpses[0].ID, glimpses[0].Digest))
	must(t, g.Hub.Close())

	// The service keeps the databases open, so their WALs stay too.
	service := g.StartService()
	for _, args := range [][]string{{"read", friend}, {"read", stranger}, {"search", "received-words"}, {"brief", "--ack"}, {"attachment", row.GUID + "/1"}} {
		if _, out := run(t, g, 0, args...); !strings.Contains(out, "received-") {
			t.Fatalf("%v read nothing: %s", args, out)
		}
	}
	must(t, os.WriteFile(g.Dir+"/sent-name.txt", []byte("sent-bytes"), 0o600))
	run(t, g, 0, "send", friend, "--text", "sent-at-once")
	approved, _ := run(t, g, 3, "send", stranger, "--text", "sent-approved", "--why", "sent-reason", "--file", "sent-name.txt")
	denied, _ := run(t, g, 3, "send", stranger, "--text", "sent-denied", "--file", "sent-name.txt")
	if stored(t, g.Home.Dir, "sent-denied") == "" {
		t.Fatal("the search for stored text does not find a pending draft")
	}
	run(t, g, 0, "approve", approved.Request.ID, "--text", "sent-edited", "--password-stdin")
	run(t, g, 0, "deny", denied.Request.ID)

	_, trail := run(t, g, 0, "audit", "--password-stdin")
	for _, secret := range []string{"received-", "sent-", token, gatetest.Password} {
		if file := stored(t, g.Home.Dir, secret); file != "" {
			t.Errorf("%s holds %q", file, secret)
		}
		if strings.Contains(trail+service.Log(), secret) {
			t.Errorf("the audit trail or the log holds %q", secret)
		}
	}
}
