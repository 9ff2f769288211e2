// Package config is the state folder and the settings in its config.json.
//
// Settings are checked whenever they are read: an unknown key or a wrong value
// is an error that names the key. They are replaced whole, under a lock.
package config

import (
	"slices"

	"github.com/whogoes/whogoes/internal/address"
)

// Config is the settings of a gate, or of an agent's machine that uses one.
type Config struct {
	// Region reads phone numbers that lack a country code.
	Region string `json:"region,omitempty"`
	// Me is the addresses that the owner has confirmed as their own.
	Me []address.Address `json:"me,omitempty"`
	// ContactsDir replaces macOS's AddressBook folder.
	ContactsDir string `json:"contacts_dir,omitempty"`
	// TimeZone replaces the system's for calendar events.
	TimeZone string `json:"time_zone,omitempty"`
	// NoService stops commands from starting the background service on macOS.
	NoService bool `json:"no_service,omitempty"`
	// KeepAwake stops a serving Mac from sleeping on mains power.
	KeepAwake bool `json:"keep_awake,omitempty"`
	// ReportKnocks lets a joined gate tell its hub whose messages it withheld.
	ReportKnocks bool `json:"report_knocks,omitempty"`

	Channels     []Channel    `json:"channels,omitempty"`
	Agents       []Agent      `json:"agents,omitempty"`
	Capabilities []Capability `json:"capabilities,omitempty"`
	Tags         []Tag        `json:"tags,omitempty"`
	Serve        Serve        `json:"serve,omitzero"`
	Notify       Notify       `json:"notify,omitzero"`
	Access       Access       `json:"access,omitzero"`
	// Hub keeps the rules and requests on a server, in place of hub.db.
	Hub Hub `json:"hub,omitzero"`
	// Remote sends the agent's commands to a gate elsewhere.
	Remote Remote `json:"remote,omitzero"`
}

// Serve is where the HTTP gate and the owner's pages listen.
type Serve struct {
	Bind string `json:"bind,omitempty"`
	Port int    `json:"port,omitempty"`
	// URL is where the owner's phone reaches the pages, if through a proxy or a name.
	URL     string `json:"url,omitempty"`
	TLSCert string `json:"tls_cert,omitempty"`
	TLSKey  string `json:"tls_key,omitempty"`
}

// DefaultPort is snazi's, so that its agents find us.
const DefaultPort = 8787

// Notify is how the owner hears of a request. With nothing set, it is by
// iMessage to their first address.
type Notify struct {
	Off     bool            `json:"off,omitempty"`
	Channel string          `json:"channel,omitempty"`
	To      address.Address `json:"to,omitempty"`
	Ntfy    string          `json:"ntfy,omitempty"`
	Webhook string          `json:"webhook,omitempty"`
	// ByText says whether the owner may decide by texting a notice's code. Empty is ByTextAuto.
	ByText string `json:"by_text,omitempty"`
}

// The values of Notify.ByText. Auto is on while the owner's phone cannot open the pages.
const (
	ByTextOn   = "on"
	ByTextOff  = "off"
	ByTextAuto = "auto"
)

// Remote is a gate on another machine, or under another user.
type Remote struct {
	URL    string `json:"url,omitempty"`
	Socket string `json:"socket,omitempty"`
	Token  string `json:"token,omitempty"`
}

// IsMe reports whether a is one of the owner's addresses.
func (c *Config) IsMe(a address.Address) bool { return slices.Contains(c.Me, a) }

// Put replaces the element of list that has the same name as item, or adds it.
func Put[T named](list []T, item T) []T {
	list = slices.Clone(list)
	if i := slices.IndexFunc(list, func(old T) bool { return old.name() == item.name() }); i >= 0 {
		list[i] = item
		return list
	}
	return append(list, item)
}

// Drop removes the element with a name.
func Drop[T named](list []T, name string) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return item.name() == name })
}

// Find returns the element with a name.
func Find[T named](list []T, name string) (item T, ok bool) {
	if i := slices.IndexFunc(list, func(item T) bool { return item.name() == name }); i >= 0 {
		return list[i], true
	}
	return item, false
}

type named interface{ name() string }
