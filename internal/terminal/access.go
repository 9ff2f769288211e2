package terminal

import (
	"context"
	"fmt"
	"strings"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/mention"
	"github.com/whogoes/whogoes/internal/owner"
)

// Order is what a person typed after /imessage:access.
type Order struct {
	Session
	Channel string `json:"channel,omitempty"`
	Command string `json:"command,omitempty" jsonschema:"on, off, main, name NAME, allow HANDLE, remove HANDLE, pair CODE, deny HANDLE, policy POLICY, group add ID or group rm ID; with none, the status"`
}

// Answer is what came of an Order.
type Answer struct {
	// Text says it all, for a person.
	Text string `json:"text"`
	// Request is set if nothing changes until the owner approves.
	Request *gate.RequestLink `json:"request,omitempty"`
	Status  Status            `json:"status"`
}

// Status is what a terminal may know of the others, and of who gets in.
type Status struct {
	Terminal  Terminal   `json:"terminal"`
	Terminals []Terminal `json:"terminals"`
	gate.Doorway
}

const usage = "say on, off, main, name NAME, allow HANDLE, remove HANDLE, pair CODE, deny HANDLE, policy allowlist|pairing|open, group add ID or group rm ID"

// Access carries out an order. What could widen access only becomes a request.
func (b *Board) Access(ctx context.Context, caller gate.Caller, o Order) (a Answer, err error) {
	agent, err := b.Gate.TerminalAgent(ctx, caller, o.Channel)
	if err == nil {
		err = b.with(ctx, caller, o.Session, func(*record) error { return nil })
	}
	if err != nil {
		return a, err
	}
	verb, arg := cutWord(o.Command)
	switch verb {
	case "", "status":
	case "on", "off", "main", "name":
		c, tags := mention.Command{Verb: mention.Verb(verb), NewName: arg}, b.tags()
		if verb == "name" {
			c.Verb = mention.Rename
		}
		err = b.with(ctx, caller, o.Session, func(t *record) (err error) {
			a.Text, err = b.change(t, c, tags)
			return err
		})
	default:
		a.Text, a.Request, err = b.admit(ctx, caller, hub.Owner{Via: "terminal of " + agent}, o.Channel, verb, arg)
	}
	if err != nil {
		return a, err
	}
	if a.Request != nil {
		a.Text = "Nothing has changed yet. The owner decides here: " + a.Request.URL + "\nor with `whogoes approve " + a.Request.ID + "`."
	}
	if a.Status.Doorway, err = b.Gate.Doorway(ctx, caller, o.Channel); err != nil {
		return a, err
	}
	err = b.with(ctx, caller, o.Session, func(t *record) error {
		a.Status.Terminal, a.Status.Terminals = b.state.standing(t), b.state.list()
		return nil
	})
	if a.Text == "" {
		a.Text = a.Status.String()
	}
	return a, err
}

// admit changes who gets in. By has given no proof, so through the console it can only narrow.
func (b *Board) admit(ctx context.Context, caller gate.Caller, by hub.Owner, channel, verb, arg string) (said string, _ *gate.RequestLink, _ error) {
	if verb == "group" {
		sub, id := cutWord(arg)
		verb, arg = map[string]string{"add": "allow", "rm": "remove", "remove": "remove"}[sub], "group:"+strings.TrimPrefix(id, "group:")
	}
	door, err := b.Gate.Doorway(ctx, caller, channel)
	switch {
	case err != nil:
		return "", nil, err
	case door.Static:
		return "", nil, gate.ErrStatic
	case arg == "":
		verb = ""
	}
	var r hub.Request
	switch verb {
	case "allow":
		r, err = b.Gate.AskToLetIn(ctx, caller, door.Channel, arg)
	case "pair":
		r, err = b.Gate.Pairing(ctx, door.Channel, arg, false)
	case "deny":
		if r, err = b.Gate.Pairing(ctx, door.Channel, arg, true); err == nil {
			_, err = b.Console.Decide(ctx, by, owner.Answer{ID: r.ID})
		}
		return "That pairing is denied.", nil, err
	case "remove":
		removed, err := b.Console.Remove(ctx, by, gate.SubjectQuery{Channel: door.Channel, Sender: arg})
		return fmt.Sprintf("%s has no rule now.", removed.Subject), nil, err
	case "policy":
		policy, err := config.ParseAdmission(arg)
		if err != nil {
			return "", nil, err
		}
		if policy == config.Allowlist || policy == door.Policy {
			_, err := b.Console.SetAccess(ctx, by, owner.AccessChange{Channel: door.Channel, Policy: &policy})
			return fmt.Sprintf("The policy is %s.", policy), nil, err
		}
		r, err = b.Gate.AskForPolicy(ctx, caller, door.Channel, policy)
		return "", new(gate.RequestOf(r).RequestLink), err
	default:
		err = fault.Invalid.Errorf("%s", usage)
	}
	return "", new(gate.RequestOf(r).RequestLink), err
}

// cutWord returns a text's first word in lower case, and the rest without the quotes around it.
func cutWord(text string) (word, rest string) {
	words := strings.Fields(text)
	if len(words) == 0 {
		return "", ""
	}
	return strings.ToLower(words[0]), strings.Trim(strings.Join(words[1:], " "), `"'“”‘’`)
}

func (s Status) String() string {
	lines := []string{fmt.Sprintf("This terminal is @%s.", s.Terminal.Name), describe(s.Terminals), fmt.Sprintf("Direct messages on %s: %s", s.Channel, s.Policy)}
	add := func(when bool, format string, args ...any) {
		if when {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	add(s.DefaultTag != "", "Default tag: @%s", s.DefaultTag)
	for _, guest := range s.Guests {
		add(true, "%s may summon an agent, up to level %s", guest.Subject, guest.Level)
	}
	add(len(s.Guests) == 0, "Only the owner has the right to summon an agent.")
	add(s.Pairings > 0, "Pairings waiting: %d", s.Pairings)
	add(s.Static, "Access is static: it cannot be changed from a terminal.")
	add(s.Paused, "Every agent is paused.")
	add(s.Trouble != "", "No text can arrive: %s", s.Trouble)
	return strings.Join(lines, "\n")
}
