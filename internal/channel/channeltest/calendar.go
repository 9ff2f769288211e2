package channeltest

import (
	"slices"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
	"github.com/whogoes/whogoes/internal/fault"
)

// RunCalendars checks an account with an empty calendar of its own, and a
// read-only one shared by bob@example.org.
func RunCalendars(t *testing.T, c channel.Calendars, server *fakemail.Server) {
	all, err := c.Calendars(t.Context())
	if err != nil || len(all) != 2 {
		t.Fatalf("got %+v, %v", all, err)
	}
	i := slices.IndexFunc(all, func(c channel.Calendar) bool { return c.IsDefault })
	own, shared := all[i], all[1-i]
	if own.Name != "Calendar" || !own.CanEdit || own.Owner != "" || shared.CanEdit || shared.Owner != "bob@example.org" {
		t.Errorf("got %+v", all)
	}
	date := func(month time.Month, day int) time.Time { return time.Date(2025, month, day, 0, 0, 0, 0, time.UTC) }
	around := func(t *testing.T, e channel.Event) []channel.Event {
		events, err := c.Events(t.Context(), own.ID, e.Start.AddDate(0, 0, -2), e.End.AddDate(0, 0, 2))
		if err != nil {
			t.Fatal(err)
		}
		return events
	}
	secondHalfPastOne := date(time.November, 2).Add(6*time.Hour + 30*time.Minute)
	for key, e := range map[string]channel.Event{
		"all day, west":          {Start: date(time.August, 27), End: date(time.August, 28), AllDay: true, TimeZone: "America/Los_Angeles"},
		"all day, east":          {Start: date(time.July, 20), End: date(time.July, 23), AllDay: true, TimeZone: "Pacific/Auckland", Free: true},
		"timed":                  {Start: date(time.March, 3).Add(9 * time.Hour), End: date(time.March, 3).Add(10 * time.Hour), TimeZone: "Europe/Berlin"},
		"a less usual zone":      {Start: date(time.April, 3), End: date(time.April, 4), TimeZone: "America/Toronto", Attendees: []address.Address{ann}},
		"as the clocks go back":  {Start: secondHalfPastOne, End: secondHalfPastOne.Add(time.Hour), TimeZone: "America/New_York"},
		"notes that hold markup": {Start: date(time.May, 3), End: date(time.May, 4), Notes: "a <b> & c\nd", Location: "Room 1"},
	} {
		t.Run(key, func(t *testing.T) {
			e.Subject = key
			server.HangUp("/events")
			if _, err := c.CreateEvent(t.Context(), own.ID, key, e); fault.KindOf(err) != fault.Uncertain {
				t.Errorf("a dropped answer gave %v", err)
			}
			made, err := c.CreateEvent(t.Context(), own.ID, key, e)
			events := around(t, e)
			if err != nil || len(events) != 1 {
				t.Fatalf("the retry gave %v, and left %+v", err, events)
			}
			got := events[0]
			if got.ID != made.ID || !got.Start.Equal(e.Start) || !got.End.Equal(e.End) || got.AllDay != e.AllDay || got.Free != e.Free || !got.Mine ||
				got.Subject != key || got.Notes != e.Notes || got.Location != e.Location || !slices.Equal(got.Attendees, e.Attendees) {
				t.Errorf("made %+v, but read %+v", e, got)
			}
		})
	}
	if year := around(t, channel.Event{Start: date(time.January, 1), End: date(time.December, 1)}); len(year) != 6 ||
		!slices.IsSortedFunc(year, func(a, b channel.Event) int { return a.Start.Compare(b.Start) }) {
		t.Errorf("the year holds %+v", year)
	}
	day := date(time.December, 20)
	for name, e := range map[string]channel.Event{
		"an end before the start": {Start: day, End: day.Add(-time.Hour)},
		"no length":               {Start: day, End: day},
		"all day from noon":       {Start: day.Add(12 * time.Hour), End: day.AddDate(0, 0, 1), AllDay: true},
		"an unknown zone":         {Start: day, End: day.Add(time.Hour), TimeZone: "Mars/Olympus"},
		"a phone as attendee":     {Start: day, End: day.Add(time.Hour), Attendees: []address.Address{"+12025550100"}},
	} {
		if _, err := c.CreateEvent(t.Context(), own.ID, name, e); fault.KindOf(err) != fault.Invalid {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, id := range []string{"", "..", "../../users/me", "missing"} {
		if _, err := c.Events(t.Context(), id, day, day.Add(time.Hour)); fault.KindOf(err) != fault.NotFound {
			t.Errorf("the calendar %q: %v", id, err)
		}
	}
}
