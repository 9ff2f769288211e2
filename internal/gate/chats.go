package gate

import (
	"cmp"
	"context"
	"slices"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/hub"
)

// ChannelQuery names a channel.
type ChannelQuery struct {
	Channel string `json:"channel,omitempty"`
}

// Chats is the readable conversations, the latest first.
type Chats struct {
	Channel string `json:"channel"`
	Chats   []Chat `json:"chats"`
}

// Chat is a readable conversation.
type Chat struct {
	Sender       address.Address   `json:"sender" jsonschema:"the conversation, as read and send take it"`
	IsGroup      bool              `json:"is_group"`
	Title        string            `json:"title,omitempty"`
	Label        *string           `json:"label"`
	ContactName  *string           `json:"contact_name"`
	Participants []address.Address `json:"participants,omitempty"`
	LatestAt     string            `json:"latest_at,omitempty"`
}

// Chats lists the conversations that may be read.
func (g *Gate) Chats(ctx context.Context, caller Caller, q ChannelQuery) (Chats, error) {
	v, err := g.view(ctx, caller, "chats", config.Read, q.Channel)
	if err != nil {
		return Chats{}, err
	}
	directory, err := ability[channel.Directory](v, "list of conversations")
	if err != nil {
		return Chats{}, err
	}
	if err := v.record(ctx, "", hub.OK, ""); err != nil {
		return Chats{}, err
	}
	readable := func(a address.Address) bool { return v.set.Match(a).Rights.Read }
	chats, err := directory.Chats(ctx, readable, v.set.Released)
	if err == nil {
		chats, err = v.datedWithoutNotices(ctx, chats)
	}
	if err != nil {
		return Chats{}, err
	}
	slices.SortFunc(chats, func(a, b channel.Chat) int {
		return cmp.Or(b.Latest.Compare(a.Latest), cmp.Compare(a.Address, b.Address))
	})
	addresses := make([]address.Address, len(chats))
	for i, c := range chats {
		addresses[i] = c.Address
	}
	names := v.names(ctx, addresses...)
	result := Chats{v.spec.ID, make([]Chat, len(chats))}
	for i, c := range chats {
		result.Chats[i] = Chat{c.Address.Public(), c.Address.Kind() == address.Group, c.Title, v.label(c.Address), orNull(names[c.Address]), public(c.Members), ""}
		if !c.Latest.IsZero() {
			result.Chats[i].LatestAt = stamp(c.Latest)
		}
	}
	return result, nil
}

// parties names people for the owner: by address, Contacts and the owner's own
// label. A group comes with its members.
func (v *view) parties(ctx context.Context, role string, people []address.Address) ([]hub.Party, error) {
	members := map[address.Address][]address.Address{}
	everyone := slices.Clone(people)
	isGroup := func(a address.Address) bool { return a.Kind() == address.Group }
	if directory, ok := v.ch.(channel.Directory); ok && slices.ContainsFunc(people, isGroup) {
		wanted := func(a address.Address) bool { return isGroup(a) && slices.Contains(people, a) }
		groups, err := directory.Chats(ctx, wanted, func(channel.Envelope) bool { return false })
		if err != nil {
			return nil, err
		}
		for _, group := range groups {
			members[group.Address] = group.Members
			everyone = append(everyone, group.Members...)
		}
	}
	names := v.names(ctx, everyone...)
	party := func(a address.Address) hub.Party {
		own := v.ownRule(a)
		return hub.Party{Address: a, Contact: names[a], Label: own.Label, AgentLabel: own.AgentLabel, Status: v.set.Match(a).Status}
	}
	parties := make([]hub.Party, len(people))
	for i, a := range people {
		parties[i] = party(a)
		parties[i].Role = role
		for _, member := range members[a] {
			parties[i].Members = append(parties[i].Members, party(member))
		}
	}
	return parties, nil
}
