package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/gate"
)

const (
	aSubject     = "one phone number, email address or group:ID"
	someSubjects = "a phone number, an email address, *@domain or group:ID"
)

func channelFlag(cmd *cobra.Command, into *string) {
	cmd.Flags().StringVar(into, "channel", "", "the channel's `id` (default imessage, or the only channel)")
}

func spanFlag(cmd *cobra.Command, into *gate.Span, name, usage string) {
	cmd.Flags().StringVar((*string)(into), name, "", usage)
}

func sinceFlag(cmd *cobra.Command, into *gate.Span, fallback string) {
	spanFlag(cmd, into, "since", "how far back, as a `time`: minutes, or 2h, 3d (default "+fallback+")")
}

func pageFlags(cmd *cobra.Command, limit *int, before *string) {
	cmd.Flags().IntVar(limit, "limit", 0, "how many messages, at most 500 (default 100)")
	cmd.Flags().StringVar(before, "before", "", "go on from the message with this `id`, through all history unless --since is given")
}

// listNew prints a bare array, or as snazi's remote-list-new does, the whole answer.
func (s *session) listNew(whole bool) *cobra.Command {
	var q gate.ListQuery
	cmd := s.command("list-new", "List who wrote lately, and never what", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		if whole {
			return relay(ctx, s, api.ListNew, q)
		}
		list, err := callAgent(ctx, s, api.ListNew, q)
		if err != nil {
			return err
		}
		return s.printJSON(list.Senders)
	}, "list-new --since 2h")
	channelFlag(cmd, &q.Channel)
	sinceFlag(cmd, &q.Since, "60")
	return cmd
}

func (s *session) read() *cobra.Command {
	var q gate.ReadQuery
	cmd := s.command("read SUBJECT", "Read a conversation with someone the owner allowed", one(aSubject), func(ctx context.Context, args []string) error {
		q.Sender = args[0]
		return relay(ctx, s, api.Read, q)
	}, `read "(202) 555-0100" --since 3d`, "read group:chat123456 --limit 20")
	channelFlag(cmd, &q.Channel)
	sinceFlag(cmd, &q.Since, "60")
	pageFlags(cmd, &q.Limit, &q.Before)
	return cmd
}

func (s *session) search() *cobra.Command {
	var q gate.SearchQuery
	cmd := s.command("search WORDS", "Search the readable conversations, newest first", some("the words to look for"), func(ctx context.Context, args []string) error {
		q.Words = strings.Join(args, " ")
		return relay(ctx, s, api.Search, q)
	}, "search dinner friday --since 30d")
	channelFlag(cmd, &q.Channel)
	sinceFlag(cmd, &q.Since, "all history")
	pageFlags(cmd, &q.Limit, &q.Before)
	cmd.Flags().StringVar(&q.Sender, "sender", "", "look only in the conversation with this `subject`")
	return cmd
}

func (s *session) message() *cobra.Command {
	var q gate.MessageQuery
	cmd := s.command("message ID", "Read one message, or the rest of a long one", one("a message's id"), func(ctx context.Context, args []string) error {
		q.ID = args[0]
		return relay(ctx, s, api.Message, q)
	}, "message 5B0E7A52-0000-4000-8000-000000000001 --offset 100000")
	channelFlag(cmd, &q.Channel)
	cmd.Flags().IntVar(&q.Offset, "offset", 0, "start at this character: a truncated message's next_offset")
	return cmd
}

func (s *session) brief() *cobra.Command {
	var q gate.Briefing
	cmd := s.command("brief", "Get all that is new on every channel since your last acknowledged brief", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		return relay(ctx, s, api.Brief, q)
	}, "brief", "brief --ack")
	cmd.Flags().BoolVar(&q.Ack, "ack", false, "acknowledge the last brief that you were given, and print what came since")
	return cmd
}

func (s *session) chats() *cobra.Command {
	var q gate.ChannelQuery
	cmd := s.command("chats", "List the readable conversations", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		return relay(ctx, s, api.Chats, q)
	}, "chats")
	channelFlag(cmd, &q.Channel)
	return cmd
}

func (s *session) check() *cobra.Command {
	var q gate.SubjectQuery
	cmd := s.command("check SUBJECT", "Say whether someone is allowed, and with which rights", one(aSubject), func(ctx context.Context, args []string) error {
		q.Sender = args[0]
		return relay(ctx, s, api.Check, q)
	}, "check ann@example.com")
	channelFlag(cmd, &q.Channel)
	return cmd
}

func (s *session) resolve() *cobra.Command {
	var q gate.NameQuery
	cmd := s.command("resolve [NAME]", "Find addresses by label, or by name in Contacts", cobra.ArbitraryArgs, func(ctx context.Context, args []string) error {
		q.Name = strings.Join(args, " ")
		return relay(ctx, s, api.Resolve, q)
	}, "resolve ann")
	channelFlag(cmd, &q.Channel)
	return cmd
}

func (s *session) label() *cobra.Command {
	var change gate.LabelChange
	cmd := s.command("label SUBJECT --name NAME", "Name someone who has a rule; it changes no right", one(aSubject), func(ctx context.Context, args []string) error {
		change.Sender = args[0]
		return relay(ctx, s, api.Label, change)
	}, `label +12025550100 --name "Ann (work)"`)
	channelFlag(cmd, &change.Channel)
	cmd.Flags().StringVar(&change.Name, "name", "", "the label, at most 64 characters")
	return cmd
}

func (s *session) whoami() *cobra.Command {
	return s.command("whoami", "Name this agent, its scopes and its channels", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		return relay(ctx, s, api.Self, struct{}{})
	}, "whoami")
}
