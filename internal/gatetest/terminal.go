package gatetest

import (
	"bufio"
	"encoding/json"
	"io"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/terminal/link"
	"github.com/whogoes/whogoes/internal/testenv"
)

const patience = time.Minute

// Eventually waits for something to become true.
func (g *Gate) Eventually(what string, done func() bool) {
	g.tb.Helper()
	if !testenv.Soon(done) {
		g.tb.Fatalf("gave up waiting for %s; sent so far: %q", what, g.Texts())
	}
}

// Texts returns each text sent so far, as "RECIPIENT TEXT".
func (g *Gate) Texts() (texts []string) {
	for _, call := range g.Sends() {
		texts = append(texts, call.Target[strings.LastIndexByte(call.Target, ';')+1:]+" "+call.Text)
	}
	return texts
}

// Note has the owner text themselves.
func (g *Gate) Note(text string) sim.Row {
	return g.Messages.NoteToSelf(sim.SentOnly, sim.Message{Text: text})
}

// Told waits until the owner has been sent some words in their own chat.
func (g *Gate) Told(words string) {
	g.tb.Helper()
	g.Eventually("the owner to be told "+words, func() bool {
		return slices.ContainsFunc(g.Texts(), func(text string) bool {
			return strings.HasPrefix(text, sim.OwnerPhone+" "+gate.Marker) && strings.Contains(text, words)
		})
	})
}

// AllowTerminals gives the agent "local" the terminal scope.
func (g *Gate) AllowTerminals() {
	g.Configure(func(cfg *config.Config) {
		cfg.Agents = config.Put(cfg.Agents, config.Agent{Name: config.Local, Scopes: append(slices.Clone(config.DefaultScopes), config.Terminal)})
	})
}

// Terminal is a `whogoes terminal` process.
type Terminal struct {
	// In is its stdin.
	In io.WriteCloser

	g               *Gate
	cmd             *exec.Cmd
	events, answers chan []byte
}

// Terminal starts one for a project. It ends with the test.
func (g *Gate) Terminal(project string) *Terminal {
	g.tb.Helper()
	t := &Terminal{g: g, cmd: g.Command("terminal", "--folder", filepath.Join(g.Dir, project)), events: make(chan []byte, 100), answers: make(chan []byte, 100)}
	t.cmd.Env, t.cmd.Stderr = append(t.cmd.Env, "TMPDIR="+g.Dir), g.tb.Output()
	out, err := t.cmd.StdoutPipe()
	g.must(err)
	t.In, err = t.cmd.StdinPipe()
	g.must(err)
	g.must(t.cmd.Start())
	g.tb.Cleanup(t.Kill)
	go func() {
		defer close(t.events)
		for lines := bufio.NewReader(out); ; {
			line, err := lines.ReadBytes('\n')
			switch {
			case err != nil:
				return
			case strings.HasPrefix(string(line), `{"event"`):
				t.events <- line
			default:
				t.answers <- line
			}
		}
	}()
	return t
}

// Kill ends it as a crash would.
func (t *Terminal) Kill() { _, _ = t.cmd.Process.Kill(), t.cmd.Wait() }

// Exit ends it as its client would.
func (t *Terminal) Exit() {
	t.g.tb.Helper()
	t.g.must(t.In.Close())
	t.g.must(t.cmd.Wait())
}

func (t *Terminal) read(from chan []byte, into any) {
	t.g.tb.Helper()
	select {
	case line := <-from:
		t.g.must(json.Unmarshal(line, into))
	case <-time.After(patience):
		t.g.tb.Fatalf("the terminal said nothing; sent so far: %q", t.g.Texts())
	}
}

// Next returns the next event of a kind. It passes over others, except that a message fails the test.
func (t *Terminal) Next(kind string) link.Event {
	t.g.tb.Helper()
	for {
		var e link.Event
		if t.read(t.events, &e); e.Event.Event == kind {
			return e
		} else if e.Message != nil {
			t.g.tb.Fatalf("got the message %q while waiting for %s", e.Message.Text, kind)
		}
	}
}

// Gets checks the next message's text, and acknowledges it.
func (t *Terminal) Gets(text string) link.Event {
	t.g.tb.Helper()
	e := t.Next("message")
	if e.Message.Text != text {
		t.g.tb.Fatalf("@%s got %q, want %q", e.Terminal.Name, e.Message.Text, text)
	}
	if a := t.Call("ack", map[string]any{"message_id": e.Message.ID}); !a.OK {
		t.g.tb.Fatal(a.Error)
	}
	return e
}

// Answer is the answer to a terminal's call.
type Answer struct {
	OK          bool
	Result      json.RawMessage
	Error, Code string
	Request     *gate.RequestLink
}

// Call makes a call, and returns its answer.
func (t *Terminal) Call(name string, fields map[string]any) Answer {
	t.g.tb.Helper()
	call := map[string]any{"id": 1, "call": name}
	maps.Copy(call, fields)
	t.g.must(json.NewEncoder(t.In).Encode(call))
	return t.Answer()
}

// Answer returns the next answer.
func (t *Terminal) Answer() (a Answer) {
	t.g.tb.Helper()
	t.read(t.answers, &a)
	return a
}
