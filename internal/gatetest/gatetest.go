// Package gatetest starts the real gate for a test, on a scratch state folder
// and a simulated Mac.
//
//	func TestMain(m *testing.M) { gatetest.Main(m) }
//
//	g := gatetest.New(t)
//	g.Messages.Add(sim.Message{From: "+12025550100", Text: "Lunch?"})
package gatetest

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/testenv"
)

// Password is the owner's.
const Password = "correct horse battery"

// Owner is the owner, having just given the password.
var Owner = hub.Owner{Via: "test", Proof: hub.Fresh, Password: new(Password)}

// Gate is a state folder with one iMessage channel, whose owner is sim.OwnerPhone
// and gets no notices.
type Gate struct {
	*app.App
	// Dir holds the state folder, the Messages database and Contacts.
	Dir      string
	Messages *sim.DB
	// Agent calls in this process, as "local".
	Agent *api.Client

	tb testing.TB
}

// New sets up a gate, and closes it when the test ends.
func New(tb testing.TB) *Gate {
	tb.Helper()
	if isOnHub(tb) {
		return NewHub(tb).Join("mac")
	}
	return newGate(tb, nil, "")
}

func newGate(tb testing.TB, h *Hub, name string) *Gate {
	tb.Helper()
	g := &Gate{Dir: tb.TempDir(), tb: tb}
	// A gate that is killed in the middle of a send leaves its osascript running. With
	// the folder moved, that can make no new file while the folder is being removed.
	tb.Cleanup(func() { _ = os.Rename(g.Dir, g.Dir+"-ended") }) // failing that, it is removed where it is
	var err error
	g.Messages, err = sim.Create(filepath.Join(g.Dir, "chat.db"))
	g.must(err)
	tb.Cleanup(func() { g.must(g.Messages.Close()) })
	osascript, err := sim.Install(g.Messages.Path())
	g.must(err)

	home := &config.Home{Dir: filepath.Join(g.Dir, "state")}
	settings := owner.Settings{Me: &[]string{sim.OwnerPhone}, ContactsDir: new(g.ContactsDir()), Notify: &config.Notify{Off: true}}
	if h == nil {
		_, err = app.Init(tb.Context(), home, Password, settings)
	} else {
		_, err = app.InitJoined(tb.Context(), home, settings, owner.Joining{URL: h.Base, Token: h.Token, Name: name})
	}
	g.must(err)
	g.App, err = app.Open(tb.Context(), home, slog.New(slog.NewTextHandler(tb.Output(), nil)))
	g.must(err)
	tb.Cleanup(func() { g.must(g.Close()) })
	g.Configure(func(cfg *config.Config) {
		cfg.Channels = []config.Channel{{ID: config.IMessage, Type: config.IMessage, DB: g.Messages.Path(), Osascript: osascript}}
	})
	if h != nil {
		// The test acts as the hub's pages would.
		g.Hub, g.Account = h.Hub, h.Account
		cfg, err := home.Load()
		g.must(err)
		g.must(h.Account.ConfirmGate(tb.Context(), Owner, cfg.Hub.Gate))
		g.must(g.API.Console.Account.SetProfile(tb.Context(), owner.ProfileOf(cfg)))
	}
	// A tag's turn must see nothing of the real home.
	g.Router.LinkWait = 0 // or every summons would take seconds
	g.Tags.Env = []string{"HOME=" + g.Dir, "PATH=/usr/bin:/bin"}
	g.Agent = api.InProcess(g.API.Local())
	return g
}

func (g *Gate) must(err error) {
	g.tb.Helper()
	testenv.Check(g.tb, err)
}

// ContactsDir is where sim.WriteContacts puts the owner's Contacts.
func (g *Gate) ContactsDir() string { return filepath.Join(g.Dir, "AddressBook") }

// Configure changes the settings.
func (g *Gate) Configure(change func(*config.Config)) {
	g.tb.Helper()
	g.must(g.Home.Update(func(cfg *config.Config) error {
		change(cfg)
		return nil
	}))
}

// Allow gives a subject on a channel these rights.
func (g *Gate) Allow(channel string, subject address.Address, rights policy.Rights) {
	g.tb.Helper()
	_, err := g.Account.SetRules(g.tb.Context(), Owner, policy.Rule{Channel: channel, Subject: subject, Status: policy.Approved, Rights: rights})
	g.must(err)
}

// Block blocks a subject on a channel.
func (g *Gate) Block(channel string, subject address.Address) {
	g.tb.Helper()
	_, err := g.Account.SetRules(g.tb.Context(), Owner, policy.Rule{Channel: channel, Subject: subject, Status: policy.Denied})
	g.must(err)
}

// AddAgent adds an agent with these scopes, or the default ones, and returns its token.
func (g *Gate) AddAgent(name string, scopes ...config.Scope) string {
	g.tb.Helper()
	change := owner.AgentChange{Name: name, NewToken: true}
	if len(scopes) > 0 {
		change.Scopes = &scopes
	}
	saved, err := g.API.Console.SaveAgent(g.tb.Context(), Owner, change)
	g.must(err)
	return saved.Token
}

// Decide answers a request as the owner, and waits for its outcome.
func (g *Gate) Decide(id string, d hub.Decision) owner.Answered {
	g.tb.Helper()
	done, err := g.API.Console.Decide(g.tb.Context(), Owner, owner.Answer{ID: id, Decision: d})
	g.must(err)
	return done
}

// Sends returns what Messages has been asked to send.
func (g *Gate) Sends() []sim.Call {
	g.tb.Helper()
	calls, err := sim.Calls(g.Messages.Path())
	g.must(err)
	return calls
}

// Serve runs the service in this process on a free loopback port until the test
// ends, and returns its URL.
func (g *Gate) Serve() string {
	g.tb.Helper()
	ctx, stop := context.WithCancel(context.Background())
	ready, ended := make(chan string, 1), make(chan error, 1)
	go func() {
		ended <- g.App.Serve(ctx, config.Serve{Bind: "127.0.0.1"}, func(l app.Listening) { ready <- l.Direct() })
	}()
	select {
	case url := <-ready:
		g.tb.Cleanup(func() {
			stop()
			g.must(<-ended)
		})
		return url
	case err := <-ended:
		stop()
		g.must(fmt.Errorf("the service ended at once: %w", err))
		return ""
	}
}
