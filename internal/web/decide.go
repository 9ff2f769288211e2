package web

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

// card is a request of any kind, as a template draws it.
type card struct {
	hub.Request
	clock
}

// Where names the request's channel.
func (c card) Where() string { return channelName(c.Channel) }

// Unverified reports whether a plain Allow would leave some messages withheld.
func (c card) Unverified() bool {
	return slices.ContainsFunc(c.Card.Parties, func(p hub.Party) bool { return p.Unverified })
}

// HasGroup reports whether "everyone" would mean anything.
func (c card) HasGroup() bool { return slices.ContainsFunc(c.Card.Parties, isGroup) }

// FullConsent is the words that let someone reach the terminals.
func (card) FullConsent() string { return hub.ConsentFull }

// FullMeans is what those words agree to.
func (card) FullMeans() string { return hub.FullMeans }

// Details is the result, laid out for reading.
func (c card) Details() (string, error) {
	var b bytes.Buffer
	err := json.Indent(&b, c.Result, "", "  ")
	return b.String(), err
}

func (v *visit) decidePage() error {
	r, err := v.account().Follow(v.ctx, v.form)
	if err != nil {
		return err
	}
	return v.page(http.StatusOK, "decide", "Decide", card{r, v.clock()})
}

func (v *visit) decide() error {
	r, err := v.account().Request(v.ctx, v.form.Get("id"))
	if err != nil {
		return err
	}
	link, err := url.Parse(r.URL)
	if err != nil {
		return err
	}
	outcome := Reply{Go: "/decide?" + link.RawQuery}
	if r.Status != hub.Pending {
		outcome.Notice = "This was no longer waiting, so your tap changed nothing."
		return v.reply(http.StatusConflict, outcome)
	}
	d, err := v.decision(r.Card)
	if err != nil {
		return err
	}
	by := v.owner()
	if d.Approve && r.Card.Money {
		if by, err = v.fresh(); err != nil {
			return err
		}
	}
	if _, err := v.account().Decide(v.ctx, by, r.ID, d); err != nil {
		return err
	}
	switch {
	case d.Block:
		outcome = Reply{Notice: "Blocked."}
	case !d.Approve:
		outcome = Reply{Notice: "Denied."}
	case r.Card.Standing == hub.StandingRule && (card{Request: r}).Unverified() && !d.Rights.Unverified:
		outcome = Reply{Notice: "Allowed. Unverified messages stay withheld; you can include them at the door."}
	case r.Card.Standing == hub.StandingRule:
		outcome = Reply{Notice: "Allowed."}
	}
	return v.reply(http.StatusOK, outcome)
}

// decision reads a card's form.
func (v *visit) decision(c hub.Card) (d hub.Decision, err error) {
	answer := v.form.Get("answer")
	if !slices.Contains([]string{"approve", "deny", "block"}, answer) {
		return d, fault.Invalid.Errorf("choose an answer: approve, deny or block")
	}
	d = hub.Decision{Hash: v.form.Get("hash"), Approve: answer == "approve", Block: answer == "block", Note: strings.TrimSpace(v.text("note"))}
	if c.Standing == hub.StandingRule {
		d.Senders, d.Everywhere = []address.Address{}, v.form.Has("everywhere")
		for _, sender := range v.form["sender"] {
			d.Senders = append(d.Senders, address.Address(sender))
		}
	}
	if !d.Approve {
		return d, nil
	}
	d.Consent = v.form.Get("consent")
	// The field began as the visible form of the text, so that is "untouched".
	if text := v.text("text"); v.form.Has("text") && text != hub.Visible(c.Text) {
		d.Edit = &text
	}
	if c.Standing == hub.StandingRule {
		d.Rights = new(policy.Plain.Union(v.extraRights()))
	}
	if v.form.Has("grant") {
		err = v.grantTerms(c, &d)
	} else if d.Always = v.form.Get("for") == "always"; !d.Always {
		d.For, err = gate.Span(v.form.Get("for")).Duration(0)
	}
	return d, err
}

// grantTerms reads the limits of a standing grant.
func (v *visit) grantTerms(c hub.Card, d *hub.Decision) (err error) {
	for i, term := range c.Terms {
		if slices.Contains(v.form["free"], strconv.Itoa(i)) {
			d.Limits.Free = append(d.Limits.Free, term.Name)
		}
	}
	if typed := strings.TrimSpace(v.form.Get("count")); typed != "" {
		// To the hub, 0 would mean no limit.
		if d.Limits.Count, err = strconv.Atoi(typed); err != nil || d.Limits.Count < 1 {
			return fault.Invalid.Errorf("the number of times is a whole number from 1, counting this one; leave it empty for no limit")
		}
	}
	if typed := strings.TrimSpace(v.form.Get("total")); typed != "" {
		total, err := hub.ParseMoney(typed)
		if err != nil {
			return err
		}
		d.Limits.Money = &total
	}
	if d.Always = v.form.Get("until") == ""; d.Always {
		return nil
	}
	now := v.clock().Now
	lastDay, err := time.ParseInLocation(time.DateOnly, v.form.Get("until"), now.Location())
	// Ending just short of midnight, it is listed under the day that was chosen.
	if d.For = lastDay.AddDate(0, 0, 1).Add(-30 * time.Second).Sub(now); err != nil || d.For <= 0 {
		return fault.Invalid.Errorf("the grant's last day must be today or later, written as %s", now.Format(time.DateOnly))
	}
	return nil
}
