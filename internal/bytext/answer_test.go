package bytext_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

func TestTheOwnerDecidesByText(t *testing.T) {
	for name, shape := range shapes {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, shape)
			w.must(sim.WriteContacts(w.ContactsDir(), sim.Contact{First: "Ann", Last: "Sample", Addresses: []string{ann}}))
			lunch, dinner := w.hold(ann, "Lunch at noon?", "You asked me to"), w.hold(bob, "Dinner?", "")
			w.serve(config.Notify{})
			codes := codesIn(w.told(gate.Marker, "2 requests", "• To "+ann+", in Contacts as Ann Sample", "The message:\n│ Lunch at noon?\nThe agent says:\n│ You asked me to\n▲"))

			w.text("  Yes  " + strings.ToLower(codes[0]) + ". ")
			w.told("Approved: Send a message to " + ann)
			w.becomes(lunch, hub.Done)
			w.stillWaits(dinner)
			w.text("no " + codes[1])
			w.told("Denied: Send a message to " + bob)
			w.text("yes " + codes[1])
			w.told("no longer waiting: it is denied")

			if got := w.terminalGot(); len(got) != 1 {
				t.Errorf("the terminal got %+v", got)
			}
			if toAnn, toBob := w.sentTo(ann), w.sentTo(bob); !slices.Equal(toAnn, []string{"Lunch at noon?"}) || toBob != nil {
				t.Errorf("sent %q and %q", toAnn, toBob)
			}
			if r, _ := w.Account.Request(t.Context(), lunch); r.DecidedBy != "owner via text" {
				t.Errorf("decided by %q", r.DecidedBy)
			}
			w.hold(ann, "Once was once", "")
		})
	}
}

func TestForAWhileAndAlways(t *testing.T) {
	w := newWorld(t, sim.SentOnly)
	const carl = "+12025550102"
	day := w.hold(ann, "One", "")
	w.hold(bob, "Two", "")
	_, err := w.App.Gate.Ask(t.Context(), gate.LocalCaller(), gate.Asking{Senders: []string{carl}})
	w.must(err)
	w.serve(config.Notify{})
	codes := codesIn(w.told("Yes lets agents read them"))

	for _, unclear := range []string{"yes " + codes[0] + " 1", "yes " + codes[0] + " but not yet", "no " + codes[0] + " always", "ok " + codes[0]} {
		w.text(unclear)
		w.told("Nothing was decided", "must be just yes CODE")
	}
	w.stillWaits(day)
	for i, lasts := range []string{"1d", "Always.", "for 2 hours"} {
		w.text("yes " + codes[i] + " " + lasts)
		w.told([]string{"Approved, for 1d", "Approved, from now on", "Approved, for 2 hours"}[i])
	}
	standing, err := w.Account.Policy(t.Context(), config.IMessage, 0)
	w.must(err)
	hours := map[string]float64{}
	for _, pass := range standing.Passes {
		hours[string(pass.Subject)] = max(0, time.Until(pass.Expires).Round(time.Hour).Hours())
	}
	if len(hours) != 2 || hours[ann] != 24 || hours[bob] != 0 {
		t.Errorf("agents may write for these hours: %v", hours)
	}
	if r := standing.Rules; len(r) != 1 || r[0].Subject != carl || time.Until(r[0].Expires).Round(time.Hour) != 2*time.Hour {
		t.Errorf("the rules are %+v", r)
	}
}

func TestLettingSomeoneInByTextStopsAtChat(t *testing.T) {
	w := newWorld(t, sim.SentOnly)
	w.file(hub.Card{Title: "Let them in", Standing: hub.StandingRule, LetIn: true, Parties: []hub.Party{{Address: bob}}})
	w.serve(config.Notify{})
	yes := "yes " + codesIn(w.told("not reach your terminals"))[0]
	w.text(yes + " " + hub.ConsentFull)
	w.told("Nothing was decided")
	w.text(yes)
	w.told("Approved")
	if rules, err := w.Account.Rules(t.Context(), ""); err != nil || len(rules) != 1 || rules[0].Rights.Command != policy.Chat {
		t.Errorf("the rules are %+v, %v", rules, err)
	}
}

func TestOnlyTheOwnersNewIMessageDecides(t *testing.T) {
	for name, shape := range shapes {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, shape)
			id := w.hold(ann, "Lunch?", "")
			w.serve(config.Notify{})
			yes := "yes " + codesIn(w.told())[0]

			harmless := w.text("thinking")
			w.terminalGot()
			w.Messages.Edit(harmless, yes)
			for _, m := range []sim.Message{
				{From: sim.OwnerPhone, Service: "SMS"}, {To: sim.OwnerPhone, Service: "SMS"}, {To: sim.OwnerPhone, Service: "RCS"},
				{From: bob}, {To: bob}, {To: sim.OwnerEmail}, // which the owner has not confirmed
			} {
				m.Text, m.At = yes, w.later()
				w.Messages.Add(m)
			}
			w.text(gate.Marker + yes)
			w.Messages.React(harmless, sim.Like, sim.Message{To: sim.OwnerPhone, Text: yes, At: w.later()})

			// Edited before the router saw it.
			w.Messages.Batch(func() {
				w.Messages.Edit(w.Messages.NoteToSelf(sim.SentOnly, sim.Message{Text: "hm", At: w.later()}), yes)
			})
			w.told("an edited text decides nothing")
			w.Messages.NoteToSelf(shape, sim.Message{Text: yes, At: time.Now().Add(-time.Minute)})
			w.told("older than the notice")
			w.stillWaits(id)

			w.text(yes)
			w.told("Approved")
		})
	}
}

func TestAnAnswerDuringDowntimeCounts(t *testing.T) {
	w := newWorld(t, sim.SentAndCopy)
	id := w.hold(ann, "Lunch?", "")
	w.serve(config.Notify{})
	code := codesIn(w.told())[0]
	w.stop()
	w.text("yes " + code)
	w.serve(config.Notify{})
	w.told("Approved")
	w.becomes(id, hub.Done)
}

func TestWrongCodesLockItAcrossRestarts(t *testing.T) {
	w := newWorld(t, sim.SentOnly)
	id := w.hold(ann, "Lunch?", "")
	w.serve(config.Notify{})
	code := codesIn(w.told())[0]
	restart := func() {
		w.stop()
		w.serve(config.Notify{})
	}
	for i, left := range []string{"4 attempts", "3 attempts", "2 attempts", "1 attempt"} {
		w.text("yes " + code[:5])
		if w.told("no request has that code", left); i == 1 {
			restart()
		}
	}
	w.text("no " + code[1:])
	w.told("locked until")
	restart()
	w.text("yes " + code)
	w.told("locked until")
	w.stillWaits(id)
	if out, _ := w.Run("doctor"); !strings.Contains(out, "wrong codes have locked it") {
		t.Errorf("doctor says %s", out)
	}

	w.ahead.Store(int64(61 * time.Minute))
	w.text("yes " + code)
	w.told("Approved")
}

func TestAPauseStopsAnApprovalAndKeepsItsCode(t *testing.T) {
	w := newWorld(t, sim.SentOnly)
	id := w.hold(ann, "Lunch?", "")
	w.serve(config.Notify{})
	yes := "yes " + codesIn(w.told())[0]
	for _, step := range [][2]string{{"stop all", "stopped"}, {yes, "is paused"}, {"resume", "may go on"}, {yes, "Approved"}} {
		w.text(step[0])
		w.told(step[1])
	}
	w.becomes(id, hub.Done)
}

func TestWhenItIsOn(t *testing.T) {
	const far, near, push = "https://mac.example.com", "http://localhost:8787", "https://ntfy.example.com/topic"
	for _, c := range []struct {
		cfg        config.Config
		pages, why string
	}{
		{config.Config{}, near, ""},
		{config.Config{}, far, "can open"},
		{config.Config{Notify: config.Notify{ByText: config.ByTextAuto}}, far, "can open"},
		{config.Config{Notify: config.Notify{ByText: config.ByTextOn}}, far, ""},
		{config.Config{Notify: config.Notify{ByText: config.ByTextOff}}, near, "switched"},
		{config.Config{Notify: config.Notify{Ntfy: push}}, near, "push"},
		{config.Config{Notify: config.Notify{Ntfy: push, ByText: config.ByTextOn}}, near, ""},
		{config.Config{Notify: config.Notify{Off: true, ByText: config.ByTextOn}}, near, "notices are off"},
		{config.Config{Notify: config.Notify{Channel: "mail", ByText: config.ByTextOn}}, near, "iMessage"},
		{config.Config{Notify: config.Notify{ByText: config.ByTextOn}, Hub: config.Hub{URL: far}}, near, "joined"},
	} {
		c.cfg.Me = append(c.cfg.Me, sim.OwnerEmail)
		c.cfg.Channels = []config.Channel{{ID: config.IMessage, Type: config.IMessage}, {ID: "mail", Type: "imap"}}
		if got := gate.WhyNotByText(&c.cfg, c.pages); !strings.Contains(got, c.why) || (got == "") != (c.why == "") {
			t.Errorf("%+v at %s: %q, want %q", c.cfg.Notify, c.pages, got, c.why)
		}
	}
}

func TestSwitchingItOnAndOff(t *testing.T) {
	w := newWorld(t, sim.SentOnly)
	says := func(command, words string) {
		t.Helper()
		if out, _ := w.Run(command); !strings.Contains(out, words) {
			t.Errorf("%s lacks %q: %s", command, words, out)
		}
	}
	notify := func(want int, flags ...string) {
		t.Helper()
		if out, code := w.Run(append([]string{"notify", "--password-stdin"}, flags...)...); min(code, 1) != want {
			t.Fatalf("notify %q: %d, %s", flags, code, out)
		}
	}
	w.Configure(func(cfg *config.Config) { cfg.Notify = config.Notify{} })
	id := w.hold(ann, "Lunch?", "")
	if plain := w.told("requests review"); strings.Contains(plain, "Lunch") {
		t.Errorf("without the service: %s", plain)
	}
	says("doctor", "the service is not running")

	w.ahead.Store(int64(31 * time.Second))
	w.serve(config.Notify{})
	code := codesIn(w.told("Lunch?"))[0]
	says("doctor", "You can decide by texting")
	says("status", `"by_text": true`)

	notify(1, "--by-text", "maybe")
	notify(0, "--by-text", "Off")
	notify(0, "--to", sim.OwnerPhone)
	says("status", `"by_text": false`)
	w.Messages.NoteToSelf(w.shape, sim.Message{Text: "yes " + code, At: w.later().Add(time.Minute)})
	w.told("off, because you switched it off")

	notify(0, "--by-text", "auto")
	w.Configure(func(cfg *config.Config) { cfg.Serve.URL = "https://mac.example.com" })
	w.Messages.NoteToSelf(w.shape, sim.Message{Text: "yes " + code, At: w.later().Add(time.Minute)})
	w.told("off, because your phone can open the pages")
	w.stillWaits(id)
}
