package api_test

import (
	"bufio"
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
)

// stream opens a stream, and returns a function that reads its next frame, or
// an empty one if it has ended cleanly.
func (c caller) stream(target string) func() answer {
	c.t.Helper()
	return c.streamBy(http.MethodGet, target)
}

func (c caller) streamBy(method, target string) func() answer {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	c.t.Cleanup(cancel)
	r, err := http.NewRequestWithContext(ctx, method, c.url+target, nil)
	check(c.t, err)
	r.Header = c.header
	response, err := c.transport.RoundTrip(r) //nolint:bodyclose // cancelling closes it
	check(c.t, err)
	lines := bufio.NewScanner(response.Body)
	return func() answer {
		c.t.Helper()
		a := answer{c.t, method + " " + target, response.StatusCode, response.Header, ""}
		for lines.Scan() && (lines.Text() != "" || a.body == "") {
			if line := lines.Text(); line != "" && line[0] != ':' {
				a.body += line + "\n"
			}
		}
		check(c.t, lines.Err())
		return a
	}
}

func (a answer) eventID() string { return strings.Fields(a.body)[1] }

func TestAStreamResumesAfterTheLastEventsID(t *testing.T) {
	s := serve(t)
	events := s.stream("/watch")
	events().is(200, `data: {"event":"ready"}`)
	s.Messages.Add(sim.Message{From: ann, Text: "one\n\ndata: <forged>"})
	s.Messages.Add(sim.Message{From: ann, Text: "two"})
	id := events().is(200, `"one\n\ndata: <forged>"`).eventID()

	resuming := s.caller
	resuming.header = s.header.Clone()
	resuming.header.Set("Last-Event-ID", id)
	for _, events := range []func() answer{resuming.stream("/watch"), s.stream("/watch?after=" + id)} {
		events().is(200, `"ready"`)
		events().is(200, `"two"`)
	}
	s.as(s.AddAgent("other")).do("GET /watch?after="+id).is(400, "not the id of an event")
	s.do("GET /watch?after="+id[:100]).is(400, "not the id of an event")
	s.do("GET /watch?cursor=my%20inbox").is(400, "without spaces")
	s.do("GET /watch?channel=fax").is(501)
	s.do(`POST /watch/next {"wait":51}`).is(400, "50 seconds")
}

func TestAStreamOutlivesTheServersDeadlines(t *testing.T) {
	s := serve(t)
	const limit = 50 * time.Millisecond
	server := httptest.NewUnstartedServer(s.API.Network())
	server.Config.WriteTimeout = limit
	server.Start()
	t.Cleanup(server.Close)
	hasty := s.caller
	hasty.url = server.URL
	events := hasty.stream("/watch?channel=imessage")
	events().is(200, `"ready"`)
	time.Sleep(2 * limit)
	s.Messages.Add(sim.Message{From: ann, Text: "later"})
	events().is(200, `"later"`)
}

func TestWatchingEndsCleanlyWhenTheServiceStops(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	token := g.AddAgent("bot")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ready, ended := make(chan string), make(chan error, 1)
	go func() {
		ended <- g.App.Serve(ctx, config.Serve{Bind: "127.0.0.1"}, func(l app.Listening) { ready <- l.Direct() })
	}()
	url := <-ready
	events := caller{t, &http.Transport{}, url, nil}.as(token).stream("/watch")
	events().is(200, `"ready"`)
	waited := make(chan error)
	go func() {
		_, err := api.Next.Call(t.Context(), api.Remote(url).As(token), gate.NextQuery{})
		waited <- err
	}()
	for begun := 0; begun < 2; time.Sleep(10 * time.Millisecond) {
		entries, err := g.Account.Audit(t.Context(), hub.AuditQuery{Actor: "bot", Limit: 10})
		check(t, err)
		begun = len(entries)
	}

	stop()
	if last := events(); last.body != "" {
		t.Errorf("the stream ended with %s", last.body)
	}
	if err := <-waited; fault.KindOf(err) != fault.Unavailable || !strings.Contains(err.Error(), "is stopping") {
		t.Errorf("the wait ended with %v", err)
	}
	check(t, <-ended)
}
