package gate_test

import (
	"context"
	"iter"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
)

func feedOf(t *testing.T, g *gatetest.Gate) (next func(want sim.Row) gate.Arrival, stop func()) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	t.Cleanup(cancel)
	pull, stop := iter.Pull2(g.Gate.Feed(ctx, imessage, "router"))
	return func(want sim.Row) gate.Arrival {
		t.Helper()
		a, err, _ := pull()
		if err != nil || a.ID != want.GUID {
			t.Fatalf("got %+v, %v; want row %d", a, err, want.ID)
		}
		return a
	}, stop
}

func TestFeedYieldsEveryNewMessageOnce(t *testing.T) {
	g := gatetest.New(t)
	g.Messages.Add(sim.Message{From: friend, Text: "before"})
	next, stop := feedOf(t, g)
	knock := g.Messages.Add(sim.Message{From: stranger, Text: "hello"})
	g.Messages.React(knock, sim.Love, sim.Message{From: stranger})
	note := g.Messages.NoteToSelf(sim.EmptySentAndCopy, sim.Message{Text: "@helper hi"})
	sent := g.Messages.Add(sim.Message{To: friend, Text: "@helper hi"})
	if a := next(knock); a.Self || a.CatchUp || a.Author != stranger {
		t.Errorf("a stranger's message: %+v", a)
	}
	if a := next(note); !a.Self || !a.FromMe {
		t.Errorf("a note to self: %+v", a)
	}
	if a := next(sent); a.Self || !a.FromMe {
		t.Errorf("a sent message: %+v", a)
	}
	stop() // with the last still in hand

	away := g.Messages.Add(sim.Message{From: friend, Text: "meanwhile", At: time.Now().Add(-30 * time.Minute)})
	next, stop = feedOf(t, g)
	defer stop()
	if !next(sent).CatchUp || !next(away).CatchUp {
		t.Error("what came during downtime is not marked")
	}
	if next(g.Messages.Add(sim.Message{From: friend, Text: "live"})).CatchUp {
		t.Error("a live message is marked as caught up on")
	}
}

func TestSettledSeesCorrections(t *testing.T) {
	g := gatetest.New(t)
	next, stop := feedOf(t, g)
	defer stop()
	row := g.Messages.Add(sim.Message{To: friend, Text: "@helper hi"})
	a := next(row)
	g.Messages.Set(row, sim.Columns{"is_from_me": false})
	if now := ok(g.Gate.Settled(t.Context(), imessage, a))(t); !a.FromMe || now.FromMe || now.Author != friend {
		t.Errorf("%+v settled as %+v", a, now)
	}
	g.Messages.Delete(row)
	fails(g.Gate.Settled(t.Context(), imessage, a))(t, fault.NotFound)
}
