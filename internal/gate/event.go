package gate

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
)

const kindEvent = "event"

// Scheduling makes a calendar event. The field names are snazi's.
type Scheduling struct {
	Channel   string   `json:"channel,omitempty"`
	Calendar  string   `json:"calendar,omitempty" jsonschema:"an id or a name; by default the main calendar"`
	Subject   string   `json:"subject"`
	Start     string   `json:"start" jsonschema:"2026-07-20T09:00, or a date for an all-day event"`
	End       string   `json:"end,omitempty" jsonschema:"by default an hour later; for an all-day event, its last day"`
	AllDay    Flag     `json:"allDay,omitempty"`
	TimeZone  string   `json:"timeZone,omitempty" jsonschema:"such as Europe/London; by default the owner's"`
	Location  string   `json:"location,omitempty"`
	Notes     string   `json:"notes,omitempty"`
	Attendees []string `json:"attendees,omitempty" jsonschema:"inviting someone counts as a send to them"`
	Intent
}

// Flag is a boolean that may also come as "true", as snazi takes it.
type Flag bool

// UnmarshalJSON takes true or false, quoted or not.
func (f *Flag) UnmarshalJSON(raw []byte) error {
	switch strings.Trim(string(raw), `"`) {
	case "true":
		*f = true
	case "false", "null":
		*f = false
	default:
		return fault.Invalid.Errorf("allDay is true or false")
	}
	return nil
}

// Scheduled is an event that was made.
type Scheduled struct {
	OK      bool   `json:"ok"`
	Channel string `json:"channel"`
	Event   Event  `json:"event"`
}

type eventPayload struct {
	Calendar string        `json:"calendar"`
	Event    channel.Event `json:"event"`
	// SharedBy owns the calendar, if the owner does not, and so sees the event.
	SharedBy []address.Address `json:"shared_by,omitempty"`
	// Key tells an event that is wanted again from a retry.
	Key string `json:"key,omitempty"`
}

// audience is everyone else who gets the event's words.
func (p eventPayload) audience() []address.Address {
	return slices.Concat(p.Event.Attendees, p.SharedBy)
}

// Schedule makes an event. It is a send to its attendees, and to whoever else
// owns the calendar.
func (g *Gate) Schedule(ctx context.Context, caller Caller, s Scheduling) (Scheduled, error) {
	v, err := g.view(ctx, caller, "calendar create", config.Send, s.Channel)
	if err != nil {
		return Scheduled{}, err
	}
	input := s
	input.Intent, input.Channel = Intent{}, v.spec.ID
	scheduled, err := carryOut[Scheduled](ctx, v.call, s.Intent, input, func() (proposal, error) { return v.planEvent(ctx, s) })
	// The request keeps no draft, so its result lacks what the caller knows anyway.
	scheduled.Event.Subject = s.Subject
	return scheduled, err
}

func (v *view) planEvent(ctx context.Context, s Scheduling) (p proposal, err error) {
	if line := s.Subject + s.Location; strings.TrimSpace(s.Subject) == "" || len(line) > 2*maxField || strings.ContainsFunc(line, unicode.IsControl) {
		return p, fault.Invalid.Errorf("an event needs a subject; it and the location are each one line of at most %d bytes", maxField)
	}
	zone, err := v.zone(s.TimeZone)
	if err != nil {
		return p, err
	}
	event, err := eventTimes(s, zone)
	if err != nil {
		return p, err
	}
	event.Subject, event.Location, event.Notes = s.Subject, s.Location, s.Notes
	if len(s.Attendees) > maxRecipients {
		return p, fault.TooLarge.Errorf("an event has at most %d attendees", maxRecipients)
	}
	if event.Attendees, err = v.addressees(ctx, s.Attendees); err != nil {
		return p, err
	}
	if err := v.checkReachable(event.Attendees); err != nil {
		return p, err
	}
	_, calendar, err := v.calendar(ctx, s.Calendar)
	if err != nil {
		return p, err
	}
	if !calendar.CanEdit {
		return p, fault.Invalid.Errorf("calendar %q is read-only; choose another from `whogoes calendar list`", calendar.Name)
	}

	payload := eventPayload{Calendar: calendar.ID, Event: event, Key: s.Key}
	if calendar.owner != "" {
		payload.SharedBy = []address.Address{calendar.owner}
	}
	p = proposal{kind: kindEvent, channel: v.spec.ID, payload: payload}
	p.card.Title, p.card.Text = "Add a calendar event", event.Notes
	p.card.Facts = []hub.Fact{{Name: "Subject", Value: event.Subject}, {Name: "When", Value: when(event, zone)}, {Name: "Calendar", Value: calendar.Name}}
	if event.Location != "" {
		p.card.Facts = append(p.card.Facts, hub.Fact{Name: "Where", Value: event.Location})
	}
	if len(payload.audience()) == 0 {
		p.allowance = &hub.Allowance{Name: "event", Weight: 1, Limits: sendLimits}
		return p, nil
	}
	if p.card.Standing = hub.StandingWrite; len(event.Attendees) > 0 {
		p.card.Title = "Invite " + firstAndOthers(event.Attendees)
	}
	invited, err := v.parties(ctx, "Invited", event.Attendees)
	if err != nil {
		return p, err
	}
	sharers, err := v.parties(ctx, "In the calendar of", payload.SharedBy)
	if err != nil {
		return p, err
	}
	p.card.Parties = slices.Concat(invited, sharers)
	p.card.Warnings = blockedAmong(p.card.Parties)
	p.allowance, err = v.sendAllowance(ctx, payload.audience())
	return p, err
}

func when(e channel.Event, zone *time.Location) string {
	if e.AllDay {
		const day = "Mon 2 Jan 2006"
		return "all day, " + e.Start.Format(day) + " to " + e.End.AddDate(0, 0, -1).Format(day)
	}
	const moment = "Mon 2 Jan 2006, 15:04 MST"
	return e.Start.In(zone).Format(moment) + " to " + e.End.In(zone).Format(moment)
}

func (v *view) runEvent(ctx context.Context, r hub.Request, p eventPayload) (Scheduled, error) {
	provider, err := ability[channel.Calendars](v, "calendars")
	if err != nil {
		return Scheduled{}, err
	}
	if err := v.need(ctx, config.Send); err != nil {
		return Scheduled{}, err
	}
	if err := v.stillWelcome(ctx, r, p.audience()); err != nil {
		return Scheduled{}, err
	}
	zone, err := v.zone(p.Event.TimeZone)
	if err != nil {
		return Scheduled{}, err
	}
	// Keyed by the payload, so that asking again for the same event makes no second one.
	made, err := provider.CreateEvent(ctx, p.Calendar, r.Hash, p.Event)
	made = channel.Event{ID: made.ID, Start: p.Event.Start, End: p.Event.End, AllDay: p.Event.AllDay, Attendees: p.Event.Attendees, Mine: true}
	return Scheduled{true, v.spec.ID, v.event(made, zone)}, err
}
