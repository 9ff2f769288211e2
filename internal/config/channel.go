package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/fault"
)

// The types of channel.
const (
	IMessage = "imessage"
	Gmail    = "gmail"
	Outlook  = "outlook"
	IMAP     = "imap"
)

// ChannelTypes lists the types of channel.
var ChannelTypes = []string{IMessage, Gmail, Outlook, IMAP}

// Channel is a named account. Its secrets are kept elsewhere.
type Channel struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	Name string `json:"name,omitempty"`
	// Open lets agents write to anyone who is not blocked without asking.
	Open bool `json:"open,omitempty"`

	DB        string `json:"db,omitempty"`
	Osascript string `json:"osascript,omitempty"`

	// Preset fills in IMAP, SMTP and Trust for a well-known provider.
	Preset string `json:"preset,omitempty"`
	IMAP   string `json:"imap,omitempty"`
	SMTP   string `json:"smtp,omitempty"`
	User   string `json:"user,omitempty"`
	// Trust is the authserv-id whose verdicts on senders are believed.
	Trust   string   `json:"trust,omitempty"`
	Aliases []string `json:"aliases,omitempty"`

	Tenant string `json:"tenant,omitempty"`
	// These replace the provider's own, for a national cloud or a stand-in.
	APIURL   string `json:"api_url,omitempty"`
	AuthURL  string `json:"auth_url,omitempty"`
	TokenURL string `json:"token_url,omitempty"`

	// Cache names a mailbox's folder of envelopes. It changes with the account
	// or with whom it trusts, so that no old verdict is believed.
	Cache string `json:"cache,omitempty"`
}

func (c Channel) name() string { return c.ID }

// IsMail reports whether the channel is a mailbox.
func (c Channel) IsMail() bool { return c.Type != IMessage }

func (c Channel) validate() error {
	if err := checkName(c.ID); err != nil {
		return fmt.Errorf("id: %w", err)
	}
	if !slices.Contains(ChannelTypes, c.Type) {
		return fmt.Errorf("type: %q is not one of %s", c.Type, strings.Join(ChannelTypes, ", "))
	}
	if err := checkName(c.Cache); c.Cache != "" && err != nil {
		return fmt.Errorf("cache: %w", err)
	}
	for _, setting := range []struct{ key, value, only string }{
		{"db", c.DB, IMessage}, {"osascript", c.Osascript, IMessage}, {"tenant", c.Tenant, Outlook},
		{"preset", c.Preset, IMAP}, {"imap", c.IMAP, IMAP}, {"smtp", c.SMTP, IMAP}, {"trust", c.Trust, IMAP},
	} {
		if setting.value != "" && c.Type != setting.only {
			return fmt.Errorf("%s: it is for a channel of type %s, not %s", setting.key, setting.only, c.Type)
		}
	}
	return cmp.Or(checkURL("api_url", c.APIURL), checkURL("auth_url", c.AuthURL), checkURL("token_url", c.TokenURL))
}

// Channel returns the channel with an id, in any case. The empty id means
// imessage, or the only channel.
func (c *Config) Channel(id string) (Channel, error) {
	if id == "" && len(c.Channels) == 1 {
		return c.Channels[0], nil
	}
	if id == "" {
		id = IMessage
	}
	if found, ok := Find(c.Channels, id); ok {
		return found, nil
	}
	if i := slices.IndexFunc(c.Channels, func(ch Channel) bool { return strings.EqualFold(ch.ID, id) }); i >= 0 {
		return c.Channels[i], nil
	}
	if len(c.Channels) == 0 {
		return Channel{}, fault.Unsupported.Errorf("no channel is set up; the owner adds one with `whogoes channels add imessage`")
	}
	ids := make([]string, len(c.Channels))
	for i, ch := range c.Channels {
		ids[i] = ch.ID
	}
	return Channel{}, fault.Unsupported.Errorf("there is no channel %.64q; give --channel as one of: %s", id, strings.Join(ids, ", "))
}
