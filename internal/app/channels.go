package app

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/gmail"
	"github.com/whogoes/whogoes/internal/channel/imap"
	"github.com/whogoes/whogoes/internal/channel/imessage"
	"github.com/whogoes/whogoes/internal/channel/outlook"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
	"github.com/whogoes/whogoes/internal/oauth"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/secret"
)

func (a *App) openChannel(cfg *config.Config, spec config.Channel) (channel.Channel, error) {
	if spec.Type == config.IMessage {
		return imessage.New(imessage.Options{ID: spec.ID, DB: spec.DB, Osascript: spec.Osascript, Region: cfg.Region, Me: cfg.Me, Timing: a.SendTiming}), nil
	}
	dir := a.Home.ChannelDir(spec.ID, cmp.Or(spec.Cache, config.FirstCache))
	progress := func(done, total int) { a.Gate.Report(spec.ID, done, total) }
	login, err := a.channelLogin(spec, nil)
	switch {
	case err != nil:
		return nil, err
	case spec.Type == config.Gmail:
		o := gmailOptions(spec)
		o.Dir, o.Progress, o.Token, o.Clock = dir, progress, login.Token, a.ProviderClock
		return gmail.New(o)
	case spec.Type == config.Outlook:
		o := outlookOptions(spec)
		o.Dir, o.Progress, o.Token = dir, progress, login.Token
		return outlook.New(o)
	}
	o, err := a.imapOptions(cfg, spec)
	if err != nil {
		return nil, err
	}
	o.Dir, o.Progress = dir, progress
	return imap.New(o)
}

func (a *App) checkChannel(cfg *config.Config, spec config.Channel) error {
	ch, err := a.openChannel(cfg, spec)
	if err != nil {
		return err
	}
	return ch.Close()
}

func gmailOptions(spec config.Channel) gmail.Options {
	return gmail.Options{ID: spec.ID, BaseURL: spec.APIURL, AuthURL: spec.AuthURL, TokenURL: spec.TokenURL}
}

func outlookOptions(spec config.Channel) outlook.Options {
	return outlook.Options{ID: spec.ID, Tenant: spec.Tenant, BaseURL: spec.APIURL, AuthURL: spec.AuthURL, TokenURL: spec.TokenURL}
}

func (a *App) imapOptions(cfg *config.Config, spec config.Channel) (o imap.Options, err error) {
	if spec.Preset != "" {
		if o, err = imap.Preset(spec.Preset); err != nil {
			return o, err
		}
	}
	o.IMAP, o.SMTP, o.Trust = cmp.Or(spec.IMAP, o.IMAP), cmp.Or(spec.SMTP, o.SMTP), cmp.Or(spec.Trust, o.Trust)
	o.User, o.Region = spec.User, cfg.Region
	for _, typed := range spec.Aliases {
		alias, err := address.Parse(typed, cfg.Region)
		if err != nil {
			return o, err
		}
		o.Aliases = append(o.Aliases, alias)
	}
	o.Password = func() (string, error) {
		password, err := a.secrets.Get(owner.ChannelSecret(spec.ID))
		if errors.Is(err, secret.ErrNotFound) {
			err = fault.LoginExpired.Errorf("channel %s has no password; the owner gives it with `whogoes channels add %[1]s --secret-file FILE`", spec.ID)
		}
		return password, err
	}
	return o, nil
}

// channelLogin returns a login that asks for reading, and for the given access.
func (a *App) channelLogin(spec config.Channel, access []string) (*oauth.Source, error) {
	var abilities []mailbox.Ability
	for _, name := range access {
		if ability := mailbox.Ability(name); slices.Contains([]mailbox.Ability{mailbox.Send, mailbox.Manage, mailbox.Calendar}, ability) {
			abilities = append(abilities, ability)
		} else if name != "read" {
			return nil, fault.Invalid.Errorf("%.32q is not a kind of access; choose among read, send, manage and calendar", name)
		}
	}
	login := &oauth.Source{Secrets: a.secrets, Name: owner.ChannelSecret(spec.ID)}
	switch spec.Type {
	case config.Gmail:
		login.Provider = gmail.OAuth(gmailOptions(spec), abilities...)
	case config.Outlook:
		login.Provider = outlook.OAuth(outlookOptions(spec), abilities...)
	default:
		return nil, nil
	}
	return login, nil
}

// HasMessages reports whether this user has a Messages database, readable or not.
func HasMessages() bool {
	_, err := os.Stat(imessage.DefaultDB())
	return err == nil || errors.Is(err, fs.ErrPermission)
}
