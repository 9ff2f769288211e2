package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/backup"
	"github.com/whogoes/whogoes/internal/fault"
)

// copied is the answer of backup and restore.
type copied struct {
	OK   bool   `json:"ok"`
	Path string `json:"path"`
}

func (s *session) backup() *cobra.Command {
	return s.command("backup FILE", "Save the settings, rules, logins and audit trail, encrypted with your password", one("a new file's name"), func(ctx context.Context, args []string) error {
		files, err := callOwner(ctx, s, api.Backup, struct{}{})
		if err != nil {
			return err
		}
		sealed, err := files.Seal(s.password)
		if err != nil {
			return err
		}
		if _, err := save(args[0], sealed); err != nil {
			return err
		}
		return s.show(copied{true, args[0]}, func(p *page) { p.line("Saved %s. Only today's password opens it.", args[0]) })
	}, "backup whogoes.backup")
}

func (s *session) restore() *cobra.Command {
	return s.command("restore FILE", "Set up an unused state folder from a backup", one("a backup's file"), func(_ context.Context, args []string) error {
		home, err := s.findHome()
		if err != nil {
			return err
		}
		if err := backup.CheckUnused(home); err != nil {
			return err
		}
		file, err := os.Open(args[0])
		if err != nil {
			return fault.Invalid.Errorf("%w; give the file that `whogoes backup` made", err)
		}
		defer file.Close() //nolint:errcheck // it is only read
		if !s.interactive() && !s.passwordStdin {
			return fault.NeedPassword.Errorf("restoring needs the backup's password; run it in a terminal, or with --password-stdin")
		}
		password, err := s.readPassword("The password that you had when you made the backup: ")
		if err != nil {
			return err
		}
		files, err := backup.Unseal(file, password)
		if err != nil {
			return err
		}
		if err := files.Restore(home); err != nil {
			return err
		}
		return s.show(copied{true, home.Dir}, func(p *page) {
			if cfg, err := home.Load(); err == nil && cfg.Hub.Joined() {
				p.line("Restored %s. Its rules are the hub's, but an agent that you removed after the backup is back, so look over `whogoes agents`.", home.Dir)
				p.line("\nMake sure that the original no longer runs. Then:\n  whogoes start")
				return
			}
			p.line("Restored %s. Whatever you revoked after the backup is back, so look over `whogoes rules` and `whogoes agents`.", home.Dir)
			p.line("\nThen:\n  whogoes resume\n  whogoes start\n  whogoes pair")
		})
	}, "restore whogoes.backup")
}
