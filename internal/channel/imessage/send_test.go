package imessage_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/imessage"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/fault"
)

func TestMain(m *testing.M) {
	sim.Main()
	os.Exit(m.Run())
}

// newSender returns a Mac with a chat with Ann and a group. Only the wait for a
// row that never comes is short, so that a busy machine changes no outcome.
func newSender(t *testing.T, schema string, b sim.Behaviour) mac {
	t.Helper()
	m := newMac(t, schema)
	m.Add(sim.Message{From: ann, Text: "hello", At: at(0)})
	m.Add(sim.Message{From: bob, Group: club, Text: "hello", At: at(1)})
	check(t, m.Err())
	osascript, err := sim.Install(m.Path())
	check(t, err)
	check(t, sim.Behave(m.Path(), b))
	wait := 100 * time.Millisecond
	m.ch = imessage.New(imessage.Options{DB: m.Path(), Osascript: osascript, Region: "US", Timing: imessage.Timing{Confirm: wait, Transfer: wait}})
	t.Cleanup(func() { check(t, m.ch.Close()) })
	return m
}

func (m mac) calls() []sim.Call {
	m.Helper()
	calls, err := sim.Calls(m.Path())
	check(m.T, err)
	return calls
}

func textTo(to address.Address, text string) channel.Draft {
	return channel.Draft{To: []address.Address{to}, Text: text}
}

func fileTo(t *testing.T, to address.Address) channel.Draft {
	path := filepath.Join(t.TempDir(), "upload")
	check(t, os.WriteFile(path, []byte("bytes"), 0o600))
	return channel.Draft{To: []address.Address{to}, Files: []channel.File{{Name: "plan.pdf", Path: path}}}
}

func TestTextStaysTextAndReachesItsChat(t *testing.T) {
	const text = "-e \"hi\" \\ ' \n\" & (do shell script \"true\") & \" 👩‍👩‍👧"
	for schema, prefix := range map[string]string{"13-ventura": "iMessage", "26-tahoe": "any"} {
		m := newSender(t, schema, sim.Behaviour{Stage: 30 * time.Millisecond})
		for to, target := range map[address.Address]string{
			ann: prefix + ";-;" + ann, address.OfGroup(club): prefix + ";+;" + club, "new@example.com": "new@example.com",
		} {
			receipt, err := m.ch.Send(t.Context(), textTo(to, text))
			check(t, err)
			equal(t, receipt.IDs, []string{m.envelopes(channel.Query{Chat: to})[0].ID})
			equal(t, m.contents(channel.Query{Chat: to})[0].Text, text)
			call := m.calls()[len(m.calls())-1]
			equal(t, call.Target, target)
			equal(t, strings.Contains(call.Script+strings.Join(call.Args, " "), "shell"), false)
			_, err = os.Stat(call.Args[3])
			equal(t, os.IsNotExist(err), true)
		}
	}
}

func TestOutcomeIsWhatTheDatabaseSays(t *testing.T) {
	group := address.OfGroup(club)
	for name, tc := range map[string]struct {
		sim.Behaviour
		to    address.Address
		file  bool
		kind  fault.Kind
		says  string
		calls int
	}{
		"automation denied":        {sim.Behaviour{ScriptError: -1743}, ann, false, fault.Upstream, "Automation", 1},
		"not running":              {sim.Behaviour{ScriptError: -600}, ann, false, fault.Upstream, "not running", 1},
		"person's chat not loaded": {sim.Behaviour{ChatNotLoaded: true}, ann, false, "", "", 2},
		"group not loaded":         {sim.Behaviour{ChatNotLoaded: true}, group, false, fault.Upstream, "-1728", 1},
		"ghost row":                {sim.Behaviour{Ghost: true}, group, false, fault.Upstream, "nothing was sent", 1},
		"unreachable":              {sim.Behaviour{RowError: 22}, ann, false, fault.Upstream, "error 22", 1},
		"error after sent":         {sim.Behaviour{RowError: 22, SentFirst: true, Stage: 60 * time.Millisecond}, ann, false, fault.Upstream, "error 22", 1},
		"file fails":               {sim.Behaviour{RowError: 25}, ann, true, fault.Upstream, "error 25", 1},
		"timeout but sent":         {sim.Behaviour{ScriptError: -1712, SendsAnyway: true}, ann, false, "", "", 1},
		"hangs but sent":           {sim.Behaviour{Hang: time.Hour}, ann, false, "", "", 1},
		"timeout and no row":       {sim.Behaviour{ScriptError: -1712}, ann, false, fault.Uncertain, "may still", 1},
		"success and no row":       {sim.Behaviour{NoRow: true}, ann, false, fault.Uncertain, "may still", 1},
		"never marked sent":        {sim.Behaviour{Stuck: true}, ann, true, fault.Uncertain, "may still", 1},
	} {
		t.Run(name, func(t *testing.T) {
			m := newSender(t, "", tc.Behaviour)
			m.Add(sim.Message{To: ann, Text: "private words"}) // the same words, sent earlier, prove nothing
			d := textTo(tc.to, "private words")
			if tc.file {
				d = fileTo(t, tc.to)
			}
			_, err := m.ch.Send(t.Context(), d)
			equal(t, fault.KindOf(err), tc.kind)
			if err != nil && (!strings.Contains(err.Error(), tc.says) || strings.Contains(err.Error(), "private")) {
				t.Errorf("got %q, want %q and none of the text", err, tc.says)
			}
			equal(t, len(m.calls()), tc.calls)
		})
	}
}

func TestFilesAreStagedWhereMessagesCanReadThem(t *testing.T) {
	m := newSender(t, "15-sequoia", sim.Behaviour{})
	d := fileTo(t, ann)
	d.Text = "here"
	receipt, err := m.ch.Send(t.Context(), d)
	check(t, err)
	equal(t, len(receipt.IDs), 2)
	about, file, err := m.ch.Attachment(t.Context(), m.envelopes(channel.Query{})[0], 0)
	check(t, err)
	defer file.Close()
	data, err := io.ReadAll(file)
	check(t, err)
	equal(t, about.Name+" "+string(data), "plan.pdf bytes")

	d.Files[0].SHA256 = strings.Repeat("0", 64)
	_, err = m.ch.Send(t.Context(), d)
	equal(t, fault.KindOf(err), fault.Conflict)
	equal(t, len(m.calls()), 2)
}

func TestLongTextIsSplitOnWholeCharactersWithAMarkerOnEachPart(t *testing.T) {
	const marker, family = "🤖 ", "👩‍👩‍👧"
	for _, shape := range []sim.Mirror{sim.SentAndCopy, sim.EmptySentAndCopy, sim.SentOnly} {
		m := newSender(t, "", sim.Behaviour{Mirror: shape})
		d := textTo(sim.OwnerPhone, marker+strings.Repeat(family, 1700))
		d.Marker = marker
		receipt, err := m.ch.Send(t.Context(), d)
		check(t, err)
		equal(t, len(receipt.IDs), 3)
		part := func(n int) string { return marker + strings.Repeat(family, n) }
		m.wantTexts(channel.Query{Chat: sim.OwnerPhone}, part(102), part(799), part(799))
	}
}

func TestAFailureHalfWaySaysHowMuchWent(t *testing.T) {
	m := newSender(t, "", sim.Behaviour{After: 1, RowError: 22})
	receipt, err := m.ch.Send(t.Context(), textTo(ann, strings.Repeat("some words ", 1000)))
	equal(t, len(receipt.IDs), 1)
	equal(t, strings.HasPrefix(err.Error(), "1 of 3 parts were sent"), true)
	equal(t, len(m.calls()), 2)
	equal(t, strings.HasSuffix(m.calls()[0].Text, " "), true)
}

func TestSimultaneousSendsEachFindTheirOwnRow(t *testing.T) {
	m := newSender(t, "", sim.Behaviour{Stage: 10 * time.Millisecond})
	var ids sync.Map
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			receipt, err := m.ch.Send(t.Context(), textTo(ann, "same"))
			if err != nil {
				t.Error(err)
			} else if _, taken := ids.LoadOrStore(receipt.IDs[0], true); taken {
				t.Error("two sends claimed one row")
			}
		})
	}
	wg.Wait()
	m.wantTexts(channel.Query{Chat: ann}, "same", "same", "same", "same", "hello")
}

func TestReadingGoesOnDuringASlowSend(t *testing.T) {
	m := newSender(t, "", sim.Behaviour{Delay: time.Hour})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	outcome := make(chan error)
	go func() {
		_, err := m.ch.Send(ctx, textTo(ann, "slow"))
		outcome <- err
	}()
	for len(m.calls()) == 0 {
		time.Sleep(5 * time.Millisecond)
	}
	m.wantTexts(channel.Query{Chat: ann}, "hello")
	cancel()
	equal(t, fault.KindOf(<-outcome), fault.Uncertain)
}

func TestWhatCannotBeSentIsRefusedBeforehand(t *testing.T) {
	m := newSender(t, "", sim.Behaviour{})
	to := []address.Address{ann}
	for kind, drafts := range map[fault.Kind][]channel.Draft{
		fault.Unsupported: {{To: to, Text: "x", SaveOnly: true}, {To: to, Text: "x", Subject: "s"}, {To: to, Text: "x", Bcc: to}, {To: to, Forward: "id"}},
		fault.Invalid: {
			{Text: "x"}, {To: []address.Address{ann, bob}, Text: "x"}, textTo(ann, " \n"), textTo(ann, "a\x00b"), textTo("*@example.com", "x"),
			{To: to, Files: []channel.File{{Name: "../x"}}},
		},
		fault.NotFound: {textTo("group:chat999", "x"), textTo("O2UK", "x")},
		fault.TooLarge: {textTo(ann, strings.Repeat("x", 100_001))},
	} {
		for _, d := range drafts {
			equal(t, fault.KindOf(m.ch.Vet(t.Context(), d)), kind)
			_, err := m.ch.Send(t.Context(), d)
			equal(t, fault.KindOf(err), kind)
		}
	}
	equal(t, len(m.calls()), 0)
}
