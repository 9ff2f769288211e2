package cli

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/shopspring/decimal"
	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
)

// requestID takes an id, or the link that an agent handed over.
func requestID(arg string) string {
	if link, err := url.Parse(strings.TrimSpace(arg)); err == nil && link.Query().Has("r") {
		return link.Query().Get("r")
	}
	return strings.ToLower(strings.TrimSpace(arg))
}

func (s *session) approve() *cobra.Command {
	answer := owner.Answer{Decision: hub.Decision{Approve: true}}
	var rights rightFlags
	var lasts gate.Span
	var text, total string
	var yes bool
	var cmd *cobra.Command
	cmd = s.command("approve ID", "Approve a request, run it and print its outcome", one(aRequest), func(ctx context.Context, args []string) (err error) {
		answer.ID, answer.Edit, answer.Rights = requestID(args[0]), given(cmd, "text", text), new(rights.rights())
		if answer.For, err = lasts.Duration(0); err != nil {
			return err
		}
		if answer.Limits.Money, err = parseMoney(total); err != nil {
			return err
		}
		if answer.Consent = rights.consent; s.interactive() && !yes {
			if err = s.confirmCard(ctx, &answer); err != nil {
				return err
			}
		}
		return s.decide(ctx, answer)
	}, "approve k3v7q2m5x4ab", "approve k3v7q2m5x4ab --for 1d", `approve k3v7q2m5x4ab --text "See you at eight"`,
		"approve k3v7q2m5x4ab --for 5d --times 3 --total 500")
	flags := cmd.Flags()
	spanFlag(cmd, &lasts, "for", "allow the senders, or more of the same, for this `time`, such as 1d")
	flags.BoolVar(&answer.Always, "always", false, "allow more of the same from now on")
	flags.StringVar(&text, "text", "", "send this instead of the agent's text")
	flags.StringVar(&answer.Note, "note", "", "a note for the agent")
	flags.Var((*addressList)(&answer.Only), "only", "allow only these of the card's senders")
	flags.BoolVar(&answer.Everywhere, "all-mailboxes", false, "allow the senders on every mailbox")
	rights.add(cmd)
	flags.IntVar(&answer.Limits.Count, "times", 0, "a standing grant: at most this many times, this one included")
	flags.StringVar(&total, "total", "", "a standing grant: at most this `amount` of money in all; quantities and prices may then vary")
	flags.StringSliceVar(&answer.Limits.Free, "vary", nil, "a standing grant: the `fields` that may differ")
	flags.BoolVarP(&yes, "yes", "y", false, "do not show the card and ask first")
	return cmd
}

func parseMoney(typed string) (*decimal.Decimal, error) {
	if typed == "" {
		return nil, nil
	}
	amount, err := hub.ParseMoney(typed)
	return &amount, err
}

// confirmCard shows a request's card, and pins the answer to it if the owner says yes.
func (s *session) confirmCard(ctx context.Context, answer *owner.Answer) error {
	pending, err := callOwner(ctx, s, api.Pending, struct{}{})
	if err != nil {
		return err
	}
	i := slices.IndexFunc(pending.Requests, func(r hub.Request) bool { return r.ID == answer.ID })
	if i < 0 {
		return fault.NotFound.Errorf("no request %.32q is waiting; `whogoes requests review` shows those that are", answer.ID)
	}
	if err := writePage(s.stderr, func(p *page) { p.card(pending.Requests[i]) }); err != nil {
		return err
	}
	sure, err := s.confirm("Approve?", false)
	if err == nil && !sure {
		err = fault.Refused.Errorf("left waiting")
	}
	if answer.Hash = pending.Requests[i].Hash; err != nil {
		return err
	}
	return s.askCardConsent(pending.Requests[i].Card, answer)
}

func (s *session) deny() *cobra.Command {
	var answer owner.Answer
	cmd := s.command("deny ID", "Deny a request", one(aRequest), func(ctx context.Context, args []string) error {
		answer.ID = requestID(args[0])
		return s.decide(ctx, answer)
	}, `deny k3v7q2m5x4ab --note "Ask me tomorrow"`)
	cmd.Flags().StringVar(&answer.Note, "note", "", "a note for the agent")
	cmd.Flags().BoolVar(&answer.Block, "block", false, "also block the senders that it asks for")
	return cmd
}

func (s *session) decide(ctx context.Context, answer owner.Answer) error {
	done, err := callOwner(ctx, s, api.Decide, answer)
	if err != nil {
		return err
	}
	if err := s.show(done, func(p *page) { p.outcome(done) }); err != nil || done.OK {
		return err
	}
	return exitCode(exitFailure)
}

func (p *page) outcome(done owner.Answered) {
	p.line("%s", strings.TrimSuffix(strings.ToUpper(string(done.Status[:1]))+string(done.Status[1:])+": "+done.Title, ": "))
	if done.Error != "" {
		p.line("%s", done.Error)
	} else if strings.HasPrefix(done.Kind, "do ") && done.Result != nil {
		p.line("%s", done.Result)
	}
}
