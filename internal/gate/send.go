package gate

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/mask"
	"github.com/whogoes/whogoes/internal/policy"
)

// Marker starts every part of a message to the owner's own chat, where an
// agent's rows look like the owner's. A marked row is never the owner's word.
const Marker = "[whogoes] "

const (
	kindSend      = "send"
	maxFiles      = 20
	maxRecipients = 100
	maxSubject    = 512
	// wroteWithin is how lately someone under a domain rule must have written to be answered freely.
	wroteWithin = 90 * 24 * time.Hour
)

var (
	sendLimits = []hub.Limit{
		{Most: 30, Window: time.Minute, Warning: "This agent has sent 30 messages in the last minute, which is the limit without asking."},
		{Most: 300, Window: 24 * time.Hour, Warning: "This agent has sent 300 messages in the last day, which is the limit without asking."},
	}
	loopCap = []hub.Limit{
		{Most: 120, Window: 5 * time.Minute, Warning: "This agent has written to you 120 times in five minutes; it may be in a loop."},
	}
)

// Sending is a message to send. The field names are snazi's.
type Sending struct {
	Recipient string    `json:"recipient,omitempty" jsonschema:"a phone number, email address or group:ID; a mail reply can leave it out"`
	Channel   string    `json:"channel,omitempty"`
	Text      string    `json:"text,omitempty"`
	Files     []FileRef `json:"files,omitempty"`

	Subject  string   `json:"subject,omitempty" jsonschema:"mail only"`
	HTML     string   `json:"html,omitempty" jsonschema:"mail only"`
	From     string   `json:"from,omitempty" jsonschema:"mail only: a verified alias"`
	Cc       []string `json:"cc,omitempty" jsonschema:"mail only"`
	Bcc      []string `json:"bcc,omitempty" jsonschema:"mail only"`
	ReplyTo  string   `json:"replyToMessageId,omitempty" jsonschema:"mail only: answer this message, in its thread"`
	ReplyAll bool     `json:"replyAll,omitempty"`
	NoQuote  bool     `json:"noQuote,omitempty" jsonschema:"leave the original out of a reply"`
	Forward  string   `json:"forwardMessageId,omitempty" jsonschema:"mail only: pass this message on"`
	Draft    bool     `json:"draft,omitempty" jsonschema:"mail only: save a draft and send nothing"`
	Intent
}

// Sent is a send that the provider confirmed.
type Sent struct {
	OK         bool              `json:"ok"`
	Channel    string            `json:"channel"`
	Recipient  address.Address   `json:"recipient"`
	Recipients []address.Address `json:"recipients,omitempty" jsonschema:"everyone who got it, if more than one"`
	IDs        []string          `json:"ids,omitempty"`
	Draft      bool              `json:"draft,omitempty"`
	Edited     bool              `json:"edited,omitempty" jsonschema:"the owner changed the text before approving"`
	RequestID  string            `json:"request_id,omitempty" jsonschema:"absent for a terminal's reply, which needs no request"`
}

// Send sends at once to the owner and to those with the write right, and holds
// anything else for the owner.
func (g *Gate) Send(ctx context.Context, caller Caller, s Sending) (Sent, error) {
	v, err := g.view(ctx, caller, "send", config.Send, s.Channel)
	if err != nil {
		return Sent{}, err
	}
	// A repeat uploads its files anew, so they count by their bytes.
	input := s
	input.Intent, input.Channel, input.Files = Intent{}, v.spec.ID, nil
	for _, file := range s.Files {
		input.Files = append(input.Files, FileRef{file.sha256(), file.Name})
	}
	return carryOut[Sent](ctx, v.call, s.Intent, input, func() (proposal, error) { return v.planSend(ctx, s) })
}

func (v *view) planSend(ctx context.Context, s Sending) (p proposal, err error) {
	sender, err := ability[channel.Sender](v, "sending")
	if err != nil {
		return p, err
	}
	d, original, err := v.draft(ctx, s)
	if err != nil {
		return p, err
	}
	if err := sender.Vet(ctx, d); err != nil {
		return p, err
	}
	p = proposal{kind: kindSend, channel: v.spec.ID, payload: d, files: d.Files}
	if p.card, err = v.sendCard(ctx, d, original); err != nil {
		return p, err
	}
	if d.SaveOnly {
		p.allowance = &hub.Allowance{Name: "draft", Weight: 1, Limits: sendLimits}
	} else if !passesOnHidden(d, original) {
		p.allowance, err = v.sendAllowance(ctx, recipients(d))
	}
	return p, err
}

// passesOnHidden reports whether a draft carries words of the original that the agent was not shown.
func passesOnHidden(d channel.Draft, original *opened) bool {
	switch {
	case original == nil:
		return false
	case d.Quote || d.Forward != "":
		return original.Masked || original.Unreadable
	}
	// A reply takes the original's subject, where codes often stand.
	return d.Subject == "" && (strings.Contains(original.Subject, mask.HiddenCode) || strings.Contains(original.Subject, mask.HiddenLink))
}

func recipients(d channel.Draft) []address.Address { return slices.Concat(d.To, d.Cc, d.Bcc) }

// sendAllowance returns nil unless every one of the people may be written to without asking.
func (v *view) sendAllowance(ctx context.Context, people []address.Address) (*hub.Allowance, error) {
	allowance := &hub.Allowance{Name: "owner", Weight: 1, Limits: loopCap}
	for _, to := range people {
		if v.cfg.IsMe(to) {
			continue
		}
		if free, err := v.mayWrite(ctx, to); !free {
			return nil, err
		}
		allowance.Name, allowance.Limits = "send", sendLimits
	}
	return allowance, nil
}

func (v *view) mayWrite(ctx context.Context, to address.Address) (bool, error) {
	switch writing := v.set.Writing(to); {
	case writing == policy.Free, v.spec.Open && v.set.Match(to).Status != policy.Denied:
		return true, nil
	case writing == policy.RepliesOnly:
		for e, err := range v.ch.Envelopes(ctx, channel.Query{Chat: to, Incoming: true, Since: v.Now().Add(-wroteWithin)}) {
			if err != nil || v.set.Released(e) {
				return err == nil, err
			}
		}
	}
	return false, nil
}

func (v *view) runSend(ctx context.Context, r hub.Request, d channel.Draft) (Sent, error) {
	sender, err := ability[channel.Sender](v, "sending")
	if err != nil {
		return Sent{}, err
	}
	if err := v.need(ctx, config.Send); err != nil {
		return Sent{}, err
	}
	if edit := r.Card.Edit; edit != nil && d.HTML == "" {
		d.Text = *edit
		if err := checkDraft(d, len(d.Files)); err != nil {
			return Sent{}, err
		}
	}
	everyone := recipients(d)
	if !d.SaveOnly {
		if err := v.stillWelcome(ctx, r, everyone); err != nil {
			return Sent{}, err
		}
	}
	if id := d.ReplyTo + d.Forward; id != "" {
		if _, err := v.released(ctx, id); err != nil {
			return Sent{}, err
		}
	}
	if err := v.heldFiles(r, d.Files); err != nil {
		return Sent{}, err
	}
	d.Scratch = v.outbox(r.PayloadRef)
	var receipt channel.Receipt
	if v.spec.IsMail() {
		receipt, err = sender.Send(ctx, d)
	} else {
		receipt, err = v.transmit(ctx, v.cfg, sender, d, kindSend)
	}
	sent := Sent{OK: true, Channel: v.spec.ID, Recipient: everyone[0].Public(), IDs: receipt.IDs, Draft: d.SaveOnly, Edited: r.Card.Edit != nil, RequestID: r.ID}
	if len(everyone) > 1 {
		sent.Recipients = public(everyone)
	}
	return sent, err
}

// stillWelcome refuses to write to someone whom the owner has shut out since the card was drawn.
func (v *view) stillWelcome(ctx context.Context, r hub.Request, people []address.Address) error {
	for _, party := range r.Card.Parties {
		if v.set.Match(party.Address).Status == policy.Denied && party.Status != policy.Denied {
			return fault.Refused.Errorf("nothing was sent, because the owner has since blocked %s", party.Address.Public())
		}
	}
	if r.DecidedBy != hub.ByRule {
		return nil
	}
	allowance, err := v.sendAllowance(ctx, people)
	if err == nil && allowance == nil {
		err = fault.Refused.Errorf("nothing was sent, because the right to write has just been withdrawn; send it again to ask the owner")
	}
	return err
}
