// Package owner is what the owner's commands do: change rules and settings, and
// decide requests.
//
// An agent can run these commands too, so each method takes a hub.Owner. Without
// the password it can only narrow access, and is shown no draft and no secret.
package owner

import (
	"cmp"
	"context"
	"strings"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/oauth"
	"github.com/whogoes/whogoes/internal/secret"
	"github.com/whogoes/whogoes/internal/tag"
)

// Console is one state folder, as its owner manages it.
type Console struct {
	Home    *config.Home
	Account Account
	Gate    *gate.Gate
	Secrets *secret.Store
	Tagging *tag.Service
	// OwnHub is nil on a gate that has joined a hub elsewhere.
	OwnHub     *hub.Hub
	Membership Membership

	// CheckChannel refuses settings that a channel cannot work with.
	CheckChannel func(*config.Config, config.Channel) error
	// ChannelLogin and CapabilityLogin return the OAuth login, or nil for what has none.
	ChannelLogin    func(spec config.Channel, access []string) (*oauth.Source, error)
	CapabilityLogin func(config.Capability) (*oauth.Source, error)
	// Accept checks a capability's settings, and pins its program as it is now.
	Accept func(config.Capability) (config.Capability, error)
	// ProgramSecret names a program's environment variable in Secrets.
	ProgramSecret func(capability, variable string) string
}

// Done is the answer of a command that has nothing more to say.
type Done struct {
	OK bool `json:"ok"`
}

// configure changes the settings, with the password. The change is recorded
// before it is written.
func (c *Console) configure(ctx context.Context, by hub.Owner, entry hub.Entry, change func(*config.Config) error) (*config.Config, error) {
	if err := by.Require(hub.Fresh, "changing the settings"); err != nil {
		return nil, err
	}
	return c.update(ctx, by, entry, change)
}

func (c *Console) update(ctx context.Context, by hub.Owner, entry hub.Entry, change func(*config.Config) error) (*config.Config, error) {
	entry.Outcome = hub.OK
	err := c.Home.Update(func(cfg *config.Config) error {
		if err := change(cfg); err != nil {
			return err
		}
		if err := cfg.Check(); err != nil {
			return err
		}
		if err := c.Account.RecordOwner(ctx, by, entry); err != nil {
			return err
		}
		return c.Account.SetProfile(ctx, ProfileOf(cfg))
	})
	if err != nil {
		return nil, err
	}
	return c.Home.Load()
}

// Settings changes the general settings. What is nil stays as it is.
type Settings struct {
	Region      *string        `json:"region,omitempty"`
	Me          *[]string      `json:"me,omitempty"`
	ContactsDir *string        `json:"contacts_dir,omitempty"`
	TimeZone    *string        `json:"time_zone,omitempty"`
	NoService   *bool          `json:"no_service,omitempty"`
	KeepAwake   *bool          `json:"keep_awake,omitempty"`
	Serve       *config.Serve  `json:"serve,omitempty"`
	Notify      *config.Notify `json:"notify,omitempty"`
	// ReportKnocks is for a joined gate.
	ReportKnocks *bool `json:"report_knocks,omitempty"`
	// ByText changes Notify.ByText alone. A new Notify that leaves it empty keeps it.
	ByText *string `json:"by_text,omitempty"`
	// Channels are added by type, unless there is a channel with that id.
	Channels []string `json:"channels,omitempty"`
}

// Apply makes the change.
func (s Settings) Apply(cfg *config.Config) {
	set(&cfg.Region, s.Region)
	set(&cfg.ContactsDir, s.ContactsDir)
	set(&cfg.TimeZone, s.TimeZone)
	set(&cfg.NoService, s.NoService)
	set(&cfg.KeepAwake, s.KeepAwake)
	set(&cfg.ReportKnocks, s.ReportKnocks)
	set(&cfg.Serve, s.Serve)
	byText := cfg.Notify.ByText
	set(&cfg.Notify, s.Notify)
	cfg.Notify.ByText = cmp.Or(cfg.Notify.ByText, byText)
	set(&cfg.Notify.ByText, s.ByText)
	if s.Me != nil {
		cfg.Me = nil
		for _, typed := range *s.Me {
			if strings.TrimSpace(typed) != "" {
				cfg.Me = append(cfg.Me, address.Address(typed))
			}
		}
	}
	for _, id := range s.Channels {
		if _, exists := config.Find(cfg.Channels, id); !exists {
			cfg.Channels = append(cfg.Channels, config.Channel{ID: id, Type: id})
		}
	}
}

func set[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

// Configured is the general settings as they now stand.
type Configured struct {
	OK         bool              `json:"ok"`
	ConfigPath string            `json:"config_path"`
	Region     string            `json:"region"`
	Me         []address.Address `json:"me"`
	Channels   []string          `json:"channels"`
	// ProposedMe looks like the owner's, and waits for them to confirm it.
	ProposedMe []address.Address `json:"proposed_me,omitempty"`
}

// Configure changes the general settings.
func (c *Console) Configure(ctx context.Context, by hub.Owner, s Settings) (Configured, error) {
	cfg, err := c.configure(ctx, by, hub.Entry{Action: "settings"}, func(cfg *config.Config) error {
		s.Apply(cfg)
		return nil
	})
	if err != nil {
		return Configured{}, err
	}
	done := Configured{true, c.Home.ConfigPath(), cfg.Region, append([]address.Address{}, cfg.Me...), channelIDs(cfg), nil}
	for _, spec := range cfg.Channels {
		if !spec.IsMail() {
			done.ProposedMe = append(done.ProposedMe, c.proposeMe(ctx, by, cfg, spec.ID)...)
		}
	}
	return done, nil
}

// proposeMe returns nothing for a channel that cannot be read yet; `doctor` says why.
func (c *Console) proposeMe(ctx context.Context, by hub.Owner, cfg *config.Config, channelID string) (proposed []address.Address) {
	desk, err := c.Gate.Desk(by)
	if err != nil {
		return nil
	}
	own, err := desk.OwnAddresses(ctx, channelID)
	if err != nil {
		return nil
	}
	for _, a := range own {
		if !cfg.IsMe(a) {
			proposed = append(proposed, a)
		}
	}
	return proposed
}

// Pause stops every agent. It needs no password.
func (c *Console) Pause(ctx context.Context, by hub.Owner, _ struct{}) (Paused, error) {
	return Paused{true, true}, c.Account.SetPaused(ctx, by, true)
}

// Resume lets agents go on.
func (c *Console) Resume(ctx context.Context, by hub.Owner, _ struct{}) (Paused, error) {
	return Paused{true, false}, c.Account.SetPaused(ctx, by, false)
}

// Paused is whether agents are stopped.
type Paused struct {
	OK     bool `json:"ok"`
	Paused bool `json:"paused"`
}

// NewPassword replaces the password, with the old one or the recovery code.
type NewPassword struct {
	Password     string `json:"password"`
	RecoveryCode string `json:"recovery_code,omitempty"`
}

// PasswordSet holds the next recovery code, if one was spent.
type PasswordSet struct {
	OK           bool   `json:"ok"`
	RecoveryCode string `json:"recovery_code,omitempty"`
}

// SetPassword replaces the password.
func (c *Console) SetPassword(ctx context.Context, by hub.Owner, p NewPassword) (PasswordSet, error) {
	if p.RecoveryCode == "" {
		return PasswordSet{OK: true}, c.Account.SetPassword(ctx, by, p.Password)
	}
	next, err := c.Account.Recover(ctx, by.Via, p.RecoveryCode, p.Password)
	return PasswordSet{true, next}, err
}
