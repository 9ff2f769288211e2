package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/policy"
)

func (s *session) review() *cobra.Command {
	return s.command("review", "The owner: decide all that is waiting, with one entry of the password", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		pending, err := callOwner(ctx, s, api.Pending, struct{}{})
		if err != nil {
			return err
		}
		decided := []owner.Answered{}
		left := []hub.Request{}
		for i, r := range pending.Requests {
			done, err := s.reviewOne(ctx, r, fmt.Sprintf("%d of %d", i+1, len(pending.Requests)))
			if err != nil {
				return err
			} else if done == nil {
				left = append(left, r)
			} else {
				decided = append(decided, *done)
			}
		}
		return s.show(map[string]any{"decided": decided, "pending": left}, func(p *page) {
			p.line("%d decided, %d waiting.", len(decided), len(left))
		})
	}, "requests review")
}

// reviewOne returns nil for a request that is skipped, as all are once the input ends.
func (s *session) reviewOne(ctx context.Context, r hub.Request, place string) (*owner.Answered, error) {
	if err := writePage(s.stderr, func(p *page) { p.line("\n%s", place); p.card(r) }); err != nil {
		return nil, err
	}
	for {
		answer, skip := s.askDecision(r)
		if skip {
			return nil, nil
		}
		done, err := callOwner(ctx, s, api.Decide, answer)
		switch fault.KindOf(err) {
		case "":
			return &done, writePage(s.stderr, func(p *page) { p.outcome(done) })
		case fault.Invalid:
			fmt.Fprintln(s.stderr, err)
		case fault.Conflict:
			fmt.Fprintln(s.stderr, err)
			return nil, nil
		default:
			return nil, err
		}
	}
}

func (s *session) askDecision(r hub.Request) (answer owner.Answer, skip bool) {
	choices := []string{"[y]es", "[n]o"}
	switch r.Card.Standing {
	case hub.StandingRule:
		choices = append(choices, "for a [d]ay", "with [u]nverified messages", "[b]lock")
		if slices.ContainsFunc(r.Card.Parties, func(p hub.Party) bool { return p.Address.Kind() == address.Group }) {
			choices = append(choices, "with every [m]ember")
		}
	case hub.StandingWrite:
		choices = append(choices, "for a [d]ay", "[a]lways")
	}
	if r.Card.Editable {
		choices = append(choices, "[e]dit")
	}
	menu := strings.Join(append(choices, "[s]kip"), ", ")
	for {
		answer = owner.Answer{ID: r.ID, Decision: hub.Decision{Hash: r.Hash, Approve: true}}
		line, err := s.prompt("Approve? " + menu + ": ")
		// A note may follow a no: "n not today".
		word, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		word = strings.ToLower(word)
		key := map[string]string{"yes": "y", "no": "n", "day": "d", "always": "a", "unverified": "u", "block": "b", "member": "m", "edit": "e", "skip": "s"}[word]
		if len(word) == 1 {
			key = word
		}
		if err != nil || word == "" || key == "s" {
			return answer, true
		}
		if !strings.Contains(menu, "["+key+"]") {
			continue
		}
		switch key {
		case "n", "b":
			answer.Approve, answer.Block, answer.Note = false, key == "b", rest
		case "d":
			answer.For = 24 * time.Hour
		case "a":
			answer.Always = true
		case "u":
			answer.Rights = new(policy.Plain.Union(policy.Rights{Unverified: true}))
		case "m":
			answer.Rights = new(policy.Plain.Union(policy.Rights{Everyone: true}))
		case "e":
			text, err := s.prompt("Send instead: ")
			answer.Edit, skip = &text, err != nil
		}
		if answer.Approve && !skip {
			skip = s.askCardConsent(r.Card, &answer) != nil
		}
		return answer, skip
	}
}

// card draws a request. Every line that an agent wrote is set off by a bar, so
// that none can pass for ours.
func (p *page) card(r hub.Request) {
	quote := func(heading, text string) {
		if text != "" {
			p.line("%s\n  │ %s", heading, strings.ReplaceAll(text, "\n", "\n  │ "))
		}
	}
	p.line("Agent %s%s asks%s: %s", r.Agent, prefixed(" of gate ", r.Gate), prefixed(" on ", r.Channel), strings.Join(strings.Fields(r.Card.Title), " "))
	for _, party := range r.Card.Parties {
		p.row("", party.Role, party.Describe())
		for _, member := range party.Members {
			p.row("", "", "member "+member.Describe())
		}
	}
	for _, fact := range r.Card.Facts {
		if strings.ContainsAny(fact.Name+fact.Value, "\n\t") {
			quote(fmt.Sprintf("  %q", fact.Name), fact.Value)
		} else {
			p.line("\t%s\t%s", fact.Name, fact.Value)
		}
	}
	quote("The message:", r.Card.Text)
	quote("The agent says:", r.Card.Why)
	for _, warning := range r.Card.Warnings {
		p.row("Warning: " + warning)
	}
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}
