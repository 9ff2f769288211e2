package promises

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/cli"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/mcp/mcptest"
	"github.com/whogoes/whogoes/internal/policy"
)

// lastWords are in the last message of a mailbox, where watching it can end.
const lastWords = "that is all"

// beginWatching gives the local agent a cursor for each door.
func beginWatching(t *testing.T, g *gatetest.Gate) {
	for _, door := range doors {
		gatetest.Listen(t, g.Agent, gate.WatchQuery{Cursor: door}).Close()
	}
}

// watchedByEveryDoor returns every event since beginWatching.
func watchedByEveryDoor(t *testing.T, g *gatetest.Gate) []string {
	var printed untilLastWords
	if code := cli.Main([]string{"watch", "--cursor", "CLI"}, strings.NewReader(""), &printed, t.Output()); code != 0 {
		t.Fatalf("watch: exit %d, %s", code, printed.String())
	}
	client := api.Socket(g.Home.Socket())
	defer client.HangUp()

	var streamed untilLastWords
	stream := gatetest.Listen(t, client, gate.WatchQuery{Cursor: "HTTP"})
	for !streamed.ended() {
		e := stream.Next()
		fmt.Fprint(&streamed, len(e.ID))
		_ = json.NewEncoder(&streamed).Encode(e) // it fails at the last words
	}

	var returned untilLastWords
	tools := mcptest.InProcess(t, client)
	for news := (gate.News{}); !returned.ended(); {
		text, _ := tools.Text("wait_for_messages", gate.NextQuery{Cursor: "MCP", Ack: news.Receipt})
		if news = (gate.News{}); json.Unmarshal([]byte(text), &news) != nil || len(news.Events) == 0 {
			t.Fatalf("waiting gave %s", text)
		}
		returned.WriteString(text)
	}
	return []string{printed.String(), streamed.String(), returned.String()}
}

// untilLastWords is a pipe whose reader leaves once it has had the last words.
type untilLastWords struct{ bytes.Buffer }

func (u *untilLastWords) ended() bool { return strings.Contains(u.String(), lastWords) }

func (u *untilLastWords) Write(p []byte) (int, error) {
	if u.Buffer.Write(p); u.ended() {
		return 0, syscall.EPIPE
	}
	return len(p), nil
}

func TestRevocationReachesAnOpenStream(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	base := g.Serve()
	for _, c := range []struct {
		revoke []string
		// ends is how the stream ends, with no message to prompt it. Otherwise it goes on, with so many knocks.
		ends   fault.Kind
		knocks int
	}{
		{revoke: []string{"block", friend}},
		{revoke: []string{"remove", friend}, knocks: 1},
		{revoke: []string{"pause"}, ends: fault.Refused},
		{revoke: []string{"agents", "set", "laptop", "--scopes", "ask", "--password-stdin"}, ends: fault.Refused},
		{revoke: []string{"agents", "remove", "laptop"}, ends: fault.Unauthorized},
	} {
		g.Allow(imessage, friend, policy.Plain)
		must(t, g.Account.SetPaused(t.Context(), gatetest.Owner, false))
		stream := gatetest.Listen(t, api.Remote(base).As(g.AddAgent("laptop", "read", "ask")), gate.WatchQuery{})
		g.Messages.Add(sim.Message{From: friend, Text: "hello"})
		stream.Expect("message", "hello")

		if run(t, g, 0, c.revoke...); c.ends != "" {
			if err := stream.End(); fault.KindOf(err) != c.ends {
				t.Errorf("after %v, the stream ended with %v", c.revoke, err)
			}
			continue
		}
		g.Messages.Add(sim.Message{From: friend, Text: "private"})
		g.Messages.Add(sim.Message{From: stranger, Text: "private"})
		for range c.knocks {
			stream.Expect("knock", "")
		}
		if k := stream.Expect("knock", "").Knock; k.Sender != stranger {
			t.Errorf("after %v, got %+v", c.revoke, k)
		}
		stream.Close()
	}
}

func TestRevocationReachesWhatAStreamHasYetToSend(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	g.Allow(imessage, friend, policy.Plain)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var got []string
	must(t, g.Gate.Watch(ctx, gate.LocalCaller(), gate.WatchQuery{}, func(e gate.WatchEvent) error {
		switch got = append(got, e.Event); len(got) {
		case 1:
			g.Messages.Add(sim.Message{From: friend, Text: "hello"})
			g.Messages.Add(sim.Message{From: friend, Text: "private"})
		case 2:
			run(t, g, 0, "remove", friend)
		default:
			stop()
		}
		return nil
	}))
	if strings.Join(got, " ") != "ready message knock" {
		t.Errorf("got %v", got)
	}
}

func TestAnEventThatCannotBeRecordedIsNotSent(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	g.Allow(imessage, friend, policy.Plain)
	stream := gatetest.Listen(t, g.Agent, gate.WatchQuery{Cursor: "inbox"})
	inHub(fullTrail)(t, g)
	g.Messages.Add(sim.Message{From: friend, Text: "hello"})
	if err := stream.End(); fault.KindOf(err) != fault.Unavailable {
		t.Errorf("the stream ended with %v", err)
	}
	inHub("DROP TRIGGER full")(t, g)
	gatetest.Listen(t, g.Agent, gate.WatchQuery{Cursor: "inbox"}).Expect("message", "hello")
}
