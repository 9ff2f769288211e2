package demo

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/runner"
	"github.com/whogoes/whogoes/internal/terminal"
)

const (
	tagName  = "helper"
	project  = "shop"
	viaWatch = "whogoes watch"
)

// listener holds one connection to the gate, and calls ready once it is heard.
type listener func(ctx context.Context, ready func()) error

// startAgents returns once the agent's watch and its terminal are listening.
func (s *stage) startAgents(ctx context.Context) error {
	scopes := append(slices.Clone(config.DefaultScopes), config.Terminal)
	agent, err := s.app.API.Console.SaveAgent(ctx, director, owner.AgentChange{Name: "assistant", Scopes: &scopes, NewToken: true})
	if err != nil {
		return err
	}
	s.agent = api.Remote(s.app.URL()).As(agent.Token)
	for _, listen := range []listener{s.watcher(), s.terminal()} {
		first := make(chan error, 1)
		s.agents.Go(func() { s.keep(ctx, listen, first) })
		if err := <-first; err != nil {
			return err
		}
	}
	return nil
}

// keep connects again after a pause, which ends every stream. First hears how the first try went.
func (s *stage) keep(ctx context.Context, listen listener, first chan<- error) {
	report := func(err error) {
		select {
		case first <- err:
		default:
		}
	}
	defer func() { report(ctx.Err()) }()
	for {
		if err := listen(ctx, func() { report(nil) }); err != nil {
			report(err)
		}
		// Trying during a pause would fill the audit trail with refusals.
		for paused := true; paused; paused, _ = s.app.Gate.Paused(ctx) {
			if !rest(ctx, 500*time.Millisecond) {
				return
			}
		}
	}
}

// rest waits, and reports whether ctx still lasts.
func rest(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

func (s *stage) got(e entry, event any) {
	raw, _ := api.Marshal(event) // it came as JSON
	e.Raw = strings.TrimSpace(string(raw))
	s.log.add(e)
}

func (s *stage) watcher() listener {
	var last string
	return func(ctx context.Context, ready func()) error {
		for e, err := range s.agent.Watch(ctx, gate.WatchQuery{After: last}) {
			if err != nil {
				s.log.add(entry{Kind: gate.EventError, Via: viaWatch, Title: "The stream has ended", Text: err.Error()})
				return err
			}
			last = e.ID
			shown := entry{Kind: e.Event, Via: viaWatch, Text: e.Error}
			switch {
			case e.Event == gate.EventReady:
				shown.Title = "Listening"
			case e.Knock != nil:
				shown.Title = fmt.Sprintf("%s wrote", e.Knock.Sender)
			case e.Message != nil:
				shown.Title, shown.Text = fmt.Sprintf("From %s", e.Message.Sender), e.Message.Text
				if e.Message.FromMe {
					shown.Title = fmt.Sprintf("To %s", e.Message.Chat)
				}
			case e.Request != nil:
				shown.Title = fmt.Sprintf("%s: %s", e.Request.Title, e.Request.Status)
			}
			s.got(shown, e)
			ready()
		}
		return nil
	}
}

// terminal stands in for an agent that is running in a project's folder.
func (s *stage) terminal() listener {
	session := terminal.Session{Key: rand.Text()}
	return func(ctx context.Context, ready func()) error {
		return s.agent.Attach(ctx, terminal.Hello{Session: session, Project: project, Place: project}, func(e terminal.Event) {
			ready()
			if e.Message == nil {
				return
			}
			via := "@" + e.Terminal.Name
			s.got(entry{Kind: "terminal", Via: via, Title: "Handed to a running terminal", Text: e.Message.Text}, e)
			_, err := api.TerminalAck.Call(ctx, s.agent, terminal.Receipt{Session: session, ID: e.Message.ID})
			if err == nil {
				_, err = api.TerminalReply.Call(ctx, s.agent, terminal.Reply{Session: session, Chat: string(e.Message.Chat),
					Text: "Got it. I am a scripted terminal; a real one would set to work in its project, and report here."})
			}
			if err != nil {
				s.log.add(entry{Kind: gate.EventError, Via: via, Title: "The terminal could not answer", Text: err.Error()})
			}
		})
	}
}

// answerTag stands in for a model. All that it knows is the turn's prompt.
func (s *stage) answerTag(_ context.Context, t runner.Turn) (runner.Result, error) {
	var request struct{ Text string }
	if err := json.Unmarshal([]byte(section(t.Prompt, "The request:")), &request); err != nil {
		return runner.Result{NoToolActed: true}, fmt.Errorf("the prompt holds no request: %w", err)
	}
	s.log.add(entry{Kind: "tag", Via: "level " + string(t.Level), Title: "The prompt of one turn", Text: request.Text, Raw: strings.TrimSpace(t.Prompt)})
	released := 0
	for range strings.Lines(section(t.Prompt, "Recent messages, oldest first:")) {
		released++
	}
	noun := "messages"
	if released == 1 {
		noun = "message"
	}
	return runner.Result{NoToolActed: true, Reply: fmt.Sprintf(
		"I am scripted: the demo runs no model. A real one would answer from what the gate released: your request, and %d earlier %s.", released, noun)}, nil
}

// section returns the lines under one of a prompt's headings.
func section(prompt, heading string) string {
	_, below, _ := strings.Cut("\n"+prompt, "\n"+heading+"\n")
	lines, _, _ := strings.Cut(below, "\n\n")
	return lines
}
