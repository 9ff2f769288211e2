package cli

import (
	"context"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
)

const aRequest = "a request's id"

func (s *session) ask() *cobra.Command {
	var q gate.Asking
	cmd := s.command("ask SUBJECT...", "Ask the owner to allow senders, on one card", some(someSubjects), func(ctx context.Context, args []string) error {
		if err := oneNumberApart(args); err != nil {
			return err
		}
		q.Senders = args
		return relay(ctx, s, api.Ask, q)
	}, `ask +12025550100 ann@example.com --why "They wrote about Friday"`)
	channelFlag(cmd, &q.Channel)
	cmd.Flags().StringVar(&q.Why, "why", "", "your reason, which the owner sees as a quote")
	return cmd
}

func (s *session) requests() *cobra.Command {
	var q gate.RequestsQuery
	list := s.command("list", "List this agent's requests, newest first", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		return relay(ctx, s, api.Requests, q)
	}, "requests list")
	list.Flags().IntVar(&q.Limit, "limit", 0, "how many, at most 500 (default 100)")
	list.Flags().StringVar(&q.Before, "before", "", "go on from the request with this `id`")

	show := s.command("show ID", "Show a request and its result", one(aRequest), func(ctx context.Context, args []string) error {
		return relay(ctx, s, api.Request, gate.RequestQuery{ID: requestID(args[0])})
	}, "requests show k3v7q2m5x4ab")

	var timeout gate.Span
	wait := s.command("wait ID", "Wait for a request to end: exit 0 if done, 3 if it still waits, and otherwise 1", one(aRequest), func(ctx context.Context, args []string) error {
		return s.wait(ctx, requestID(args[0]), timeout)
	}, "requests wait k3v7q2m5x4ab --timeout 10m")
	spanFlag(wait, &timeout, "timeout", "give up after this `time`, such as 30s or 10m (default: when the request expires)")

	return family("requests", "Follow this agent's requests", list, show, wait, s.review())
}

func (s *session) wait(ctx context.Context, id string, timeout gate.Span) error {
	most, err := timeout.Duration(2 * hub.RequestLasts)
	if err != nil {
		return err
	}
	r, err := s.await(ctx, id, most)
	if err != nil {
		return err
	}
	switch err := s.printJSON(r); {
	case err != nil || r.Status == hub.Done:
		return err
	case r.Status.Ended():
		return exitCode(exitFailure)
	}
	return exitCode(exitHeld)
}

// await returns a request once it has ended, or as it stands after a while.
func (s *session) await(ctx context.Context, id string, most time.Duration) (gate.Request, error) {
	for deadline := time.Now().Add(most); ; {
		seconds := math.Ceil(min(time.Until(deadline), gate.MaxWait).Seconds())
		r, err := callAgent(ctx, s, api.Request, gate.RequestQuery{ID: id, Wait: max(int(seconds), 0)})
		if err != nil || r.Status.Ended() || !time.Now().Before(deadline) {
			return r, err
		}
	}
}
