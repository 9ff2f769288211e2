package hubapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

// snazi's limits on an action link.
const (
	maxType        = 64
	maxPayload     = 8 << 10
	maxDescription = 500
)

// link leads the owner to a request. Its code is the request's id.
type link struct {
	URL       string `json:"url"`
	Code      string `json:"code"`
	ExpiresAt string `json:"expires_at"`
	TTL       int64  `json:"ttl_ms"`
}

// file asks the owner. The hub draws the card, and no gate holds a payload for it, so it can run nothing.
func (r reader) file(ctx context.Context, parameter, kind string, card hub.Card, same ...string) (link, error) {
	// Escaped, so that different lists cannot join to the same text.
	identity, err := json.Marshal(append(same, kind, r.channel))
	if err != nil {
		return link{}, err
	}
	hash := sha256.Sum256(identity)
	request, err := r.account.File(ctx, hub.Filing{ID: hub.NewID(), Agent: r.Name, Kind: kind, Channel: r.channel, Hash: hex.EncodeToString(hash[:]), Card: card})
	pages, _, _ := strings.Cut(request.URL, "?")
	return link{pages + "?" + parameter + "=" + request.ID, request.ID,
		request.ExpiresAt.Format("2006-01-02T15:04:05.000Z"), request.ExpiresAt.Sub(request.CreatedAt).Round(time.Second).Milliseconds()}, err
}

type senderQuery struct {
	Sender  string `json:"sender"`
	Channel string `json:"channel"`
	Label   string `json:"label"`
}

type senderLink struct {
	link
	Channel string          `json:"channel"`
	Sender  address.Address `json:"sender"`
}

func decideLink(ctx context.Context, c *caller, q senderQuery) (made senderLink, _ error) {
	r, err := c.admit(ctx, "ask", config.Ask, cmp.Or(q.Channel, config.IMessage))
	if err != nil {
		return made, err
	}
	subject, err := r.subject(ctx, q.Sender)
	if err != nil {
		return made, err
	}
	label, err := hub.CleanLabel(q.Label)
	if err = cmp.Or(err, policy.Rule{Subject: subject, Status: policy.Approved}.Validate()); err != nil {
		return made, err
	}
	rule, err := c.account.Check(ctx, r.channel, subject)
	if err != nil {
		return made, err
	}
	if rule.Status == policy.Denied {
		return made, fault.Refused.Errorf("the owner has blocked this sender; only they can undo that")
	}
	parties := []hub.Party{{Address: subject, AgentLabel: label, Status: rule.Status}}
	if rule.Subject == subject.Public() {
		parties[0].Label = rule.Label
	}
	made.Channel, made.Sender = r.channel, subject.Public()
	made.link, err = r.file(ctx, "s", "sender", hub.Card{Title: hub.SendersTitle(parties), Parties: parties, Standing: hub.StandingRule}, string(subject))
	return made, err
}

type action struct {
	Type        string          `json:"type"`
	Payload     json.RawMessage `json:"payload"`
	Description string          `json:"description"`
}

type linkedAction struct {
	link
	Type        string `json:"type"`
	Description string `json:"description"`
}

func actionLink(ctx context.Context, c *caller, a action) (made linkedAction, _ error) {
	const wordChars = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
	r, err := c.admit(ctx, hub.KindQuestion, config.Propose, "")
	if err != nil {
		return made, err
	}
	var payload bytes.Buffer
	switch a.Description = strings.TrimSpace(a.Description); {
	case a.Type == "" || len(a.Type) > maxType || strings.Trim(a.Type, wordChars) != "":
		return made, fault.Invalid.Errorf("type is 1 to %d letters, digits, _, - or .", maxType)
	case json.Compact(&payload, a.Payload) != nil || payload.Bytes()[0] != '{' || payload.Len() > maxPayload:
		return made, fault.Invalid.Errorf("payload is a JSON object of at most %d KiB", maxPayload>>10)
	case a.Description == "" || utf8.RuneCountInString(a.Description) > maxDescription:
		return made, fault.Invalid.Errorf("description has 1 to %d characters", maxDescription)
	}
	card := hub.Card{
		Title:    "Say yes to an action of type " + a.Type,
		Warnings: []string{"whogoes runs nothing for this, and cannot check what the asker does with your answer."},
		Draft:    hub.Draft{Facts: []hub.Fact{{Name: "Payload", Value: payload.String()}}, Why: a.Description},
	}
	made.Type, made.Description = a.Type, a.Description
	made.link, err = r.file(ctx, "a", hub.KindQuestion, card, a.Type, payload.String(), a.Description)
	return made, err
}

type codeQuery struct {
	Code string `json:"code"`
}

// actionAnswer is not snazi's, whose web tier called the gate back. A hub never calls a gate.
func actionAnswer(ctx context.Context, c *caller, q codeQuery) (map[string]string, error) {
	r, err := c.admit(ctx, "requests", config.Propose, "")
	if err != nil {
		return nil, err
	}
	request, err := c.account.Request(ctx, strings.ToLower(strings.TrimSpace(q.Code)))
	if err != nil {
		return nil, err
	}
	if request.Kind != hub.KindQuestion || request.Agent != r.Name || request.GateID != "" {
		return nil, hub.ErrNoRequest
	}
	if request.Status == hub.Done {
		request.Status = hub.Approved
	}
	return map[string]string{"code": request.ID, "status": string(request.Status)}, nil
}
