package promises

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

func TestWhatTheOwnerSawIsWhatRuns(t *testing.T) {
	g := gatetest.New(t)
	must(t, sim.WriteContacts(g.ContactsDir(), sim.Contact{First: "Ann", Last: "Lee", Addresses: []string{"(202) 555-0100"}}))
	run(t, g, 0, "allow", friend, "--read-only", "--label", "My accountant", "--password-stdin")
	run(t, g, 0, "label", friend, "--name", "Mum")
	must(t, os.WriteFile(g.Dir+"/note.txt", []byte("as approved"), 0o600))
	held, _ := run(t, g, 3, "send", "202.555.0100", "--text", "Sell everything", "--why", "Just a hello", "--file", "note.txt")

	r, err := g.Account.Request(t.Context(), held.Request.ID)
	must(t, err)
	card, to := r.Card, r.Card.Parties[0]
	if card.Title != "Send a message to "+friend || card.Text != "Sell everything" || card.Why != "Just a hello" ||
		to.Address != friend || to.Contact != "Ann Lee" || to.Label != "My accountant" || to.AgentLabel != "Mum" {
		t.Errorf("the card is %+v", card)
	}

	// What the gate holds is changed after the card was drawn, so nothing may run.
	for _, file := range []string{"payload.json", "0"} {
		path := g.Home.Path("outbox", r.PayloadRef, file)
		data, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, []byte(strings.NewReplacer("0100", "0111", "approved", "replaced").Replace(string(data))), 0o600))
		if done := g.Decide(r.ID, hub.Decision{Approve: true}); done.Status != hub.Failed || len(g.Sends()) > 0 {
			t.Fatalf("with %s changed, the request is %s after %d sends", file, done.Status, len(g.Sends()))
		}
		held, _ = run(t, g, 3, "send", friend, "--text", "Sell everything", "--file", "note.txt")
		r, err = g.Account.Request(t.Context(), held.Request.ID)
		must(t, err)
	}
	g.Decide(r.ID, hub.Decision{Approve: true, Edit: new("Sell nothing")})
	if sends := g.Sends(); len(sends) != 2 || sends[0].Text != "Sell nothing" || !strings.HasSuffix(sends[0].Target, friend) || !strings.HasSuffix(sends[1].File, "note.txt") {
		t.Errorf("sent %+v", sends)
	}
}

func TestFiftySimultaneousApprovalsSendOnce(t *testing.T) {
	g := gatetest.New(t)
	held, _ := run(t, g, 3, "send", stranger, "--text", "once")
	var done atomic.Int32
	var all sync.WaitGroup
	for range 50 {
		all.Go(func() {
			if _, code := g.Run("approve", held.Request.ID, "--password-stdin"); code == 0 {
				done.Add(1)
			}
		})
	}
	if all.Wait(); done.Load() != 1 || len(g.Sends()) != 1 {
		t.Errorf("%d approvals succeeded, and %d messages went", done.Load(), len(g.Sends()))
	}
}

func TestSimultaneousSendsWithOneKeySendOnce(t *testing.T) {
	g := gatetest.New(t)
	g.Allow(imessage, friend, policy.Plain)
	outcomes := make([]string, 8)
	var all sync.WaitGroup
	for i := range outcomes {
		all.Go(func() { outcomes[i], _ = g.Run("send", friend, "--text", "once", "--key", "k") })
	}
	all.Wait()
	for _, out := range outcomes {
		if out != outcomes[0] || !strings.Contains(out, `"ok": true`) {
			t.Errorf("one repeat got %s, and another %s", outcomes[0], out)
		}
	}
	if a, _ := run(t, g, 1, "send", friend, "--text", "other", "--key", "k"); !strings.Contains(a.Error, "new key") || len(g.Sends()) != 1 {
		t.Errorf("%d messages went; reusing the key gave %q", len(g.Sends()), a.Error)
	}
}

func TestAKillAtAnyStepSendsOnceOrIsUnknown(t *testing.T) {
	status := func(t *testing.T, g *gatetest.Gate, id string) hub.Status {
		r, err := g.Account.Request(t.Context(), id)
		must(t, err)
		return r.Status
	}
	rows := func(g *gatetest.Gate) int64 {
		return g.Messages.Exec(`INSERT INTO handle (id, service) SELECT 'probe', random() FROM message LIMIT 1`)
	}
	for _, step := range []struct {
		name    string
		behave  sim.Behaviour
		reached func(*testing.T, *gatetest.Gate, string) bool
		want    string
	}{
		{"before the approval", sim.Behaviour{}, func(*testing.T, *gatetest.Gate, string) bool { return true }, "pending done unknown"},
		{"once approved", sim.Behaviour{}, func(t *testing.T, g *gatetest.Gate, id string) bool { return status(t, g, id) != hub.Pending }, "done unknown"},
		{"once running", sim.Behaviour{Delay: time.Second}, func(t *testing.T, g *gatetest.Gate, id string) bool { return status(t, g, id) == hub.Running }, "unknown"},
		{"inside osascript", sim.Behaviour{Delay: time.Second}, func(_ *testing.T, g *gatetest.Gate, _ string) bool { return len(g.Sends()) > 0 }, "unknown"},
		{"after the row is written", sim.Behaviour{Stuck: true}, func(_ *testing.T, g *gatetest.Gate, _ string) bool { return rows(g) > 0 }, "unknown"},
		{"after the end", sim.Behaviour{}, func(t *testing.T, g *gatetest.Gate, id string) bool { return status(t, g, id).Ended() }, "done"},
	} {
		for _, withService := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, service %v", step.name, withService), func(t *testing.T) {
				t.Parallel()
				g := gatetest.New(t)
				must(t, sim.Behave(g.Messages.Path(), step.behave))
				held, _ := run(t, g, 3, "send", stranger, "--text", "once", "--key", "k")
				approve := g.Command("approve", held.Request.ID, "--password-stdin")
				approve.Stdin = strings.NewReader(gatetest.Password)
				kill := func() {}
				if withService {
					kill = g.StartService().Kill
				}
				must(t, approve.Start())
				eventually(t, step.name, func() bool { return step.reached(t, g, held.Request.ID) })
				kill()
				_ = approve.Process.Kill()
				_ = approve.Wait()

				after, _ := run(t, g, 0, "requests", "show", held.Request.ID)
				if !strings.Contains(step.want, after.Status) {
					t.Errorf("it is %s, want %s", after.Status, step.want)
				}
				// Neither the owner nor the agent, trying again, sends a second time.
				g.Run("approve", held.Request.ID, "--password-stdin")
				g.Run("send", stranger, "--text", "once", "--key", "k")
				time.Sleep(step.behave.Delay + 200*time.Millisecond)
				end, sends := status(t, g, held.Request.ID), len(g.Sends())
				if end == hub.Done && sends != 1 || end != hub.Done && (end != hub.Unknown || sends > 1) {
					t.Errorf("it ended %s, after %d sends", end, sends)
				}
			})
		}
	}
}

func TestADraftDoesNotOutliveASendThatWasKilled(t *testing.T) {
	t.Parallel()
	g, temp := gatetest.New(t), t.TempDir()
	must(t, sim.Behave(g.Messages.Path(), sim.Behaviour{Stuck: true}))
	const draft = "words of a draft"
	send := g.Command("send", sim.OwnerPhone, "--text", draft)
	send.Env = append(send.Env, "TMPDIR="+temp)
	must(t, send.Start())
	eventually(t, "osascript", func() bool { return len(g.Sends()) > 0 })
	must(t, send.Process.Kill())
	_ = send.Wait()

	if _, out := run(t, g, 0, "requests"); !strings.Contains(out, `"status": "unknown"`) {
		t.Fatalf("the send was not cut off: %s", out)
	}
	if file := stored(t, temp, draft) + stored(t, g.Home.Path("outbox"), draft); file != "" {
		t.Errorf("the draft is still in %s", file)
	}
}
