package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
)

// session is one run of the command line.
type session struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	passwordStdin, forceJSON bool
	// started means that the command line was understood.
	started bool

	lines    *bufio.Reader
	password string
	home     *config.Home
	app      *app.App
}

func (s *session) close() error {
	if s.app == nil {
		return nil
	}
	return s.app.Close()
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
		s.app, err = app.Open(ctx, home, slog.New(slog.NewTextHandler(s.stderr, &slog.HandlerOptions{Level: level})))
	}
	return s.app, err
}

// remote returns the gate elsewhere that the agent's commands use, if any.
func (s *session) remote() (config.Remote, error) {
	token := os.Getenv("WHOGOES_TOKEN")
	if url := os.Getenv("WHOGOES_URL"); url != "" {
		return config.Remote{URL: url, Token: token}, nil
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
	a, err := s.open(ctx, slog.LevelError)
	if err != nil {
		return nil, err
	}
	return api.InProcess(a.API.Local()), nil
}

func answers(socket string) bool {
	conn, err := net.Dial("unix", socket)
	return err == nil && conn.Close() == nil
}

// callAgent runs an agent's operation.
func callAgent[In, Out any](ctx context.Context, s *session, op api.Op[In, Out], in In) (out Out, _ error) {
	client, err := s.agentClient(ctx)
	if err != nil {
		return out, err
	}
	return op.Call(ctx, client, in)
}

// relay runs an agent's operation and prints its answer.
func relay[In, Out any](ctx context.Context, s *session, op api.Op[In, Out], in In) error {
	out, err := callAgent(ctx, s, op, in)
	if err != nil {
		return err
	}
	return s.printJSON(out)
}

// callOwner runs an owner's operation, and asks for the password only if the gate wants it.
func callOwner[In, Out any](ctx context.Context, s *session, op api.Op[In, Out], in In) (out Out, _ error) {
	client, err := s.localClient(ctx)
	if err != nil {
		return out, err
	}
	if s.passwordStdin && s.password == "" {
		if s.password, err = s.readPassword(""); err != nil {
			return out, err
		}
	}
	client.Password = s.password
	out, err = op.Call(ctx, client, in)
	if fault.KindOf(err) != fault.NeedPassword || s.password != "" {
		return out, err
	}
	if !s.interactive() {
		return out, fault.NeedPassword.Errorf("%w; the owner runs it in a terminal, or with --password-stdin", err)
	}
	if s.password, err = s.readPassword("Owner's password: "); err != nil {
		return out, err
	}
	return callOwner(ctx, s, op, in)
}

// tell runs an owner's operation and prints its answer.
func tell[In, Out any](ctx context.Context, s *session, op api.Op[In, Out], in In, forPerson func(*page, Out)) error {
	out, err := callOwner(ctx, s, op, in)
	if err != nil {
		return err
	}
	return s.show(out, func(p *page) { forPerson(p, out) })
}

// notSetUp reports whether an error only means that there are no settings yet.
func notSetUp(err error) bool { return errors.Is(err, config.ErrNotSetUp) }
