package cli

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/owner"
)

const aChannel = "the channel's id"

func (s *session) channels() *cobra.Command {
	list := s.command("list", "List the channels, and whether each can be read", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		all, err := callOwner(ctx, s, api.Channels, struct{}{})
		if notSetUp(err) {
			all = owner.NoChannels()
		} else if err != nil {
			return err
		}
		return s.show(all, func(p *page) { p.channels(all.Channels) })
	}, "channels list")

	remove := s.command("remove ID", "Remove a channel with its rules", one(aChannel), func(ctx context.Context, args []string) error {
		return tell(ctx, s, api.RemoveChannel, owner.Named{Name: args[0]}, func(p *page, _ owner.Done) { p.line("Removed %s with its rules.", args[0]) })
	}, "channels remove work")

	return family("channels", "Manage the accounts behind the gate", list, s.addChannel(), s.channelLogin(), remove)
}

func (p *page) channels(all []owner.ChannelInfo) {
	if len(all) == 0 {
		p.line("No channels yet. Add one with `whogoes channels add imessage`.")
		return
	}
	p.row("ID", "TYPE", "NAME", "STATE")
	for _, c := range all {
		state := "ready"
		if c.Reason != nil {
			state = *c.Reason
		}
		p.row(c.ID, c.Type, c.Name, state)
	}
}

func (s *session) addChannel() *cobra.Command {
	// Each of these flags is named for the key of config.Channel that it sets.
	keys := pflag.NewFlagSet("", pflag.ContinueOnError)
	keys.String("type", "", "one of "+strings.Join(config.ChannelTypes, ", ")+" (default: the id)")
	keys.String("name", "", "a name to show for it")
	keys.Bool("open", false, "let agents write to anyone who is not blocked, without asking")
	keys.Var(new(pathFlag), "db", "imessage: the chat.db (default: your Messages database)")
	keys.Var(new(pathFlag), "osascript", "imessage: the program that sends (default /usr/bin/osascript)")
	keys.String("preset", "", "imap: the servers of icloud, fastmail or gmail, which take an app password")
	keys.String("imap", "", "imap: the server, as `HOST:PORT`")
	keys.String("smtp", "", "imap: the server that sends, as `HOST:PORT`")
	keys.String("user", "", "imap: the `address` to log in as")
	keys.String("trust", "", "imap: the `authserv-id` whose verdicts on senders to believe (default: check DKIM ourselves)")
	keys.Var(new(addressList), "aliases", "imap: other addresses that you may send from")
	keys.String("tenant", "", "outlook: your directory's id or domain (default common)")
	keys.String("api-url", "", "gmail, outlook: replace the API's `URL`")
	keys.String("auth-url", "", "gmail, outlook: replace the sign-in page's `URL`")
	keys.String("token-url", "", "gmail, outlook: replace the token endpoint's `URL`")
	var credentials credentialFlags

	cmd := s.command("add ID", "Add a channel, or update the one with this id", one(aChannel), func(ctx context.Context, args []string) error {
		set, err := json.Marshal(changedKeys(keys))
		if err != nil {
			return err
		}
		secrets, err := credentials.read(s)
		if err != nil {
			return err
		}
		return tell(ctx, s, api.SaveChannel, owner.ChannelChange{ID: args[0], Set: set, Secrets: secrets}, (*page).channelSaved)
	}, "channels add imessage",
		"channels add home --type imap --preset icloud --user ann@example.com --secret-file app-password.txt",
		"channels add work --type gmail --client-id ID --secret-file client-secret.txt")
	cmd.Flags().AddFlagSet(keys)
	credentials.add(cmd, "a `file` that holds the IMAP password, or the OAuth client's secret")
	return cmd
}

func (p *page) channelSaved(saved owner.ChannelSaved) {
	if saved.Note != "" {
		p.line("%s", saved.Note)
	} else {
		p.line("Channel %s is ready. The owner's page offers the people you have written to, to allow in one go.", saved.Channel.ID)
	}
	p.proposeMe(saved.ProposedMe)
}

// changedKeys returns the flags that were given, by their keys.
func changedKeys(flags *pflag.FlagSet) map[string]any {
	set := map[string]any{}
	flags.VisitAll(func(flag *pflag.Flag) {
		key := strings.ReplaceAll(flag.Name, "-", "_")
		switch list, isList := flag.Value.(*addressList); {
		case flag.Changed && isList:
			set[key] = append([]string{}, *list...)
		case flag.Changed && flag.Value.Type() == "bool":
			set[key] = flag.Value.String() == "true"
		case flag.Changed:
			set[key] = flag.Value.String()
		}
	})
	return set
}
