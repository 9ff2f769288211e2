package gatetest

import (
	"encoding/json"
	"time"

	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
	"github.com/whogoes/whogoes/internal/channel/gmail"
	"github.com/whogoes/whogoes/internal/channel/gmail/gmailtest"
	"github.com/whogoes/whogoes/internal/channel/imap/imaptest"
	"github.com/whogoes/whogoes/internal/channel/outlook"
	"github.com/whogoes/whogoes/internal/channel/outlook/outlooktest"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/provider/providertest"
)

// MailTypes lists the types of mailbox.
var MailTypes = []string{config.Gmail, config.Outlook, config.IMAP}

// Mailbox is the provider's side of a mail channel.
type Mailbox struct {
	// Deliver puts mail in the inbox, with the provider's verdict on its sender.
	Deliver func(letter fakemail.Letter, at time.Time, verdict fakemail.Verdict)
	// AddSent records mail that the account sent.
	AddSent      func(letter fakemail.Letter, at time.Time)
	Sent, Drafts func() []fakemail.Outgoing
	// Gmail or Outlook is set for those types.
	Gmail   *gmailtest.Server
	Outlook *outlooktest.Server
}

// AddMailbox adds a channel whose id is its type, logged in to a fake of Gmail
// or Graph, or to a real Dovecot and Mailpit.
func (g *Gate) AddMailbox(kind string) (m Mailbox) {
	g.tb.Helper()
	var deliver func([]byte, time.Time, fakemail.Verdict)
	var addSent func([]byte, time.Time)
	spec := config.Channel{ID: kind, Type: kind}
	secrets := owner.Credentials{ClientID: fakemail.ClientID, Secret: fakemail.ClientSecret}
	all := []mailbox.Ability{mailbox.Send, mailbox.Manage, mailbox.Calendar}
	switch kind {
	case config.Gmail:
		s := gmailtest.New(g.tb)
		spec.APIURL, spec.AuthURL, spec.TokenURL = s.URL, s.URL+gmailtest.AuthPath, s.URL+gmailtest.TokenPath
		secrets.RefreshToken, m = s.Grant(gmail.Scopes(all...)...), Mailbox{Sent: plain(s.Sent), Drafts: plain(s.Drafts), Gmail: s}
		// Waiting for Gmail's quota takes no real time.
		clock := providertest.NewClock()
		g.ProviderClock = clock.Provider()
		s.SetClock(clock.Now)
		deliver, addSent = func(raw []byte, at time.Time, v fakemail.Verdict) { s.Deliver(raw, at, v) }, func(raw []byte, at time.Time) { s.AddSent(raw, at) }
	case config.Outlook:
		s := outlooktest.New(g.tb)
		spec.APIURL, spec.AuthURL, spec.TokenURL = s.URL+outlooktest.APIPath, s.URL+outlooktest.AuthPath, s.URL+outlooktest.TokenPath
		secrets.RefreshToken, m = s.Grant(outlook.Scopes(all...)...), Mailbox{Sent: s.Sent, Drafts: s.Drafts, Outlook: s}
		deliver, addSent = func(raw []byte, at time.Time, v fakemail.Verdict) { s.Deliver(raw, at, v) }, func(raw []byte, at time.Time) { s.AddSent(raw, at) }
	default:
		servers := imaptest.Start(g.tb)
		a := servers.Account(g.tb, fakemail.Owner)
		spec.IMAP, spec.SMTP, spec.User, spec.Trust = servers.IMAP, servers.SMTP, fakemail.Owner, imaptest.AuthservID
		secrets, m = owner.Credentials{Secret: imaptest.Password}, Mailbox{Sent: a.Sent, Drafts: a.Drafts}
		deliver, addSent = a.Deliver, a.AddSent
	}
	m.Deliver = func(l fakemail.Letter, at time.Time, v fakemail.Verdict) { deliver(l.Bytes(), at, v) }
	m.AddSent = func(l fakemail.Letter, at time.Time) { addSent(l.Bytes(), at) }

	set, err := json.Marshal(spec)
	g.must(err)
	saved, err := g.API.Console.SaveChannel(g.tb.Context(), Owner, owner.ChannelChange{ID: kind, Set: set, Secrets: secrets})
	if g.must(err); saved.Note != "" {
		g.tb.Fatal(saved.Note)
	}
	return m
}

func plain(list func() []gmailtest.Outgoing) func() []fakemail.Outgoing {
	return func() (all []fakemail.Outgoing) {
		for _, mail := range list() {
			all = append(all, mail.Outgoing)
		}
		return all
	}
}
