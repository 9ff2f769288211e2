package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
)

// registry is the channels that were named on a hub's pages.
type registry []hub.Channel

func (registry) Types() []string { return config.ChannelTypes }

func (v *visit) registerChannel() error {
	c := hub.Channel{Name: v.form.Get("name"), Type: v.form.Get("type")}
	if !slices.Contains(config.ChannelTypes, c.Type) {
		return fault.Invalid.Errorf("a channel's type is one of %s", strings.Join(config.ChannelTypes, ", "))
	}
	c.ID = cmp.Or(slug(v.form.Get("channel")), slug(c.Name), c.Type)
	return v.done(v.account().RegisterChannel(v.ctx, v.owner(), c), "Registered as "+c.ID+". A gate's channel with that id obeys its rules.")
}

// slug makes "Work mail" the id work-mail.
func slug(typed string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(typed), func(r rune) bool { return !hub.IsName(string(r)) }), "-")
}

func (v *visit) removeChannel() error {
	return v.done(v.account().DropChannel(v.ctx, v.owner(), v.form.Get("channel")), "Removed. So are its rules, unless a gate has the channel.")
}
