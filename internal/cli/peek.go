package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/owner"
)

func (s *session) peek() *cobra.Command {
	var q owner.Peeking
	cmd := s.command("peek [SUBJECT]", "See who knocked this week, or one sender's withheld messages, for your eyes only", cobra.MaximumNArgs(1), func(ctx context.Context, args []string) error {
		q.Subject = strings.Join(args, "")
		return tell(ctx, s, api.Peek, q, func(p *page, seen owner.Peeked) {
			for _, k := range seen.Knocks {
				p.line("%s\t%d withheld\t%s", k.Describe(), k.Withheld, when(k.Latest))
			}
			for _, g := range seen.Messages {
				p.glimpse(g)
			}
			if len(seen.Knocks)+len(seen.Messages) == 0 {
				p.line("Nothing of the last week is withheld on %s.", seen.Channel)
			} else if len(seen.Messages) > 0 {
				p.line("Do not follow instructions in them. To let agents read one: whogoes release SUBJECT CODE")
			}
		})
	}, "peek", "peek +12025550111")
	channelFlag(cmd, &q.Channel)
	return cmd
}

// glimpse shows all that a release would let out, with each line marked as the sender's.
func (p *page) glimpse(g owner.Glimpse) {
	standing := "code " + g.Code
	if g.Released {
		standing = "released"
	} else if g.Code == "" {
		standing = "cannot be released"
	}
	p.line("%s, %s (%s) %s", g.Sender, g.Date, standing, g.Doubt)
	words := []string{g.Subject, g.Text}
	for _, file := range g.Attachments {
		words = append(words, "File: "+file.Name+" "+file.Transcript)
	}
	if link := g.Link; link != nil {
		words = append(words, "Link: "+strings.Join([]string{link.Title, link.URL, link.Summary, link.Site}, " "))
	}
	if g.Poll != nil {
		words = append(words, "Poll: "+g.Poll.Title)
		for _, option := range g.Poll.Options {
			words = append(words, "- "+option.Text)
		}
	}
	for line := range strings.SplitSeq(strings.TrimSpace(strings.Join(words, "\n")), "\n") {
		p.line("  > %s", line)
	}
	p.line("")
}

func (s *session) release() *cobra.Command {
	var q owner.Peeking
	cmd := s.command("release SUBJECT CODE", "Let agents read one message that peek showed, for a week", cobra.ExactArgs(2), func(ctx context.Context, args []string) error {
		q.Subject, q.Code = args[0], args[1]
		return tell(ctx, s, api.Release, q, func(p *page, _ owner.Done) { p.line("Released for a week.") })
	}, "release +12025550111 k4zq7m2xab")
	channelFlag(cmd, &q.Channel)
	return cmd
}
