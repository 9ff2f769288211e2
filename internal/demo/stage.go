package demo

import (
	"context"
	"errors"
	"fmt"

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
func (s *stage) types(format string, args ...any) { s.say("   agent$ whogoes "+format, args...) }

// sees shows a line of what the agent gets back.
func (s *stage) sees(format string, args ...any) { s.say("     "+format, args...) }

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
	if !s.linked {
		s.linked = true
		pairing, err := s.app.Account.PairingLink(ctx, director)
		if err != nil {
			return err
		}
		if !s.Once {
			s.say("\n   You are the owner. Open this link, which signs your browser in, and tap %s:\n\n     %s\n\n   (It works once. After that, the password is %s.)\n", button, pairing, s.password)
			return nil
		}
		if err := s.browser.Pair(ctx, pairing); err != nil {
			return err
		}
	}
	if !s.Once {
		s.say("\n   Your turn again. It is waiting at the door, or here; tap %s:\n\n     %s\n", button, link)
		return nil
	}
	s.say("   (The owner opens the link on their paired phone, and taps %s.)", button)
	_, err := s.browser.Tap(ctx, link, button)
	return err
}
