package promises

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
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

// Each stated limit is tried at its value and just past it. The numbers are
// written out, so that changing a constant fails a test.

func refused(t *testing.T, err error, kind fault.Kind, words string) {
	t.Helper()
	if fault.KindOf(err) != kind || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v; want a fault of kind %s that says %q", err, kind, words)
	}
}

func TestLimitOfMessagesPerRead(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	g.Allow(imessage, friend, policy.Plain)
	written, start := 0, time.Now().Add(-time.Hour/2)
	for _, c := range []struct{ messages, limit, want int }{{100, 0, 100}, {101, 0, 100}, {500, 500, 500}, {501, 500, 500}} {
		g.Messages.Batch(func() {
			for ; written < c.messages; written++ {
				g.Messages.Add(sim.Message{From: friend, Text: fmt.Sprint("word ", written), At: start.Add(time.Duration(written) * time.Second)})
			}
		})
		read, err := api.Read.Call(t.Context(), g.Agent, gate.ReadQuery{Sender: friend, Limit: c.limit})
		must(t, err)
		found, err := api.Search.Call(t.Context(), g.Agent, gate.SearchQuery{Words: "word", Limit: c.limit})
		must(t, err)
		if past := c.messages > c.want; len(read.Messages) != c.want || len(found.Messages) != c.want || read.Truncated != past || found.Truncated != past {
			t.Fatalf("%+v: read %d, truncated %v; found %d, truncated %v", c, len(read.Messages), read.Truncated, len(found.Messages), found.Truncated)
		}
		rest, err := api.Read.Call(t.Context(), g.Agent, gate.ReadQuery{Sender: friend, Before: read.Messages[0].ID})
		if must(t, err); len(rest.Messages) != c.messages-c.want {
			t.Errorf("%+v: going on gives %d", c, len(rest.Messages))
		}
	}
	_, err := api.Read.Call(t.Context(), g.Agent, gate.ReadQuery{Sender: friend, Limit: 501})
	refused(t, err, fault.Invalid, "1 to 500")
	_, err = api.Search.Call(t.Context(), g.Agent, gate.SearchQuery{Words: "word", Limit: 501})
	refused(t, err, fault.Invalid, "1 to 500")
}

func TestLimitOfOneMessagesText(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	g.Allow(imessage, friend, policy.Plain)
	full := strings.Repeat("😀", 100_000)
	g.Messages.Add(sim.Message{From: friend, Text: full, At: time.Now().Add(-time.Minute)})
	g.Messages.Add(sim.Message{From: friend, Text: full + "!"})
	read, err := api.Read.Call(t.Context(), g.Agent, gate.ReadQuery{Sender: friend})
	must(t, err)
	at, past := read.Messages[0], read.Messages[1]
	rest, err := api.Message.Call(t.Context(), g.Agent, gate.MessageQuery{ID: past.ID, Offset: past.NextOffset})
	if must(t, err); at.Text != full || at.Truncated || past.Text != full || !past.Truncated || rest.Text != "!" {
		t.Errorf("truncated %v and %v, with the rest %.20q", at.Truncated, past.Truncated, rest.Text)
	}

	if _, err = api.Send.Call(t.Context(), g.Agent, gate.Sending{Recipient: stranger, Text: full}); !api.ProblemOf(err).Held() {
		t.Errorf("sending the longest text: %v", err)
	}
	_, err = api.Send.Call(t.Context(), g.Agent, gate.Sending{Recipient: stranger, Text: full + "!"})
	refused(t, err, fault.TooLarge, "100000 characters")
}

func TestLimitOfAnUpload(t *testing.T) {
	if testing.Short() {
		t.Skip("it writes 200 MB")
	}
	t.Parallel()
	g := gatetest.New(t)
	path := filepath.Join(g.Dir, "video.mov")
	must(t, os.WriteFile(path, nil, 0o600))
	must(t, os.Truncate(path, 100_000_001))
	run(t, g, 1, "send", stranger, "--file", path)
	// A stream does not say its length beforehand.
	file, err := os.Open(path)
	must(t, err)
	defer func() { must(t, file.Close()) }()
	_, err = g.Agent.Upload(t.Context(), "video.mov", io.MultiReader(file))
	refused(t, err, fault.TooLarge, "100 MB")
	if left, err := os.ReadDir(g.Home.Path("outbox")); err != nil || len(left) > 0 {
		t.Errorf("a refused file left %v, %v", left, err)
	}
	must(t, os.Truncate(path, 100_000_000))
	run(t, g, 3, "send", stranger, "--file", path)
}

func TestLimitOfARequestsBody(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	const frame = len(`{"sender":"` + friend + `","name":"Ann"}` + "\n")
	g.Allow(imessage, friend, policy.Plain)
	padded := gate.LabelChange{Sender: friend, Name: "Ann" + strings.Repeat(" ", 512<<10-frame)}
	_, err := api.Label.Call(t.Context(), g.Agent, padded)
	must(t, err)
	padded.Name += " "
	_, err = api.Label.Call(t.Context(), g.Agent, padded)
	refused(t, err, fault.TooLarge, "512 KiB")
}

func TestLimitOfPendingRequests(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	// All are made in one instant, which must not confuse the pages of the list.
	now := time.Now()
	g.Hub.Now = func() time.Time { return now }
	ask := func(agent *api.Client, n int) (gate.Asked, error) {
		return api.Ask.Call(t.Context(), agent, gate.Asking{Senders: []string{fmt.Sprintf("p%d@example.com", n)}})
	}
	var ids []string
	for n := range 50 {
		asked, err := ask(g.Agent, n)
		must(t, err)
		ids = append(ids, asked.Request.ID)
	}
	_, err := ask(g.Agent, 50)
	refused(t, err, fault.Throttled, "50 requests")
	_, err = api.Send.Call(t.Context(), g.Agent, gate.Sending{Recipient: stranger, Text: "hi"})
	refused(t, err, fault.Throttled, "50 requests")
	if again, err := ask(g.Agent, 0); err != nil || again.Request.ID != ids[0] {
		t.Errorf("asking for the same again: %+v, %v", again, err)
	}
	theirs, err := ask(g.Agent.As(g.AddAgent("other")), 50)
	must(t, err)

	var listed []string
	for q, more := (gate.RequestsQuery{Limit: 10}), true; more; {
		page, err := api.Requests.Call(t.Context(), g.Agent, q)
		must(t, err)
		for _, r := range page.Requests {
			listed, q.Before = append(listed, r.ID), r.ID
		}
		more = page.Truncated
	}
	if !slices.Equal(slices.Sorted(slices.Values(listed)), slices.Sorted(slices.Values(ids))) {
		t.Errorf("the pages list %q, want %q", listed, ids)
	}
	_, err = api.Requests.Call(t.Context(), g.Agent, gate.RequestsQuery{Before: theirs.Request.ID})
	refused(t, err, fault.NotFound, "no such request")

	g.Decide(ids[0], hub.Decision{})
	_, err = ask(g.Agent, 50)
	must(t, err)
}

func TestLimitOfSendsWithoutAsking(t *testing.T) {
	for _, c := range []struct {
		name, to, other string
		most            int
		apart, window   time.Duration
	}{
		{"a minute", friend, sim.OwnerPhone, 30, time.Second, time.Minute},
		{"a day", friend, sim.OwnerPhone, 300, time.Minute, 24 * time.Hour},
		{"to the owner", sim.OwnerPhone, friend, 120, time.Second, 5 * time.Minute},
	} {
		t.Run(c.name, func(t *testing.T) {
			if testing.Short() && c.most > 30 {
				t.Skip("it spends its time waiting for the disk")
			}
			t.Parallel()
			g := gatetest.New(t)
			g.Allow(imessage, friend, policy.Plain)
			// A send that fails counts too, and with no osascript it fails at once.
			g.Configure(func(cfg *config.Config) { cfg.Channels[0].Osascript = filepath.Join(g.Dir, "absent") })
			// Well after the rule, so that the first send is stamped with this very time.
			start := time.Now().Add(time.Second)
			now := start
			g.Hub.Now = func() time.Time { return now }
			send := func(agent *api.Client, to string, want hub.Status) {
				t.Helper()
				_, err := api.Send.Call(t.Context(), agent, gate.Sending{Recipient: to, Text: now.String()})
				if got := api.ProblemOf(err); got.Status != string(want) {
					t.Fatalf("%s after the first, a send to %s is %s, want %s: %v", now.Sub(start), to, got.Status, want, err)
				}
			}
			for range c.most {
				send(g.Agent, c.to, hub.Failed)
				now = now.Add(c.apart)
			}
			send(g.Agent, c.to, hub.Pending)
			send(g.Agent, c.other, hub.Failed)
			send(g.Agent.As(g.AddAgent("other")), c.to, hub.Failed)
			now = start.Add(c.window - time.Millisecond)
			send(g.Agent, c.to, hub.Pending)
			now = start.Add(c.window)
			send(g.Agent, c.to, hub.Failed)
		})
	}
}
