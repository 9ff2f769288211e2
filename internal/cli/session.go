package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"strings"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/service"
)

// session is one run of the command line.
type session struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	passwordStdin, forceJSON bool
	// started means that the command line was understood.
	started bool
	// leaveService keeps a command that manages or reports on the service from starting it.
	leaveService bool
	// reading means that the command's call will read a channel.
	reading bool

	lines    *bufio.Reader
	password string
	home     *config.Home
	app      *app.App
}

func (s *session) close() error {
	open := s.app
	if s.app = nil; open == nil {
		return nil
	}
	return open.Close()
}

func (s *session) findHome() (_ *config.Home, err error) {
	if s.home == nil {
		s.home, err = config.FindHome()
	}
	return s.home, err
}

func (s *session) settings() (*config.Config, error) {
	home, err := s.findHome()
	if err != nil {
		return nil, err
	}
	return home.Load()
}

// open opens the state folder in this process.
func (s *session) open(ctx context.Context, level slog.Level) (*app.App, error) {
	home, err := s.findHome()
	if err == nil && s.app == nil {
		open := app.Open
		if s.reading {
			open = app.OpenToRead
		}
		s.app, err = open(ctx, home, slog.New(slog.NewTextHandler(s.stderr, &slog.HandlerOptions{Level: level})))
	}
	return s.app, err
}

// remote returns the gate elsewhere that the agent's commands use, if any.
func (s *session) remote() (config.Remote, error) {
	token := strings.TrimSpace(os.Getenv("WHOGOES_TOKEN"))
	if url := os.Getenv("WHOGOES_URL"); url != "" {
		return config.Remote{URL: withScheme(url), Token: token}, nil
	}
	cfg, err := s.settings()
	if err != nil {
		return config.Remote{}, err
	}
	remote := cfg.Remote
	remote.Token = cmp.Or(token, remote.Token)
	return remote, nil
}

// agentClient reaches the gate as an agent: over HTTP if a remote gate is set,
// and otherwise on this machine.
func (s *session) agentClient(ctx context.Context) (*api.Client, error) {
	remote, err := s.remote()
	if err != nil {
		return nil, err
	}
	if remote.URL != "" {
		return api.Remote(remote.URL).As(remote.Token), nil
	}
	client, err := s.localClient(ctx)
	if err != nil {
		return nil, err
	}
	return client.As(remote.Token), nil
}

// localClient reaches this machine's gate: by its socket if the service runs,
// so that only the service needs access to Messages, and otherwise in this process.
func (s *session) localClient(ctx context.Context) (*api.Client, error) {
	cfg, err := s.settings()
	if err != nil {
		return nil, err
	}
	if cfg.Remote.Socket != "" {
		return api.Socket(cfg.Remote.Socket), nil
	}
	if socket := s.home.Socket(); answers(socket) {
		return api.Socket(socket), nil
	}
	if s.startOnDemand(ctx, cfg) {
		return api.Socket(s.home.Socket()), nil
	}
	a, err := s.open(ctx, slog.LevelError)
	if err != nil {
		return nil, err
	}
	return api.InProcess(a.API.Local()), nil
}

// startOnDemand starts the installed service on macOS. If it cannot, the command
// goes on in this process, under the same rules and with only the terminal's own
// access, so that `pause` and `block` always work.
func (s *session) startOnDemand(ctx context.Context, cfg *config.Config) bool {
	if !service.OnMac() || cfg.NoService || s.leaveService || s.app != nil {
		return false
	}
	svc, err := service.For(s.home)
	if err != nil || !svc.Installed() {
		return false
	}
	if err = svc.Start(ctx); err != nil {
		fmt.Fprintln(s.stderr, "whogoes: going on without the service:", err)
	}
	return err == nil
}

func answers(socket string) bool {
	conn, err := net.Dial("unix", socket)
	return err == nil && conn.Close() == nil
}

// notSetUp reports whether an error only means that there are no settings yet.
func notSetUp(err error) bool { return errors.Is(err, config.ErrNotSetUp) }
