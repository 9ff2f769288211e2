package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/service"
)

// starting is what start or restart was asked for.
type starting struct {
	action string
	// move changes where the gate listens, unless it is nil.
	move              func(config.Serve) config.Serve
	system, reinstall bool
}

// started is their answer, with snazi's fields.
type started struct {
	OK     bool   `json:"ok"`
	Action string `json:"action"`
	service.Names
	Program      string   `json:"program"`
	Node         string   `json:"node"`
	Bind         string   `json:"bind"`
	Port         int      `json:"port"`
	URL          string   `json:"url"`
	Running      bool     `json:"running"`
	Version      string   `json:"version"`
	StoppedFirst bool     `json:"stopped_first,omitempty"`
	Notes        []string `json:"notes"`
}

func (s *session) start(action, short string) *cobra.Command {
	how := starting{action: action}
	var over func(config.Serve) config.Serve
	var cmd *cobra.Command
	cmd = s.command(action, short, cobra.NoArgs, func(ctx context.Context, _ []string) error {
		how.move = moves(cmd, over)
		done, err := s.startService(ctx, how)
		if err != nil {
			return err
		}
		return s.show(done, func(p *page) { p.started(done) })
	}, action, action+" --port 8788 --url https://mac.example.ts.net")
	over = serveFlags(cmd)
	cmd.Flags().BoolVar(&how.system, "system", false, "on Linux, move the gate to a user of its own, out of your agents' reach; uses sudo")
	cmd.Flags().BoolVar(&how.reinstall, "reinstall", false, "give the service this shell's PATH, and this whogoes")
	return cmd
}

func (p *page) started(done *started) {
	p.line("whogoes %s runs in the background, at %s.", done.Version, done.URL)
	if len(done.Notes) > 0 {
		p.line("\n%s", strings.Join(done.Notes, "\n"))
	}
}

func (s *session) startService(ctx context.Context, how starting) (*started, error) {
	svc, system, err := s.service()
	if err != nil {
		return nil, err
	}
	done := &started{OK: true, Action: how.action, StoppedFirst: how.action == "restart", Notes: []string{}}
	if system || how.system {
		svc, err = s.startSystem(ctx, how, done)
	} else {
		err = s.startOwn(ctx, svc, how, done)
	}
	if err != nil {
		return nil, err
	}
	now, err := callOwner(ctx, s, api.Overview, struct{}{})
	if err != nil {
		return nil, err
	} else if now.Serving == nil {
		return nil, fault.Unavailable.Errorf("the service started and then ended; see `whogoes logs`")
	}
	// snazi's "node" is the program that needs Full Disk Access.
	done.Names, done.Program, done.Node, done.Running = svc.Names(), svc.Program, svc.Program, true
	done.Bind, done.Port, done.URL, done.Version = now.Serving.Bind, now.Serving.Port, now.Serving.Own(now.Hub), now.Version
	if !service.OnMac() || s.lacksDiskAccess(ctx) {
		done.Notes = append(done.Notes, svc.Advice(ctx)...)
	}
	return done, nil
}

// startOwn starts the service that runs as this user.
func (s *session) startOwn(ctx context.Context, svc *service.Service, how starting, done *started) error {
	if answers(s.home.Socket()) && !svc.Running() {
		return errServing
	}
	// Whatever would keep the service from opening the folder is said before anything is installed.
	if _, err := s.localClient(ctx); err != nil {
		return err
	}
	if err := s.moveGate(ctx, how.move); err != nil {
		return err
	}
	install := how.reinstall || !svc.Current()
	if install {
		if svc.Installed() && !how.reinstall && s.password == "" && !s.passwordStdin && !s.interactive() {
			install = false
			done.Notes = append(done.Notes, "The service runs another build of whogoes than this one. To replace it, the owner runs `whogoes start` with the password.")
		} else if err := s.permit(ctx, "installing the service's program"); err != nil {
			return err
		}
	}
	err := s.close()
	if err == nil && (install || how.move != nil || done.StoppedFirst) {
		err = svc.Stop(ctx)
	}
	if err == nil && install {
		err = svc.Install()
	}
	if err != nil {
		return err
	}
	return svc.Start(ctx)
}

// moveGate saves where the gate listens, which takes the password.
func (s *session) moveGate(ctx context.Context, move func(config.Serve) config.Serve) error {
	if move == nil {
		return nil
	}
	now, err := callOwner(ctx, s, api.Overview, struct{}{})
	if err != nil {
		return err
	}
	where := move(now.Serve)
	if err := app.CheckServe(where); err != nil {
		return err
	}
	_, err = callOwner(ctx, s, api.Configure, owner.Settings{Serve: &where})
	return err
}

// lacksDiskAccess reports whether the service fails to read a Messages database.
func (s *session) lacksDiskAccess(ctx context.Context) bool {
	all, err := callOwner(ctx, s, api.Channels, struct{}{})
	for _, c := range all.Channels {
		if c.Type == config.IMessage && !c.AvailableHere {
			return true
		}
	}
	return err != nil
}

// installDaemon is `serve --install-daemon`, for those who drive the manager themselves.
func (s *session) installDaemon(ctx context.Context, move func(config.Serve) config.Serve) error {
	svc, system, err := s.service()
	if err != nil {
		return err
	} else if system {
		return fault.Conflict.Errorf("the gate runs as a user of its own; manage it with `whogoes start`")
	}
	if err := s.permit(ctx, "installing the service's program"); err != nil {
		return err
	}
	if err := s.moveGate(ctx, move); err != nil {
		return err
	}
	cfg, err := s.settings()
	if err != nil {
		return err
	}
	bind, err := app.Bind(cfg.Serve.Bind)
	if err == nil {
		err = svc.Install()
	}
	if err == nil {
		err = svc.Define()
	}
	if err != nil {
		return err
	}
	names, tip := svc.Names(), "`whogoes start` loads it and checks that it runs."
	definition := cmp.Or(names.Plist, names.Unit, names.TaskXML)
	steps := append([]string{}, svc.Advice(ctx)...)
	return s.show(map[string]any{
		"ok": true, "installed": definition, "manager": names.Manager, "label": names.Label, "bind": bind, "port": cmp.Or(cfg.Serve.Port, config.DefaultPort),
		"node": svc.Program, "cli": svc.Program, "tip": tip, "next_steps": steps,
	}, func(p *page) { p.line("Wrote %s. %s\n%s", definition, tip, strings.Join(steps, "\n")) })
}
