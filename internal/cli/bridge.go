package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mcp"
	"github.com/whogoes/whogoes/internal/service"
	"github.com/whogoes/whogoes/internal/terminal/link"
)

func (s *session) terminal() *cobra.Command {
	var folder pathFlag
	cmd := s.command("terminal", "Be a live terminal: texts and calls as JSON lines on stdio", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		home, err := s.findHome()
		if err != nil {
			return err
		}
		here, err := os.Getwd()
		if err != nil && folder == "" {
			return fault.Invalid.Errorf("%w; name the project with --folder", err)
		}
		// Once the client has gone, a write must fail and not kill: the files and the socket are still to be removed.
		signal.Ignore(syscall.SIGPIPE)
		ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		context.AfterFunc(ctx, stop)
		host := &terminalHost{session: s}
		defer host.close()
		return link.New(host.dial, cmp.Or(string(folder), here)).Bridge(ctx, s.stdin, s.stdout, func(path string) (*os.File, error) {
			folders, files, err := app.Private(home)
			if err != nil {
				return nil, err
			}
			return mcp.OpenOutside(path, append(folders, files...))
		})
	}, "terminal", "terminal --folder ~/code/shop")
	cmd.Flags().Var(&folder, "folder", "the project that names the terminal (default: the current folder)")
	cmd.AddCommand(s.launchers()...)
	return cmd
}

// terminalHost finds a terminal a gate that is serving: one elsewhere, the
// service, another terminal's, or failing those, one in this process.
type terminalHost struct {
	*session
	dialed     bool
	notStarted error

	stop  context.CancelFunc
	ended chan error
}

// dial is for link.New. Call close after the link's Run has returned.
func (h *terminalHost) dial(ctx context.Context) (*api.Client, error) {
	remote, err := h.remote()
	if err != nil {
		return nil, err
	}
	if remote.URL != "" || remote.Socket != "" {
		return h.agentClient(ctx)
	}
	cfg, err := h.settings()
	if err != nil {
		return nil, err
	}
	switch svc, missing := service.For(h.home); {
	case answers(h.home.Socket()):
		h.dialed, h.notStarted = true, nil
	case missing != nil || cfg.NoService || !svc.Installed():
		err = h.host(ctx, cfg.Serve)
	case !h.dialed:
		h.dialed, h.notStarted = true, svc.Start(ctx)
		fallthrough
	default:
		// A service that the owner has stopped, or is restarting, is left to them.
		err = h.notStarted
	}
	return api.Socket(h.home.Socket()).As(remote.Token), err
}

// host serves until close, unless another process gets there first.
func (h *terminalHost) host(ctx context.Context, where config.Serve) error {
	h.close()
	a, err := h.open(ctx, slog.LevelWarn)
	if err != nil {
		return err
	}
	where.Port = cmp.Or(where.Port, config.DefaultPort)
	for {
		serving, stop := context.WithCancel(context.WithoutCancel(ctx))
		ready, ended := make(chan struct{}), make(chan error, 1)
		go func() { ended <- a.Serve(serving, where, func(app.Listening) { close(ready) }) }()
		select {
		case <-ready:
			h.stop, h.ended = stop, ended
			return nil
		case err = <-ended:
			stop()
		}
		switch {
		case fault.KindOf(err) == fault.Conflict:
			return nil
		case where.Port == 0:
			return err
		}
		// Texts need no particular address; only a phone's links do.
		a.Gate.Log.Warn("serving the owner's pages on loopback, at any free port", "error", err)
		where = config.Serve{Bind: "127.0.0.1"}
	}
}

func (h *terminalHost) close() {
	if h.stop == nil {
		return
	}
	h.stop()
	if err := <-h.ended; err != nil && !errors.Is(err, context.Canceled) {
		h.app.Gate.Log.Error("the gate did not stop cleanly", "error", err)
	}
	h.stop = nil
}
