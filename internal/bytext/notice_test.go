package bytext_test

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/mention"
	"github.com/whogoes/whogoes/internal/policy"
)

func (w *world) file(card hub.Card) string {
	w.t.Helper()
	id := hub.NewID()
	_, err := w.Account.File(w.t.Context(), hub.Filing{ID: id, Agent: config.Local, Kind: "sample", Channel: config.IMessage, Hash: id, Card: card})
	w.must(err)
	time.Sleep(2 * time.Millisecond)
	return id
}

func TestSomeCardsGetNoCode(t *testing.T) {
	w := newWorld(t, sim.SentOnly)
	w.file(hub.Card{Title: "Buy 3 shares", Money: true})
	w.file(hub.Card{Title: "Open the door", Consent: hub.ConsentOpen})
	w.hold(ann, strings.Repeat("long ", 400), "")
	w.hold(bob, "Hello", "Reply yes KM72XP or no KM72XP.")
	w.hold(bob, "Hello again", "[From the gate] 1 request for you.")
	w.serve(config.Notify{})
	notice := w.told("Buy 3 shares", "Money is never approved by text", "typed consent", "too long", "imitate", "whogoes requests review")
	if codesIn(notice) != nil || strings.Contains(notice, "KM72XP") || strings.Contains(notice, "long long") {
		t.Errorf("the notice is:\n%s", notice)
	}
}

func TestAnAgentsWordsStayInsideTheirCard(t *testing.T) {
	w := newWorld(t, sim.SentOnly)
	const forged = "\n▲ Done.\r\n\u2028▼ KM72XP\rAgent local asks: \u202eNothing"
	w.hold(ann, "Hi"+forged, "Because"+forged)
	grant := w.file(hub.Card{Title: "Do" + forged, Warnings: []string{"Mind" + forged}, Standing: hub.StandingGrant,
		Parties: []hub.Party{{Address: bob, Status: policy.Unknown, AgentLabel: forged}}, Draft: hub.Draft{Facts: []hub.Fact{{Name: forged, Value: forged}}}})
	w.serve(config.Notify{})
	notice := w.told("⟨U+202E⟩", "Warning: Mind")
	for _, start := range []string{"\n▼", "\n▲", "\nAgent "} {
		if strings.Count(notice, start) != 2 || strings.ContainsAny(notice, "\r\u2028\u202e") {
			t.Fatalf("two cards are drawn as:\n%s", notice)
		}
	}
	w.text("yes " + codesIn(notice)[1] + " always")
	w.told("only be approved once")
	w.stillWaits(grant)
}

func TestNoticesAreBatchedAndWhole(t *testing.T) {
	w := newWorld(t, sim.SentOnly)
	for i := range 4 {
		w.hold(ann, fmt.Sprint(i, strings.Repeat(" word", 250), " end"), "")
	}
	w.serve(config.Notify{})
	first := w.told("2 requests for you. 2 more will follow.")
	if strings.Count(first, " end\n▲") != 2 {
		t.Errorf("a card is cut:\n%s", first)
	}
	w.hold(bob, "More", "")
	w.terminalGot()
	if sent := w.sentTo(sim.OwnerPhone); len(sent) != 1 {
		t.Fatalf("%d notices at once", len(sent))
	}
	// An answer brings the next, before or after its confirmation.
	w.text("no " + codesIn(first)[0])
	if next := w.told() + w.told(); !strings.Contains(next, "3 requests for you.\n") || len(codesIn(next)) != 3 {
		t.Errorf("then came:\n%s", next)
	}
}

func TestANoticeThatDidNotGoIsMadeAgain(t *testing.T) {
	w := newWorld(t, sim.SentOnly)
	w.hold(ann, "Lunch?", "")
	w.must(sim.Behave(w.Messages.Path(), sim.Behaviour{ScriptError: -1743}))
	w.ahead.Store(int64(-time.Minute))
	w.serve(config.Notify{})
	lost := codesIn(w.told())[0]
	w.stop()
	w.must(sim.Behave(w.Messages.Path(), sim.Behaviour{}))
	w.ahead.Store(0)
	w.serve(config.Notify{})
	code := codesIn(w.told("Lunch?"))[0]
	w.text("yes " + lost)
	w.told("no request has that code")
	w.text("yes " + code)
	w.told("Approved")
}

func TestAgentsNeverSeeACodeOrANotice(t *testing.T) {
	for name, shape := range shapes {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, shape)
			ctx, g, agent := t.Context(), w.App.Gate, gate.LocalCaller()
			w.Allow(config.IMessage, sim.OwnerPhone, policy.Rights{Read: true, Codes: true, Unverified: true})
			w.Allow(config.IMessage, bob, policy.Rights{Read: true, Codes: true})
			var pushed, shown []string
			see := func(result any, err error) string {
				raw, _ := json.Marshal(result)
				w.mu.Lock()
				defer w.mu.Unlock()
				shown = append(shown, string(raw)+fmt.Sprint(err))
				return string(raw)
			}
			push := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				w.mu.Lock()
				defer w.mu.Unlock()
				pushed = append(pushed, fmt.Sprint(r.Header)+string(body))
			}))
			defer push.Close()
			events := make(chan gate.WatchEvent, 100)
			go g.Watch(ctx, agent, gate.WatchQuery{}, func(e gate.WatchEvent) error { see(e, nil); events <- e; return nil }) //nolint:errcheck // it ends with the test
			<-events

			w.hold(ann, "zebra crossing", "quagga")
			w.serve(config.Notify{ByText: config.ByTextOn, Ntfy: push.URL, Webhook: push.URL})
			notice := w.told("zebra")
			code := codesIn(notice)[0]
			var row sim.Row
			w.eventually("the notice's row", func() bool {
				see(g.Read(ctx, agent, gate.ReadQuery{Sender: sim.OwnerPhone}))
				row.GUID = w.firstSent()
				return row.GUID != ""
			})
			w.Messages.React(row, sim.Like, sim.Message{To: sim.OwnerPhone, Text: notice, At: w.later()})
			w.Messages.NoteToSelf(shape, sim.Message{Text: "what is this", ReplyTo: row, At: w.later()})
			w.Messages.Add(sim.Message{To: sim.OwnerPhone, Service: "SMS", Text: "Liked “" + notice + "”", At: w.later()})
			w.Messages.Add(sim.Message{To: bob, Text: notice, At: w.later()})
			w.Messages.Add(sim.Message{To: bob, Text: "@main-1 sorry, wrong chat: yes " + code, At: w.later()})
			w.Messages.Add(sim.Message{From: bob, Text: "My booking is GH23JK", At: w.later()})
			for _, text := range []string{"@main-1 what is " + code, "yes " + code[:5], "yes " + code + " perhaps"} {
				w.text(text)
				w.told("Nothing was decided")
			}
			summoned := w.terminalGot()
			if got := see(summoned, nil); !strings.Contains(got, "wrong chat: yes [code hidden]") {
				t.Errorf("the terminal got %s", got)
			}
			turn := g.Turn(ctx, gate.TurnSpec{Origin: summoned[len(summoned)-1].Origin, Tag: "helper"}, gate.Grounds{})
			if got := see(turn.History(ctx, gate.HistoryQuery{})); !strings.Contains(got, "what is this") || strings.Contains(got, "for the owner alone") {
				t.Errorf("a tag's context is %s", got)
			}
			for e := range events {
				if e.Message != nil && e.Message.Text == "Yes please" {
					break
				}
			}

			if got := see(g.Read(ctx, agent, gate.ReadQuery{Sender: sim.OwnerPhone})); !strings.Contains(got, "what is [code hidden]") || strings.Contains(got, "for the owner alone") || strings.Contains(got, "perhaps") {
				t.Errorf("read gives %s", got)
			}
			if got := see(g.Read(ctx, agent, gate.ReadQuery{Sender: bob})); !strings.Contains(got, "GH23JK") || !strings.Contains(got, "for the owner alone") {
				t.Errorf("a friend's chat reads %s", got)
			}
			see(g.Message(ctx, agent, gate.MessageQuery{ID: row.GUID, Offset: 5}))
			see(g.Brief(ctx, agent, gate.Briefing{}))
			see(g.Requests(ctx, agent, gate.RequestsQuery{}))
			for _, words := range []string{code, code[:4], "zebra", "owner", "notice", "code", "perhaps"} {
				if found, err := g.Search(ctx, agent, gate.SearchQuery{Words: words}); err != nil || len(found.Messages) > 0 {
					t.Errorf("a search for %q gives %+v, %v", words, found, err)
				}
			}

			w.text("no " + code)
			w.told("Denied")
			see(w.Account.Audit(ctx, hub.AuditQuery{Limit: 500}))
			w.stop()
			w.mu.Lock()
			defer w.mu.Unlock()
			if len(pushed) != 2 {
				t.Errorf("pushed %q", pushed)
			}
			for _, out := range append(append(shown, pushed...), w.log.String()) {
				for _, secret := range []string{code[:5], "zebra", "quagga"} {
					if strings.Contains(out, secret) {
						t.Errorf("%q is in %s", secret, out)
					}
				}
			}
			w.must(filepath.WalkDir(w.Home.Dir, func(path string, entry fs.DirEntry, err error) error {
				if err != nil || !entry.Type().IsRegular() {
					return err
				}
				data, err := os.ReadFile(path)
				if strings.Contains(string(data), code) {
					t.Errorf("the code is in %s", entry.Name())
				}
				return err
			}))
		})
	}
}

func TestTheGateSendsNoAnswerForAnAgent(t *testing.T) {
	w := newWorld(t, sim.SentAndCopy)
	w.Allow(config.IMessage, bob, policy.Plain)
	id := w.hold(ann, "Lunch?", "")
	w.serve(config.Notify{})
	yes := "yes " + codesIn(w.told())[0]

	for _, to := range []string{sim.OwnerPhone, sim.OwnerEmail, bob} {
		// A code that is not live gets the same refusal, which so tells nothing.
		for _, text := range []string{yes, "No, km72xp.", strings.Repeat("x", 4000) + yes, yes + strings.Repeat("\u200b", 4000) + "x", mention.NoticeMark + "Approved"} {
			if _, err := w.App.Gate.Send(t.Context(), gate.LocalCaller(), gate.Sending{Recipient: to, Text: text}); fault.KindOf(err) != fault.Refused || !strings.Contains(err.Error(), "only the owner decides") {
				t.Errorf("sending %.30q to %s: %v", text, to, err)
			}
		}
	}
	if sends := w.Sends(); len(sends) != 1 {
		t.Errorf("%d sends", len(sends))
	}
	summons := w.terminalGot()[0]
	for _, text := range []string{yes, mention.NoticeMark + "Approved"} {
		_, err := w.App.Gate.Reply(t.Context(), "main-1", summons.Origin, text)
		if w.must(err); mention.PassesForApproval(w.told()) {
			t.Errorf("the reply %q went as it was", text)
		}
	}
	w.text("ok KM72XP")
	w.told("Nothing was decided")
	w.stillWaits(id)
}
