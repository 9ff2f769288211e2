package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/policy"
)

func (s *session) access() *cobra.Command {
	show := s.command("show", "Show the direct-message policies and the running terminals", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		return tell(ctx, s, api.ShowAccess, struct{}{}, func(p *page, shown api.AccessShown) {
			p.access(shown.Access)
			if len(shown.Terminals) == 0 {
				p.line("\nNo terminal is running.")
				return
			}
			p.line("\nTERMINAL\tMAIN\tON")
			for _, t := range shown.Terminals {
				p.row("@"+t.Name, t.Main, t.On)
			}
		})
	}, "access show")
	return family("access", "Decide who can reach an agent by text", show, s.setAccess(), s.pairStranger())
}

func (p *page) access(a owner.Access) {
	p.row("CHANNEL", "POLICY", "DEFAULT TAG")
	for _, door := range a.Channels {
		p.row(door.Channel, door.Policy, cmp.Or(prefixed("@", door.DefaultTag), "none"))
	}
	if a.Static {
		p.line("Access is static: no pairing, and no changes from a terminal.")
	}
}

func (s *session) setAccess() *cobra.Command {
	var change owner.AccessChange
	var typedPolicy, tag string
	var static, signature bool
	var cmd *cobra.Command
	cmd = s.command("set", "Change the direct-message policy", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		change.DefaultTag, change.Static, change.Signature = given(cmd, "default-tag", tag), given(cmd, "static", static), given(cmd, "signature", signature)
		if cmd.Flags().Changed("policy") {
			wanted, err := config.ParseAdmission(typedPolicy)
			if change.Policy = &wanted; wanted == config.OpenToAll {
				err = s.askConsent(&change.Consent, wanted.Meaning(), hub.ConsentOpen)
			}
			if err != nil {
				return err
			}
		}
		return tell(ctx, s, api.SetAccess, change, func(p *page, now owner.Access) {
			if p.access(now); change.Policy != nil {
				p.line("%s", change.Policy.Meaning())
			}
		})
	}, "access set --policy pairing --default-tag @helper", `access set --policy open --consent "open to anyone"`, "access set --static")
	channelFlag(cmd, &change.Channel)
	consentFlag(cmd, &change.Consent)
	flags := cmd.Flags()
	flags.StringVar(&typedPolicy, "policy", "", "what a stranger gets: allowlist (silence), pairing (a code) or open (a tag, at level chat)")
	flags.StringVar(&tag, "default-tag", "", "the `tag` that answers a guest's direct message that names nobody; empty for none")
	flags.BoolVar(&static, "static", false, "stop pairing, and every change of access from a terminal")
	flags.BoolVar(&signature, "signature", false, "end terminals' replies with a line that says an agent sent them")
	cmd.MarkFlagsOneRequired("policy", "default-tag", "static", "signature")
	return cmd
}

func (s *session) pairStranger() *cobra.Command {
	var q owner.PairingQuery
	answer := owner.Answer{Decision: hub.Decision{Approve: true}}
	cmd := s.command("pair CODE", "Let in the stranger who was sent a code", one("their code"), func(ctx context.Context, args []string) error {
		q.Code = args[0]
		r, err := callOwner(ctx, s, api.Pairing, q)
		if answer.ID = r.ID; err == nil && s.interactive() {
			err = s.confirmCard(ctx, &answer)
		}
		if err != nil {
			return err
		}
		return s.decide(ctx, answer)
	}, "access pair K3V7Q2", `access pair K3V7Q2 --consent "full access"`)
	channelFlag(cmd, &q.Channel)
	consentFlag(cmd, &answer.Consent)
	return cmd
}

func consentFlag(cmd *cobra.Command, into *string) {
	cmd.Flags().StringVar(into, "consent", "", fmt.Sprintf("the `words` that you would be asked to type: %q for level full, %q for the open policy", hub.ConsentFull, hub.ConsentOpen))
}

// askConsent has a person type the words, unless a flag gave some. The gate checks them.
func (s *session) askConsent(into *string, meaning, words string) (err error) {
	if *into == "" && s.interactive() {
		*into, err = s.prompt(strings.TrimSpace(fmt.Sprintf("%s\nTo go on, type %q:", meaning, words)) + " ")
	}
	return err
}

// askCardConsent asks for whatever words approving a card takes.
func (s *session) askCardConsent(card hub.Card, answer *owner.Answer) (err error) {
	level := cmp.Or(answer.Rights, &policy.Plain).Command
	switch {
	case answer.Consent != "":
	case card.Consent != "":
		answer.Consent, err = s.prompt(fmt.Sprintf("To go on, type %q: ", card.Consent))
	case level == policy.Full:
		err = s.askConsent(&answer.Consent, hub.FullMeans, hub.ConsentFull)
	case card.LetIn && level == "":
		answer.Consent, err = s.prompt(fmt.Sprintf("%s\nFor that, type %q. For your tags only, press Enter: ", hub.FullMeans, hub.ConsentFull))
	}
	return err
}
