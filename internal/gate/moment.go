package gate

import (
	"cmp"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
)

// zone returns the named time zone, or else the owner's.
func (c *call) zone(name string) (*time.Location, error) {
	if name = cmp.Or(strings.TrimSpace(name), c.cfg.TimeZone); name != "" {
		zone, err := time.LoadLocation(name)
		if err != nil {
			zone, err = time.LoadLocation(zoneCase(name))
		}
		if err != nil {
			return nil, fault.Invalid.Errorf("%.64q is not a time zone; give a name such as Europe/London", name)
		}
		return zone, nil
	}
	// Go calls the system's zone "Local", but a calendar wants its name.
	name, set := os.LookupEnv("TZ")
	if link, err := os.Readlink("/etc/localtime"); !set && err == nil {
		_, name, _ = strings.Cut(link, "zoneinfo/")
	}
	if zone, err := time.LoadLocation(name); err == nil && name != "" {
		return zone, nil
	}
	return time.Local, nil
}

// zoneCase writes a name as most zones have it: America/New_York, UTC.
func zoneCase(name string) string {
	if !strings.Contains(name, "/") {
		return strings.ToUpper(name)
	}
	letters := []rune(strings.ReplaceAll(strings.ToLower(name), " ", "_"))
	for i := range letters {
		if i == 0 || !unicode.IsLetter(letters[i-1]) {
			letters[i] = unicode.ToUpper(letters[i])
		}
	}
	return string(letters)
}

// parseMoment reads an ISO date, with or without a time and an offset.
func parseMoment(typed string, zone *time.Location) (_ time.Time, wholeDay bool, _ error) {
	s := strings.Join(strings.Fields(strings.ToUpper(typed)), " ")
	if !strings.Contains(s, "T") {
		s = strings.Replace(s, " ", "T", 1)
	}
	s = strings.NewReplacer(" +", "+", " -", "-", " Z", "Z").Replace(s)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z0700"} {
		if t, err := time.Parse(layout, s); err == nil {
			return t, false, nil
		}
	}
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05"} {
		wall, err := time.Parse(layout, s)
		if err != nil {
			continue
		}
		t := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), 0, zone)
		if layout != time.DateOnly && t.Format(time.DateTime) != wall.Format(time.DateTime) {
			return t, false, fault.Invalid.Errorf("%s does not exist in %s, where the clocks go forward then", typed, zone)
		}
		return t, layout == time.DateOnly, nil
	}
	return time.Time{}, false, fault.Invalid.Errorf("%.64q is not a real date or time; write it as 2026-07-20 or 2026-07-20T09:00", typed)
}

// eventTimes follows snazi: an all-day event's end is its last day.
func eventTimes(s Scheduling, zone *time.Location) (e channel.Event, err error) {
	start, wholeDay, err := parseMoment(s.Start, zone)
	if err != nil {
		return e, err
	}
	end, endsWholeDay := start.Add(time.Hour), wholeDay
	if s.End != "" {
		if end, endsWholeDay, err = parseMoment(s.End, zone); err != nil {
			return e, err
		}
	}
	e = channel.Event{Start: start.UTC(), End: end.UTC(), AllDay: bool(s.AllDay) || wholeDay && endsWholeDay}
	if zone != time.Local {
		e.TimeZone = zone.String()
	}
	switch {
	case e.AllDay:
		if s.End == "" {
			end = start
		}
		e.Start = time.Date(start.Year(), start.Month(), start.Day(), 0, 0, 0, 0, time.UTC)
		e.End = time.Date(end.Year(), end.Month(), end.Day()+1, 0, 0, 0, 0, time.UTC)
	case wholeDay != endsWholeDay:
		return e, fault.Invalid.Errorf("give a time for both the start and the end, or for neither")
	}
	if !e.End.After(e.Start) {
		return e, fault.Invalid.Errorf("the event's end must come after its start")
	}
	return e, nil
}
