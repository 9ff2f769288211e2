package outlook

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail/htmltext"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
	"github.com/whogoes/whogoes/internal/mail/mailbox/agenda"
	"github.com/whogoes/whogoes/internal/provider"
)

const wallClock = "2006-01-02T15:04:05"

// Calendars returns the account's calendars.
func (c *Channel) Calendars(ctx context.Context) ([]channel.Calendar, error) {
	type calendar struct {
		ID, Name                   string
		IsDefaultCalendar, CanEdit bool
		Owner                      emailAddress
	}
	found, err := collect[calendar](ctx, c.graph, provider.Request{
		Path: "/me/calendars", Query: url.Values{"$select": {"id,name,isDefaultCalendar,canEdit,owner"}, "$top": {"100"}},
	})
	if err != nil {
		return nil, err
	}
	var self address.Address
	if i := slices.IndexFunc(found, func(f calendar) bool { return f.IsDefaultCalendar }); i >= 0 {
		self = recipient{found[i].Owner}.address()
	}
	calendars := make([]channel.Calendar, len(found))
	for i, f := range found {
		calendars[i] = channel.Calendar{ID: f.ID, Name: f.Name, IsDefault: f.IsDefaultCalendar, CanEdit: f.CanEdit}
		if owner := (recipient{f.Owner}).address(); owner != self {
			calendars[i].Owner = owner
		}
	}
	return calendars, nil
}

// calendar finds one of the account's calendars, and its path.
func (c *Channel) calendar(ctx context.Context, id string) (channel.Calendar, string, error) {
	if err := mailbox.CheckID(id); err != nil {
		return channel.Calendar{}, "", err
	}
	all, err := c.Calendars(ctx)
	if err != nil {
		return channel.Calendar{}, "", err
	}
	i := slices.IndexFunc(all, func(c channel.Calendar) bool { return c.ID == id })
	if i < 0 {
		return channel.Calendar{}, "", fault.NotFound.Errorf("no calendar has that id; see `whogoes calendar list`")
	}
	return all[i], "/me/calendars/" + provider.Segment(id), nil
}

type moment struct {
	DateTime string `json:"dateTime"`
	TimeZone string `json:"timeZone"`
}

// time reads what Graph gives in UTC. Of an all-day event only the date means anything.
func (m moment) time(allDay bool) (time.Time, error) {
	if date, _, _ := strings.Cut(m.DateTime, "T"); allDay {
		return time.Parse(time.DateOnly, date)
	}
	return time.Parse(wallClock, m.DateTime)
}

type attendee struct {
	recipient
	Type string `json:"type"`
}

type event struct {
	Subject  string `json:"subject"`
	Start    moment `json:"start"`
	End      moment `json:"end"`
	IsAllDay bool   `json:"isAllDay"`
	ShowAs   string `json:"showAs"`
	Location struct {
		DisplayName string `json:"displayName"`
	} `json:"location,omitzero"`
	Body struct {
		ContentType string `json:"contentType"`
		Content     string `json:"content"`
	} `json:"body"`
	Attendees     []attendee `json:"attendees,omitempty"`
	TransactionID string     `json:"transactionId,omitempty"`
}

type storedEvent struct {
	event
	ID, OriginalStartTimeZone string
	IsOrganizer, IsCancelled  bool
	Organizer                 recipient
}

func (e storedEvent) plain(in channel.Calendar) (channel.Event, error) {
	start, errStart := e.Start.time(e.IsAllDay)
	end, errEnd := e.End.time(e.IsAllDay)
	if errors.Join(errStart, errEnd) != nil {
		return channel.Event{}, errMalformed
	}
	out := channel.Event{
		ID: e.ID, Start: start, End: end, AllDay: e.IsAllDay, Free: e.ShowAs == "free" || e.IsCancelled,
		Subject: htmltext.Visible(e.Subject), Location: htmltext.Visible(e.Location.DisplayName), Notes: htmltext.Visible(e.Body.Content),
		// Graph's isOrganizer speaks of the calendar's owner, who may be somebody else.
		Mine: e.IsOrganizer && in.Owner == "", Organizer: address.FromProvider(e.Organizer.EmailAddress.Address, ""),
	}
	if e.Body.ContentType == "html" {
		out.Notes = htmltext.Convert(e.Body.Content)
	}
	// It may be a Windows name, or any text that an organiser chose.
	if _, err := time.LoadLocation(e.OriginalStartTimeZone); err == nil {
		out.TimeZone = e.OriginalStartTimeZone
	}
	for _, a := range e.Attendees {
		out.Attendees = append(out.Attendees, a.address())
	}
	return out, nil
}

// Events returns those that overlap a span, with repeating ones written out.
func (c *Channel) Events(ctx context.Context, calendarID string, from, to time.Time) ([]channel.Event, error) {
	if err := agenda.CheckSpan(from, to); err != nil {
		return nil, err
	}
	calendar, path, err := c.calendar(ctx, calendarID)
	if err != nil {
		return nil, err
	}
	found, err := collect[storedEvent](ctx, c.graph, provider.Request{Path: path + "/calendarView", Query: url.Values{
		"startDateTime": {timestamp(from)}, "endDateTime": {timestamp(to)}, "$top": {"100"},
		"$select": {"id,subject,start,end,isAllDay,showAs,location,body,attendees,originalStartTimeZone,isOrganizer,isCancelled,organizer"},
	}})
	if err != nil {
		return nil, err
	}
	events := make([]channel.Event, len(found))
	for i, e := range found {
		if events[i], err = e.plain(calendar); err != nil {
			return nil, err
		}
	}
	agenda.Sort(events)
	return events, nil
}

// CreateEvent gives the key to Graph as a transactionId. It falls back to UTC,
// for the same instants or dates, where Graph does not know the zone.
func (c *Channel) CreateEvent(ctx context.Context, calendarID, key string, e channel.Event) (channel.Event, error) {
	zone, err := agenda.Check(key, e)
	if err != nil {
		return channel.Event{}, err
	}
	calendar, path, err := c.calendar(ctx, calendarID)
	if err != nil {
		return channel.Event{}, err
	}
	if !calendar.CanEdit {
		return channel.Event{}, fault.Invalid.Errorf("that calendar is read-only; see `whogoes calendar list` for others")
	}
	if !e.AllDay && (ambiguous(e.Start.In(zone)) || ambiguous(e.End.In(zone))) {
		zone = time.UTC
	}
	var made struct{ ID string }
	post := func(zone *time.Location) error {
		return c.graph.call(ctx, provider.Request{Method: http.MethodPost, Path: path + "/events", JSON: newEvent(key, e, zone)}, &made)
	}
	if err = post(zone); provider.StatusOf(err) == http.StatusBadRequest && zone != time.UTC {
		err = post(time.UTC)
	}
	if provider.CodeOf(err) == "ErrorDuplicateTransactionId" {
		return channel.Event{}, fault.Conflict.Errorf("an event was already made with this key; use another key for a new one")
	} else if err != nil {
		return channel.Event{}, err
	}
	e.ID, e.Mine = made.ID, true
	return e, nil
}

// ambiguous reports whether the clocks, going back, show t's time twice. Graph takes no offset.
func ambiguous(t time.Time) bool {
	return slices.ContainsFunc([]time.Duration{-time.Hour, -time.Hour / 2, time.Hour / 2, time.Hour}, func(shift time.Duration) bool {
		return t.Add(shift).Format(wallClock) == t.Format(wallClock)
	})
}

func newEvent(key string, e channel.Event, zone *time.Location) event {
	at := func(t time.Time) moment {
		if e.AllDay {
			return moment{t.UTC().Format(wallClock), zone.String()}
		}
		return moment{t.In(zone).Format(wallClock), zone.String()}
	}
	out := event{Subject: e.Subject, Start: at(e.Start), End: at(e.End), IsAllDay: e.AllDay, ShowAs: "busy", TransactionID: agenda.Token(key)}
	out.Location.DisplayName, out.Body.ContentType, out.Body.Content = e.Location, "text", e.Notes
	if e.Free {
		out.ShowAs = "free"
	}
	for _, a := range e.Attendees {
		out.Attendees = append(out.Attendees, attendee{recipient{emailAddress{string(a)}}, "required"})
	}
	return out
}
