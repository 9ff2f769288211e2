// Package bytext lets the owner decide a request by texting its code to themselves.
//
// The gate puts cards and codes in its notices, keeps both from agents, and says
// which request a code names. It cannot approve, so the deciding is here, above it.
// Only the router calls this package, and only with the owner's own iMessage in
// their own chat that is none of our sends.
package bytext

import (
	"context"
	"fmt"
	"strings"
	"unicode"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/mention"
)

// Answerer turns the owner's texts into decisions.
type Answerer struct {
	Gate *gate.Gate
	// Decide is the hub's.
	Decide func(ctx context.Context, by hub.Owner, id string, d hub.Decision) (hub.Request, error)
	// Tell writes to the owner, in the chat of a message of theirs.
	Tell func(about gate.Origin, text string)
}

// Take answers a text that holds a code, so that it reaches no agent. It leaves any other alone.
func (a *Answerer) Take(ctx context.Context, h gate.Heard) (taken bool) {
	if h.Answer == nil {
		return false
	}
	line, err := a.decide(ctx, h)
	if err != nil {
		line = fmt.Sprintf("Nothing was decided: %v.", err)
	}
	a.Tell(h.Origin, mention.NoticeMark+strings.Join(strings.Fields(hub.Visible(line)), " "))
	return true
}

var errUnclear = fault.Invalid.Errorf("a text with a code reaches no agent, and must be just yes CODE, yes CODE 1d, yes CODE always or no CODE")

func (a *Answerer) decide(ctx context.Context, h gate.Heard) (confirmation string, _ error) {
	d, lasts, err := decision(*h.Answer)
	if err != nil {
		return "", err
	}
	r, err := a.Gate.Redeem(ctx, h)
	switch {
	case err != nil:
		return "", err
	case r.Status != hub.Pending:
		return "", fault.Conflict.Errorf("that request is no longer waiting: it is %s", r.Status)
	case lasts != "" && r.Card.Standing != hub.StandingRule && r.Card.Standing != hub.StandingWrite:
		return "", fault.Invalid.Errorf("by text, this request can only be approved once; send yes and the code alone")
	}
	d.Hash = r.Hash
	// Short of Fresh, so the hub itself refuses money.
	if _, err := a.Decide(ctx, hub.Owner{Via: "text", Proof: hub.SignedIn}, r.ID, d); err != nil {
		return "", err
	}
	if !d.Approve {
		return "Denied: " + r.Card.Title, nil
	}
	return "Approved" + lasts + ": " + r.Card.Title, nil
}

// decision reads an answer, and words how long it lasts.
func decision(answer mention.Answer) (d hub.Decision, lasts string, err error) {
	d.Approve = answer.Yes
	switch span := strings.TrimPrefix(answer.Rest, "for "); {
	case answer.Code == "":
	case span == "":
		return d, "", nil
	case !answer.Yes:
	case span == "once":
		return d, "", nil
	case span == "always":
		d.Always = true
		return d, ", from now on", nil
	case strings.ContainsFunc(span, unicode.IsLetter): // a bare number could be days as well as minutes
		if d.For, err = gate.Span(span).Duration(0); err == nil && d.For > 0 {
			return d, fmt.Sprintf(", for %.20s", span), nil
		}
	}
	return d, "", errUnclear
}
