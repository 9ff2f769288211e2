package gate

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/mask"
)

// Calendars is an account's calendars.
type Calendars struct {
	Channel   string     `json:"channel"`
	Count     int        `json:"count"`
	Calendars []Calendar `json:"calendars"`
}

// Calendar is one calendar.
type Calendar struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	IsDefault bool   `json:"isDefault,omitempty"`
	CanEdit   bool   `json:"canEdit"`
	// owner is whoever shared it, if anybody did.
	owner address.Address
}

// Calendars lists an account's calendars.
func (g *Gate) Calendars(ctx context.Context, caller Caller, q ChannelQuery) (Calendars, error) {
	v, err := g.view(ctx, caller, "calendar list", config.Read, q.Channel)
	if err != nil {
		return Calendars{}, err
	}
	if err := v.record(ctx, "", hub.OK, ""); err != nil {
		return Calendars{}, err
	}
	_, all, err := v.calendars(ctx)
	return Calendars{v.spec.ID, len(all), all}, err
}

func (v *view) calendars(ctx context.Context) (channel.Calendars, []Calendar, error) {
	provider, err := ability[channel.Calendars](v, "calendars")
	if err != nil {
		return nil, nil, err
	}
	found, err := provider.Calendars(ctx)
	all := make([]Calendar, len(found))
	for i, c := range found {
		if c.Owner != "" && !v.set.Match(c.Owner).Rights.Read {
			// Whoever shared it chose its name.
			c.Name = "shared by " + string(c.Owner.Public())
		}
		all[i] = Calendar{c.ID, c.Name, c.IsDefault, c.CanEdit, c.Owner}
	}
	return provider, all, err
}

// NoSuchCalendar is the failure to pick exactly one calendar by name.
type NoSuchCalendar struct {
	// Matches is set if several have the name, and otherwise Available.
	Matches   []Calendar
	Available []string
}

func (e *NoSuchCalendar) Error() string {
	if len(e.Matches) > 0 {
		return "several calendars have that name; give one's id from `whogoes calendar list`"
	}
	return "there is no such calendar; choose one of: " + strings.Join(e.Available, ", ")
}

// calendar picks by exact id, or by name in any case. With no name it is the default one.
func (v *view) calendar(ctx context.Context, wanted string) (channel.Calendars, Calendar, error) {
	provider, all, err := v.calendars(ctx)
	if err != nil {
		return nil, Calendar{}, err
	}
	var miss NoSuchCalendar
	for _, c := range all {
		if c.ID == wanted || wanted == "" && c.IsDefault {
			return provider, c, nil
		}
		if miss.Available = append(miss.Available, c.Name); strings.EqualFold(c.Name, strings.TrimSpace(wanted)) {
			miss.Matches = append(miss.Matches, c)
		}
	}
	switch len(miss.Matches) {
	case 0:
		return nil, Calendar{}, fault.NotFound.Errorf("%w", &miss)
	case 1:
		return provider, miss.Matches[0], nil
	}
	return nil, Calendar{}, fault.Conflict.Errorf("%w", &miss)
}

// EventsQuery asks when the owner is busy.
type EventsQuery struct {
	Channel  string `json:"channel,omitempty"`
	Calendar string `json:"calendar,omitempty" jsonschema:"an id or a name; by default the main calendar"`
	Start    string `json:"start,omitempty" jsonschema:"2026-07-20 or 2026-07-20T09:00; by default now"`
	End      string `json:"end,omitempty" jsonschema:"a date includes that day; by default a week after the start"`
	TimeZone string `json:"timeZone,omitempty" jsonschema:"such as Europe/London; by default the owner's"`
}

// Events is what overlaps a span of time.
type Events struct {
	Channel   string  `json:"channel"`
	Events    []Event `json:"events"`
	Truncated bool    `json:"truncated" jsonschema:"there are later events; ask again from the last one's start"`
}

// Event is a busy time, with its details if they may be read. An all-day
// event's end is the day after its last.
type Event struct {
	Start      string            `json:"start"`
	End        string            `json:"end"`
	AllDay     bool              `json:"allDay"`
	Busy       bool              `json:"busy"`
	Organizer  address.Address   `json:"organizer,omitempty"`
	Withheld   bool              `json:"withheld,omitempty" jsonschema:"only the time is shown, until the owner allows its organiser with the unverified right"`
	Unverified bool              `json:"unverified,omitempty" jsonschema:"somebody else's invitation, whose organiser could be forged"`
	ID         string            `json:"id,omitempty"`
	Subject    string            `json:"subject,omitempty"`
	Location   string            `json:"location,omitempty"`
	Notes      string            `json:"notes,omitempty"`
	Attendees  []address.Address `json:"attendees,omitempty"`
}

const longestEventSpan = 366 * 24 * time.Hour

// Events gives busy times, with details only where the owner or an allowed sender wrote them.
func (g *Gate) Events(ctx context.Context, caller Caller, q EventsQuery) (Events, error) {
	v, err := g.view(ctx, caller, "calendar events", config.Read, q.Channel)
	if err != nil {
		return Events{}, err
	}
	zone, err := v.zone(q.TimeZone)
	if err != nil {
		return Events{}, err
	}
	from, _, err := parseMoment(cmp.Or(q.Start, g.Now().Format(time.RFC3339)), zone)
	if err != nil {
		return Events{}, err
	}
	to := from.AddDate(0, 0, 7)
	if q.End != "" {
		var wholeDay bool
		if to, wholeDay, err = parseMoment(q.End, zone); err != nil {
			return Events{}, err
		} else if wholeDay {
			to = to.AddDate(0, 0, 1)
		}
	}
	if !to.After(from) || to.Sub(from) > longestEventSpan {
		return Events{}, fault.Invalid.Errorf("the end must come after the start, and within a year of it")
	}
	if err := v.record(ctx, "", hub.Released, ""); err != nil {
		return Events{}, err
	}
	provider, calendar, err := v.calendar(ctx, q.Calendar)
	if err != nil {
		return Events{}, err
	}
	found, err := provider.Events(ctx, calendar.ID, from, to)
	events := Events{v.spec.ID, []Event{}, len(found) > maxLimit}
	for _, e := range found[:min(len(found), maxLimit)] {
		events.Events = append(events.Events, v.event(e, zone))
	}
	return events, err
}

func (v *view) event(e channel.Event, zone *time.Location) Event {
	shown := Event{Start: e.Start.In(zone).Format(time.RFC3339), End: e.End.In(zone).Format(time.RFC3339), AllDay: e.AllDay, Busy: !e.Free, Organizer: e.Organizer.Public()}
	if e.AllDay {
		shown.Start, shown.End = e.Start.UTC().Format(time.DateOnly), e.End.UTC().Format(time.DateOnly)
	}
	rights := v.set.Match(e.Organizer).Rights
	// No provider says whether an invitation really came from its organiser.
	shown.Unverified = !e.Mine
	if shown.Withheld = !e.Mine && (!rights.Read || !rights.Unverified); shown.Withheld {
		return shown
	}
	words := []string{e.Subject, e.Location, e.Notes}
	if !rights.Codes {
		words, _ = mask.Message(words, nil)
	}
	shown.ID, shown.Subject, shown.Location, shown.Notes, shown.Attendees = e.ID, words[0], words[1], words[2], public(e.Attendees)
	return shown
}
