package owner

import (
	"context"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
)

// This is the door of the pages, for a terminal. A joined gate's owner has no other.

// releaseCodeLength is enough of a keyed digest that no other words will match it.
const releaseCodeLength = 10

// Peeking names a chat, or none to see who knocked. Code picks the message to release.
type Peeking struct {
	Channel string `json:"channel,omitempty"`
	Subject string `json:"subject,omitempty"`
	Code    string `json:"code,omitempty"`
}

// Peeked is who knocked, or one chat's withheld messages.
type Peeked struct {
	Channel  string    `json:"channel"`
	Knocks   []Knock   `json:"knocks,omitzero"`
	Messages []Glimpse `json:"messages,omitzero"`
}

// Knock is someone whose messages of the last week are withheld.
type Knock struct {
	hub.Party
	Latest   time.Time `json:"latest_at"`
	Withheld int       `json:"withheld"`
}

// Glimpse is a withheld message, for the owner's eyes.
type Glimpse struct {
	gate.Message
	Doubt string `json:"doubt,omitempty"`
	// Code stands for these very words. It is empty if they cannot be released.
	Code     string `json:"release_code,omitempty"`
	Released bool   `json:"released"`
}

// Peek shows the owner what agents are not shown.
func (c *Console) Peek(ctx context.Context, by hub.Owner, p Peeking) (Peeked, error) {
	if p.Subject != "" {
		channel, _, glimpses, err := c.glimpses(ctx, by, p)
		seen := Peeked{Channel: channel, Messages: []Glimpse{}}
		for _, g := range glimpses {
			seen.Messages = append(seen.Messages, Glimpse{g.Message, g.Doubt, releaseCode(g), g.Released})
		}
		return seen, err
	}
	desk, err := c.Gate.Desk(by)
	if err != nil {
		return Peeked{}, err
	}
	spec, err := desk.Settings().Channel(p.Channel)
	if err != nil {
		return Peeked{}, err
	}
	knocks, err := desk.Knocks(ctx, spec.ID)
	seen := Peeked{Channel: spec.ID, Knocks: []Knock{}}
	for _, k := range knocks {
		k.Address = k.Address.Public()
		seen.Knocks = append(seen.Knocks, Knock{k.Party, k.Latest, k.Withheld})
	}
	return seen, err
}

// Release lets agents read one message, if it still says what Peek showed.
func (c *Console) Release(ctx context.Context, by hub.Owner, p Peeking) (Done, error) {
	channel, chat, glimpses, err := c.glimpses(ctx, by, p)
	if err != nil {
		return Done{}, err
	}
	for _, g := range glimpses {
		if code := releaseCode(g); code != "" && strings.EqualFold(code, strings.TrimSpace(p.Code)) {
			return Done{true}, c.Account.Release(ctx, by, channel, chat, g.ID, g.Digest)
		}
	}
	return Done{}, fault.NotFound.Errorf("no withheld message of theirs has that code, or it has been edited; look again with `whogoes peek %s`", chat.Public())
}

func (c *Console) glimpses(ctx context.Context, by hub.Owner, p Peeking) (channel string, chat address.Address, _ []gate.Glimpse, _ error) {
	desk, err := c.Gate.Desk(by)
	if err != nil {
		return "", "", nil, err
	}
	channel, subjects, _, err := c.subjects(ctx, p.Channel, []string{p.Subject})
	if err != nil {
		return "", "", nil, err
	}
	glimpses, err := desk.Peek(ctx, channel, subjects[0])
	return channel, subjects[0], glimpses, err
}

func releaseCode(g gate.Glimpse) string {
	if g.Truncated || g.Digest == "" {
		return ""
	}
	return g.Digest[:releaseCodeLength]
}
