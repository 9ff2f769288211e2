package owner

import (
	"cmp"
	"context"
	"slices"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/oauth"
)

// ChannelSecret is the name of a channel's password or login among the secrets.
func ChannelSecret(id string) string { return "channel/" + id }

// Credentials open an account. They go in, and never come out.
type Credentials struct {
	// Secret is an IMAP password, or an OAuth client's secret.
	Secret       string `json:"secret,omitempty"`
	ClientID     string `json:"client_id,omitempty"`
	RefreshToken string `json:"refresh_token,omitempty"`
}

func (c *Console) saveCredentials(ctx context.Context, spec config.Channel, given Credentials) error {
	login, err := c.ChannelLogin(spec, nil)
	switch {
	case err != nil || given == Credentials{}:
		return err
	case login != nil:
		return importLogin(ctx, login, given)
	case spec.Type != config.IMAP || given.ClientID+given.RefreshToken != "":
		return fault.Invalid.Errorf("a channel of type %s takes no such credentials; see `whogoes channels add --help`", spec.Type)
	}
	return c.Secrets.Set(ChannelSecret(spec.ID), given.Secret)
}

func importLogin(ctx context.Context, login *oauth.Source, given Credentials) error {
	app, err := appOf(login, given)
	if err != nil {
		return err
	}
	return login.Import(ctx, app, given.RefreshToken)
}

// appOf fills in what was not given from the app that was saved before.
func appOf(login *oauth.Source, given Credentials) (oauth.App, error) {
	saved, err := login.App()
	if given.ClientID != "" && given.ClientID != saved.ClientID {
		return oauth.App{ClientID: given.ClientID, ClientSecret: given.Secret}, nil
	}
	if saved.ClientID == "" && (err == nil || fault.KindOf(err) == fault.LoginExpired) {
		err = fault.Invalid.Errorf("give --client-id and --secret-file, from the app that you registered with %s", login.Provider.Name)
	}
	return oauth.App{ClientID: saved.ClientID, ClientSecret: cmp.Or(given.Secret, saved.ClientSecret)}, err
}

// Login signs a channel, or else a capability, in to its provider.
type Login struct {
	Channel    string      `json:"channel,omitempty"`
	Capability string      `json:"capability,omitempty"`
	Secrets    Credentials `json:"secrets,omitzero"`
	// Access is what to ask for besides reading; nil is what the agents' scopes can use.
	Access []string `json:"access,omitempty"`
	// Grant is the browser's half, for FinishLogin.
	Grant oauth.Grant `json:"grant,omitzero"`
}

// LoginStart is what the owner's side needs to open the browser.
type LoginStart struct {
	Provider oauth.Provider `json:"provider"`
	ClientID string         `json:"client_id"`
}

// BeginLogin takes the password now, since a provider's code may last only seconds.
func (c *Console) BeginLogin(_ context.Context, by hub.Owner, l Login) (LoginStart, error) {
	login, app, err := c.login(by, l)
	if err != nil {
		return LoginStart{}, err
	}
	return LoginStart{login.Provider, app.ClientID}, nil
}

// LoggedIn says what a login was granted.
type LoggedIn struct {
	OK bool `json:"ok"`
	oauth.Status
}

// FinishLogin turns the browser's grant into a saved login.
func (c *Console) FinishLogin(ctx context.Context, by hub.Owner, l Login) (LoggedIn, error) {
	login, app, err := c.login(by, l)
	if err != nil {
		return LoggedIn{}, err
	}
	if err := login.Exchange(ctx, app, l.Grant); err != nil {
		return LoggedIn{}, err
	}
	// The owner may have chosen another account this time.
	cache := hub.NewID()
	if _, err := c.configure(ctx, by, hub.Entry{Action: "login", Channel: l.Channel, Detail: l.Capability}, func(cfg *config.Config) error {
		if spec, ok := config.Find(cfg.Channels, l.Channel); ok {
			spec.Cache = cache
			cfg.Channels = config.Put(cfg.Channels, spec)
		}
		return nil
	}); err != nil {
		return LoggedIn{}, err
	}
	if l.Channel != "" {
		if err := c.dropCaches(l.Channel, cache); err != nil {
			return LoggedIn{}, err
		}
	}
	status, err := login.Status()
	return LoggedIn{true, status}, err
}

func (c *Console) login(by hub.Owner, l Login) (login *oauth.Source, app oauth.App, err error) {
	if err := by.Require(hub.Fresh, "logging in to a provider"); err != nil {
		return nil, app, err
	}
	cfg, err := c.Home.Load()
	if err != nil {
		return nil, app, err
	}
	if spec, ok := config.Find(cfg.Channels, l.Channel); ok {
		if l.Access == nil {
			l.Access = accessInUse(cfg, spec.ID)
		}
		login, err = c.ChannelLogin(spec, l.Access)
	} else if spec, ok := config.Find(cfg.Capabilities, cfg.CapabilityName(l.Capability)); ok && l.Channel == "" {
		login, err = c.CapabilityLogin(spec)
	} else {
		err = fault.NotFound.Errorf("%.64q has not been added; add it first", l.Channel+l.Capability)
	}
	if err == nil && login == nil {
		err = fault.Invalid.Errorf("%s has no login in the browser; give its secret to `add` instead", l.Channel+l.Capability)
	}
	if err != nil {
		return nil, app, err
	}
	app, err = appOf(login, l.Secrets)
	return login, app, err
}

// accessInUse is the least access that serves the agents of a channel.
func accessInUse(cfg *config.Config, channelID string) []string {
	local, _ := cfg.Agent(config.Local)
	access := []string{"calendar"}
	for _, scope := range []config.Scope{config.Send, config.Manage} {
		if slices.ContainsFunc(append([]config.Agent{local}, cfg.Agents...), func(a config.Agent) bool { return a.Has(scope) && a.Reaches(channelID) }) {
			access = append(access, string(scope))
		}
	}
	return access
}
