package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/gate"
)

func (s *session) action() *cobra.Command {
	var acting gate.Acting
	cmd := s.command("action archive|delete|markRead|markUnread", "File mail, by message or by sender", one("the action"), func(ctx context.Context, args []string) error {
		acting.Action = args[0]
		return relay(ctx, s, api.Act, acting)
	}, "action archive --sender news@example.com --since 7d --channel work")
	cmd.ValidArgs = []string{"archive", "delete", "markRead", "markUnread"}
	channelFlag(cmd, &acting.Channel)
	sinceFlag(cmd, &acting.Since, "1d")
	intentFlags(cmd, &acting.Intent)
	cmd.Flags().StringVar(&acting.Sender, "sender", "", "all that this `subject` wrote lately")
	cmd.Flags().StringVar(&acting.MessageID, "message-id", "", "the readable message with this `id`")
	return cmd
}

func (s *session) filter() *cobra.Command {
	var q gate.FilterQuery
	list := s.command("list", "List the mailbox's rules", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		return relay(ctx, s, api.Filters, gate.ChannelQuery{Channel: q.Channel})
	}, "filter list --channel work")
	get := s.command("get --id ID", "Show a rule", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		return relay(ctx, s, api.Filter, q)
	}, "filter get --id ANe1Bmj --channel work")
	remove := s.command("delete --id ID", "Delete a rule", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		return relay(ctx, s, api.DeleteFilter, q)
	}, "filter delete --id ANe1Bmj --channel work")
	channelFlag(list, &q.Channel)
	for _, cmd := range []*cobra.Command{get, remove} {
		channelFlag(cmd, &q.Channel)
		cmd.Flags().StringVar(&q.ID, "id", "", "the rule's id")
	}
	return family("filter", "Manage the provider's mail rules; one that forwards, deletes or matches words is held", list, get,
		s.saveFilter(api.CreateFilter, "create", "Make a rule", "filter create --from news@example.com --action archive --channel work"),
		s.saveFilter(api.UpdateFilter, "update --id ID", "Change a rule", "filter update --id ANe1Bmj --action markRead --channel work"),
		remove)
}

func (s *session) saveFilter(op api.Op[gate.Filtering, gate.FilterResult], use, short, example string) *cobra.Command {
	var f gate.Filtering
	var criteria, actions string
	cmd := s.command(use, short, cobra.NoArgs, func(ctx context.Context, _ []string) (err error) {
		if f.Criteria, err = rawJSON("--criteria", criteria); err != nil {
			return err
		}
		if f.Actions, err = rawJSON("--actions", actions); err != nil {
			return err
		}
		return relay(ctx, s, op, f)
	}, example)
	channelFlag(cmd, &f.Channel)
	intentFlags(cmd, &f.Intent)
	flags := cmd.Flags()
	if cmd.Name() == "update" {
		flags.StringVar(&f.ID, "id", "", "the rule's id")
	}
	flags.StringVar(&f.From, "from", "", "match this sender")
	flags.StringVar(&f.To, "to", "", "match this recipient")
	flags.StringVar(&f.Subject, "subject", "", "match these words of the subject")
	flags.StringVar(&f.Query, "query", "", "gmail: match this search")
	flags.StringVar(&f.Action, "action", "", "delete, archive, label, markRead or forward")
	flags.StringVar(&f.LabelID, "label-id", "", "the label, or on outlook the category")
	flags.StringVar(&f.ForwardTo, "forward-to", "", "the `address` to forward to")
	flags.StringVar(&f.FolderID, "folder-id", "", "outlook: the folder to move to")
	flags.StringVar(&f.Name, "name", "", "outlook: the rule's name")
	flags.StringVar(&criteria, "criteria", "", "the provider's own object of conditions, as `JSON`")
	flags.StringVar(&actions, "actions", "", "the provider's own object of actions, as `JSON`")
	return cmd
}

func (s *session) calendar() *cobra.Command {
	var which gate.ChannelQuery
	list := s.command("list", "List the account's calendars", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		return relay(ctx, s, api.Calendars, which)
	}, "calendar list --channel work")
	channelFlag(list, &which.Channel)

	var q gate.EventsQuery
	events := s.command("events", "List busy times, with details only from the owner or allowed senders", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		return relay(ctx, s, api.Events, q)
	}, "calendar events --start 2026-07-20 --end 2026-07-24 --channel work")
	calendarFlags(events, &q.Channel, &q.Calendar, &q.TimeZone)
	events.Flags().StringVar(&q.Start, "start", "", "a date or a time (default: now)")
	events.Flags().StringVar(&q.End, "end", "", "a date, included, or a time (default: a week later)")

	var e gate.Scheduling
	create := s.command("create", "Make an event; with attendees it counts as a send to them", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		return relay(ctx, s, api.Schedule, e)
	}, `calendar create --subject Holiday --start 2026-07-20 --end 2026-07-22 --all-day --channel work`,
		`calendar create --subject Review --start 2026-07-20T09:00 --attendees ann@example.com --channel work`)
	calendarFlags(create, &e.Channel, &e.Calendar, &e.TimeZone)
	intentFlags(create, &e.Intent)
	flags := create.Flags()
	flags.StringVar(&e.Subject, "subject", "", "the event's title")
	flags.StringVar(&e.Start, "start", "", "2026-07-20T09:00, or a date for an all-day event")
	flags.StringVar(&e.End, "end", "", "its end, or an all-day event's last day (default: an hour, or one day)")
	flags.BoolVar((*bool)(&e.AllDay), "all-day", false, "take only the dates")
	flags.StringVar(&e.Location, "location", "", "where it is")
	flags.StringVar(&e.Notes, "notes", "", "its description")
	flags.Var((*addressList)(&e.Attendees), "attendees", "invite these, separated by commas")

	return family("calendar", "Read and add calendar events", list, events, create)
}

func calendarFlags(cmd *cobra.Command, channel, calendar, zone *string) {
	channelFlag(cmd, channel)
	cmd.Flags().StringVar(calendar, "calendar", "", "a calendar's id or name (default: the main one)")
	cmd.Flags().StringVar(zone, "tz", "", "a time `zone` such as Europe/London (default: the owner's)")
}
