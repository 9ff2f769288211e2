package gate

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
)

const (
	kindAction   = "action"
	actionWindow = 24 * time.Hour
	maxActedOn   = 5000
)

var deleteLimit = []hub.Limit{{Most: 20, Window: time.Hour, Warning: "With these, this agent would delete more than 20 messages in an hour."}}

// Acting files received mail. The field names are snazi's.
type Acting struct {
	Action    string `json:"action" jsonschema:"archive, delete (to Trash), markRead or markUnread"`
	Channel   string `json:"channel,omitempty"`
	MessageID string `json:"messageId,omitempty" jsonschema:"one readable message"`
	Sender    string `json:"sender,omitempty" jsonschema:"or else all that this sender wrote lately"`
	Since     Span   `json:"sinceMinutes,omitempty" jsonschema:"how lately: minutes, or 2h, 3d; by default one day"`
	Intent
}

// Acted is the result of an Acting.
type Acted struct {
	OK       bool           `json:"ok"`
	Channel  string         `json:"channel"`
	Action   channel.Action `json:"action"`
	Affected int            `json:"affected"`
}

type actionPayload struct {
	Action channel.Action `json:"action"`
	IDs    []string       `json:"ids"`
}

// Act archives, deletes or marks mail. Deleting in bulk waits for the owner.
func (g *Gate) Act(ctx context.Context, caller Caller, a Acting) (Acted, error) {
	v, err := g.view(ctx, caller, "action", config.Manage, a.Channel)
	if err != nil {
		return Acted{}, err
	}
	input := a
	input.Intent, input.Channel = Intent{}, v.spec.ID
	return carryOut[Acted](ctx, v.call, a.Intent, input, func() (proposal, error) { return v.planAction(ctx, a) })
}

func (v *view) planAction(ctx context.Context, a Acting) (p proposal, err error) {
	if _, err := ability[channel.Manager](v, "folders to file messages in"); err != nil {
		return p, err
	}
	action := channel.Action(spelled(a.Action, "archive", "delete", "markRead", "markUnread"))
	title, known := map[channel.Action]string{
		channel.Archive: "Archive %s", channel.Delete: "Move %s to Trash", channel.MarkRead: "Mark %s as read", channel.MarkUnread: "Mark %s as unread",
	}[action]
	if !known {
		return p, fault.Invalid.Errorf("%.32q is not an action; choose archive, delete, markRead or markUnread", a.Action)
	}
	sender, envelopes, err := v.actedOn(ctx, a)
	if err != nil {
		return p, err
	}
	payload := actionPayload{Action: action}
	for _, e := range envelopes {
		payload.IDs = append(payload.IDs, e.ID)
	}
	p = proposal{kind: kindAction, channel: v.spec.ID, payload: payload, allowance: &hub.Allowance{Name: "file"}}
	if payload.Action == channel.Delete {
		p.allowance = &hub.Allowance{Name: "delete", Weight: len(envelopes), Limits: deleteLimit}
	}
	p.card.Title = fmt.Sprintf(title, count(len(envelopes), "message")+" from "+string(sender.Public()))
	if len(envelopes) > 0 {
		const layout = "2 Jan 2006, 15:04 MST"
		p.card.Facts = []hub.Fact{
			{Name: "Oldest", Value: envelopes[len(envelopes)-1].Time.Local().Format(layout)},
			{Name: "Newest", Value: envelopes[0].Time.Local().Format(layout)},
		}
	}
	p.card.Parties, err = v.parties(ctx, "From", []address.Address{sender})
	return p, err
}

// spelled returns the word that was meant, in any case and with any separator, or else what was typed.
func spelled(typed string, words ...string) string {
	bare := strings.NewReplacer("-", "", "_", "", " ", "").Replace(typed)
	for _, word := range words {
		if strings.EqualFold(word, bare) {
			return word
		}
	}
	return typed
}

// actedOn chooses by envelope alone, so the count says nothing of anybody's words.
func (v *view) actedOn(ctx context.Context, a Acting) (address.Address, []channel.Envelope, error) {
	if a.MessageID != "" {
		e, err := v.released(ctx, a.MessageID)
		return e.Chat, []channel.Envelope{e}, err
	}
	if a.Sender == "" {
		return "", nil, fault.Invalid.Errorf("say which messages: give --message-id or --sender")
	}
	sender, err := v.subject(ctx, a.Sender)
	if err != nil {
		return "", nil, err
	}
	w, err := v.window(a.Since, actionWindow)
	if err != nil {
		return "", nil, err
	}
	var envelopes []channel.Envelope
	for e, err := range v.ch.Envelopes(ctx, channel.Query{Chat: sender, Since: w.since, Incoming: true}) {
		if err != nil {
			return "", nil, err
		}
		if envelopes = append(envelopes, e); len(envelopes) > maxActedOn {
			return "", nil, fault.TooLarge.Errorf("that is more than %d messages; give a shorter --since", maxActedOn)
		}
	}
	return sender, envelopes, nil
}

func (v *view) runAction(ctx context.Context, _ hub.Request, p actionPayload) (Acted, error) {
	manager, err := ability[channel.Manager](v, "folders to file messages in")
	if err != nil {
		return Acted{}, err
	}
	if err := v.need(ctx, config.Manage); err != nil {
		return Acted{}, err
	}
	acted := Acted{OK: true, Channel: v.spec.ID, Action: p.Action}
	if len(p.IDs) > 0 {
		if acted.Affected, err = manager.Apply(ctx, p.Action, p.IDs); err != nil {
			err = fmt.Errorf("stopped after %d of %s: %w", acted.Affected, count(len(p.IDs), "message"), err)
		}
	}
	return acted, err
}
