//go:build unix

package promises

import (
	"archive/zip"
	"bytes"
	"database/sql"
	"encoding/json"
	"flag"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/backup"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/runner/runnertest"
	"github.com/whogoes/whogoes/internal/secret"
	"github.com/whogoes/whogoes/internal/service"
	"github.com/whogoes/whogoes/internal/tag"
)

// When a release changes what is stored, keep its state beside the earlier ones, which never change:
//
//	go test ./internal/promises -run StateOfThisVersion -keep testdata/state-2.zip
var keep = flag.String("keep", "", "save this version's state folder as this `file`")

// kept is what a test must know of a state folder, beyond the folder itself.
type kept struct {
	At          time.Time
	Token, Held string
	Browser     hub.Secrets
	Entries     int
}

const keptFile, keptBackup = "kept.json", "kept.backup"

var annsRights = policy.Rights{Read: true, Write: true, Codes: true, Command: policy.Chat}

func TestStateOfThisVersionOpensWhole(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("its time goes into other processes")
	}
	g := gatetest.New(t)
	k := kept{Token: g.AddAgent("laptop", config.Read, config.Send)}
	runnertest.Write(t, filepath.Join(g.Dir, "pay"), "#!/bin/sh\necho '{}'\n")
	run(t, g, 0, "capabilities", "add", "pay", "--exec", filepath.Join(g.Dir, "pay"), "--password-stdin")
	payment, _ := run(t, g, 3, "do", "pay", "--payload", "{}")
	run(t, g, 0, "approve", payment.Request.ID, "--always", "--times", "3", "--password-stdin")
	run(t, g, 0, "allow", friend, "--label", "Ann", "--codes", "--command", "chat", "--for", "30d", "--password-stdin")
	g.Block(imessage, blocked)
	run(t, g, 0, "send", friend, "--text", "sent once", "--key", "k")
	held, _ := run(t, g, 3, "send", stranger, "--text", "still waiting")
	must(t, secret.OpenPlain(g.Home.Dir).Set("a login", "its token"))
	var err error
	k.Browser, err = g.Account.SignIn(t.Context(), gatetest.Owner, "a phone", "password")
	must(t, err)

	addHelper(t, g)
	g.AllowTerminals()
	running := g.StartService()
	g.Messages.Add(sim.Message{To: friend, Text: "@helper remember this"})
	eventually(t, "the tag answered", func() bool { return turnsIn(t, g, tag.Delivered) == 1 })
	terminal := g.Terminal("shop")
	g.Note("@shop-1 rename @web")
	g.Told("@web")
	terminal.Exit()
	running.Stop()
	run(t, g, 0, "backup", filepath.Join(g.Home.Dir, keptBackup), "--password-stdin")

	entries, err := g.Account.Audit(t.Context(), hub.AuditQuery{Limit: 1000})
	must(t, err)
	k.At, k.Held, k.Entries = time.Now(), held.Request.ID, len(entries)
	raw, err := json.Marshal(k)
	must(t, err)
	must(t, os.WriteFile(g.Home.Path(keptFile), raw, 0o600))
	must(t, g.Close())
	var state bytes.Buffer
	archive := zip.NewWriter(&state)
	must(t, archive.AddFS(os.DirFS(g.Home.Dir)))
	must(t, archive.Close())
	if *keep != "" {
		must(t, os.WriteFile(*keep, state.Bytes(), 0o644))
	}
	opensWhole(t, state.Bytes())
}

func TestStateOfEveryReleaseOpensWhole(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob("testdata/state-*.zip")
	if len(files) == 0 {
		t.Fatal("no state is kept")
	}
	for _, file := range files {
		state, err := os.ReadFile(file)
		must(t, err)
		t.Run(filepath.Base(file), func(t *testing.T) { opensWhole(t, state) })
	}
}

func opensWhole(t *testing.T, state []byte) {
	ctx, mac := t.Context(), gatetest.New(t)
	archive, err := zip.NewReader(bytes.NewReader(state), int64(len(state)))
	must(t, err)
	home := &config.Home{Dir: filepath.Join(t.TempDir(), "state")}
	must(t, os.CopyFS(home.Dir, archive))
	var k kept
	raw, err := fs.ReadFile(archive, keptFile)
	must(t, err)
	must(t, json.Unmarshal(raw, &k))
	here, err := mac.Home.Load()
	must(t, err)
	must(t, home.Update(func(cfg *config.Config) error {
		cfg.Channels[0].DB, cfg.Channels[0].Osascript = here.Channels[0].DB, here.Channels[0].Osascript
		return nil
	}))
	before := rowCounts(t, home)

	a, err := app.Open(ctx, home, slog.New(slog.NewTextHandler(t.Output(), nil)))
	must(t, err)
	since := time.Since(k.At)
	a.Gate.Now = func() time.Time { return time.Now().Add(-since) }
	a.Hub.Now = a.Gate.Now
	check := func(what string, ok bool, err error) {
		t.Helper()
		if !ok || err != nil {
			t.Errorf("%s did not survive: %v", what, err)
		}
	}
	entries, err := a.Account.Audit(ctx, hub.AuditQuery{Limit: 1000})
	check("the audit trail", len(entries) == k.Entries, err)
	by, err := a.Account.Authenticate(ctx, "terminal", gatetest.Password)
	check("the password", by.Proof == hub.Fresh, err)
	device, err := a.Hub.Device(ctx, k.Browser.Key, k.Browser.Cookie)
	check("the sign-in", device.Name == "a phone", err)
	rules, err := a.Account.Rules(ctx, imessage)
	set := policy.NewSet(rules, nil, k.At)
	ann := set.Match(friend)
	check("the rules", ann.Rights == annsRights && ann.Label == "Ann" && !ann.Expires.IsZero() && set.Match(blocked).Status == policy.Denied, err)
	grants, err := a.Account.Grants(ctx)
	check("the grant", len(grants) == 1 && grants[0].Used == 1, err)
	login, err := secret.OpenPlain(home.Dir).Get("a login")
	check("the secret", login == "its token", err)
	tags, err := a.Tags.Status(ctx)
	check("the tag's journal and memory", len(tags.Tags) == 1 && tags.Tags[0].Turns[tag.Delivered] == 1 && len(tags.Chats) == 1 && tags.Chats[0].Remembered, err)
	check("the terminal's name", strings.Join(a.API.Terminals.Names(), " ") == "web", nil)

	local := api.InProcess(a.API.Local())
	self, err := api.Self.Call(ctx, local.As(k.Token), struct{}{})
	check("the agent's token", self.Agent == "laptop" && len(self.Scopes) == 2, err)
	_, err = api.Send.Call(ctx, local, gate.Sending{Recipient: friend, Text: "sent once", Intent: gate.Intent{Key: "k"}})
	check("the key of a send", len(mac.Sends()) == 0, err)
	answered, err := a.API.Console.Decide(ctx, by, owner.Answer{ID: k.Held, Decision: hub.Decision{Approve: true}})
	check("the held message", answered.Status == hub.Done && len(mac.Sends()) == 1 && mac.Sends()[0].Text == "still waiting", err)
	must(t, a.Close())

	after := rowCounts(t, home)
	for table, rows := range before {
		check("every row of "+table, after[table] >= rows || table == "hub.db drafts", nil)
	}
	sealed, err := archive.Open(keptBackup)
	must(t, err)
	files, err := backup.Unseal(sealed, gatetest.Password)
	must(t, err)
	restored := &config.Home{Dir: t.TempDir()}
	must(t, files.Restore(restored))
	exists, err := app.HasOwner(ctx, restored)
	check("the backup", exists, err)

	// Whatever a purge leaves would also be left behind by `start --system`.
	if left, err := service.Purge(home); strings.Join(left, " ") != keptBackup+" "+keptFile {
		t.Errorf("a purge does not know all of the state: %v, %v", left, err)
	}
}

// rowCounts opens the databases without migrating them.
func rowCounts(t *testing.T, home *config.Home) map[string]int {
	counts := map[string]int{}
	files, _ := filepath.Glob(home.Path("*.db"))
	for _, file := range files {
		db, err := sql.Open("sqlite", file)
		must(t, err)
		var tables string
		must(t, db.QueryRow(`SELECT group_concat(name, ' ') FROM sqlite_schema WHERE type = 'table'`).Scan(&tables))
		for table := range strings.FieldsSeq(tables) {
			var rows int
			must(t, db.QueryRow(`SELECT count(*) FROM `+table).Scan(&rows))
			counts[filepath.Base(file)+" "+table] = rows
		}
		must(t, db.Close())
	}
	return counts
}
