// Package app assembles a state folder into a running gate. It is the only
// package that names the concrete channels and capabilities.
package app

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/capability/command"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/provider"
	"github.com/whogoes/whogoes/internal/router"
	"github.com/whogoes/whogoes/internal/secret"
)

const hubFile = "hub.db"

// App is an open state folder.
type App struct {
	Home    *config.Home
	Hub     *hub.Hub
	Account *hub.Account
	Gate    *gate.Gate
	API     *api.Server
	Router  *router.Router
	// ProviderClock paces calls to Gmail. The zero value is the system's.
	ProviderClock provider.Clock

	secrets *secret.Store
	// listening is where this process serves, if it does.
	listening atomic.Pointer[Listening]
}

// Open opens a folder that has been set up.
func Open(ctx context.Context, home *config.Home, log *slog.Logger) (*App, error) {
	cfg, err := home.Load()
	if err != nil {
		return nil, err
	}
	// Opening would make an empty one, and hide that the rules are gone.
	if _, err := os.Stat(home.Path(hubFile)); errors.Is(err, fs.ErrNotExist) {
		if cfg.Remote != (config.Remote{}) {
			return nil, fault.Config.Errorf("this is an agent's machine; run the owner's commands on the gate's machine")
		}
		return nil, fault.Config.Errorf("%s, which holds the rules, is missing; restore it, or run `whogoes init` to start with none", home.Path(hubFile))
	}
	h, err := hub.Open(ctx, home.Path(hubFile))
	if err != nil {
		return nil, err
	}
	a := &App{Home: home, Hub: h, Account: h.Account(hub.Embedded), secrets: secret.Open(home.Dir)}
	h.URL = a.URL
	a.Gate = &gate.Gate{Home: home, Hub: a.Account, OpenChannel: a.openChannel, OpenCapability: a.openCapability, Now: time.Now, Log: log}
	a.API = &api.Server{Gate: a.Gate, Console: &owner.Console{
		Home: home, Account: a.Account, Gate: a.Gate, Secrets: a.secrets, OwnHub: h,
		CheckChannel: a.checkChannel, ChannelLogin: a.channelLogin,
		CapabilityLogin: a.capabilityLogin, Accept: acceptCapability, ProgramSecret: command.SecretName,
	}}
	a.addRouter()
	return a, nil
}

// Close releases the folder.
func (a *App) Close() error { return errors.Join(a.Gate.Close(), a.Hub.Close()) }

// HasOwner reports whether a folder has been set up, so that changing it takes the password.
func HasOwner(ctx context.Context, home *config.Home) (has bool, err error) {
	if _, err := os.Stat(home.Path(hubFile)); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	h, err := hub.Open(ctx, home.Path(hubFile))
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
		settings.Apply(cfg)
		if err := cfg.Check(); err != nil {
			return err
		}
		h, err := hub.Open(ctx, home.Path(hubFile))
		if err != nil {
			return err
		}
		recovery, err = h.CreateAccount(ctx, hub.Embedded, password)
		return errors.Join(err, h.Close())
	})
	return recovery, err
}
