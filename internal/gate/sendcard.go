package gate

import (
	"context"
	"fmt"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

func (v *view) sendCard(ctx context.Context, d channel.Draft, original *opened) (card hub.Card, err error) {
	card = hub.Card{Standing: hub.StandingWrite, Editable: d.HTML == "" && d.Text != ""}
	card.Text = d.Text
	for _, group := range []struct {
		role   string
		people []address.Address
	}{{"To", d.To}, {"Cc", d.Cc}, {"Bcc", d.Bcc}} {
		parties, err := v.parties(ctx, group.role, group.people)
		if err != nil {
			return card, err
		}
		card.Parties = append(card.Parties, parties...)
	}
	card.Warnings = blockedAmong(card.Parties)

	verb := "Send a message to"
	switch {
	case d.SaveOnly:
		verb, card.Standing = "Save a draft for", ""
	case d.Forward != "":
		verb = "Forward a message to"
	case d.ReplyTo != "":
		verb = "Reply to"
	}
	card.Title = verb + " " + firstAndOthers(recipients(d))

	fact := func(name, value string) {
		if value != "" {
			card.Facts = append(card.Facts, hub.Fact{Name: name, Value: value})
		}
	}
	fact("From", string(d.From))
	fact("Subject", d.Subject)
	if original != nil {
		// Only its envelope: a received message never reaches the hub.
		which := fmt.Sprintf("the message from %s of %s", original.Sender, original.envelope.Time.Local().Format("2 Jan 2006, 15:04 MST"))
		switch {
		case d.Forward != "":
			fact("Forwards", which+", with "+count(len(original.Attachments), "attachment"))
		case d.Quote:
			fact("Answers and quotes", which)
		default:
			fact("Answers", which)
		}
	}
	for _, file := range d.Files {
		fact("File", fmt.Sprintf("%s (%s)", file.Name, count(int(file.Size), "byte")))
	}
	fact("HTML", d.HTML)
	if passesOnHidden(d, original) {
		card.Standing = ""
		card.Warnings = append(card.Warnings, "This passes on a one-time code, a sign-in link or other words of the original that the agent was not shown.")
	}
	return card, nil
}

func firstAndOthers(people []address.Address) string {
	if len(people) > 1 {
		return string(people[0].Public()) + " and " + count(len(people)-1, "other")
	}
	return string(people[0].Public())
}

func blockedAmong(parties []hub.Party) (warnings []string) {
	for _, party := range parties {
		if party.Status == policy.Denied {
			warnings = append(warnings, fmt.Sprintf("You have blocked %s.", party.Address.Public()))
		}
	}
	return warnings
}
