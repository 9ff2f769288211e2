//go:build linux

package trial

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// realWork must all have happened before the faults end, or the checks prove nothing.
var realWork = []string{
	"releases to http", "releases to socket", "releases to cli", "releases to mcp", "releases to watch", "releases to " + tagName,
	"texts sent", "approved drafts carried out", "answers of the tag", "revocations", "pauses", "denials", "attempts to widen",
	"calls refused for a full disk", "calls failed by the mail provider", "files found with a draft or a tag's memory",
}

func TestThePromisesHoldUnderFaults(t *testing.T) {
	w := newWorld(t)
	defer func() { t.Logf("seed %d:%s", *seed, w.summary()) }()
	w.start(true)
	doors := []door{w.httpDoor(), w.socketDoor(), w.mcpDoor(), w.cliDoor()}

	var agents, streams sync.WaitGroup
	var told, replies sync.Map
	listening, hangUp := context.WithCancel(t.Context())
	defer func() {
		w.end()
		hangUp()
		s := w.service.Load()
		s.Kill()
		agents.Wait()
		if streams.Wait(); t.Failed() {
			t.Logf("the last service's log: %.4000s", s.Log())
		}
	}()
	streams.Go(func() { w.watch(listening, &told) })
	streams.Go(func() { w.attend(listening, &replies) })
	for i, by := range doors {
		// The dearer doors would otherwise take all the processor's time.
		pause := map[string]time.Duration{"mcp": 10 * time.Millisecond, "cli": 200 * time.Millisecond}[by.name]
		agents.Go(func() { w.work(by, diceOf(1+i), pause) })
	}

	w.inflict(diceOf(0))
	w.end()
	w.restart(false)
	agents.Wait()
	w.checkRecovery(doors, &told, &replies)
	hangUp()
	streams.Wait()
	w.checkWhatIsLeft()
}

// inflict deals rounds of every fault, and kills, until there have been enough of them and of operations.
func (w *world) inflict(d dice) {
	wanted, killings := *operations, max(*kills, 1)
	if testing.Short() {
		wanted, killings = wanted/4, max(killings/4, 1)
	}
	names := slices.Sorted(maps.Keys(faults))
	// There is one other fault for each kill, and at least one of each kind.
	stretch := wanted / (killings + max(killings, len(names)))
	meanwhile := func() {
		goal := w.counted(answered) + 1 + stretch/2 + d.IntN(stretch+1)
		w.until("the gate answers", func() bool { return w.counted(answered) >= goal })
	}
	enough := time.Now()
	for round := 0; ; round++ {
		d.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		for _, name := range names {
			faults[name](w, d, round, meanwhile)
			w.count("faults: " + name)
			if w.counted("faults: kill") < killings {
				meanwhile()
				w.restart(d.oneIn(2))
			}
			w.checkAll()
		}
		if w.counted(answered) < wanted || w.counted("faults: kill") < killings {
			enough = time.Now()
			continue
		}
		lacking := slices.DeleteFunc(slices.Clone(realWork), func(what string) bool { return w.counted(what) > 0 })
		if len(lacking) == 0 {
			return
		} else if time.Since(enough) > patience {
			w.t.Fatalf("the trial had no %s", strings.Join(lacking, ", no "))
		}
	}
}

func (w *world) checkAll() {
	w.checkEffects()
	w.checkRules()
	w.checkStored()
}

const patience = 2 * time.Minute

// until waits for something, and ends the trial if a promise has been broken.
func (w *world) until(what string, happened func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(patience); !w.t.Failed(); time.Sleep(10 * time.Millisecond) {
		if happened() {
			return
		} else if time.Now().After(deadline) {
			w.t.Errorf("it never happened that %s", what)
		}
	}
	w.t.FailNow()
}
