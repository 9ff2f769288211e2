package link_test

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/terminal/link"
	"github.com/whogoes/whogoes/internal/testenv"
)

func TestMain(m *testing.M) { gatetest.Main(m) }

var must = testenv.Check

// attach runs a link until the test ends, and returns a function that waits for its next message.
func attach(t *testing.T, g *gatetest.Gate, sips string) (*link.Link, func() link.Event) {
	l := link.New(func(context.Context) (*api.Client, error) { return api.Socket(g.Home.Socket()), nil }, "/code/shop")
	l.Sips = sips
	events, ended := make(chan link.Event, 100), make(chan error)
	go func() { ended <- l.Run(t.Context(), func(e link.Event) { events <- e }) }()
	t.Cleanup(func() { must(t, <-ended) })
	next := func(kind string) link.Event {
		t.Helper()
		for {
			select {
			case e := <-events:
				if e.Event.Event == kind {
					return e
				}
			case <-time.After(time.Minute):
				t.Fatalf("no %s came", kind)
			}
		}
	}
	next("registered")
	return l, func() link.Event { return next("message") }
}

func TestAMessageIsGivenOnceAcrossTheGatesRestart(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	g.AllowTerminals()
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- g.App.Serve(ctx, config.Serve{Bind: "127.0.0.1"}, func(app.Listening) {}) }()
	l, next := attach(t, g, "")
	g.Note("one")
	one := next()
	stop()
	must(t, <-ended)
	must(t, l.Acknowledge(t.Context(), one.Message.ID))
	g.Note("two")

	g.Serve()
	two := next()
	if two.Message.Text != "two" || two.Terminal.Name != "shop-1" {
		t.Fatalf("got %+v", two)
	}
	must(t, l.Acknowledge(t.Context(), two.Message.ID))
	state, err := os.ReadFile(g.Home.Path("terminals.json"))
	if must(t, err); strings.Contains(string(state), `"waiting"`) || len(g.Sends()) > 0 {
		t.Errorf("sent %q, and kept %s", g.Texts(), state)
	}
}

func TestAHEICPictureIsConverted(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in for sips is a shell script")
	}
	g := gatetest.New(t)
	g.AllowTerminals()
	g.Serve()
	sips := filepath.Join(g.Dir, "sips")
	must(t, os.WriteFile(sips, []byte("#!/bin/sh\n[ \"$1 $2 $3 $5\" = '-s format jpeg --out' ] || exit 1\nif grep -q heic \"$4\"; then printf jpeg >\"$6\"; fi\n"), 0o700))
	_, next := attach(t, g, sips)
	g.Messages.NoteToSelf(sim.SentOnly, sim.Message{Text: "What is this?", Files: []sim.File{
		{Name: "-IMG 1.HEIC", Data: []byte("heic")}, {Name: "broken", Type: "image/heic", Data: []byte("?")},
	}})
	e := next()
	good, broken := e.Files[0], e.Files[1]
	if data, _ := os.ReadFile(good.Path); string(data) != "jpeg" || good.Type != "image/jpeg" || !strings.Contains(e.Prompt, good.Path) {
		t.Errorf("got %+v, with the prompt %q", good, e.Prompt)
	}
	if data, _ := os.ReadFile(broken.Path); string(data) != "?" || !strings.Contains(broken.Error, "could not convert") {
		t.Errorf("got %+v", broken)
	}
}
