package app

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/hubapi"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/secret"
)

// membership is a state folder's place on a hub on a server.
type membership struct {
	home    *config.Home
	secrets *secret.Store
	// joined and client are zero while the hub is embedded.
	joined config.Hub
	client *hubapi.Client
	// left is closed once the gate has turned to another hub.
	left  <-chan struct{}
	leave func()
}

func newMembership(home *config.Home, secrets *secret.Store, joined config.Hub) (m *membership, err error) {
	staying, leave := context.WithCancel(context.Background())
	m = &membership{home: home, secrets: secrets, joined: joined, left: staying.Done(), leave: leave}
	if joined.Joined() {
		m.client, err = hubapi.NewClient(joined.URL, func() (hubapi.Credentials, error) { return m.credentials(joined) })
	}
	return m, err
}

// hubSecret is named for the gate's id, so that writing the settings is the one step that changes hubs.
func hubSecret(joined config.Hub) string { return "hub/" + joined.Gate }

func (m *membership) credentials(joined config.Hub) (c hubapi.Credentials, _ error) {
	saved, err := m.secrets.Get(hubSecret(joined))
	if errors.Is(err, secret.ErrNotFound) {
		return c, fault.Config.Errorf("this gate's token for %s is missing (%w); give it again with `whogoes init --token READ_TOKEN`", joined.URL, secret.ErrNotFound)
	} else if err != nil {
		return c, err
	}
	err = json.Unmarshal([]byte(saved), &c)
	return c, err
}

// InitJoined sets up a folder that has no owner as a gate of a hub's account.
func InitJoined(ctx context.Context, home *config.Home, settings owner.Settings, j owner.Joining) (done owner.Joined, _ error) {
	m, err := newMembership(home, secret.Open(home.Dir), config.Hub{})
	if err != nil {
		return done, err
	}
	err = home.Update(func(cfg *config.Config) error {
		if err := applyFirst(cfg, settings); err != nil {
			return err
		}
		done, err = m.Enrol(ctx, cfg, j, func() error { return nil })
		return err
	})
	done.Moved = false
	return done, err
}

var errJoinedAlready = fault.Conflict.Errorf("this gate has joined a hub already; see `whogoes status`")

func (m *membership) Enrol(ctx context.Context, cfg *config.Config, j owner.Joining, permit func() error) (done owner.Joined, err error) {
	next := config.Hub{URL: cmp.Or(hubURL(j.URL), cfg.Hub.URL)}
	credentials := hubapi.Credentials{Token: strings.Trim(j.Token, " \t\r\n\ufeff\"'“”‘’")}
	if next.URL == "" || credentials.Token == "" || strings.ContainsFunc(credentials.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return done, fault.Invalid.Errorf("joining takes --api-url with the hub's address, and --token with the account's read token as the hub printed it")
	}
	client, err := hubapi.NewClient(next.URL, func() (hubapi.Credentials, error) { return credentials, nil })
	if err != nil {
		return done, err
	}
	defer client.Close()
	// No address of an agent's choosing is even called without the password.
	if next.URL == cfg.Hub.URL {
		if next.Account, err = client.AccountID(ctx); err != nil {
			return done, err
		}
	}
	moved, key := next.Account == "" || next.Account != cfg.Hub.Account, rand.Text()+rand.Text()
	if moved {
		cfg.ReportKnocks = j.ReportKnocks
		if err = permit(); err == nil && next.Account == "" {
			next.Account, err = client.AccountID(ctx)
		}
	} else if former, lost := m.credentials(cfg.Hub); lost == nil {
		key = former.Key
	} else if !errors.Is(lost, secret.ErrNotFound) {
		err = lost
	}
	if err != nil {
		return done, err
	}
	credentials.Key = key
	registered, err := client.Join(ctx, j.Name, owner.ProfileOf(cfg))
	if err != nil {
		return done, err
	}
	next.Gate = registered.ID
	saved, err := json.Marshal(credentials) //nolint:gosec // it goes to the store of secrets
	if err != nil {
		return done, err
	}
	done = joinedAs(next, credentials, registered)
	done.Moved, cfg.Hub = next != cfg.Hub, next
	return done, m.secrets.Set(hubSecret(next), string(saved))
}

// hubURL reads an address as snazi does, where a bare one means HTTPS.
func hubURL(typed string) string {
	if typed = strings.TrimSpace(typed); typed != "" && !strings.Contains(typed, "://") {
		typed = "https://" + typed
	}
	return strings.TrimRight(typed, "/")
}

func joinedAs(joined config.Hub, c hubapi.Credentials, g hub.Gate) owner.Joined {
	return owner.Joined{URL: joined.URL, Token: fmt.Sprintf("%.6s…(%d)", c.Token, len(c.Token)), Gate: g.Name, Confirmed: g.Confirmed}
}

func (m *membership) Leave(former config.Hub) error {
	m.leave()
	return m.secrets.Delete(hubSecret(former))
}

func (m *membership) Standing(ctx context.Context) (*owner.Joined, error) {
	if m.client == nil {
		return nil, nil
	}
	g, err := m.client.Gate(ctx)
	if err != nil {
		return nil, err
	}
	credentials, err := m.credentials(m.joined)
	return new(joinedAs(m.joined, credentials, g)), err
}

func (m *membership) Embedded(ctx context.Context) (former owner.Former, err error) {
	if _, err := os.Stat(m.home.Path(config.HubFile)); errors.Is(err, fs.ErrNotExist) {
		return former, fault.NotFound.Errorf("this gate never had rules of its own, so there is nothing to import")
	}
	h, err := hub.Open(ctx, m.home.Path(config.HubFile))
	if err != nil {
		return former, err
	}
	account := h.Account(hub.Embedded)
	rules, rulesErr := account.Rules(ctx, "")
	passes, passesErr := account.Passes(ctx, "")
	grants, grantsErr := account.Grants(ctx)
	standing, err := account.Policy(ctx, "", 0)
	return owner.Former{Rules: rules, Exceptions: len(passes) + len(grants), Paused: standing.Paused}, cmp.Or(rulesErr, passesErr, grantsErr, err, h.Close())
}
