package owner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
)

// ChannelChange adds a channel, or updates the one with its id.
type ChannelChange struct {
	ID string `json:"id"`
	// Set holds the keys of config.Channel that change.
	Set     json.RawMessage `json:"set,omitempty"`
	Secrets Credentials     `json:"secrets,omitzero"`
}

// ChannelInfo is a channel in snazi's shape.
type ChannelInfo struct {
	ID            string  `json:"id"`
	Type          string  `json:"type"`
	Name          string  `json:"name"`
	Open          bool    `json:"open,omitempty"`
	AvailableHere bool    `json:"available_here"`
	Reason        *string `json:"reason"`
}

// ChannelSaved is the answer to a ChannelChange.
type ChannelSaved struct {
	OK       bool        `json:"ok"`
	Channel  ChannelInfo `json:"channel"`
	Channels []string    `json:"channels"`
	// Note says what is still to do before the channel can be read.
	Note       string            `json:"note,omitempty"`
	ProposedMe []address.Address `json:"proposed_me,omitempty"`
}

// SaveChannel keeps a channel even if it cannot be read yet, since access is
// often granted afterwards.
func (c *Console) SaveChannel(ctx context.Context, by hub.Owner, change ChannelChange) (ChannelSaved, error) {
	var spec config.Channel
	cfg, err := c.configure(ctx, by, hub.Entry{Action: "channels add", Channel: change.ID}, func(cfg *config.Config) error {
		// Two ids that differ only in case would share a folder on a Mac.
		if like, err := cfg.Channel(change.ID); err == nil && strings.EqualFold(like.ID, change.ID) {
			change.ID = like.ID
		}
		old, exists := config.Find(cfg.Channels, change.ID)
		spec = old
		if spec.Aliases = slices.Clone(old.Aliases); len(change.Set) > 0 {
			if err := config.DecodeJSON(change.Set, &spec); err != nil {
				return fault.Invalid.Errorf("%w", err)
			}
		}
		spec.ID, spec.Type = change.ID, strings.ToLower(cmp.Or(spec.Type, change.ID))
		if exists && spec.Type != old.Type {
			return fault.Conflict.Errorf("channel %s is of type %s; remove it first, or choose another id", old.ID, old.Type)
		}
		if spec.IsMail() && (!sameAccount(old, spec) || change.Secrets.RefreshToken != "") {
			spec.Cache = hub.NewID()
		}
		cfg.Channels = config.Put(cfg.Channels, spec)
		if err := cmp.Or(cfg.Check(), c.CheckChannel(cfg, spec)); err != nil {
			return err
		}
		return c.saveCredentials(ctx, spec, change.Secrets)
	})
	if err == nil {
		err = c.dropCaches(spec.ID, spec.Cache)
	}
	if err != nil {
		return ChannelSaved{}, err
	}
	saved := ChannelSaved{OK: true, Channel: c.channelInfo(ctx, cfg, spec), Channels: channelIDs(cfg)}
	if saved.Channel.Reason != nil {
		saved.Note = "Saved, but it cannot be read yet: " + *saved.Channel.Reason
	} else {
		saved.ProposedMe = c.proposeMe(ctx, by, cfg, spec.ID)
	}
	return saved, nil
}

func sameAccount(a, b config.Channel) bool {
	return a.Cache != "" && a.Preset == b.Preset && a.IMAP == b.IMAP && a.User == b.User && a.Trust == b.Trust && a.Tenant == b.Tenant && a.APIURL == b.APIURL
}

// dropCaches removes a channel's folders of envelopes, but for the one to keep.
func (c *Console) dropCaches(id, keep string) error {
	folders, err := os.ReadDir(c.Home.ChannelDir(id, ""))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, folder := range folders {
		if folder.Name() != cmp.Or(keep, config.FirstCache) {
			err = errors.Join(err, os.RemoveAll(c.Home.ChannelDir(id, folder.Name())))
		}
	}
	return err
}

func (c *Console) channelInfo(ctx context.Context, cfg *config.Config, spec config.Channel) ChannelInfo {
	info := ChannelInfo{ID: spec.ID, Type: spec.Type, Name: cmp.Or(spec.Name, spec.ID), Open: spec.Open, AvailableHere: true}
	if err := c.Gate.ProbeChannel(ctx, cfg, spec); err != nil {
		info.AvailableHere, info.Reason = false, new(err.Error())
	}
	return info
}

func channelIDs(cfg *config.Config) []string {
	ids := make([]string, len(cfg.Channels))
	for i, spec := range cfg.Channels {
		ids[i] = spec.ID
	}
	return ids
}

// Channels is the channels, and the types that there can be.
type Channels struct {
	Channels []ChannelInfo `json:"channels"`
	Types    []ChannelType `json:"types"`
}

// ChannelType is a type of channel, in snazi's shape.
type ChannelType struct {
	Type        string   `json:"type"`
	DisplayName string   `json:"display_name"`
	Platforms   []string `json:"platforms"`
}

// NoChannels is the listing of a folder that has none.
func NoChannels() Channels {
	all := []string{"darwin", "linux", "win32"}
	return Channels{[]ChannelInfo{}, []ChannelType{
		{config.IMessage, "iMessage", all}, {config.Gmail, "Gmail", all}, {config.Outlook, "Outlook", all}, {config.IMAP, "IMAP", all},
	}}
}

// Channels lists the channels, and whether each can be read.
func (c *Console) Channels(ctx context.Context, _ hub.Owner, _ struct{}) (Channels, error) {
	cfg, err := c.Home.Load()
	if err != nil {
		return Channels{}, err
	}
	list := NoChannels()
	for _, spec := range cfg.Channels {
		list.Channels = append(list.Channels, c.channelInfo(ctx, cfg, spec))
	}
	return list, nil
}

// Named picks a channel, an agent or a capability.
type Named struct {
	Name string `json:"name"`
}

// RemoveChannel forgets a channel with its rules.
func (c *Console) RemoveChannel(ctx context.Context, by hub.Owner, n Named) (Done, error) {
	_, err := c.configure(ctx, by, hub.Entry{Action: "settings", Channel: n.Name}, func(cfg *config.Config) error {
		if _, exists := config.Find(cfg.Channels, n.Name); !exists {
			return fault.NotFound.Errorf("there is no channel %.64q; `whogoes channels list` shows them", n.Name)
		}
		cfg.Channels = config.Drop(cfg.Channels, n.Name)
		return errors.Join(c.Account.DropChannel(ctx, by, n.Name), c.Secrets.Delete(ChannelSecret(n.Name)), os.RemoveAll(c.Home.ChannelDir(n.Name, "")))
	})
	if err != nil {
		return Done{}, err
	}
	return Done{true}, c.denyAll(ctx, by, func(r hub.Request) bool { return r.Channel == n.Name })
}

// denyAll ends the pending requests that match.
func (c *Console) denyAll(ctx context.Context, by hub.Owner, match func(hub.Request) bool) error {
	open, err := c.Account.Requests(ctx, hub.RequestQuery{Open: true})
	if err != nil {
		return err
	}
	for r := range slices.Values(open) {
		if r.Status == hub.Pending && match(r) {
			if _, err := c.Account.Decide(ctx, by, r.ID, hub.Decision{}); err != nil && fault.KindOf(err) != fault.Conflict {
				return err
			}
		}
	}
	c.Gate.Settle(ctx)
	return nil
}
