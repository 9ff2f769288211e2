package app

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"sync"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/hubapi"
	"github.com/whogoes/whogoes/internal/owner"
)

// openHub opens the folder's own hub, or a client of the one that it has joined.
func (a *App) openHub(ctx context.Context, cfg *config.Config) (_ owner.Account, err error) {
	if a.membership, err = newMembership(a.Home, a.secrets, cfg.Hub); err != nil || cfg.Hub.Joined() {
		return a.membership.client, err
	}
	// Opening would make an empty one, and hide that the rules are gone.
	if _, err := os.Stat(a.Home.Path(config.HubFile)); errors.Is(err, fs.ErrNotExist) {
		if cfg.Remote != (config.Remote{}) {
			return nil, fault.Config.Errorf("this is an agent's machine; run the owner's commands on the gate's machine")
		}
		return nil, fault.Config.Errorf("%s, which holds the rules, is missing; restore it, or run `whogoes init` to start with none", a.Home.Path(config.HubFile))
	}
	if a.Hub, err = hub.Open(ctx, a.Home.Path(config.HubFile)); err != nil {
		return nil, err
	}
	a.Hub.URL, a.Account = a.URL, a.Hub.Account(hub.Embedded)
	return a.Account, nil
}

func (a *App) closeHub(own func(*hub.Hub) error) error {
	if client := a.membership.client; client != nil {
		client.Close()
		return nil
	}
	return own(a.Hub)
}

// ownersSide serves snazi's web API and the pages, or on a joined gate says where they are.
func (a *App) ownersSide(notAPage http.Handler) (webAPI, pages http.Handler) {
	if !a.Gate.Joined.Joined() {
		return hubapi.Embedded(a.Account, a.Gate), a.pages(notAPage)
	}
	webAPI = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		api.WriteProblem(w, fault.NotFound.Errorf("this gate has joined the hub at %s; call that, with the read token", a.URL()))
	})
	return webAPI, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && r.URL.Path == "/" {
			http.Redirect(w, r, a.URL(), http.StatusSeeOther)
		} else {
			notAPage.ServeHTTP(w, r)
		}
	})
}

// stayWithHub keeps a hub on a server told of this gate, and ends the service when the gate turns to another hub.
func (a *App) stayWithHub(ctx context.Context) error {
	// The settings may have been edited by hand.
	if cfg, err := a.Home.Load(); err == nil {
		if err := a.API.Console.Account.SetProfile(ctx, owner.ProfileOf(cfg)); err != nil && ctx.Err() == nil {
			a.Gate.Log.Warn("cannot tell the hub of this gate's channels", "error", err)
		}
	}
	if client := a.membership.client; client != nil {
		ctx, stop := context.WithCancel(ctx)
		var reporting sync.WaitGroup
		defer reporting.Wait()
		defer stop()
		reporting.Go(func() { a.Gate.ReportDoorsteps(ctx, client.Report) })
	}
	select {
	case <-ctx.Done():
		return nil
	case <-a.membership.left:
		return gate.ErrMoved
	}
}
