package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/policy"
)

// rightFlags are the ways in which an allow can differ from a plain one.
type rightFlags struct {
	readOnly bool
	extra    policy.Rights
	consent  string
}

func (f *rightFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.readOnly, "read-only", false, "agents must still ask before writing to them")
	flags.BoolVar(&f.extra.Unverified, "unverified", false, "also release what could be forged: SMS, RCS, mail with no verdict")
	flags.BoolVar(&f.extra.Codes, "codes", false, "leave one-time codes and sign-in links unmasked")
	flags.BoolVar(&f.extra.Everyone, "everyone", false, "in a group, count every member as allowed unless blocked")
	flags.StringVar((*string)(&f.extra.Command), "command", "", "let them summon an agent, up to this `level`: chat, read or edit for tags, or full for terminals too")
	consentFlag(cmd, &f.consent)
}

func (f *rightFlags) rights() policy.Rights {
	rights := f.extra
	rights.Command = policy.Level(strings.ToLower(strings.TrimSpace(string(rights.Command))))
	rights.Read, rights.Write = true, !f.readOnly
	return rights
}

func rulingFlags(cmd *cobra.Command, r *owner.Ruling) {
	channelFlag(cmd, &r.Channel)
	cmd.Flags().StringVar(&r.Label, "label", "", "a name to show for them")
	spanFlag(cmd, &r.For, "for", "let the rule expire after this `time`, such as 2h or 1d")
}

func (s *session) allow() *cobra.Command {
	ruling := owner.Ruling{Status: policy.Approved}
	var rights rightFlags
	cmd := s.command("allow SUBJECT...", "Let agents read and write to an address, *@domain or group:ID", some(someSubjects), func(ctx context.Context, args []string) error {
		ruling.Subjects, ruling.Rights, ruling.Consent = args, rights.rights(), rights.consent
		if ruling.Rights.Command == policy.Full {
			if err := s.askConsent(&ruling.Consent, hub.FullMeans, hub.ConsentFull); err != nil {
				return err
			}
		}
		return s.rule(ctx, ruling)
	}, `allow "(202) 555-0100" --label Ann`, `allow "*@example.com" --channel work --read-only --for 30d`, "allow group:chat123456 --everyone")
	rulingFlags(cmd, &ruling)
	rights.add(cmd)
	return cmd
}

func (s *session) block() *cobra.Command {
	ruling := owner.Ruling{Status: policy.Denied}
	cmd := s.command("block SUBJECT...", "Withhold someone's words everywhere on a channel, and stop agents asking", some(someSubjects), func(ctx context.Context, args []string) error {
		ruling.Subjects = args
		return s.rule(ctx, ruling)
	}, "block +12025550199")
	rulingFlags(cmd, &ruling)
	return cmd
}

func (s *session) rule(ctx context.Context, ruling owner.Ruling) error {
	if err := oneNumberApart(ruling.Subjects); err != nil {
		return err
	}
	return tell(ctx, s, api.Rule, ruling, func(p *page, done owner.Ruled) {
		p.rules(done.Rules)
		for _, warning := range done.Warnings {
			p.line("%s", warning)
		}
	})
}

func (s *session) remove() *cobra.Command {
	var q gate.SubjectQuery
	cmd := s.command("remove SUBJECT", "Forget a subject's rule, and any leave to write to them", one(aSubject), func(ctx context.Context, args []string) error {
		q.Sender = args[0]
		return tell(ctx, s, api.Remove, q, func(p *page, done owner.Removed) {
			p.line("%s has no rule on %s now.", done.Subject, done.Channel)
		})
	}, "remove +12025550100")
	channelFlag(cmd, &q.Channel)
	return cmd
}

func (s *session) rules() *cobra.Command {
	var q gate.ChannelQuery
	cmd := s.command("rules", "List the rules in force", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		return tell(ctx, s, api.Rules, q, func(p *page, all owner.Rules) {
			if len(all.Rules)+len(all.Passes) == 0 {
				p.line("No rules yet, so agents read nobody. Allow someone with `whogoes allow ADDRESS`.")
				return
			}
			p.rules(all.Rules)
			for _, pass := range all.Passes {
				right := "write"
				if pass.Message != "" {
					right = "read one message"
				}
				p.row(pass.Channel, pass.Subject, "pass", right, "", when(pass.Expires))
			}
		})
	}, "rules", "rules --channel work")
	cmd.Flags().StringVar(&q.Channel, "channel", "", "only this channel's `id`")
	return cmd
}

func (p *page) rules(rules []policy.Rule) {
	p.row("CHANNEL", "SUBJECT", "STATUS", "RIGHTS", "LABEL", "EXPIRES")
	for _, r := range rules {
		p.row(r.Channel, r.Subject, r.Status, strings.Join(r.Rights.Names(), ", "), cmp.Or(r.Label, prefixed("by an agent: ", r.AgentLabel)), when(r.Expires))
	}
}

func (s *session) pause() *cobra.Command {
	return s.command("pause", "Stop every agent at once", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		return tell(ctx, s, api.Pause, struct{}{}, func(p *page, _ owner.Paused) { p.line("Every agent is stopped until `whogoes resume`.") })
	}, "pause")
}

func (s *session) resume() *cobra.Command {
	return s.command("resume", "Let agents go on after a pause", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		return tell(ctx, s, api.Resume, struct{}{}, func(p *page, _ owner.Paused) { p.line("Agents can go on.") })
	}, "resume")
}

func (s *session) audit() *cobra.Command {
	var q owner.AuditQuery
	cmd := s.command("audit", "Show who asked for what, and what was decided", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		return tell(ctx, s, api.Audit, q, func(p *page, trail owner.Trail) {
			p.row("WHEN", "WHO", "DID", "CHANNEL", "SUBJECT", "OUTCOME", "DETAIL")
			for _, e := range trail.Entries {
				p.row(when(e.At), e.Actor+prefixed(" on ", e.Gate), e.Action, e.Channel, e.Subject, e.Outcome, cmp.Or(e.Detail, prefixed("request ", e.Request)))
			}
			if trail.Truncated {
				p.line("For earlier entries, add --before %s", trail.Entries[len(trail.Entries)-1].At.Format("2006-01-02T15:04:05.999999999Z"))
			}
		})
	}, "audit --since 1d --agent laptop")
	sinceFlag(cmd, &q.Since, "all")
	cmd.Flags().StringVar(&q.Agent, "agent", "", "only this agent's entries")
	cmd.Flags().IntVar(&q.Limit, "limit", 0, "how many entries (default 100)")
	cmd.Flags().StringVar(&q.Before, "before", "", "go on from the entry with this `time`")
	return cmd
}
