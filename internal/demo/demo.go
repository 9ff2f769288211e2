// Package demo runs the real gate on a sample inbox, and tells its story.
//
// It lives in a scratch folder that it removes, listens on loopback, and reads
// none of the user's settings, messages or contacts. Sends go to a simulated
// Messages, which the program plays itself: its main must call sim.Main. Its tag
// and its terminal are scripted, so no agent's program is looked for or run.
package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/web/visitor"
)

// Options say how to run the demo.
type Options struct {
	// Once plays the owner's part too, and ends with the story.
	Once bool
	// Port 0 takes any free one.
	Port int
	Out  io.Writer
	Log  *slog.Logger
}

// director sets the demo up, with the owner's authority.
var director = hub.Owner{Via: "the demo", Proof: hub.Fresh}

// Run tells the story, and unless it is played once, serves until ctx ends.
func Run(ctx context.Context, o Options) (err error) {
	dir, err := os.MkdirTemp("", "whogoes-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	s := &stage{Options: o, password: strings.ToLower(rand.Text()[:12]), paneKey: rand.Text()}
	s.phone = &phone{messages: filepath.Join(dir, "chat.db"), log: &s.log}
	if s.app, err = s.setUp(ctx, dir); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.app.Close()) }()
	s.app.Tags.Respond, s.app.Tags.Scripted, s.app.Tags.Env = s.answerTag, true, []string{"HOME=" + filepath.Join(dir, "home")}
	if !o.Once {
		s.app.ExtraPages = s.pane()
	}

	serving, stop := context.WithCancel(ctx)
	defer stop()
	ready, ended := make(chan struct{}), make(chan error, 1)
	go func() {
		ended <- s.app.Serve(serving, config.Serve{Bind: "127.0.0.1", Port: o.Port}, func(app.Listening) { close(ready) })
	}()
	select {
	case err := <-ended:
		return err
	case <-ready:
	}
	if err = s.play(ctx); ctx.Err() != nil {
		// Ctrl-C is how the demo is meant to end.
		err = nil
	}
	stop()
	return errors.Join(err, <-ended)
}

func (s *stage) setUp(ctx context.Context, dir string) (*app.App, error) {
	messages, contacts := s.phone.messages, filepath.Join(dir, "AddressBook")
	if err := s.phone.fill(contacts); err != nil {
		return nil, err
	}
	osascript, err := sim.Install(messages)
	if err != nil {
		return nil, err
	}
	home := &config.Home{Dir: filepath.Join(dir, "state")}
	if _, err := app.Init(ctx, home, s.password, owner.Settings{Me: &[]string{sim.OwnerPhone}, ContactsDir: &contacts, Notify: &config.Notify{Off: true}}); err != nil {
		return nil, err
	}
	if err := home.Update(func(cfg *config.Config) error {
		cfg.Channels = []config.Channel{{ID: config.IMessage, Type: config.IMessage, DB: messages, Osascript: osascript}}
		// A tag must name a runtime, though this one never uses it.
		cfg.Tags = []config.Tag{{Name: tagName, Runtime: config.Runtime{Name: "claude"}, Level: policy.Chat}}
		return nil
	}); err != nil {
		return nil, err
	}
	return app.Open(ctx, home, s.Log)
}

func (s *stage) play(ctx context.Context) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer s.agents.Wait()
	defer stop()
	if err := s.startAgents(ctx); err != nil {
		return err
	}
	s.browser = &visitor.Visitor{Base: s.app.URL()}
	s.say("This is the real gate on a sample inbox, in a scratch folder. Nothing of yours is touched.")
	switch err = s.tell(ctx); {
	case err != nil && (s.Once || ctx.Err() != nil):
		return err
	case err != nil:
		// The visitor can pause every agent, or remove the tag, and play on.
		s.say("\nThe story stops here: %v.", err)
	case s.Once:
		s.say("\nThat is the story. Run `whogoes demo` without --once to play every part yourself, in a browser.")
		return nil
	default:
		s.say("\nThat is the story.")
	}
	s.say("Now text as a stranger, a friend or the owner, and watch what the agent gets:\n\n     %s\n\nThe owner's password is %s. Ctrl-C ends the demo and removes its folder.", s.paneURL(), s.password)
	<-ctx.Done()
	return nil
}

func (s *stage) tell(ctx context.Context) error {
	for i, step := range story() {
		s.say("\n%d. %s\n", i+1, step.title)
		if err := step.play(s, ctx); err != nil {
			return err
		}
	}
	return nil
}
