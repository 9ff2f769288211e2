// Package app assembles a state folder into a running gate. It is the only
// package that names the concrete channels and capabilities.
package app

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/capability/command"
	"github.com/whogoes/whogoes/internal/channel/imessage"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/provider"
	"github.com/whogoes/whogoes/internal/router"
	"github.com/whogoes/whogoes/internal/secret"
	"github.com/whogoes/whogoes/internal/tag"
)

// App is an open state folder.
type App struct {
	Home *config.Home
	// Hub and Account are nil on a joined gate. The Console's Account serves for both kinds.
	Hub     *hub.Hub
	Account *hub.Account
	Gate    *gate.Gate
	API     *api.Server
	Router  *router.Router
	Tags    *tag.Service
	// ProviderClock paces calls to Gmail. The zero value is the system's.
	ProviderClock provider.Clock
	// SendTiming is how long Messages is given for a send. The zero value is the default.
	SendTiming imessage.Timing
	// ExtraPages are served beside the owner's. Only the demo has any.
	ExtraPages map[string]http.Handler

	secrets    *secret.Store
	membership *membership
	// listening is where this process serves, if it does.
	listening atomic.Pointer[Listening]
}

// Open opens a folder that has been set up.
func Open(ctx context.Context, home *config.Home, log *slog.Logger) (*App, error) {
	return open(ctx, home, log, false)
}

// OpenToRead is Open for a command that is about to read. It opens Messages while it opens the rules.
func OpenToRead(ctx context.Context, home *config.Home, log *slog.Logger) (*App, error) {
	return open(ctx, home, log, true)
}

func open(ctx context.Context, home *config.Home, log *slog.Logger, toRead bool) (*App, error) {
	cfg, err := home.Load()
	if err != nil {
		return nil, err
	}
	a := &App{Home: home, secrets: secret.Open(home.Dir)}
	a.Gate = &gate.Gate{Home: home, Joined: cfg.Hub, OpenChannel: a.openChannel, OpenCapability: a.openCapability, Now: time.Now, Log: log}
	if toRead {
		a.Gate.Warm(ctx, cfg)
	}
	account, err := a.openHub(ctx, cfg)
	if err != nil {
		return nil, errors.Join(err, a.Gate.Close())
	}
	a.Gate.Hub = account
	a.API = &api.Server{Gate: a.Gate, Console: &owner.Console{
		Home: home, Account: account, Gate: a.Gate, Secrets: a.secrets, OwnHub: a.Hub, Membership: a.membership,
		CheckChannel: a.checkChannel, ChannelLogin: a.channelLogin,
		CapabilityLogin: a.capabilityLogin, Accept: acceptCapability, ProgramSecret: command.SecretName,
	}}
	a.addRouter()
	a.addTags()
	return a, nil
}

// Close releases the folder.
func (a *App) Close() error { return a.close((*hub.Hub).Close) }

// Leave is a quicker Close, for a process that is about to exit.
func (a *App) Leave() error { return a.close((*hub.Hub).Leave) }

func (a *App) close(ownHub func(*hub.Hub) error) error {
	return errors.Join(a.Tags.Close(), a.Gate.Close(), a.closeHub(ownHub))
}

// HasOwner reports whether a folder has been set up, so that changing it takes the password.
func HasOwner(ctx context.Context, home *config.Home) (has bool, err error) {
	if cfg, err := home.Load(); err == nil && cfg.Hub.Joined() {
		return true, nil
	} else if err != nil && !errors.Is(err, config.ErrNotSetUp) {
		return false, err
	}
	if _, err := os.Stat(home.Path(config.HubFile)); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	h, err := hub.Open(ctx, home.Path(config.HubFile))
	if err != nil {
		return false, err
	}
	has, err = h.Account(hub.Embedded).Exists(ctx)
	return has, errors.Join(err, h.Close())
}

// Init sets up a folder that has no owner, and returns the recovery code.
func Init(ctx context.Context, home *config.Home, password string, settings owner.Settings) (recovery string, err error) {
	// Under the settings' lock, and only once they are known to be right.
	err = home.Update(func(cfg *config.Config) error {
		if err := applyFirst(cfg, settings); err != nil {
			return err
		}
		h, err := hub.Open(ctx, home.Path(config.HubFile))
		if err != nil {
			return err
		}
		recovery, err = h.CreateAccount(ctx, hub.Embedded, password)
		return errors.Join(err, h.Close())
	})
	return recovery, err
}

// applyFirst gives a folder with no owner its first settings, and checks them.
func applyFirst(cfg *config.Config, settings owner.Settings) error {
	if cfg.Hub.Joined() {
		return errJoinedAlready
	}
	settings.Apply(cfg)
	return cfg.Check()
}
