package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/service"
)

func (s *session) serviceCommands() []*cobra.Command {
	return []*cobra.Command{
		s.start("start", "Run the gate in the background, now and at each login"), s.stop(),
		s.start("restart", "Stop the background service and start it again"),
		s.status(), s.doctor(), s.logs(), s.uninstall(), s.initAgent(),
		family("import", "Move in from another tool", s.importSnazi(), s.importS4imsg(), s.importPi(), s.importEmbedded()), s.asRoot(),
	}
}

// service returns the folder's service, and whether that is the one that runs as a user of its own.
func (s *session) service() (_ *service.Service, system bool, _ error) {
	s.leaveService = true
	home, err := s.findHome()
	if err != nil {
		return nil, false, err
	}
	// Wrong settings must not keep anyone from stopping the service or reading its log.
	if cfg, err := home.Load(); err == nil && cfg.Remote.Socket == service.SystemSocket() {
		svc, err := service.System(0)
		return svc, true, err
	}
	svc, err := service.For(home)
	return svc, false, err
}

// ended is the answer of stop and uninstall, with snazi's fields.
type ended struct {
	OK     bool   `json:"ok"`
	Action string `json:"action"`
	service.Names
	WasInstalled bool     `json:"was_installed"`
	RemovedTask  bool     `json:"removed_task,omitempty"`
	Notes        []string `json:"notes"`
}

func ending(action string, svc *service.Service, note string) ended {
	names, installed := svc.Names(), svc.Installed()
	if !installed {
		note = "No service is installed."
	}
	return ended{true, action, names, installed, installed && names.Task != "", []string{note}}
}

func (s *session) showEnded(done ended) error {
	return s.show(done, func(p *page) { p.line("%s", strings.Join(done.Notes, "\n")) })
}

func (s *session) stop() *cobra.Command {
	return s.command("stop", "Stop the background service, and its start at login", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		svc, system, err := s.service()
		if err != nil {
			return err
		}
		done := ending("stop", svc, "The service is stopped.")
		if system {
			err = s.sudo(ctx, nil, rootStop)
		} else {
			err = svc.Stop(ctx)
			done.Notes = append(done.Notes, "Commands on this machine still work, under the same rules. To stop every agent, run `whogoes pause`.")
		}
		if err != nil {
			return err
		}
		if cfg, err := s.settings(); err == nil && service.OnMac() && !cfg.NoService && done.WasInstalled {
			done.Notes = append(done.Notes, "The next command starts the service again.")
		}
		if answers(s.home.Socket()) {
			done.Notes = append(done.Notes, "A `whogoes serve` still runs in a terminal; end it there.")
		}
		return s.showEnded(done)
	}, "stop")
}

func (s *session) logs() *cobra.Command {
	var lines uint16
	cmd := s.command("logs", "Show the end of the service's log", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		svc, system, err := s.service()
		if err != nil {
			return err
		}
		var log service.Log
		if system {
			log, err = s.systemLog(ctx, int(lines))
		} else {
			log, err = svc.Log(int(lines))
		}
		if err != nil {
			return err
		}
		return s.show(log, func(p *page) {
			if len(log.Lines) == 0 {
				p.line("Nothing is logged in %s.", log.Path)
			} else if log.Truncated {
				p.line("For earlier lines, raise --lines.")
			}
			for _, line := range log.Lines {
				p.line("%s", line)
			}
		})
	}, "logs", "logs --lines 500")
	cmd.Flags().Uint16VarP(&lines, "lines", "n", 100, "how many lines to show")
	return cmd
}

func (s *session) uninstall() *cobra.Command {
	var purge, yes bool
	cmd := s.command("uninstall", "Remove the background service; your rules and settings stay", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		svc, system, err := s.service()
		if err != nil {
			return err
		}
		if purge && !yes && s.interactive() {
			if sure, err := s.confirm("Delete every rule, setting, login and record in "+svc.Home.Dir+"?", false); err != nil {
				return err
			} else if !sure {
				return fault.Refused.Errorf("nothing was removed")
			}
		}
		done := ending("uninstall", svc, "The service is removed.")
		if err := s.removeService(ctx, svc, system, purge); err != nil {
			return err
		}
		if service.OnMac() && done.WasInstalled {
			done.Notes = append(done.Notes, "Also remove whogoes under System Settings > Privacy & Security > Full Disk Access.")
		}
		if !purge {
			done.Notes = append(done.Notes, "Your rules and settings stay in "+svc.Home.Dir+"; --purge deletes them.")
			return s.showEnded(done)
		}
		left, err := service.Purge(s.home)
		if err != nil {
			return err
		}
		if done.Notes = append(done.Notes, "Your rules, settings and logins are deleted."); len(left) > 0 {
			done.Notes = append(done.Notes, "Left in "+s.home.Dir+": "+strings.Join(left, ", "))
		}
		return s.showEnded(done)
	}, "uninstall", "uninstall --purge")
	cmd.Flags().BoolVar(&purge, "purge", false, "also delete the rules, settings, logins and audit trail")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask before purging")
	return cmd
}

// removeService takes the password, since after a purge anyone could set a new
// one. For the system's service, which may be stopped, it takes root instead.
func (s *session) removeService(ctx context.Context, svc *service.Service, system, purge bool) error {
	if system && purge {
		return s.sudo(ctx, nil, rootPurge)
	} else if system {
		return s.sudo(ctx, nil, rootUninstall)
	}
	guarded, err := s.hasGate(ctx)
	if err == nil && guarded {
		err = s.permit(ctx, "uninstalling")
	}
	if err == nil {
		err = s.close()
	}
	if err == nil {
		err = svc.Uninstall(ctx)
	}
	if err == nil && purge && answers(s.home.Socket()) {
		return errServing
	}
	return err
}

var errServing = fault.Conflict.Errorf("a `whogoes serve` runs in a terminal; end it there first")
