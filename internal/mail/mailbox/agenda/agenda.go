// Package agenda holds the rules that every provider's calendar shares.
package agenda

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"
	_ "time/tzdata" // Windows has no IANA zones of its own

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
)

// Check refuses an event that cannot be made as it stands. It returns the
// event's zone, which is UTC if it names none.
func Check(key string, e channel.Event) (*time.Location, error) {
	zone, err := time.LoadLocation(e.TimeZone)
	isDate := func(t time.Time) bool { return t.Truncate(24 * time.Hour).Equal(t) }
	switch {
	case key == "":
		return nil, fault.Invalid.Errorf("an event needs a key, so that a retry makes no duplicate")
	case err != nil || e.TimeZone == "Local":
		return nil, fault.Invalid.Errorf("%.64q is not a time zone; use an IANA name, such as Europe/Berlin", e.TimeZone)
	case e.Start.IsZero() || !e.End.After(e.Start):
		return nil, fault.Invalid.Errorf("an event needs a start, and an end that is after it")
	case e.AllDay && (!isDate(e.Start) || !isDate(e.End)):
		return nil, fault.Invalid.Errorf("an all-day event takes dates, with no time of day")
	case slices.ContainsFunc(e.Attendees, func(a address.Address) bool { return a.Kind() != address.Email }):
		return nil, fault.Invalid.Errorf("each attendee must be one email address")
	}
	return zone, nil
}

// Token turns a key into lower-case hex, which every provider accepts as an id.
func Token(key string) string {
	sum := sha256.Sum256([]byte("whogoes event\x00" + key))
	return hex.EncodeToString(sum[:16])
}

// CheckSpan refuses a span that ends before it starts.
func CheckSpan(from, to time.Time) error {
	if !to.After(from) {
		return fault.Invalid.Errorf("the span must end after it starts")
	}
	return nil
}

// Sort orders events by start.
func Sort(events []channel.Event) {
	slices.SortStableFunc(events, func(a, b channel.Event) int { return a.Start.Compare(b.Start) })
}
