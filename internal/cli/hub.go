package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/hubserver"
)

func (s *session) hubCommands() []*cobra.Command {
	cmd := family("hub", "Run one approval service for many people and gates", s.hubServe(), s.hubAddAccount(), s.hubInvite(), s.hubLeave())
	// By itself it must not start a server.
	cmd.ResetFlags()
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	return []*cobra.Command{cmd}
}

// hubOpener opens a hub's database for its operator, who is whoever can.
type hubOpener struct {
	database string
	verbose  bool
	log      *slog.Logger
}

func (o *hubOpener) addFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&o.database, "database", "", "a postgres:// `URL` or a SQLite file (default: $WHOGOES_DATABASE, or a file in the state folder)")
	return cmd
}

func (s *session) withHub(ctx context.Context, o *hubOpener, use func(*hub.Hub) error) error {
	options := &slog.HandlerOptions{Level: slog.LevelInfo}
	if o.verbose {
		options.Level = slog.LevelDebug
	}
	o.log = slog.New(slog.NewJSONHandler(s.stderr, options))
	if isTerminal(s.stderr) && !s.forceJSON {
		o.log = slog.New(slog.NewTextHandler(s.stderr, options))
	}
	h, err := hubserver.Open(ctx, cmp.Or(o.database, os.Getenv("WHOGOES_DATABASE")), o.log)
	if err != nil {
		return err
	}
	return errors.Join(use(h), h.Close())
}

func (s *session) hubServe() *cobra.Command {
	var opener hubOpener
	var settings hubserver.Settings
	var secure config.Serve
	var bind string
	var port int
	var proxies []string
	check := func() (err error) {
		if settings.Port = uint16(port); int(settings.Port) != port {
			return fault.Invalid.Errorf("%d is not a port; give 1 to 65535", port)
		}
		if settings.Bind, err = hubserver.ParseBind(bind); err != nil {
			return err
		}
		if settings.TrustedProxies, err = hubserver.ParseProxies(proxies); err != nil {
			return err
		}
		if settings.TLS, err = app.TLSConfig(secure); err != nil {
			return err
		}
		settings.URL = cmp.Or(settings.URL, os.Getenv(hubURLVariable))
		return settings.Check()
	}
	cmd := s.command("serve", "Run a hub in the foreground: its pages, and the API that gates call", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		if err := check(); err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		// A second signal then ends it at once.
		context.AfterFunc(ctx, stop)
		return s.withHub(ctx, &opener, func(h *hub.Hub) error { return hubserver.Serve(ctx, h, settings, opener.log, func(string) {}) })
	}, "hub serve", "hub serve --url https://hub.example.com --trusted-proxy 127.0.0.1 --database postgres://whogoes@db/whogoes")
	flags := opener.addFlag(cmd).Flags()
	flags.BoolVar(&opener.verbose, "verbose", false, "log every request, not only refusals and failures")
	flags.StringVar(&bind, "bind", "127.0.0.1", "the `IP` to listen on")
	flags.IntVar(&port, "port", hubserver.DefaultPort, "the port to listen on")
	flags.StringVar(&settings.URL, "url", "", hubURLUsage)
	flags.StringVar((*string)(&settings.SignUp), "sign-up", "closed", "who may make an account: closed, invitation or open")
	flags.StringSliceVar(&proxies, "trusted-proxy", nil, "the `IPs` or ranges whose X-Forwarded-For is believed")
	flags.IntVar(&settings.Rate, "rate", hubserver.DefaultRate, "requests a second from one address; 0 for no limit")
	flags.Var((*pathFlag)(&secure.TLSCert), "tls-cert", "serve HTTPS with this certificate")
	flags.Var((*pathFlag)(&secure.TLSKey), "tls-key", "the certificate's key")
	return cmd
}

const (
	hubURLVariable = "WHOGOES_HUB_URL"
	hubURLUsage    = "the `URL` at which phones and gates reach the hub (default: $" + hubURLVariable + ", or localhost)"
)

func (s *session) hubAddAccount() *cobra.Command {
	var opener hubOpener
	return opener.addFlag(s.command("add-account EMAIL", "Make an account, and print its read token once", one("the account's email"), func(ctx context.Context, args []string) error {
		email, err := hub.ParseEmail(args[0])
		if err != nil {
			return err
		}
		if !s.passwordStdin && !s.interactive() {
			return fault.NeedPassword.Errorf("the new account needs a password; run this on a terminal, or give it with --password-stdin")
		}
		password, err := s.newPassword()
		if err != nil {
			return err
		}
		return s.withHub(ctx, &opener, func(h *hub.Hub) error {
			_, token, recovery, err := h.AddAccount(ctx, email, password)
			if err != nil {
				return err
			}
			return s.show(map[string]any{"ok": true, "email": email, "token": token, "recovery_code": recovery}, func(p *page) {
				p.line("Made the account %s. These are shown only now:\n", email)
				p.row("Read token", token)
				p.row("Recovery code", recovery)
				p.line("\nA gate joins with: whogoes init --api-url URL --token READ_TOKEN")
			})
		})
	}, "hub add-account ann@example.com", "hub add-account ann@example.com --password-stdin < password.txt"))
}

func (s *session) hubInvite() *cobra.Command {
	var opener hubOpener
	var typedURL string
	cmd := s.command("invite EMAIL", "Print a link at which someone makes their own account", one("the email to invite"), func(ctx context.Context, args []string) error {
		url, err := hubserver.ParseURL(cmp.Or(typedURL, os.Getenv(hubURLVariable), fmt.Sprint("http://localhost:", hubserver.DefaultPort)))
		if err != nil {
			return err
		}
		return s.withHub(ctx, &opener, func(h *hub.Hub) error {
			h.URL = func() string { return url }
			link, err := h.Invite(ctx, args[0])
			if err != nil {
				return err
			}
			expires := h.Now().Add(hub.InvitationLasts).UTC()
			return s.show(map[string]any{"ok": true, "url": link, "expires_at": expires}, func(p *page) {
				p.line("%s\nSend them this link. It works until %s, on a hub run with --sign-up invitation.", link, when(expires))
			})
		})
	}, "hub invite ann@example.com --url https://hub.example.com")
	cmd.Flags().StringVar(&typedURL, "url", "", hubURLUsage)
	return opener.addFlag(cmd)
}
