package demo

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/web/visitor"
)

// stage is what the steps of the story share.
type stage struct {
	Options
	app      *app.App
	password string
	// paneKey is in the link that the demo prints, and in each of the pane's calls.
	paneKey string
	phone   *phone
	log     log
	agents  sync.WaitGroup
	// agent calls over HTTP with a token, like any other.
	agent *api.Client
	// browser is the owner's, when the demo plays them.
	browser *visitor.Visitor
	// linked means that the owner has been given a link that signs them in.
	linked bool
}

func (s *stage) say(format string, args ...any) {
	fmt.Fprintln(s.Out, hub.Visible(fmt.Sprintf(format, args...)))
}

// types shows the command that does what the agent is about to do.
func (s *stage) types(format string, args ...any) {
	command := "whogoes " + fmt.Sprintf(format, args...)
	s.say("   agent$ %s", command)
	s.log.add(entry{Kind: "command", Title: command})
}

// sees shows a line of what the agent gets back.
func (s *stage) sees(format string, args ...any) {
	s.say("     "+format, args...)
	s.log.add(entry{Kind: "output", Text: fmt.Sprintf(format, args...)})
}

// refusal returns the gate's refusal that err holds. Any other error is passed on.
func refusal(err error) (*api.Problem, error) {
	if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Status != "" {
		return problem, nil
	}
	return nil, err
}

// decide has the owner answer a request on its page, and waits as the agent would.
func (s *stage) decide(ctx context.Context, request gate.RequestLink, button string) error {
	if err := s.fetchOwner(ctx, request.URL, button); err != nil {
		return err
	}
	s.types("requests wait %s", request.ID)
	for {
		r, err := api.Request.Call(ctx, s.agent, gate.RequestQuery{ID: request.ID, Wait: 1})
		if err != nil {
			return err
		}
		if r.Status.Ended() {
			s.sees("%s", r.Status)
			for _, more := range []string{r.Note, r.Error} {
				if more != "" {
					s.sees("%q", more)
				}
			}
			return nil
		}
	}
}

func (s *stage) fetchOwner(ctx context.Context, link, button string) error {
	first := !s.linked
	s.linked = true
	switch {
	case !s.Once && first:
		s.say("\n   You are the owner. This link signs your browser in, and gives you a phone to play with.\n   Open it, then the request that waits there, and tap %s:\n\n     %s\n\n   (If a page asks, the password is %s.)\n", button, s.paneURL(), s.password)
		return nil
	case !s.Once:
		s.say("\n   Your turn again. It is waiting in your browser, or here; tap %s:\n\n     %s\n", button, link)
		return nil
	case first:
		pairing, err := s.app.Account.PairingLink(ctx, director)
		if err != nil {
			return err
		}
		if err := s.browser.Pair(ctx, pairing); err != nil {
			return err
		}
	}
	s.say("   (The owner opens the link on their paired phone, and taps %s.)", button)
	_, err := s.browser.Tap(ctx, link, button)
	return err
}
