package web_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/hubserver"
	"github.com/whogoes/whogoes/internal/testenv"
	"github.com/whogoes/whogoes/internal/web"
)

func serveHub(t *testing.T) (h *hub.Hub, url string) {
	h = must(hub.Open(t.Context(), filepath.Join(t.TempDir(), "hub.db")))
	ready := make(chan string, 1)
	ctx, stop := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() {
		defer close(ready)
		if err := hubserver.Serve(ctx, h, hubserver.Settings{SignUp: web.Invitation}, slog.New(slog.DiscardHandler), func(url string) { ready <- url }); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(func() {
		stop()
		serving.Wait()
		if err := h.Close(); err != nil {
			t.Error(err)
		}
	})
	return h, <-ready
}

func TestBrowserFromInvitationToDeletion(t *testing.T) {
	t.Parallel()
	const email = "ann@example.com"
	h, url := serveHub(t)
	b, downloads := newBrowser(t), t.TempDir()
	b.open(must(h.Invite(t.Context(), email)), "Make an account")
	b.check("hub-sign-up")
	b.fill("[name=email]", email)
	b.fill("[name=password]", gatetest.Password)
	b.fill("[name=again]", gatetest.Password+"\r")
	b.see("--api-url " + url)
	b.check("hub-signed-up")
	b.tap("I have saved both")
	b.see("No gate has joined")

	account := must(h.AccountByEmail(t.Context(), email))
	must(account.Join(t.Context(), strings.Repeat("a", 32), "kitchen-mac", hub.Profile{Region: "US", ReportsKnocks: true,
		Channels: []hub.Channel{{ID: "imessage", Type: "imessage"}, {ID: "home", Name: "Home mail", Type: "gmail"}}}))
	must(account.Join(t.Context(), strings.Repeat("b", 32), "office", hub.Profile{Region: "GB", Channels: []hub.Channel{{ID: "work", Type: "imap"}}}))
	b.tap("Settings")
	b.tap("This gate is mine")
	b.see("Confirmed.")
	b.tap("Add a passkey")
	b.fill("dialog input", gatetest.Password+"\r")
	b.see("Passkey added.")
	b.tap("Make a new token")
	b.see("--token ")
	b.tap("Delete the account")
	b.check("hub-settings")
	b.tap("Sign out")
	b.see("Who goes there?")
	b.check("hub-sign-in")

	mac := must(account.Through(t.Context(), strings.Repeat("a", 32)))
	must(mac.File(t.Context(), hub.Filing{ID: hub.NewID(), Hash: "h", Agent: "local", Kind: "send", Channel: "imessage",
		Card: hub.Card{Title: "Send a message", Parties: []hub.Party{{Role: "To", Address: plumber}}, Draft: hub.Draft{Text: "Could you come on Friday?"}}}))
	knock := func(p hub.Party) hub.Knock { return hub.Knock{Party: p, Latest: time.Now(), Withheld: 2} }
	testenv.Check(t, mac.Report(t.Context(), hub.Doorstep{Channel: "imessage", People: []hub.Knock{
		knock(hub.Party{Address: "a.rather.long.address.of.somebody@departments.example.org", Unverified: true}),
		knock(hub.Party{Address: address.OfGroup("chat1"), Members: []hub.Party{{Address: ann, Contact: "Ann Example"}, {Address: stranger}}}),
	}}))
	b.open(url, "Who goes there?")
	b.tap("Sign in with a passkey")
	b.see("Could you come on Friday?")
	b.check("hub-door")
	testenv.Lacks(t, b.text(), "No name in Contacts") // a hub has not seen them
	b.tap("Block")
	b.see("Blocked a.rather.long")

	must(chromedp.Call(b.ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: downloads}))
	b.tap("Settings")
	b.tap("Export")
	testenv.Eventually(t, "the export is saved", func() bool {
		saved, _ := os.ReadFile(filepath.Join(downloads, "whogoes-account.json"))
		return strings.Contains(string(saved), "kitchen-mac")
	})
	b.see("Saved as")
	b.tap("Delete the account")
	b.fill("[action='/settings/delete'] [name=confirm]", gatetest.Password+"\r")
	b.see("The account is deleted.")
	if must(account.Exists(t.Context())) {
		t.Error("the account is still there")
	}
}
