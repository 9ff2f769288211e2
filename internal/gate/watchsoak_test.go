package gate_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/policy"
)

var soakSeed = flag.Uint64("soak-seed", 1, "the seed of the long run of watch")

// tally is all that one named cursor has been told.
type tally struct {
	cursor         string
	random         *rand.Rand
	texts          map[string]int
	knocks, visits int
	last           string
}

var errLeaving = errors.New("the listener leaves")

// visit listens for some events or until the gate stops, and goes on next time by
// its last id or by its cursor.
func (l *tally) visit(ctx context.Context, g *gate.Gate) error {
	q, stay := gate.WatchQuery{Cursor: l.cursor, After: l.last}, 1+l.random.IntN(400)
	if l.visits++; l.last != "" && l.random.IntN(2) == 0 {
		if _, err := g.Acknowledge(context.WithoutCancel(ctx), local, gate.Acknowledgement{Cursor: l.cursor, ID: l.last}); err != nil {
			return err
		}
		q.After = ""
	}
	err := g.Watch(ctx, local, q, func(e gate.WatchEvent) error {
		if stay--; stay < 0 {
			return errLeaving // and this one was sent, but never received
		}
		line, err := api.Marshal(e)
		switch l.last = e.ID; {
		case err != nil, strings.Contains(string(line), "secret"), e.Event == "gap", e.Event == "error":
			return errors.Join(err, fmt.Errorf("got %s", line))
		case e.Event == "message":
			l.texts[e.Message.Text]++
		case e.Event == "knock":
			l.knocks++
		}
		if l.texts["the end"] > 0 {
			return errLeaving
		}
		return nil
	})
	if errors.Is(err, errLeaving) {
		return nil
	}
	return err
}

// story writes messages as Messages does, and knows what a listener should get.
type story struct {
	db       *sim.DB
	random   *rand.Rand
	texts    map[string]bool
	knocks   int
	unjoined []sim.Row
	// clock spreads the dates over minutes, since reading a message looks through the next ten seconds for its preview.
	clock time.Time
}

func (s *story) write(n int) {
	m := []sim.Message{
		{From: friend}, {From: friend}, {To: friend}, {From: friend, Group: "chat1"},
		{From: stranger}, {From: stranger, Group: "chat1"}, {From: friend, Group: "chat2"}, {From: friend, Service: "SMS"},
	}[s.random.IntN(8)]
	if m.From != stranger && m.Group != "chat2" && m.Service == "" {
		m.Text = fmt.Sprint("message ", n)
		s.texts[m.Text] = true
	} else {
		m.Text = fmt.Sprint("secret ", n)
		s.knocks++
	}
	s.clock = s.clock.Add(60 * time.Millisecond)
	m.At = s.clock
	m.Unjoined = s.random.IntN(10) == 0
	// Each statement commits apart, so every row is staged for a moment.
	row := s.db.Add(m)
	switch chance := s.random.IntN(100); {
	case m.Unjoined:
		s.unjoined = append(s.unjoined, row)
	case chance < 3:
		s.db.Edit(row, m.Text)
	case chance < 6:
		s.db.React(row, sim.Like, sim.Message{From: m.From, To: m.To, Group: m.Group, Service: m.Service, At: m.At})
	case chance < 8:
		m.Text, m.At = "secret history", time.Now().Add(-time.Duration(24+n)*time.Hour)
		s.db.Add(m)
	case chance < 9:
		s.db.Exec("PRAGMA wal_checkpoint(PASSIVE)")
	case chance < 14:
		s.join()
	}
}

func (s *story) join() {
	s.random.Shuffle(len(s.unjoined), func(i, j int) { s.unjoined[i], s.unjoined[j] = s.unjoined[j], s.unjoined[i] })
	for _, row := range s.unjoined {
		s.db.Join(row)
	}
	s.unjoined = nil
}

func TestALongRunLosesRepeatsAndLeaksNothing(t *testing.T) {
	t.Parallel()
	messages, lives := 10_000, 10
	if testing.Short() {
		messages = 500
	}
	g := gatetest.New(t)
	g.Allow(imessage, friend, policy.Plain)
	g.Allow(imessage, address.OfGroup("chat1"), policy.Plain)
	s := &story{db: g.Messages, random: rand.New(rand.NewPCG(*soakSeed, 0)), texts: map[string]bool{"the end": true}, clock: time.Now().Add(-10 * time.Minute)}
	var listeners []*tally
	for i := range uint64(3) {
		l := &tally{cursor: fmt.Sprint("listener-", i), random: rand.New(rand.NewPCG(*soakSeed, 1+i)), texts: map[string]int{}}
		gatetest.Listen(t, g.Agent, gate.WatchQuery{Cursor: l.cursor}).Close()
		listeners = append(listeners, l)
	}

	// Each life is a new gate on the same folder, and some listeners sit it out.
	for life := 1; life <= lives; life++ {
		running := ok(app.Open(t.Context(), &config.Home{Dir: g.Home.Dir}, slog.New(slog.DiscardHandler)))(t)
		ctx, stop := context.WithTimeout(t.Context(), 5*time.Minute)
		var listening sync.WaitGroup
		for _, l := range listeners {
			if life < lives && s.random.IntN(4) == 0 {
				continue
			}
			listening.Go(func() {
				for ctx.Err() == nil && l.texts["the end"] == 0 && !t.Failed() {
					if err := l.visit(ctx, running.Gate); err != nil {
						t.Errorf("%s: %v", l.cursor, err)
					}
				}
			})
		}
		for n := range messages / lives {
			s.write(life*messages + n)
		}
		if life == lives {
			s.join()
			g.Messages.Add(sim.Message{From: friend, Text: "the end"})
			listening.Wait()
		}
		stop()
		listening.Wait()
		if err := errors.Join(running.Close(), g.Messages.Err()); err != nil {
			t.Fatal(err)
		}
	}

	for _, l := range listeners {
		t.Logf("%s had %d messages and %d knocks in %d visits", l.cursor, len(l.texts), l.knocks, l.visits)
		if l.knocks != s.knocks || len(l.texts) != len(s.texts) {
			t.Errorf("%s should have had %d messages and %d knocks", l.cursor, len(s.texts), s.knocks)
		}
		for text := range s.texts {
			if l.texts[text] != 1 {
				t.Fatalf("%s had %q %d times", l.cursor, text, l.texts[text])
			}
		}
	}
}
