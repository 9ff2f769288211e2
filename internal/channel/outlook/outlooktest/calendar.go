package outlooktest

import (
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
)

// The account's calendars. The shared one belongs to bob@example.org and is read-only.
const (
	OwnCalendar    = "AAMkOwn="
	SharedCalendar = "AAMkShared="
)

const wallClock = "2006-01-02T15:04:05.9999999"

// AddEvent stores an event as Graph's JSON has it.
func (s *Server) AddEvent(calendar string, event fakemail.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	event["id"] = s.newID()
	s.events[calendar] = append(s.events[calendar], event)
}

// Events returns a calendar's events, as they were given.
func (s *Server) Events(calendar string) []fakemail.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.events[calendar])
}

// LetWrite makes the shared calendar writable.
func (s *Server) LetWrite() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sharedWritable = true
}

func (s *Server) listCalendars(r *http.Request) (int, any) {
	calendars := []object{
		{"id": SharedCalendar, "name": "Team", "isDefaultCalendar": false, "canEdit": s.sharedWritable, "owner": object{"address": "bob@example.org"}},
		{"id": OwnCalendar, "name": "Calendar", "isDefaultCalendar": true, "canEdit": true, "owner": object{"address": fakemail.Owner}},
	}
	return s.page(r, len(calendars), func(i int) object { return calendars[i] })
}

// moment reads an event's start or end. Like Graph, it knows only some IANA zones.
func moment(event object, key string) (time.Time, bool) {
	name := fakemail.At[string](event, key, "timeZone")
	zone, err := time.LoadLocation(name)
	if err != nil || !slices.Contains([]string{"UTC", "America/Los_Angeles", "America/New_York", "Europe/Berlin"}, name) {
		return time.Time{}, false
	}
	t, err := time.ParseInLocation(wallClock, fakemail.At[string](event, key, "dateTime"), zone)
	return t, err == nil
}

// shown gives times in UTC, except that an all-day event stays at midnight.
func shown(event object) object {
	event = maps.Clone(event)
	event["originalStartTimeZone"] = fakemail.At[string](event, "start", "timeZone")
	for _, key := range []string{"start", "end"} {
		t, _ := moment(event, key)
		if event["isAllDay"] != true {
			t = t.UTC()
		}
		event[key] = object{"dateTime": t.Format("2006-01-02T15:04:05.0000000"), "timeZone": "UTC"}
	}
	return event
}

func (s *Server) calendarView(r *http.Request) (int, any) {
	from, errFrom := time.Parse(time.RFC3339, r.FormValue("startDateTime"))
	to, errTo := time.Parse(time.RFC3339, r.FormValue("endDateTime"))
	if id := r.PathValue("id"); id != OwnCalendar && id != SharedCalendar {
		return notFound()
	}
	if errFrom != nil || errTo != nil {
		return failure(http.StatusBadRequest, "ErrorInvalidParameter")
	}
	found := slices.DeleteFunc(slices.Clone(s.events[r.PathValue("id")]), func(e object) bool {
		start, _ := moment(e, "start")
		end, _ := moment(e, "end")
		return !end.After(from) || !start.Before(to)
	})
	return s.page(r, len(found), func(i int) object { return shown(found[i]) })
}

func (s *Server) createEvent(r *http.Request) (int, any) {
	calendar := r.PathValue("id")
	e, _ := decode(r)
	start, hasStart := moment(e, "start")
	end, hasEnd := moment(e, "end")
	switch {
	case calendar == SharedCalendar && !s.sharedWritable:
		return failure(http.StatusForbidden, "ErrorAccessDenied")
	case calendar != OwnCalendar && calendar != SharedCalendar:
		return notFound()
	case !hasStart || !hasEnd:
		return failure(http.StatusBadRequest, "TimeZoneNotSupportedException")
	case end.Before(start), e["isAllDay"] == true && (start.Format(time.TimeOnly) != "00:00:00" || end.Format(time.TimeOnly) != "00:00:00" || !end.After(start)):
		return failure(http.StatusBadRequest, "ErrorPropertyValidationFailure")
	}
	for _, old := range s.events[calendar] {
		if e["transactionId"] != nil && old["transactionId"] == e["transactionId"] {
			return http.StatusCreated, shown(old)
		}
	}
	e["id"], e["isOrganizer"], e["organizer"] = s.newID(), true, recipient(fakemail.Owner)
	s.events[calendar] = append(s.events[calendar], e)
	return http.StatusCreated, shown(e)
}
