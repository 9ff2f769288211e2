package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
)

func init() { register("tags", tags) }

const (
	// tagChats is enough chats that none reaches its cap on replies.
	tagChats = 50
	// settlingMS is how long the router lets Messages correct a row that would command.
	// A text without a link waits longer, for one, so each request here has its link.
	settlingMS = 300
)

// tagged is a service whose runtime and osascript say when they start and end.
type tagged struct {
	gate
	db      *sim.DB
	service *server
	steps   chan sighting
	turns   int
}

// tags follows the service's memory over 25 turns a run, which by default is
// 1,000. Then, in chats with a full context and memory, it compares our own time
// in a turn with the delay of a poller which looks once a second.
func tags(l *lab) (err error) {
	t := &tagged{}
	if t.db, err = l.writableDatabase(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.db.Close()) }()
	if err := t.start(l); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.service.stop()) }()

	fmt.Println("| Turns so far | Resident MB |\n|---|---|")
	for round := range l.runs {
		if err := t.together(tagChats / 2); err != nil {
			return err
		}
		if round == 0 || (round+1)%max(1, l.runs/5) == 0 {
			size, err := t.service.residentMB()
			if err != nil {
				return err
			}
			fmt.Printf("| %d | %.1f |\n", t.turns, size)
		}
	}

	polled, stop := make(chan sighting, 10*l.runs), make(chan struct{})
	defer close(stop)
	if err := poll(t.db.Path(), polled, stop); err != nil {
		return err
	}
	var before, after, own, poller []float64
	for range l.runs {
		time.Sleep(rand.N(time.Second))
		guid, committed := t.summon()
		at, err := t.await(3)
		if err != nil {
			return err
		}
		in, out := at[0].Sub(committed).Seconds()*1000-settlingMS, at[2].Sub(at[1]).Seconds()*1000
		before, after, own = append(before, in), append(after, out), append(own, in+out)
		for s := range polled {
			if s.err != nil {
				return s.err
			} else if s.guid == guid {
				poller = append(poller, s.at.Sub(committed).Seconds()*1000)
				break
			}
		}
	}
	fmt.Println("\n| Apart from 300 ms of settling | Median, ms | 95th percentile | To the poller |\n|---|---|---|---|")
	for _, row := range []struct {
		name string
		ms   []float64
	}{{"Commit to the runtime's start", before}, {"Its exit to osascript's start", after}, {"Both", own}, {"A one-second poller's delay", poller}} {
		fmt.Printf("| %s | %.0f | %.0f | %.3f |\n", row.name, quantile(row.ms, 0.5), quantile(row.ms, 0.95), quantile(row.ms, 0.5)/quantile(poller, 0.5))
	}
	return t.delivered()
}

func chatNumber(n int) string { return fmt.Sprintf("+131255501%02d", n%tagChats) }

func (t *tagged) start(l *lab) error {
	pipe := filepath.Join(l.dir, "steps")
	if _, err := output(exec.Command("mkfifo", pipe)); err != nil {
		return err
	}
	// Open for writing too, it does not end when a script does.
	steps, err := os.OpenFile(pipe, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	t.steps = make(chan sighting, 4*tagChats)
	go func() {
		for lines := bufio.NewScanner(steps); lines.Scan(); {
			t.steps <- sighting{at: time.Now()}
		}
	}()
	messages, err := sim.Install(t.db.Path())
	if err != nil {
		return err
	}
	step := fmt.Sprintf("echo >>'%s'\n", pipe)
	const answer = `{"type":"result","subtype":"success","structured_output":{"reply":"Here is an answer.","summary":"People ask, and I answer."}}`
	runtime, osascript := filepath.Join(l.dir, "claude"), filepath.Join(l.dir, "osascript")
	if err := errors.Join(
		os.WriteFile(runtime, []byte("#!/bin/sh\n"+step+"cat >/dev/null\necho '"+answer+"'\n"+step), 0o700),
		os.WriteFile(osascript, []byte("#!/bin/sh\n"+step+"exec '"+messages+`' "$@"`+"\n"), 0o700),
	); err != nil {
		return err
	}
	if t.gate, err = l.newGate(t.db.Path()); err != nil {
		return err
	}
	allow := []string{"allow", "--command", "chat"}
	t.db.Batch(func() {
		for n := range tagChats {
			allow = append(allow, chatNumber(n))
			t.db.Add(sim.Message{To: chatNumber(n), Text: "Hello"})
		}
	})
	for _, args := range [][]string{allow, {"channels", "add", "imessage", "--osascript", osascript},
		{"tags", "add", "helper", "--runtime", "claude", "--runtime-path", runtime, "--no-probe"}} {
		if _, err := t.asOwner(args...); err != nil {
			return err
		}
	}
	t.service, err = startServer(t.command("serve", "--bind", "127.0.0.1", "--port", "0"))
	return err
}

func (t *tagged) summon() (guid string, committed time.Time) {
	t.db.Batch(func() {
		guid = t.db.Add(sim.Message{From: chatNumber(t.turns), Text: "@helper what do you make of https://example.com/news?"}).GUID
		committed = time.Now()
	})
	t.turns++
	return guid, committed
}

func (t *tagged) together(turns int) error {
	t.db.Batch(func() {
		for range turns {
			t.summon()
		}
	})
	if _, err := t.await(3 * turns); err != nil {
		return err
	}
	return t.delivered()
}

// await returns the times of the next steps: a runtime's start, its end, and osascript's start.
func (t *tagged) await(steps int) (at []time.Time, _ error) {
	for range steps {
		select {
		case s := <-t.steps:
			at = append(at, s.at)
		case <-time.After(time.Minute):
			return nil, errors.Join(t.db.Err(), t.delivered(), errors.New("a turn stalled"))
		}
	}
	return at, nil
}

// delivered waits until every turn is, so that a quick failure cannot pass for speed.
func (t *tagged) delivered() error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		var status struct {
			Tags [1]struct{ Turns struct{ Delivered int } }
		}
		out, err := output(t.command("status"))
		if err = errors.Join(err, json.Unmarshal(out, &status)); err != nil || status.Tags[0].Turns.Delivered == t.turns {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("not all %d turns were delivered: %s", t.turns, out)
		}
	}
}
