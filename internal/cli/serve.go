package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/service"
	"github.com/whogoes/whogoes/internal/version"
)

// serveFlags adds the flags that say where to listen, and returns a function
// that lays those that were given over the settings.
func serveFlags(cmd *cobra.Command) func(config.Serve) config.Serve {
	var where config.Serve
	flags := cmd.Flags()
	flags.StringVar(&where.Bind, "bind", "", "the `IP` to listen on (default: Tailscale's, or else loopback)")
	flags.IntVar(&where.Port, "port", config.DefaultPort, "the port to listen on")
	flags.StringVar(&where.URL, "url", "", "the `URL` at which your phone reaches the pages, if through a proxy such as tailscale serve")
	flags.Var((*pathFlag)(&where.TLSCert), "tls-cert", "serve HTTPS with this certificate")
	flags.Var((*pathFlag)(&where.TLSKey), "tls-key", "the certificate's key")
	return func(saved config.Serve) config.Serve {
		port := where.Port
		if !flags.Changed("port") {
			port = cmp.Or(saved.Port, port)
		}
		return config.Serve{Bind: cmp.Or(where.Bind, saved.Bind), Port: port, URL: cmp.Or(where.URL, saved.URL),
			TLSCert: cmp.Or(where.TLSCert, saved.TLSCert), TLSKey: cmp.Or(where.TLSKey, saved.TLSKey)}
	}
}

// moves returns over if any of serveFlags was given, and otherwise nil.
func moves(cmd *cobra.Command, over func(config.Serve) config.Serve) func(config.Serve) config.Serve {
	if !slices.ContainsFunc([]string{"bind", "port", "url", "tls-cert", "tls-key"}, cmd.Flags().Changed) {
		return nil
	}
	return over
}

func (s *session) serve() *cobra.Command {
	var over func(config.Serve) config.Serve
	var installOnly bool
	var serviceOf pathFlag
	var cmd *cobra.Command
	cmd = s.command("serve", "Run the gate in the foreground: the API and the owner's pages", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		s.leaveService = true
		switch {
		case installOnly:
			return s.installDaemon(ctx, moves(cmd, over))
		case serviceOf != "":
			s.home = &config.Home{Dir: string(serviceOf)}
			return service.Run(ctx, s.home, func(log io.Writer) error {
				s.stderr = log
				return s.runGate(ctx, over)
			})
		}
		return s.runGate(ctx, over)
	}, "serve", "serve --bind 127.0.0.1 --port 8787 --url https://mac.example.ts.net")
	over = serveFlags(cmd)
	cmd.Flags().BoolVar(&installOnly, "install-daemon", false, "only install the background service and write its definition, without starting it")
	cmd.Flags().Var(&serviceOf, "service", "run as the background service of this state folder")
	cmd.Flags().Lookup("service").Hidden = true
	return cmd
}

func (s *session) runGate(ctx context.Context, over func(config.Serve) config.Serve) error {
	cfg, err := s.settings()
	if err != nil {
		return err
	}
	if cfg.Remote.Socket != "" {
		return fault.Conflict.Errorf("the gate runs as a user of its own, at %s; manage it with `whogoes start` and `whogoes stop`", cfg.Remote.Socket)
	}
	a, err := s.open(ctx, slog.LevelInfo)
	if err != nil {
		return err
	}
	where := over(cfg.Serve)
	if where.URL != cfg.Serve.URL {
		// Otherwise an agent could stop the service, and serve notices whose links lead to a page of its own.
		if err := s.permit(ctx, "changing where the owner's links lead"); err != nil {
			return err
		}
	}
	if cfg.KeepAwake {
		if err := service.KeepAwake(); err != nil {
			a.Gate.Log.Warn("cannot keep this Mac awake", "error", err)
		}
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	// A second signal then ends it at once, even if a send is under way.
	context.AfterFunc(ctx, stop)
	return a.Serve(ctx, where, func(l app.Listening) { s.announce(a, l) })
}

// announce prints one line on stderr, as snazi does.
func (s *session) announce(a *app.App, l app.Listening) {
	if isTerminal(s.stderr) && !s.forceJSON {
		_ = writePage(s.stderr, func(p *page) {
			if a.Gate.Joined.Joined() {
				p.line("The gate is at %s, and your pages at %s. Ctrl-C stops it.", l.Direct(), a.URL())
			} else {
				p.line("whogoes is at %s. Ctrl-C stops it.", a.URL())
			}
		})
		return
	}
	var surface []string
	for _, route := range api.Routes() {
		if route.Access != api.ForOwner {
			surface = append(surface, route.Method+" "+route.Path)
		}
	}
	// There is nowhere to report that stderr is closed.
	_ = json.NewEncoder(s.stderr).Encode(map[string]any{
		"ok": true, "msg": "whogoes is serving", "bind": l.Bind, "port": l.Port, "version": version.String(),
		"surface": surface, "reachable_on": l.Direct(), "url": a.URL(),
	})
}
