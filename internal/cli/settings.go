package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/owner"
)

func (s *session) notify() *cobra.Command {
	var n config.Notify
	var byText string
	var cmd *cobra.Command
	cmd = s.command("notify", "Choose how you hear of a request; a way that you leave out is switched off", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		change := owner.Settings{Notify: &n, ByText: given(cmd, "by-text", byText)}
		if change.ByText != nil && n == (config.Notify{}) {
			change.Notify = nil
		}
		return tell(ctx, s, api.Configure, change, func(p *page, _ owner.Configured) { p.line("Saved.") })
	}, "notify --ntfy https://ntfy.example.com/a-long-random-topic", "notify --to +12025550100", "notify --by-text on", "notify --off")
	flags := cmd.Flags()
	flags.StringVar((*string)(&n.To), "to", "", "message this `address` of your own")
	flags.StringVar(&n.Channel, "channel", "", "message yourself on the channel with this `id`")
	flags.StringVar(&n.Ntfy, "ntfy", "", "push to this ntfy topic's `URL`")
	flags.StringVar(&n.Webhook, "webhook", "", "post JSON to this `URL`")
	flags.BoolVar(&n.Off, "off", false, "send no notices")
	flags.StringVar(&byText, "by-text", "", "decide by texting a notice's code; `when` is on, off, or auto for while your phone cannot open the pages")
	cmd.MarkFlagsOneRequired("to", "channel", "ntfy", "webhook", "off", "by-text")
	return cmd
}

func (s *session) setPassword() *cobra.Command {
	var lost bool
	cmd := s.command("password", "Change the owner's password", cobra.NoArgs, func(ctx context.Context, _ []string) (err error) {
		var change owner.NewPassword
		// Stdin holds two lines here, the old secret and the new, so we read both ourselves.
		s.passwordStdin = false
		if lost {
			change.RecoveryCode, err = s.readPassword("Recovery code: ")
		} else {
			s.password, err = s.readPassword("Current password: ")
		}
		if err != nil {
			return err
		}
		if change.Password, err = s.newPassword(); err != nil {
			return err
		}
		return tell(ctx, s, api.SetPassword, change, func(p *page, done owner.PasswordSet) {
			if p.line("The password is changed."); done.RecoveryCode != "" {
				p.recoveryCode(done.RecoveryCode)
			}
		})
	}, "password", "password --recover")
	cmd.Flags().BoolVar(&lost, "recover", false, "use the recovery code in place of the current password")
	return cmd
}
