package gmail

import (
	"cmp"
	"context"
	"errors"
	"html"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail/htmltext"
	"github.com/whogoes/whogoes/internal/mail/mailbox/agenda"
	"github.com/whogoes/whogoes/internal/provider"
)

// items returns every page of one of Calendar's lists.
func items[T any](ctx context.Context, a api, path string, query url.Values) ([]T, error) {
	var all []T
	for {
		var page struct {
			Items         []T
			NextPageToken string
		}
		if err := a.call(ctx, provider.Request{Path: path, Query: query}, &page); err != nil {
			return nil, err
		}
		if all = append(all, page.Items...); page.NextPageToken == "" {
			return all, nil
		}
		query.Set("pageToken", page.NextPageToken)
	}
}

// Calendars returns the account's calendars.
func (c *Channel) Calendars(ctx context.Context) ([]channel.Calendar, error) {
	entries, err := items[struct {
		ID, Summary, SummaryOverride, AccessRole, DataOwner string
		Primary                                             bool
	}](ctx, c.calendar, "/users/me/calendarList", url.Values{"maxResults": {"250"}})
	if err != nil {
		return nil, err
	}
	var self string
	for _, e := range entries {
		if e.Primary {
			self = e.ID
		}
	}
	calendars := make([]channel.Calendar, len(entries))
	for i, e := range entries {
		calendars[i] = channel.Calendar{
			ID: e.ID, Name: cmp.Or(e.SummaryOverride, e.Summary), IsDefault: e.Primary, CanEdit: e.AccessRole == "owner" || e.AccessRole == "writer",
		}
		// Anyone can share a calendar with the role of owner, so the role proves nothing.
		if owner := cmp.Or(e.DataOwner, e.ID); !e.Primary && !strings.EqualFold(owner, self) {
			calendars[i].Owner = address.FromProvider(owner, "")
		}
	}
	return calendars, nil
}

type person struct {
	Email          string `json:"email"`
	Self           bool   `json:"self,omitempty"`
	ResponseStatus string `json:"responseStatus,omitempty"`
}

type moment struct {
	Date     string `json:"date,omitempty"`
	DateTime string `json:"dateTime,omitempty"`
	TimeZone string `json:"timeZone,omitempty"`
}

func (m moment) time() (time.Time, error) {
	if m.Date != "" {
		return time.Parse(time.DateOnly, m.Date)
	}
	return time.Parse(time.RFC3339, m.DateTime)
}

type event struct {
	ID           string   `json:"id"`
	Start        moment   `json:"start"`
	End          moment   `json:"end"`
	Summary      string   `json:"summary"`
	Location     string   `json:"location,omitempty"`
	Description  string   `json:"description,omitempty"`
	Transparency string   `json:"transparency,omitempty"`
	Attendees    []person `json:"attendees,omitempty"`

	EventType       string `json:"eventType,omitempty"`
	GuestsCanModify bool   `json:"guestsCanModify,omitempty"`
	Creator         person `json:"creator,omitzero"`
	Organizer       person `json:"organizer,omitzero"`
}

// author returns who wrote an event's words, or "" if that could be anyone.
// Google's "self" is the calendar, which others may write to.
func (e event) author() address.Address {
	switch {
	case e.EventType == "fromGmail", e.GuestsCanModify && len(e.Attendees) > 0:
		return ""
	case e.Organizer.Self:
		return address.FromProvider(e.Creator.Email, "")
	}
	return address.FromProvider(e.Organizer.Email, "")
}

func (e event) plain(self address.Address) (channel.Event, error) {
	start, errStart := e.Start.time()
	end, errEnd := e.End.time()
	if errors.Join(errStart, errEnd) != nil {
		return channel.Event{}, errMalformed
	}
	out := channel.Event{
		ID: e.ID, Start: start, End: end, AllDay: e.Start.Date != "", TimeZone: e.Start.TimeZone,
		Free:    e.Transparency == "transparent" || slices.ContainsFunc(e.Attendees, func(p person) bool { return p.Self && p.ResponseStatus == "declined" }),
		Subject: htmltext.Visible(e.Summary), Location: htmltext.Visible(e.Location), Notes: htmltext.Visible(e.Description),
		Organizer: e.author(),
	}
	if strings.Contains(e.Description, "<") {
		out.Notes = htmltext.Convert(strings.ReplaceAll(e.Description, "\n", "<br>"))
	}
	out.Mine = e.Organizer.Self && out.Organizer != "" && out.Organizer == self
	for _, p := range e.Attendees {
		out.Attendees = append(out.Attendees, address.FromProvider(p.Email, ""))
	}
	return out, nil
}

func eventsPath(calendarID string) (string, error) {
	if strings.Trim(calendarID, ".") == "" || strings.ContainsAny(calendarID, `/\`) {
		return "", fault.NotFound.Errorf("that is not a calendar's id; see `whogoes calendar list`")
	}
	return "/calendars/" + provider.Segment(calendarID) + "/events", nil
}

// Events returns those that overlap a span, with repeating ones written out.
func (c *Channel) Events(ctx context.Context, calendarID string, from, to time.Time) ([]channel.Event, error) {
	path, err := eventsPath(calendarID)
	if err = errors.Join(err, agenda.CheckSpan(from, to)); err != nil {
		return nil, err
	}
	account, err := source{c.mail}.profile(ctx)
	if err != nil {
		return nil, err
	}
	found, err := items[event](ctx, c.calendar, path, url.Values{
		"timeMin": {from.Format(time.RFC3339)}, "timeMax": {to.Format(time.RFC3339)}, "singleEvents": {"true"}, "maxResults": {"250"},
	})
	if err != nil {
		return nil, err
	}
	events := make([]channel.Event, len(found))
	for i, e := range found {
		if events[i], err = e.plain(address.FromProvider(account.EmailAddress, "")); err != nil {
			return nil, err
		}
	}
	agenda.Sort(events)
	return events, nil
}

// CreateEvent makes the event's id of the key, so that Google refuses a second one.
func (c *Channel) CreateEvent(ctx context.Context, calendarID, key string, e channel.Event) (channel.Event, error) {
	path, errPath := eventsPath(calendarID)
	zone, err := agenda.Check(key, e)
	if err = errors.Join(errPath, err); err != nil {
		return channel.Event{}, err
	}
	at := func(t time.Time) moment {
		if e.AllDay {
			return moment{Date: t.UTC().Format(time.DateOnly)}
		}
		return moment{DateTime: t.In(zone).Format(time.RFC3339), TimeZone: zone.String()}
	}
	draft := event{ID: agenda.Token(key), Start: at(e.Start), End: at(e.End), Summary: e.Subject, Location: e.Location, Description: e.Notes}
	if strings.Contains(e.Notes, "<") {
		// Google would show it as HTML.
		draft.Description = strings.ReplaceAll(html.EscapeString(e.Notes), "\n", "<br>")
	}
	if e.Free {
		draft.Transparency = "transparent"
	}
	for _, a := range e.Attendees {
		draft.Attendees = append(draft.Attendees, person{Email: string(a)})
	}
	var made struct{ ID, Status string }
	err = c.calendar.call(ctx, provider.Request{Method: http.MethodPost, Path: path, Query: url.Values{"sendUpdates": {"all"}}, JSON: draft}, &made)
	if provider.StatusOf(err) == http.StatusConflict {
		err = c.calendar.call(ctx, provider.Request{Path: path + "/" + draft.ID, Query: url.Values{"fields": {"id,status"}}}, &made)
	}
	switch {
	case err != nil:
		return channel.Event{}, err
	case made.Status == "cancelled":
		return channel.Event{}, fault.Conflict.Errorf("this event was made before and has been deleted; use another key to make it again")
	}
	// The stored one is not echoed, since a guest may have edited it meanwhile.
	e.ID, e.Mine = made.ID, true
	return e, nil
}
