package gate

import (
	"cmp"
	"context"
	"strings"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
)

// Spelling returns an SMS sender's name in the case that a rule or a recent
// message has it, and reports whether one does. It needs no owner: it tells no
// more than a listing, and a block must work without the password.
func (g *Gate) Spelling(ctx context.Context, cfg *config.Config, channelID string, name address.Address) (_ address.Address, known bool) {
	v, err := (&Desk{&call{Gate: g, cfg: cfg}}).view(ctx, channelID)
	if err != nil {
		return name, false
	}
	return v.spelling(ctx, name)
}

func (v *view) spelling(ctx context.Context, name address.Address) (_ address.Address, known bool) {
	if ruled := v.ownRule(name).Subject != ""; ruled || v.spec.IsMail() {
		return name, ruled
	}
	var like address.Address
	for r := range v.set.Rules() {
		if strings.EqualFold(string(r.Subject), string(name)) {
			like = max(like, r.Subject)
		}
	}
	for e, err := range v.ch.Envelopes(ctx, channel.Query{Incoming: true, Since: v.Now().Add(-aliasReach)}) {
		switch {
		case err != nil:
			// The name stands as typed; whoever reads next is told what is wrong.
		case e.Chat == name:
			return name, true
		case like == "" && e.Chat.Kind() == address.Name && strings.EqualFold(string(e.Chat), string(name)):
			like = e.Chat
		}
	}
	return cmp.Or(like, name), like != ""
}

// LacksChat reports whether a channel surely holds no message of a conversation.
// Like Spelling, it tells no more than a listing.
func (g *Gate) LacksChat(ctx context.Context, cfg *config.Config, channelID string, chat address.Address) bool {
	v, err := (&Desk{&call{Gate: g, cfg: cfg}}).view(ctx, channelID)
	if err != nil || v.spec.IsMail() {
		return false
	}
	for range v.ch.Envelopes(ctx, channel.Query{Chat: chat}) {
		return false
	}
	return true
}
