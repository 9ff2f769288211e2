package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/mask"
	"github.com/whogoes/whogoes/internal/mention"
)

const (
	// noticeRoom keeps a notice, with its first line, in one message: only that one bears the mark that hides it.
	noticeRoom     = 3500
	cardsPerNotice = 5

	hiddenNotice = "[a notice for the owner alone]"
)

// WhyNotByText says why the owner cannot decide by text while the service runs
// with its pages at a URL. It is empty if they can.
func WhyNotByText(cfg *config.Config, pages string) string {
	spec, _, known := OwnChat(cfg)
	switch n := cfg.Notify; {
	case n.ByText == config.ByTextOff:
		return "you switched it off"
	case cfg.Hub.Joined():
		return "this gate has joined a hub, and cannot approve by itself"
	case n.Off:
		return "notices are off"
	case !known || spec.IsMail():
		return "notices do not go to an iMessage address of your own"
	case n.ByText == config.ByTextOn:
		return ""
	case !NoticesInOwnChat(cfg):
		return "notices go by push alone"
	case PhoneCanOpen(pages):
		return "your phone can open the pages"
	}
	return ""
}

// textCards sends the owner one text with as many of the cards as fit.
func (g *Gate) textCards(ctx context.Context, cfg *config.Config, waiting []hub.Request) error {
	var cards, ids []string
	if err := g.changeCodebook(ctx, func(book *codebook) error {
		room := noticeRoom
		for _, r := range waiting[:min(len(waiting), cardsPerNotice)] {
			code, err := g.unusedCode(book)
			if err != nil {
				return err
			}
			card, hasCode := textCard(r, code)
			if room -= utf8.RuneCountInString(card); room < 0 {
				break
			}
			shown := shownCard{Request: r.ID, Hash: r.Hash, At: g.Now(), Expires: r.ExpiresAt}
			if hasCode {
				if shown.Seal, err = g.seal(code, r.ID, r.Hash); err != nil {
					return err
				}
			}
			cards, ids, book.Shown = append(cards, card), append(ids, r.ID), append(book.Shown, shown)
		}
		return nil
	}); err != nil {
		return err
	}
	head := count(len(cards), "request") + " for you."
	if more := len(waiting) - len(cards); more > 0 {
		head += fmt.Sprintf(" %d more will follow.", more)
	}
	err := g.writeToOwner(ctx, cfg, channel.Draft{Text: head + "\n\n" + strings.Join(cards, "\n\n")})
	if err != nil && fault.KindOf(err) != fault.Uncertain {
		// Nobody has these codes, so the next notice gives new ones.
		g.logFailure("cannot withdraw a notice's codes", g.changeCodebook(context.WithoutCancel(ctx), func(book *codebook) error {
			book.Shown = slices.DeleteFunc(book.Shown, func(s shownCard) bool { return slices.Contains(ids, s.Request) })
			return nil
		}))
	}
	return err
}

// writeToOwner sends a notice to OwnChat.
func (g *Gate) writeToOwner(ctx context.Context, cfg *config.Config, d channel.Draft) error {
	spec, to, _ := OwnChat(cfg)
	ch, err := g.channel(cfg, spec)
	if err != nil {
		return err
	}
	sender, ok := ch.(channel.Sender)
	if !ok {
		return fmt.Errorf("channel %s cannot send", spec.ID)
	}
	if d.To = []address.Address{to}; spec.IsMail() {
		_, err = sender.Send(ctx, d)
	} else {
		d.Subject, d.Marker, d.Text = "", Marker, mention.NoticeMark+d.Text
		_, err = g.transmit(ctx, cfg, sender, d, "notice")
	}
	return err
}

// hideApprovals takes the gate's notices and the owner's codes out of a message,
// whatever rights its reader has, and whether or not answering by text is still on.
func (v *view) hideApprovals(m *Message, e channel.Envelope) {
	if v.spec.IsMail() {
		return
	}
	if mention.IsNotice(m.Text) {
		m.Text, m.Subject, m.Link, m.Poll, m.Attachments, m.Mentions = hiddenNotice, "", nil, nil, nil, nil
		m.Masked, m.ownersAlone = true, true
	}
	for _, word := range m.words() {
		if hidden := mention.HideCodes(*word, mask.HiddenCode, v.cfg.IsMe(e.Chat)); hidden != *word {
			*word, m.Masked, m.ownersAlone = hidden, true, true
		}
	}
}
