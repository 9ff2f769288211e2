package gmailtest

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
)

// SharedCalendar belongs to bob@example.org and is read-only. The account's own
// calendar has the id fakemail.Owner.
const SharedCalendar = "team#1@group.calendar.google.com"

// AddEvent stores an event as Google's JSON has it.
func (s *Server) AddEvent(calendar string, event fakemail.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	event["id"] = s.newID()
	s.events[calendar] = append(s.events[calendar], event)
}

// Events returns a calendar's events.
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
	role := "reader"
	if s.sharedWritable {
		role = "writer"
	}
	// A page may be shorter than was asked for.
	return http.StatusOK, page(r, "items", []any{
		object{"id": SharedCalendar, "summary": "Team", "accessRole": role, "dataOwner": "bob@example.org"},
		object{"id": fakemail.Owner, "summary": fakemail.Owner, "summaryOverride": "Calendar", "accessRole": "owner", "primary": true},
	}, 1, 1)
}

func calendarOf(r *http.Request) (string, bool) {
	id := r.PathValue("calendar")
	if id == "primary" {
		id = fakemail.Owner
	}
	return id, id == fakemail.Owner || id == SharedCalendar
}

// moment reads an event's start or end, which is a date or a time but never both.
func moment(event object, key string) (time.Time, bool) {
	date, clock := fakemail.At[string](event, key, "date"), fakemail.At[string](event, key, "dateTime")
	t, err := time.Parse(time.RFC3339, clock)
	if date != "" {
		t, err = time.Parse(time.DateOnly, date+clock)
	}
	return t, err == nil
}

func (s *Server) listEvents(r *http.Request) (int, any) {
	calendar, ok := calendarOf(r)
	if !ok {
		return notFound()
	}
	from, errFrom := time.Parse(time.RFC3339, r.FormValue("timeMin"))
	to, errTo := time.Parse(time.RFC3339, r.FormValue("timeMax"))
	if errFrom != nil || errTo != nil || r.FormValue("orderBy") == "startTime" && r.FormValue("singleEvents") != "true" {
		return invalid()
	}
	var items []any
	for _, e := range s.events[calendar] {
		start, _ := moment(e, "start")
		if end, _ := moment(e, "end"); end.After(from) && start.Before(to) && e["status"] != "cancelled" {
			items = append(items, e)
		}
	}
	return http.StatusOK, page(r, "items", items, 250, 2500)
}

func (s *Server) getEvent(r *http.Request) (int, any) {
	calendar, _ := calendarOf(r)
	for _, e := range s.events[calendar] {
		if e["id"] == r.PathValue("id") {
			return http.StatusOK, e
		}
	}
	return notFound()
}

func (s *Server) insertEvent(r *http.Request) (int, any) {
	calendar, known := calendarOf(r)
	e, decoded := decode(r)
	start, hasStart := moment(e, "start")
	end, hasEnd := moment(e, "end")
	id := fakemail.At[string](e, "id")
	switch {
	case !known:
		return notFound()
	case calendar == SharedCalendar && !s.sharedWritable:
		return failure(http.StatusForbidden, "requiredAccessLevel")
	case !decoded || !hasStart || !hasEnd || id != "" && (len(id) < 5 || strings.Trim(id, "0123456789abcdefghijklmnopqrstuv") != ""):
		return invalid()
	case end.Before(start):
		return failure(http.StatusBadRequest, "timeRangeEmpty")
	case slices.ContainsFunc(s.events[calendar], func(old object) bool { return old["id"] == id }):
		return failure(http.StatusConflict, "duplicate")
	case id == "":
		e["id"] = s.newID()
	}
	self := object{"email": fakemail.Owner, "self": true}
	e["status"], e["eventType"], e["creator"], e["organizer"] = "confirmed", "default", self, self
	s.events[calendar] = append(s.events[calendar], e)
	return http.StatusOK, e
}
