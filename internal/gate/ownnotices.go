package gate

import (
	"context"
	"iter"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/mention"
)

// A stranger who names a tag brings the owner a notice, and one who does not brings
// none. So for an agent, the notices in the owner's own chat and the answers to them
// do not exist: they are not listed, counted, dated or recorded as read.

func isNoticeOrAnswer(c channel.Content) bool {
	answer, _ := mention.ParseAnswer(c.Text)
	return mention.IsNotice(c.Text) || answer.Code != ""
}

// mayBeNotice also takes in a note whose words have yet to come, on its copy. A
// stream need not, since a channel holds such a note back.
func mayBeNotice(c channel.Content) bool {
	return isNoticeOrAnswer(c) || c.Text+c.Subject == "" && len(c.Attachments) == 0 && c.Poll == nil && c.Link == nil && !c.Unsent && !c.Unreadable
}

// isOwnNote reports whether a message is one of the owner's to themselves, and of a kind.
func (v *view) isOwnNote(ctx context.Context, e channel.Envelope, kind func(channel.Content) bool) (bool, error) {
	if !e.FromMe || !v.getsNotices(e.Chat) {
		return false, nil
	}
	contents, err := v.ch.Contents(ctx, []channel.Envelope{e}, func(channel.Envelope) bool { return false })
	return err == nil && kind(contents[0]), err
}

func (v *view) getsNotices(chat address.Address) bool { return !v.spec.IsMail() && v.cfg.IsMe(chat) }

// envelopes is the channel's, without the notices and answers.
func (v *view) envelopes(ctx context.Context, q channel.Query) iter.Seq2[channel.Envelope, error] {
	return func(yield func(channel.Envelope, error) bool) {
		for e, err := range v.ch.Envelopes(ctx, q) {
			var hidden bool
			if err == nil {
				hidden, err = v.isOwnNote(ctx, e, mayBeNotice)
			}
			if !hidden && !yield(e, err) {
				return
			}
		}
	}
}

// withoutNotices leaves out the changes of notices and answers.
func (v *view) withoutNotices(ctx context.Context, changes []channel.Change) (kept []channel.Change, _ error) {
	for _, c := range changes {
		if hidden, err := v.isOwnNote(ctx, c.Message, isNoticeOrAnswer); err != nil {
			return nil, err
		} else if !hidden {
			kept = append(kept, c)
		}
	}
	return kept, nil
}

// datedWithoutNotices dates the owner's own chats by what an agent can find in them.
func (v *view) datedWithoutNotices(ctx context.Context, chats []channel.Chat) (kept []channel.Chat, _ error) {
	for _, chat := range chats {
		if v.getsNotices(chat.Address) {
			chat.Latest = time.Time{}
			for e, err := range v.envelopes(ctx, channel.Query{Chat: chat.Address}) {
				if err != nil {
					return nil, err
				}
				chat.Latest = e.Time
				break
			}
			if chat.Latest.IsZero() {
				continue
			}
		}
		kept = append(kept, chat)
	}
	return kept, nil
}
