package gate

import (
	"context"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

// ReadQuery asks for one conversation.
type ReadQuery struct {
	Sender  string `json:"sender" jsonschema:"a phone number, email address or group:ID"`
	Channel string `json:"channel,omitempty"`
	Since   Span   `json:"since,omitempty" jsonschema:"how far back: minutes, or 2h, 3d; by default 60, or with before, all history"`
	Limit   int    `json:"limit,omitempty" jsonschema:"how many of the latest messages; 100 by default, 500 at most"`
	Before  string `json:"before,omitempty" jsonschema:"a message's id, to get those before it"`
}

// Conversation is the latest released messages of a chat, oldest first.
type Conversation struct {
	Sender       address.Address `json:"sender"`
	Channel      string          `json:"channel"`
	Status       policy.Status   `json:"status"`
	SinceMinutes int             `json:"since_minutes"`
	ContactName  *string         `json:"contact_name"`
	Messages     []Message       `json:"messages"`
	Withheld     int             `json:"withheld" jsonschema:"how many messages among these may not be read"`
	Truncated    bool            `json:"truncated" jsonschema:"there are earlier messages; pass the first id as before"`
	// Note explains what was withheld, in our own words.
	Note string `json:"note,omitempty"`
}

// NotApproved is the refusal to read someone.
type NotApproved struct{ Status policy.Status }

// Error has snazi's wording, which agents match.
func (*NotApproved) Error() string { return "Sender not approved. No messages for you." }

// Read returns what may be read of a conversation.
func (g *Gate) Read(ctx context.Context, caller Caller, q ReadQuery) (Conversation, error) {
	v, err := g.view(ctx, caller, "read", config.Read, q.Channel)
	if err != nil {
		return Conversation{}, err
	}
	fallback := defaultWindow
	if q.Before != "" {
		fallback = 0
	}
	p, err := v.page(ctx, q.Since, fallback, q.Limit, q.Before)
	if err != nil {
		return Conversation{}, err
	}
	if p.Chat, err = v.readable(ctx, q.Sender); err != nil {
		return Conversation{}, err
	}

	result := Conversation{Sender: p.Chat.Public(), Channel: v.spec.ID, Status: v.set.Match(p.Chat).Status, SinceMinutes: p.minutes}
	var released []channel.Envelope
	// newer[i] counts what was withheld after released[i].
	var newer []withholding
	var withheld withholding
	for e, err := range v.envelopes(ctx, p.Query) {
		if err != nil {
			return Conversation{}, err
		}
		if !v.set.Judge(e).Released {
			withheld.add(e)
			continue
		}
		if result.Truncated = len(released) == p.limit; result.Truncated {
			break
		}
		released, newer = append(released, e), append(newer, withheld)
	}

	if err := v.record(ctx, p.Chat, hub.Released, count(len(released), "message")); err != nil {
		return Conversation{}, err
	}
	messages, done, err := v.fill(ctx, g.roomFor(p.limit), released)
	if err != nil {
		return Conversation{}, err
	}
	if result.Truncated = result.Truncated || done < len(released); result.Truncated {
		// What lies past the last message returned belongs to the next page.
		withheld = newer[done-1]
	}
	slices.Reverse(messages)
	result.Messages, result.Withheld, result.Note = shown(messages), withheld.all+done-len(messages), withheld.note()
	result.ContactName = orNull(v.names(ctx, p.Chat)[p.Chat])
	return result, nil
}

// readable reads a typed subject, and refuses one of whom nothing may be read.
func (v *view) readable(ctx context.Context, typed string) (address.Address, error) {
	subject, err := v.subject(ctx, typed)
	if err != nil {
		return "", err
	}
	rule := v.set.Match(subject)
	if rule.Rights.Read || v.set.HasMessagePass(subject) {
		return subject, nil
	}
	if err := v.record(ctx, subject, hub.Refused, string(rule.Status)); err != nil {
		return "", err
	}
	return "", fault.Refused.Errorf("%w", &NotApproved{rule.Status})
}

// withholding counts withheld messages by what their envelopes say.
type withholding struct{ all, unverified, failed int }

func (w *withholding) add(e channel.Envelope) {
	w.all++
	switch e.Trust {
	case channel.Unverified:
		w.unverified++
	case channel.Failed:
		w.failed++
	}
}

func (w withholding) note() string {
	var notes []string
	if n := w.all - w.unverified - w.failed; n > 0 {
		notes = append(notes, count(n, "message")+" withheld because an author or recipient is not allowed; `list-new` names the authors.")
	}
	if w.unverified > 0 {
		notes = append(notes, count(w.unverified, "message")+" withheld because the sender could not be verified; `ask` lets the owner allow unverified messages.")
	}
	if w.failed > 0 {
		notes = append(notes, count(w.failed, "message")+" withheld because the sender could not be verified: the check failed, so they may be forged.")
	}
	return strings.Join(notes, " ")
}

// MessageQuery names one message.
type MessageQuery struct {
	ID      string `json:"id"`
	Channel string `json:"channel,omitempty"`
	Offset  int    `json:"offset,omitempty" jsonschema:"the next_offset of a truncated message"`
}

// Message returns one released message, or the rest of a long one.
func (g *Gate) Message(ctx context.Context, caller Caller, q MessageQuery) (Message, error) {
	v, err := g.view(ctx, caller, "message", config.Read, q.Channel)
	if err != nil {
		return Message{}, err
	}
	if q.Offset < 0 {
		return Message{}, fault.Invalid.Errorf("the offset cannot be negative")
	}
	m, err := v.openID(ctx, q.ID)
	m.bound(q.Offset)
	return m.Message, err
}

// errNoMessage does not tell a withheld message from one that does not exist.
var errNoMessage = fault.NotFound.Errorf("there is no message with that id that you may read; ids come from `read` and `search`")

// released finds a message that the policy releases.
func (v *view) released(ctx context.Context, id string) (channel.Envelope, error) {
	e, err := v.ch.Envelope(ctx, id)
	switch kind := fault.KindOf(err); {
	case err == nil && v.set.Judge(e).Released:
		return e, nil
	case err != nil && kind != fault.NotFound && kind != fault.Invalid:
		return channel.Envelope{}, err
	}
	if err := v.record(ctx, "", hub.Refused, "no such readable message"); err != nil {
		return channel.Envelope{}, err
	}
	return channel.Envelope{}, errNoMessage
}

// openID records the reading of one message, and opens it.
func (v *view) openID(ctx context.Context, id string) (opened, error) {
	e, err := v.released(ctx, id)
	if err != nil {
		return opened{}, err
	}
	if err := v.record(ctx, e.Chat, hub.Released, count(1, "message")); err != nil {
		return opened{}, err
	}
	messages, err := v.open(ctx, []channel.Envelope{e})
	if err != nil {
		return opened{}, err
	}
	if len(messages) == 0 {
		return opened{}, errNoMessage
	}
	return messages[0], nil
}

// attachmentMark joins a message's id to a file's number. No id holds it.
const attachmentMark = "/"

// AttachmentQuery names one attachment.
type AttachmentQuery struct {
	ID      string `json:"id" jsonschema:"an attachment's id, from a message"`
	Channel string `json:"channel,omitempty"`
}

// Attachment opens a released message's file. The caller closes it.
func (g *Gate) Attachment(ctx context.Context, caller Caller, q AttachmentQuery) (Attachment, io.ReadCloser, error) {
	v, err := g.view(ctx, caller, "attachment", config.Read, q.Channel)
	if err != nil {
		return Attachment{}, nil, err
	}
	id, number, _ := strings.Cut(q.ID, attachmentMark)
	m, err := v.openID(ctx, id)
	if err != nil {
		return Attachment{}, nil, err
	}
	return v.attachment(ctx, m.Message, m.envelope, number)
}

// attachment opens one file of a released message, by the number in its id.
func (v *view) attachment(ctx context.Context, m Message, e channel.Envelope, number string) (Attachment, io.ReadCloser, error) {
	n, err := strconv.Atoi(number)
	if err != nil || n < 1 || n > len(m.Attachments) {
		return Attachment{}, nil, fault.NotFound.Errorf("that message has no such attachment; take the id from its attachments")
	}
	_, body, err := v.ch.Attachment(ctx, e, n-1)
	return m.Attachments[n-1], body, err
}
