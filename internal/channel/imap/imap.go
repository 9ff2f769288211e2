// Package imap is the channel for any mailbox that speaks IMAP and SMTP.
//
// It opens folders read-only and peeks, so reading changes no flag. An id names
// a folder, its UIDVALIDITY and a UID, so an id that the server has voided finds
// nothing, and a moved message gets a new one. Mail is outgoing only if it lies
// in the Sent folder. The password travels only over TLS, except on loopback.
//
// Trash, Junk, Drafts and other people's folders are not read. On Gmail, where
// every label repeats its messages as a folder, only the inbox and Sent are.
package imap

import (
	"context"
	"crypto/tls"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-smtp"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
)

// Options describes an account.
type Options struct {
	// IMAP and SMTP are HOST:PORT. Ports 993 and 465 begin with TLS, and the
	// others must offer STARTTLS. Without SMTP, the channel cannot send.
	IMAP, SMTP string
	// User is the login. If it is not an address, the first alias is the account's.
	User string
	// Trust is whose verdicts to believe: gmail, microsoft, icloud, fastmail or
	// an authserv-id. Mail with no such verdict has its DKIM signature checked.
	Trust  string
	Region string
	// Dir is the channel's own folder, for its cache.
	Dir string
	// Aliases are the other addresses that the owner may send from.
	Aliases []address.Address
	// Password is called for each login.
	Password func() (string, error)
	// Progress, if set, hears of a listing that has to fetch envelopes.
	Progress func(done, total int)
	// LookupTXT finds DKIM keys. It is the system's resolver unless set.
	LookupTXT mail.LookupTXT
}

// Preset returns the servers and the Trust of a provider that takes app passwords.
func Preset(name string) (Options, error) {
	switch by := mail.Authority(strings.ToLower(strings.TrimSpace(name))); by {
	case mail.ICloud:
		return Options{IMAP: "imap.mail.me.com:993", SMTP: "smtp.mail.me.com:587", Trust: string(by)}, nil
	case mail.Fastmail:
		return Options{IMAP: "imap.fastmail.com:993", SMTP: "smtp.fastmail.com:465", Trust: string(by)}, nil
	case mail.Gmail:
		return Options{IMAP: "imap.gmail.com:993", SMTP: "smtp.gmail.com:465", Trust: string(by)}, nil
	}
	return Options{}, fault.Invalid.Errorf("there is no preset %q; use icloud, fastmail or gmail, or give --imap and --smtp", name)
}

// Channel is a channel.Channel, Directory, Correspondents, Owned, Sender and Manager.
type Channel struct {
	*mailbox.Mailbox
	account *account
}

var _ interface {
	channel.Channel
	channel.Owned
	channel.Sender
	channel.Manager
} = (*Channel)(nil)

// account is the mailbox.Provider.
type account struct {
	opts       Options
	own        []address.Address // the first is the default From
	imap, smtp endpoint
	network    network
	// turn holds the connection, or nil, while nobody uses it.
	turn chan *session
}

// network is how servers are reached.
type network struct {
	dial func(ctx context.Context, network, address string) (net.Conn, error)
	tls  *tls.Config
	// patience bounds one exchange with a server, a large message included.
	patience time.Duration
}

// New checks the options, and does no I/O.
func New(opts Options) (*Channel, error) {
	a := &account{opts: opts, turn: make(chan *session, 1), network: network{
		dial: (&net.Dialer{Timeout: greetingTimeout}).DialContext, tls: &tls.Config{}, patience: 5 * time.Minute,
	}}
	a.turn <- nil
	var err error
	if a.imap, err = parseEndpoint("IMAP", opts.IMAP, "993"); err != nil {
		return nil, err
	}
	if opts.SMTP != "" {
		if a.smtp, err = parseEndpoint("SMTP", opts.SMTP, "465"); err != nil {
			return nil, err
		}
	}
	a.opts.User = strings.TrimSpace(opts.User)
	a.opts.Trust = strings.ToLower(strings.TrimSpace(opts.Trust))
	if user, err := address.Parse(opts.User, opts.Region); err == nil && user.Kind() == address.Email {
		a.own = append(a.own, user)
	}
	for _, alias := range opts.Aliases {
		if alias.Kind() != address.Email {
			return nil, fault.Invalid.Errorf("the alias %q is not an email address", alias)
		}
		if !slices.Contains(a.own, alias) {
			a.own = append(a.own, alias)
		}
	}
	if a.opts.User == "" || len(a.own) == 0 {
		return nil, fault.Invalid.Errorf("the account needs an address; give --user ADDRESS, or an alias beside a login name")
	}
	if opts.LookupTXT == nil {
		a.opts.LookupTXT = net.DefaultResolver.LookupTXT
	}
	basis := []string{opts.IMAP, a.opts.User, a.opts.Trust}
	for _, own := range a.own {
		basis = append(basis, string(own))
	}
	return &Channel{mailbox.New(a, mailbox.Options{Dir: opts.Dir, Basis: strings.Join(basis, "\n"), Progress: opts.Progress, Poll: poll}), a}, nil
}

// OwnAddresses returns the account's address and its aliases.
func (c *Channel) OwnAddresses(context.Context) ([]address.Address, error) {
	return slices.Clone(c.account.own), nil
}

// Close ends the connection and closes the cache.
func (c *Channel) Close() error {
	if s := <-c.account.turn; s != nil {
		s.hangUp()
	}
	c.account.turn <- nil
	return c.Mailbox.Close()
}

// Probe logs in to both servers, and sends nothing.
func (c *Channel) Probe(ctx context.Context) error {
	err := c.Mailbox.Probe(ctx)
	if err != nil || c.account.opts.SMTP == "" {
		return err
	}
	return c.account.withSMTP(ctx, func(*smtp.Client) error { return nil })
}
