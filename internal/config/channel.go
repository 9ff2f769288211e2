package config

import (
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
	return nil
}

// Channel returns the channel with an id. The empty id means imessage, or the
// only channel.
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
	if len(c.Channels) == 0 {
		return Channel{}, fault.Unsupported.Errorf("no channel is set up; the owner adds one with `whogoes channels add imessage`")
	}
	ids := make([]string, len(c.Channels))
	for i, ch := range c.Channels {
		ids[i] = ch.ID
	}
	return Channel{}, fault.Unsupported.Errorf("there is no channel %.64q; give --channel as one of: %s", id, strings.Join(ids, ", "))
}
