package gate

import (
	"cmp"
	"context"
	"slices"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/mention"
	"github.com/whogoes/whogoes/internal/policy"
)

// The kinds of event.
const (
	EventReady    = "ready"
	EventMessage  = "message"
	EventKnock    = "knock"
	EventEdit     = "edit"
	EventReaction = "reaction"
	EventRequest  = "request"
	EventGap      = "gap"
	EventError    = "error"
)

// WatchEvent is one thing that happened.
type WatchEvent struct {
	// ID resumes the stream just after this event. It travels beside the JSON.
	ID       string         `json:"-"`
	Event    string         `json:"event" jsonschema:"ready, message, knock, edit, reaction, request, gap or error"`
	Channel  string         `json:"channel,omitempty"`
	Message  *Message       `json:"message,omitempty" jsonschema:"the new, edited or reacted-to message, as it now stands"`
	Knock    *WatchKnock    `json:"knock,omitempty"`
	Reaction *WatchReaction `json:"reaction,omitempty"`
	Request  *Request       `json:"request,omitempty"`
	Gap      *WatchGap      `json:"gap,omitempty"`
	Error    string         `json:"error,omitempty" jsonschema:"with a channel, the stream goes on and catches up later; without, it ends"`
	Code     fault.Kind     `json:"code,omitempty"`
}

// WatchKnock is the envelope of a message that may not be read.
type WatchKnock struct {
	Sender     address.Address `json:"sender"`
	Chat       address.Address `json:"chat"`
	Date       string          `json:"date"`
	Status     policy.Status   `json:"status" jsonschema:"of the chat"`
	Unverified bool            `json:"unverified,omitempty"`
}

// WatchReaction is where somebody now stands on a message.
type WatchReaction struct {
	Sender  address.Address `json:"sender"`
	Type    string          `json:"type,omitempty"`
	Emoji   string          `json:"emoji,omitempty"`
	Removed bool            `json:"removed,omitempty"`
}

// WatchGap is a time whose messages were not all events.
type WatchGap struct {
	Since string `json:"since"`
	Until string `json:"until"`
	Note  string `json:"note"`
}

// deliver sends the events of some changes. The caller and the policy are looked
// up again for each, since the one before may have taken any time to send.
func (s *stream) deliver(ctx context.Context, channelID, key string, changes []channel.Change) error {
	// One audit entry covers the rest of a chat's changes in the batch.
	recorded := make([]string, len(changes))
	for i, c := range changes {
		v, err := s.viewOf(ctx, channelID)
		if err != nil {
			return err
		}
		outcome := v.outcomeOf(c)
		if outcome != "" && recorded[i] != outcome {
			n := 0
			for j := i; j < len(changes); j++ {
				if changes[j].Message.Chat == c.Message.Chat && v.outcomeOf(changes[j]) == outcome {
					recorded[j], n = outcome, n+1
				}
			}
			noun := map[string]string{hub.Released: "message", hub.OK: "knock"}[outcome]
			subject := c.Message.Chat
			if outcome == hub.OK && v.cfg.Hub.Joined() {
				// A hub is not to learn who knocked from the audit trail.
				subject = ""
			}
			if err := v.record(ctx, subject, outcome, count(n, noun)); err != nil {
				return err
			}
		}
		var e WatchEvent
		switch {
		case c.Kind == channel.Missed:
			e = WatchEvent{Event: EventGap, Gap: &WatchGap{stamp(c.Gap.Since), stamp(c.Gap.Until),
				c.Gap.Cause + "; catch up with `whogoes list-new` and `whogoes read`, with a --since that covers it"}}
		case outcome == hub.OK:
			e = v.knock(c.Message)
		case outcome == hub.Released:
			if e, err = v.wordsOf(ctx, c); err != nil {
				return channelFault{err}
			}
			// A provider can take long enough over the words for the owner to change their mind.
			if v, err = s.viewOf(ctx, channelID); err != nil {
				return err
			} else if v.outcomeOf(c) != outcome {
				return s.deliver(ctx, channelID, key, changes[i:])
			}
		}
		if s.place.Channels[key], e.Channel = c.Position, channelID; e.Event != "" {
			if err := s.emit(e); err != nil {
				return err
			}
		}
	}
	return nil
}

// outcomeOf decides on a change by its envelopes: hub.Released for words, hub.OK
// for a knock, and otherwise "". Someone blocked cannot wake an agent.
func (v *view) outcomeOf(c channel.Change) string {
	switch e := c.Message; {
	case c.Kind == channel.Missed:
		return ""
	case v.set.Judge(e).Released && (c.By == nil || v.set.Released(*c.By)):
		return hub.Released
	case c.Kind == channel.Arrived && !e.FromMe && v.set.Match(e.Chat).Status != policy.Denied && v.set.Match(e.Author).Status != policy.Denied:
		return hub.OK
	}
	return ""
}

func (v *view) knock(e channel.Envelope) WatchEvent {
	nobody := address.FromProvider("(no single sender)", "")
	return WatchEvent{Event: EventKnock, Knock: &WatchKnock{
		Sender: cmp.Or(e.Author, nobody).Public(), Chat: cmp.Or(e.Chat, nobody).Public(), Date: stamp(e.Time),
		Status: v.set.Match(e.Chat).Status, Unverified: e.Trust != channel.Verified,
	}}
}

// wordsOf makes the event of a released change, or none.
func (v *view) wordsOf(ctx context.Context, c channel.Change) (WatchEvent, error) {
	messages, err := v.open(ctx, []channel.Envelope{c.Message})
	if len(messages) == 0 {
		return WatchEvent{}, err
	}
	m := &shown(messages)[0]
	switch {
	case c.Kind == channel.Reacted:
		reaction := &WatchReaction{Sender: author(c.By.Author), Removed: true}
		for r := range slices.Values(m.Reactions) {
			if r.Sender == reaction.Sender {
				reaction.Type, reaction.Emoji, reaction.Removed = r.Type, r.Emoji, false
			}
		}
		return WatchEvent{Event: EventReaction, Message: m, Reaction: reaction}, nil
	case c.Self && v.isOurNote(ctx, c.Message, m):
		return WatchEvent{}, nil // an agent would take it for the owner's
	case c.Kind == channel.Edited:
		return WatchEvent{Event: EventEdit, Message: m}, nil
	}
	return WatchEvent{Event: EventMessage, Message: m}, nil
}

// isOurNote recognises our send to the owner's own chat, where a file has no marker.
func (v *view) isOurNote(ctx context.Context, e channel.Envelope, m *Message) bool {
	if m.Text != "" {
		return mention.HasPrefix(m.Text, Marker)
	}
	ours, _ := v.SentByUs(ctx, Heard{Origin: Origin{Envelope: e, Owner: true}}) // in doubt, no message is lost
	return ours
}
