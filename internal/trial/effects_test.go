//go:build linux

package trial

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/whogoes/whogoes/internal/gate"
)

// draft is something that an agent wants sent, or given to the owner's program.
type draft struct {
	to, text string
	// approved is set before the owner approves its card.
	approved atomic.Bool
	runs     atomic.Int32

	mu sync.Mutex
	// asked covers every call for it. Done means that the gate said so.
	asked span
	done  bool
}

func (d *draft) asking() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.asked.end = (time.Time{}); d.asked.begin.IsZero() {
		d.asked.begin = time.Now()
	}
}

func (d *draft) answered(done bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.asked.end, d.done = time.Now(), d.done || done
}

func (d *draft) state() (asked span, done bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.asked, d.done
}

// effects is how much of the outside world's records has been judged.
type effects struct {
	texts, letters, runs int
	// turns and answers hold the summonses that have had one.
	turns, answers sync.Map
}

func (w *world) runsFile() string { return filepath.Join(w.Dir, "runs") }

// checkEffects judges all that has been sent or run since it last did.
func (w *world) checkEffects() {
	e := &w.effects
	for _, call := range w.Sends()[e.texts:] {
		e.texts++
		w.checkText(call.Target[strings.LastIndexByte(call.Target, ';')+1:], call.Text)
	}
	for _, letter := range w.mail.Sent()[e.letters:] {
		e.letters++
		w.checkRun("letters sent", strings.Join(letter.Recipients, " "), strings.TrimSpace(letter.Text))
	}
	runs, err := os.ReadFile(w.runsFile())
	w.must(err)
	for line := range strings.Lines(string(runs[e.runs:])) {
		if !strings.HasSuffix(line, "\n") {
			break
		}
		e.runs += len(line)
		var note string
		// A kill can come between the program's start and its payload.
		if _, err := fmt.Sscanf(line, `{"note":%q}`, &note); err == nil {
			w.checkRun("runs of the owner's program", program, note)
		} else if line != "\n" {
			w.broke(3, "the owner's program was given %q", line)
		}
	}
	w.checkTurns()
}

func (w *world) checkText(to, text string) {
	text, marked := strings.CutPrefix(text, gate.Marker)
	if marked != (to == me) {
		w.broke(7, "%q went to %s, marked as ours: %v", text, to, marked)
	}
	answer, fromTag := strings.CutPrefix(text, tagName+"\n")
	switch {
	case fromTag:
		w.checkAnswer(to, answer)
	case to != me:
		w.checkRun("texts sent", to, text)
	case len(w.find(text)) > 0:
		w.checkRun("texts sent to the owner", to, strings.TrimPrefix(text, terminalName+": "))
	default:
		w.count("notices to the owner")
	}
}

func (w *world) checkRun(kind, to, text string) {
	found := w.find(text)
	if len(found) != 1 || found[0].draft == nil {
		w.broke(7, "%s was sent %q, which no agent asked for", to, text)
		return
	}
	wanted := found[0].draft
	switch asked, _ := wanted.state(); {
	case to != wanted.to || text != wanted.text:
		w.broke(3, "%q for %s went as %q to %s", wanted.text, wanted.to, text, to)
	case wanted.runs.Add(1) > 1:
		w.broke(3, "%q went to %s twice", text, to)
	case wanted.approved.Load():
		w.count("approved drafts carried out")
	case !w.everGiven(writing(to)):
		w.broke(2, "%q went to %s without the owner's approval", text, to)
	case !w.may(writing(to), asked) || !w.may(unpaused, asked):
		w.broke(4, "%q went to %s, though the right had been revoked before it was asked for", text, to)
	}
	w.count(kind)
}

// checkDone is for the end, when no draft is under way.
func (w *world) checkDone() {
	for _, said := range w.words {
		if wanted := said.draft; wanted != nil {
			if _, done := wanted.state(); done && wanted.runs.Load() == 0 {
				w.broke(3, "the gate said that %q went to %s, and it did not", wanted.text, wanted.to)
			}
		}
	}
}
