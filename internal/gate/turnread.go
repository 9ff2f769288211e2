package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/mention"
)

const (
	turnPage    = 30
	maxTurnPage = 50
	// turnText is how much of each message a page holds.
	turnText = 2000
	// turnReach is how many withheld messages a page looks past.
	turnReach = 200
	// AgentSender stands for an agent, whose sends Messages stores as the owner's.
	AgentSender address.Address = "agent"
)

// HistoryQuery asks for messages from before the turn's own.
type HistoryQuery struct {
	Limit  int    `json:"limit,omitempty" jsonschema:"how many of the latest; 30 by default, 50 at most"`
	Before string `json:"before,omitempty" jsonschema:"a message's id, to get those before it"`
}

// History is released messages of a turn's chat, oldest first.
type History struct {
	Messages  []Message `json:"messages" jsonschema:"the sender me is the owner, and agent is an agent such as you"`
	Withheld  int       `json:"withheld" jsonschema:"how many messages among these the owner does not let you read"`
	Truncated bool      `json:"truncated" jsonschema:"there are earlier messages; pass the first id as before"`

	hidden []channel.Envelope
}

// History returns a page of the chat.
func (t *Turn) History(ctx context.Context, q HistoryQuery) (History, error) {
	v, err := t.view(ctx, "read")
	if err != nil {
		return History{}, err
	}
	if q.Limit < 0 || q.Limit > maxTurnPage {
		return History{}, fault.Invalid.Errorf("the limit is 1 to %d at a time; for more, go on with before", maxTurnPage)
	}
	before := t.spec.Envelope
	if q.Before != "" && q.Before != before.ID {
		if before, err = t.released(ctx, v, q.Before); err != nil {
			return History{}, err
		}
	}
	var h History
	var released []channel.Envelope
	for e, err := range v.envelopes(ctx, channel.Query{Chat: t.chat(), Before: &before}) {
		if err != nil {
			return History{}, err
		}
		if !v.set.Judge(e).Released {
			if len(released) < cmp.Or(q.Limit, turnPage) {
				h.hidden = append(h.hidden, e)
			}
			if h.Withheld++; h.Withheld == turnReach {
				break
			}
		} else if h.Truncated = len(released) == cmp.Or(q.Limit, turnPage); h.Truncated {
			break
		} else {
			released = append(released, e)
		}
	}
	slices.Reverse(released)
	if h.Messages, err = t.open(ctx, v, released); err != nil {
		return History{}, err
	}
	for i := range h.Messages {
		h.Messages[i].shorten(turnText)
	}
	h.Withheld = len(h.hidden) + len(released) - len(h.Messages)
	return h, nil
}

// shorten keeps the start of a text, and says where the rest is.
func (m *Message) shorten(most int) {
	if runes := []rune(m.Text); len(runes) > most {
		m.Text, m.Truncated, m.NextOffset = string(runes[:most]), true, most
	}
}

// released does not tell another chat's message from one that does not exist.
func (t *Turn) released(ctx context.Context, v *view, id string) (channel.Envelope, error) {
	e, err := v.released(ctx, id)
	if err == nil && e.Chat != t.chat() {
		err = cmp.Or(v.record(ctx, "", hub.Refused, "no such readable message"), errNoMessage)
	}
	if fault.KindOf(err) == fault.NotFound {
		err = fault.NotFound.Errorf("this chat has no message with that id that you may read; ids come from its history")
	}
	return e, err
}

// open records a reading of envelopes, oldest first, and makes it.
func (t *Turn) open(ctx context.Context, v *view, envelopes []channel.Envelope) ([]Message, error) {
	if err := v.record(ctx, t.chat(), hub.Released, count(len(envelopes), "message")); err != nil || len(envelopes) == 0 {
		return []Message{}, err
	}
	ours, err := v.ownSends(ctx, t.chat(), envelopes[0].Time)
	if err != nil {
		return nil, err
	}
	watched := *v
	watched.ch = t.witness(v)
	all, err := watched.open(ctx, envelopes)
	messages := make([]Message, len(all))
	for i, m := range all {
		// The note of a send is kept for days. An older reply still has its first line.
		first, _, _ := strings.Cut(m.Text, "\n")
		_, isReply := config.Find(v.cfg.Tags, first)
		if m.FromMe && (ours[m.ID] || isReply || mention.HasPrefix(m.Text, Marker)) {
			m.Sender = AgentSender
		}
		messages[i] = m.Message
	}
	return messages, err
}

// ownSends returns the ids of what we have sent to a chat since about a time.
func (v *view) ownSends(ctx context.Context, chat address.Address, since time.Time) (map[string]bool, error) {
	db, err := v.database(ctx)
	if err != nil {
		return nil, err
	}
	var list []byte
	var ids []string
	if err = db.QueryRowContext(ctx, `SELECT json_group_array(m.value) FROM sends, json_each(sends.messages) m WHERE chat = $1 AND began > $2`,
		chatKey(v.cfg, chat), since.Add(-longestRun).UnixMilli()).Scan(&list); err == nil {
		err = json.Unmarshal(list, &ids)
	}
	if err != nil {
		return nil, fault.Unavailable.Errorf("cannot tell an agent's messages from the owner's: %w", err)
	}
	ours := map[string]bool{}
	for _, id := range ids {
		ours[id] = true
	}
	return ours, nil
}

// TurnMessageQuery names one message of the turn's chat.
type TurnMessageQuery struct {
	ID     string `json:"id"`
	Offset int    `json:"offset,omitempty" jsonschema:"the next_offset of a truncated message"`
}

// Message returns one message, or the rest of a long one.
func (t *Turn) Message(ctx context.Context, q TurnMessageQuery) (Message, error) {
	v, err := t.view(ctx, "message")
	if err != nil {
		return Message{}, err
	}
	if q.Offset < 0 {
		return Message{}, fault.Invalid.Errorf("the offset cannot be negative")
	}
	m, _, err := t.find(ctx, v, q.ID)
	m.bound(q.Offset)
	return m, err
}

func (t *Turn) find(ctx context.Context, v *view, id string) (Message, channel.Envelope, error) {
	if id == t.spec.Envelope.ID {
		if err := v.record(ctx, t.chat(), hub.Released, count(1, "message")); err != nil {
			return Message{}, channel.Envelope{}, err
		}
		return t.spec.Summons, t.spec.Envelope, nil
	}
	e, err := t.released(ctx, v, id)
	if err != nil {
		return Message{}, e, err
	}
	messages, err := t.open(ctx, v, []channel.Envelope{e})
	if err != nil || len(messages) == 0 {
		return Message{}, e, cmp.Or(err, errNoMessage)
	}
	return messages[0], e, nil
}

// TurnAttachmentQuery names one attachment in the turn's chat.
type TurnAttachmentQuery struct {
	ID string `json:"id" jsonschema:"an attachment's id, from a message"`
}

// Attachment opens a message's file. The caller closes it.
func (t *Turn) Attachment(ctx context.Context, q TurnAttachmentQuery) (Attachment, io.ReadCloser, error) {
	v, err := t.view(ctx, "attachment")
	if err != nil {
		return Attachment{}, nil, err
	}
	id, number, _ := strings.Cut(q.ID, attachmentMark)
	m, e, err := t.find(ctx, v, id)
	if err != nil {
		return Attachment{}, nil, err
	}
	return v.attachment(ctx, m, e, number)
}
