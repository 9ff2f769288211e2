package router

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/mention"
	"github.com/whogoes/whogoes/internal/policy"
)

func (r *Router) arrive(ctx context.Context, channelID string, a gate.Arrival) error {
	if a.Grown {
		return r.grown(ctx, channelID, a)
	}
	a, err := r.Gate.Settled(ctx, channelID, a)
	if fault.KindOf(err) == fault.NotFound {
		return nil
	} else if err != nil {
		return err
	}
	return r.route(ctx, channelID, a, a.CatchUp)
}

// Again routes a message anew, under the rules as they are now. The responder is
// called before it returns, so it must hold no lock that Summon takes.
func (r *Router) Again(ctx context.Context, channelID, messageID string) error {
	a, err := r.Gate.Recall(ctx, channelID, messageID)
	if err != nil {
		return err
	}
	return r.route(ctx, channelID, a, true)
}

// route takes a message, which is late unless it is heard as it is written.
func (r *Router) route(ctx context.Context, channelID string, a gate.Arrival, late bool) error {
	h, audible, err := r.Gate.Hear(ctx, channelID, a)
	if !audible {
		return err
	}
	if h.Stranger && h.Door.Policy == config.Pairing {
		if h.Static || h.Paused || a.CatchUp {
			return nil
		}
		return r.Gate.Pair(ctx, h.Origin)
	}
	s := Summons{Origin: h.Origin, Message: h.Message, CatchUp: a.CatchUp}
	var nobody string
	s.Name, nobody = r.meant(ctx, h)
	if s.Name == "" && !h.SelfChat {
		return nil
	}
	switch ours, err := r.Gate.SentByUs(ctx, h); {
	case errors.Is(err, gate.ErrMayBeOurs):
		if s.Name != "" && h.Message.Text != "" {
			r.undelivered(s, err)
		}
		return nil
	case ours || err != nil:
		return err
	}
	if h.SelfChat && (r.Intercept != nil && r.Intercept(ctx, h) || r.command(ctx, s, late)) {
		return nil
	}
	switch {
	case s.Name != "":
		if h.Level != "" {
			if h, audible, err = r.withLink(ctx, a, h); !audible {
				return err
			}
			s.Origin, s.Message = h.Origin, h.Message
		}
		err = r.summon(ctx, h, s)
	case nobody != "" && s.CatchUp:
		r.Warn(s.Channel, "While whogoes was not running, you wrote one or more texts that reached no agent.")
	case nobody != "":
		r.Tell(s.Origin, nobody)
	}
	if err != nil && ctx.Err() == nil {
		r.undelivered(s, err)
		return nil
	}
	return err
}

// meant returns the name that a message is for, or what to tell the owner of one that is for nobody.
func (r *Router) meant(ctx context.Context, h gate.Heard) (name, nobody string) {
	text, known := h.Message.Text, r.Names()
	named := mention.Among(text, known)
	leading, _ := mention.Leading(text)
	switch {
	case len(named) > 1:
		return "", "That reached nobody, because it names @" + strings.Join(named, " and @") + ". Name one at a time."
	case h.SelfChat && leading != "" && mention.Known(leading, known) == "" && len(known) > 0:
		return "", fmt.Sprintf("That reached nobody: there is no @%s. There is @%s.", leading, strings.Join(known, ", @"))
	case len(named) == 1:
		return named[0], ""
	case h.Level == "":
		return "", ""
	}
	for _, responder := range r.Responders {
		if follower, ok := responder.(Follower); ok && text != "" {
			if name := follower.Follows(ctx, h.Origin, text); name != "" {
				return name, ""
			}
		}
	}
	direct := h.Envelope.Author == h.Envelope.Chat
	switch {
	case r.Terminals != nil && (h.SelfChat || direct && h.Level == policy.Full):
		name, inUse := r.Terminals.Main()
		if name == "" && inUse {
			nobody = "That reached nobody: no terminal is listening. Text \"list\" to see them."
		}
		if nobody != "" && !h.SelfChat {
			r.Warn(h.Channel, fmt.Sprintf("A message from %s reached nobody: no terminal is listening.", h.Speaker()))
		}
		return name, nobody
	case direct && text != "":
		return h.Door.DefaultTag, ""
	}
	return "", ""
}

func (r *Router) summon(ctx context.Context, h gate.Heard, s Summons) error {
	responder := r.find(s.Name)
	if responder == nil {
		return fault.NotFound.Errorf("there is no such tag; choose another with `whogoes access set --default-tag`")
	}
	_, unconfined := responder.(Terminals)
	direct := h.Envelope.Author == h.Envelope.Chat
	letIn := direct && (unconfined || h.Door.Policy == config.OpenToAll || s.Name == h.Door.DefaultTag)
	switch {
	case !h.Acquainted && !letIn, unconfined && h.Level != policy.Full:
		return nil
	case h.Level == "":
		if keeper, ok := responder.(Doorkeeper); ok && !h.Paused && !h.Static {
			return keeper.TurnedAway(ctx, s.Name, s.Origin)
		}
		return nil
	}
	if err := r.Gate.Release(ctx, s.Name, s.Origin); err != nil {
		return err
	}
	if err := responder.Summon(ctx, s); err != nil {
		return err
	}
	r.given.add(s)
	return nil
}

// undelivered tells the owner why a message did not reach its responder.
func (r *Router) undelivered(s Summons, why error) {
	switch {
	case errors.Is(why, gate.ErrLoop):
		r.Warn(s.Channel, fmt.Sprintf("The chat with %s has had so many replies that it may be a loop, so no agent hears it for a while.", s.Envelope.Chat.Public()))
	case s.Owner && !s.CatchUp:
		r.Tell(s.Origin, fmt.Sprintf("Your message did not reach @%s: %v.", s.Name, why))
	case s.Owner:
		r.Warn(s.Channel, fmt.Sprintf("One or more of your messages did not reach @%s: %v.", s.Name, why))
	case s.Level == "":
		// A notice would show, to an agent that may read the owner's chat, what a stranger wrote.
		r.Gate.Log.Error("cannot ask the owner about a guest", "error", why)
	default:
		r.Warn(s.Channel, fmt.Sprintf("A message from %s did not reach @%s: %v.", s.Speaker(), s.Name, why))
	}
}

// command carries out a text that is one of the owner's commands.
func (r *Router) command(ctx context.Context, s Summons, late bool) (was bool) {
	c, ok := mention.ParseCommand(s.Message.Text)
	c.Name = mention.Known(c.Name, r.Names())
	responder := r.find(c.Name)
	_, isTerminal := responder.(Terminals)
	var answer string
	var err error
	switch {
	case !ok:
		return false
	case c.Verb == mention.StopAll:
		answer, err = "Every agent is stopped. Text \"resume\" to let them go on.", r.SetPaused(ctx, true)
		r.stopAll()
	case c.Verb == mention.Resume:
		var paused bool
		if paused, err = r.Gate.Paused(ctx); err == nil && !paused {
			return false // then it is a word like any other
		}
		if late {
			// The pause may be newer than the text.
			answer = "Agents stay stopped, because your \"resume\" was seen late. Text it again to let them go on."
			break
		}
		answer, err = "Agents may go on.", r.SetPaused(ctx, false)
	case c.Verb == mention.Stop && responder != nil && !isTerminal:
		responder.Stop(c.Name)
		answer = "Told @" + c.Name + " to stop."
	case (c.Verb == mention.Off || c.Verb == mention.Rename) && responder != nil && !isTerminal:
		// Its model would only say that it had been done.
		err = fault.Invalid.Errorf("@%s is a tag, which you change with `whogoes tags` or on your pages", c.Name)
	case isTerminal, c.Verb == mention.List && r.Terminals != nil && r.inUse():
		answer, err = r.Terminals.Command(c)
	default:
		return false
	}
	if err != nil {
		answer = fmt.Sprintf("That was not done: %v.", err)
	}
	r.Tell(s.Origin, answer)
	return true
}
