package terminal

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
)

const (
	// answerWithin is how long a summons lets a terminal write in its chat.
	answerWithin = 24 * time.Hour
	// repeatWithin is how long the same reply counts as a repeat, unless a message comes meanwhile.
	repeatWithin = 10 * time.Minute
)

// Reply is a terminal's message to a chat.
type Reply struct {
	Session
	Chat    string         `json:"chat_id,omitempty" jsonschema:"the chat of the message that this answers; by default the owner's own"`
	Channel string         `json:"channel,omitempty"`
	Text    string         `json:"text,omitempty"`
	Files   []gate.FileRef `json:"files,omitempty"`
}

type replyKey struct {
	by     *record
	digest string
}

// Reply writes to the owner, or in a chat that has lately summoned this terminal.
// To any other chat it is an ordinary send, which may be held for the owner.
func (b *Board) Reply(ctx context.Context, caller gate.Caller, r Reply) (none gate.Sent, _ error) {
	to, err := b.Gate.TerminalChat(ctx, caller, r.Channel, r.Chat)
	if err != nil {
		return none, err
	}
	cfg, err := b.Gate.Home.Load()
	if err != nil {
		return none, err
	}
	text, files := strings.TrimSpace(r.Text), ""
	for _, file := range r.Files {
		sum, _, _ := strings.Cut(file.Upload, ".")
		files += sum
	}
	var name string
	var key replyKey
	if err := b.with(ctx, caller, r.Session, func(t *record) error {
		if text == "" && len(r.Files) == 0 {
			return fault.Invalid.Errorf("there is nothing to send; give a text or a file")
		}
		now := b.Gate.Now()
		if i := slices.IndexFunc(t.Heard, func(o gate.Origin) bool {
			return o.Envelope.Chat.Is(to.Envelope.Chat) && (r.Channel == "" || o.Channel == to.Channel) && now.Sub(o.Envelope.Time) < answerWithin
		}); i >= 0 {
			to = t.Heard[i]
		}
		name, key = t.Name, replyKey{t, config.HashToken(fmt.Sprint(to.Envelope.Chat, strings.Fields(text), files))}
		maps.DeleteFunc(b.replies, func(_ replyKey, at time.Time) bool { return now.Sub(at) > repeatWithin })
		if _, repeat := b.replies[key]; repeat {
			return fault.Conflict.Errorf("this very reply has been sent already, so it was not sent again; there is nothing more to do")
		}
		b.replies[key] = now
		return nil
	}); err != nil {
		return none, err
	}

	text = strings.TrimSpace(name + ": " + text)
	if cfg.Access.Signature {
		text += "\nSent by an AI agent"
	}
	sent, err := b.Gate.TerminalReply(ctx, caller, name, to, text, r.Files)
	if err != nil && fault.KindOf(err) != fault.Uncertain {
		b.lock()
		defer b.mu.Unlock()
		delete(b.replies, key)
	}
	return sent, err
}

// forgetReplies lets a terminal give a new message the same answer as the last.
func (b *Board) forgetReplies(t *record) {
	maps.DeleteFunc(b.replies, func(key replyKey, _ time.Time) bool { return key.by == t })
}
