package gate

import (
	"context"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/mention"
)

const (
	kindReply = "reply"
	kindTell  = "tell"
)

// replyLimits is the hard cap that ends a loop, between two agents or with ourselves.
func replyLimits(cfg *config.Config, chat address.Address) []limit {
	if cfg.IsMe(chat) {
		return []limit{{120, 5 * time.Minute}, {2000, 24 * time.Hour}}
	}
	return []limit{{30, 5 * time.Minute}, {300, 24 * time.Hour}}
}

// Reply answers a summons in its own chat, which takes no write right. It is
// refused during a pause, past the chat's cap (ErrLoop), or if the speaker's right
// has narrowed. Whatever in the text would summon or command is defused. It sends
// at most once, and fails with fault.Uncertain if it may have gone.
func (g *Gate) Reply(ctx context.Context, responder string, to Origin, text string, files ...channel.File) (channel.Receipt, error) {
	v, err := g.standing(ctx, responder, kindReply, to)
	if err != nil {
		return channel.Receipt{}, err
	}
	chat := to.Envelope.Chat
	d := channel.Draft{To: []address.Address{chat}, Text: mention.Defuse(text, g.responders()), Files: files}
	return v.say(ctx, d, replyLimits(v.cfg, chat)...)
}

// Tell writes to the owner in their own chat, even during a pause. The text must
// be our own words: agents may be allowed to read that chat. With no chat of the
// owner's given, it is their first address.
func (g *Gate) Tell(ctx context.Context, channelID string, chat address.Address, text string) error {
	v, _, err := g.routing(ctx, "whogoes", kindTell, channelID)
	if err != nil {
		return err
	}
	if chat, err = v.ownChat(chat); err == nil {
		_, err = v.say(ctx, channel.Draft{To: []address.Address{chat}, Text: text}, limit{60, 5 * time.Minute})
	}
	return err
}

// ownChat returns one of the owner's addresses, by preference the given one.
func (v *view) ownChat(preferred address.Address) (address.Address, error) {
	own := append([]address.Address{preferred, v.cfg.Notify.To}, v.cfg.Me...)
	if i := slices.IndexFunc(own, v.cfg.IsMe); i >= 0 {
		return own[i], nil
	}
	return "", fault.Config.Errorf("none of the owner's addresses is known; they add one with `whogoes init --me ADDRESS`")
}

// say records a send that no request stands behind, and makes it.
func (v *view) say(ctx context.Context, d channel.Draft, limits ...limit) (none channel.Receipt, _ error) {
	sender, err := ability[channel.Sender](v, "sending")
	if err != nil {
		return none, err
	}
	if v.cfg.IsMe(d.To[0]) {
		d.Marker = Marker
	}
	if err := checkDraft(d, len(d.Files)); err != nil {
		return none, err
	}
	if err := sender.Vet(ctx, d); err != nil {
		return none, err
	}
	if err := v.record(ctx, d.To[0], string(hub.Running), ""); err != nil {
		return none, err
	}
	receipt, err := v.transmit(ctx, v.cfg, sender, d, v.action, limits...)
	outcome, detail := hub.Done, ""
	if err != nil {
		if outcome, detail = hub.Failed, err.Error(); fault.KindOf(err) == fault.Uncertain {
			outcome = hub.Unknown
		}
	}
	v.logFailure("cannot record a send's outcome", v.record(context.WithoutCancel(ctx), d.To[0], string(outcome), detail))
	return receipt, err
}
