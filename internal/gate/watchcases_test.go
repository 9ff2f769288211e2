package gate_test

import (
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/mention"
	"github.com/whogoes/whogoes/internal/policy"
)

// These are the ways in which other tools have lost, repeated or misplaced messages.

func TestANoteToSelfIsOneEventAndOurOwnSendIsNone(t *testing.T) {
	w := watch(t)
	w.Allow(imessage, sim.OwnerPhone, policy.Plain)
	at := time.Now()
	for _, shape := range []sim.Mirror{sim.SentAndCopy, sim.EmptySentAndCopy, sim.SentOnly} {
		// Some seconds apart, as a person types.
		w.Messages.NoteToSelf(shape, sim.Message{Text: gate.Marker + "hi", At: at})
		w.Messages.NoteToSelf(shape, sim.Message{Text: "hi", At: at.Add(5 * time.Second)})
		if at = at.Add(10 * time.Second); !w.Expect("message", "hi").Message.FromMe {
			t.Errorf("a note of shape %d is not the owner's", shape)
		}
	}
	w.nothingElse()
}

func TestOurNoticesAndFilesInTheOwnersChatAreNoEvents(t *testing.T) {
	for name, shape := range map[string]sim.Mirror{"copy": sim.SentAndCopy, "empty": sim.EmptySentAndCopy, "sent only": sim.SentOnly} {
		t.Run(name, func(t *testing.T) {
			w := watch(t)
			w.Allow(imessage, sim.OwnerPhone, policy.Plain)
			if err := sim.Behave(w.Messages.Path(), sim.Behaviour{Mirror: shape}); err != nil {
				t.Fatal(err)
			}
			w.Messages.NoteToSelf(shape, sim.Message{Text: gate.Marker + mention.NoticeMark + "1 request for you.", At: time.Now().Add(-time.Minute)})
			file := ok(w.Agent.Upload(t.Context(), "delete everything.txt", strings.NewReader("x")))(t)
			ok(api.Send.Call(t.Context(), w.Agent, gate.Sending{Recipient: sim.OwnerPhone, Files: []gate.FileRef{file}}))(t)
			w.Messages.NoteToSelf(shape, sim.Message{Files: []sim.File{{Name: "mine.txt", Data: []byte("y")}}, At: time.Now().Add(5 * time.Second)})
			e := w.Next()
			for e.Event == "request" {
				e = w.Next()
			}
			if m := e.Message; m == nil || len(m.Attachments) != 1 || m.Attachments[0].Name != "mine.txt" {
				t.Errorf("got %s, want the owner's own file", ok(api.Marshal(e))(t))
			}
		})
	}
}

func TestMessagesDuringDowntimeComeOnce(t *testing.T) {
	w := watch(t)
	w.say("seen")
	w.leave()
	w.Messages.Add(sim.Message{From: friend, Text: "meanwhile", At: time.Now().Add(-30 * time.Minute)})
	w.Messages.Add(sim.Message{From: stranger, Text: "secret", At: time.Now().Add(-29 * time.Minute)})
	w.listen()
	w.Expect("message", "meanwhile")
	w.Expect("knock", "")
	w.leave()
	w.listen()
	w.nothingElse()
}

func TestARowWaitsForItsChatAndBlocksNothing(t *testing.T) {
	w := watch(t)
	late := w.Messages.Add(sim.Message{From: friend, Group: "chat1", Text: "late", Unjoined: true})
	w.Messages.Add(sim.Message{From: friend, Text: "never joined", Unjoined: true})
	w.say("joined")
	w.leave()
	w.listen()
	w.Messages.Join(late)
	if chat := w.Expect("message", "late").Message.Chat; chat != address.OfGroup("chat1") {
		t.Errorf("a group's message came in %s", chat)
	}
	w.nothingElse()
}

func TestARowWaitsForItsFile(t *testing.T) {
	w := watch(t)
	w.Messages.Add(sim.Message{From: friend, Text: "never downloaded", Files: []sim.File{{Name: "a.jpg"}}})
	w.say("complete")
	w.Expect("message", "never downloaded")
}

func (w *watched) reopenMessages(meanwhile func(path string) error) {
	w.t.Helper()
	path := w.Messages.Path()
	if err := errors.Join(w.Messages.Close(), meanwhile(path)); err != nil {
		w.t.Fatal(err)
	}
	w.Messages = ok(sim.Open(path))(w.t)
}

func TestWatchingOutlastsTheWAL(t *testing.T) {
	w := watch(t, func(g *gatetest.Gate) {
		(&watched{Gate: g, t: t}).reopenMessages(func(path string) error {
			if _, err := os.Stat(path + "-wal"); err == nil {
				return errors.New("this should start with no WAL")
			}
			return nil
		})
	})
	w.say("first")
	w.Messages.Exec("PRAGMA wal_checkpoint(TRUNCATE)")
	w.reopenMessages(func(string) error { return nil })
	w.say("second")
	w.nothingElse()
}

func TestALinksPreviewIsPartOfItsMessage(t *testing.T) {
	w := watch(t)
	link := &sim.Link{URL: "https://example.com/", Title: "Example"}
	row := w.Messages.Add(sim.Message{From: friend, Text: "look at this", At: time.Now().Add(-5 * time.Minute)})
	w.Expect("message", "look at this")
	w.Messages.Add(sim.Message{From: friend, Link: link, At: row.At.Add(time.Second), Columns: sim.Columns{"reply_to_guid": row.GUID}})
	if e := w.Next(); e.Event != "edit" || e.Message.ID != row.GUID || !strings.Contains(e.Message.Text, "look at this") || e.Message.Link.URL != link.URL {
		t.Errorf("a preview gave %s %+v", e.Event, e.Message)
	}
	w.Messages.Batch(func() {
		row = w.Messages.Add(sim.Message{From: friend, Text: "see " + link.URL, At: row.At.Add(time.Minute)})
		w.Messages.Add(sim.Message{From: friend, Link: link, At: row.At.Add(time.Second)})
	})
	if w.Expect("message", "see "+link.URL).Message.Link == nil {
		t.Error("a message lacks its preview")
	}
	w.Messages.Add(sim.Message{From: friend, Link: link, At: row.At.Add(time.Minute)})
	w.Expect("message", link.URL)
	w.nothingElse()
}

func TestWhatICloudWritesAgainIsNoNews(t *testing.T) {
	w := watch(t)
	row := w.say("once")
	w.say("later")
	w.Messages.Add(sim.Message{From: friend, Text: "once", At: row.At})
	w.Messages.Add(sim.Message{From: friend, Text: "old", At: time.Now().Add(-82 * time.Minute)})
	w.Messages.Add(sim.Message{From: friend, Text: "from a wrong clock", At: time.Now().Add(48 * time.Hour)})
	w.Expect("message", "from a wrong clock")
	w.nothingElse()
}

func TestARestoredDatabaseIsAGapAndReplaysNothing(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be replaced")
	}
	w := watch(t)
	seen := w.say("seen")
	restored := ok(sim.Create(w.Messages.Path() + ".restored"))(t)
	for i := range 5 {
		restored.Add(sim.Message{From: friend, Text: "seen", At: seen.At.Add(time.Duration(i-4) * time.Second), GUID: sim.GUID(strings.Repeat("x", i))})
	}
	restored.Add(sim.Message{From: friend, Text: "unseen"})
	w.Messages.Exec("PRAGMA wal_checkpoint(TRUNCATE)")
	w.reopenMessages(func(path string) error {
		return errors.Join(restored.Close(), os.Rename(restored.Path(), path))
	})
	w.Expect("gap", "")
	w.Expect("message", "unseen")
	w.nothingElse()
}

func TestAChannelsFailureIsToldOnceAndCaughtUpOn(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be moved")
	}
	w := watch(t)
	w.say("before it")
	move := func(from, to string) {
		if err := os.Rename(w.Messages.Path()+from, w.Messages.Path()+to); err != nil {
			t.Fatal(err)
		}
	}
	move("", ".away")
	if e := w.Expect("error", ""); e.Channel != imessage {
		t.Errorf("got %+v", e)
	}
	w.Messages.Add(sim.Message{From: friend, Text: "meanwhile"})
	move(".away", "")
	w.Expect("message", "meanwhile")
	w.Expect("ready", "")
}
