package schwab

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/provider"
)

const (
	queryTime  = "2006-01-02T15:04:05.000Z"
	answerTime = "2006-01-02T15:04:05-0700"

	day = 24 * time.Hour
	// Schwab gives at most a year and 3,000 rows a call, with no paging.
	maxWindow = 364 * day
	fullPage  = 3000

	maxRows  = 30_000
	maxYears = 60
)

// history is one of Schwab's lists by time.
type history struct {
	path, fromName, toName string
	query                  url.Values
}

func orderHistory() history {
	return history{path: "/orders", fromName: "fromEnteredTime", toName: "toEnteredTime"}
}

// fetch returns every row in a range, newest first. It splits the range where
// Schwab would refuse it, and again wherever a page comes back full.
func (s *Schwab) fetch(ctx context.Context, a account, h history, from, to time.Time) ([]json.RawMessage, error) {
	var rows []json.RawMessage
	// Windows share their edges, so that nothing falls between two.
	var previous map[string]bool
	for end, window := to, maxWindow; ; {
		start := end.Add(-window)
		if start.Before(from) {
			start = from
		}
		query := url.Values{h.fromName: {start.UTC().Format(queryTime)}, h.toName: {end.UTC().Format(queryTime)}}
		maps.Copy(query, h.query)
		var page []json.RawMessage
		if err := s.api.JSON(ctx, provider.Request{Path: a.path(h.path), Query: query}, &page); err != nil {
			return nil, err
		}
		if len(page) >= fullPage {
			if window = end.Sub(start) / 2; window < time.Second {
				return nil, fault.TooLarge.Errorf("Schwab has more than it will list at %s; ask for a range without it", start.Format(time.RFC3339))
			}
			continue
		}
		current := make(map[string]bool, len(page))
		for _, row := range newestFirst(page) {
			if current[string(row)] = true; !previous[string(row)] {
				rows = append(rows, row)
			}
		}
		if len(rows) > maxRows {
			return nil, fault.TooLarge.Errorf("that range has over %d entries; ask for a shorter one", maxRows)
		}
		if !start.After(from) {
			return rows, nil
		}
		if end, previous = start, current; len(page) < fullPage/2 {
			window = min(2*window, maxWindow)
		}
	}
}

func newestFirst(page []json.RawMessage) []json.RawMessage {
	type dated struct {
		at  time.Time
		row json.RawMessage
	}
	rows := make([]dated, len(page))
	for i, row := range page {
		var times struct{ Time, EnteredTime string }
		// A row with no readable time is kept, at the end.
		if rows[i].row = row; json.Unmarshal(row, &times) == nil {
			rows[i].at, _ = parseTime(cmp.Or(times.Time, times.EnteredTime), time.UTC)
		}
	}
	slices.SortStableFunc(rows, func(a, b dated) int { return b.at.Compare(a.at) })
	for i := range rows {
		page[i] = rows[i].row
	}
	return page
}

func parseTime(text string, zone *time.Location) (time.Time, bool) {
	for _, layout := range []string{answerTime, time.RFC3339, "2006-01-02T15:04:05", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.TrimSpace(text), zone); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

func (s *Schwab) parseRange(fromText, toText string) (from, to time.Time, err error) {
	// A minute ahead, in case Schwab's clock is.
	now := s.clock.Now().Add(time.Minute)
	fromOK, toOK := true, true
	if to = now; toText != "" {
		if to, toOK = parseTime(toText, s.zone); !strings.Contains(toText, "T") {
			to = to.AddDate(0, 0, 1).Add(-time.Millisecond)
		}
		if to.After(now) {
			to = now
		}
	}
	if from = to.Add(-60 * day); fromText != "" {
		from, fromOK = parseTime(fromText, s.zone)
	}
	switch {
	case !fromOK || !toOK:
		err = fault.Invalid.Errorf("from and to must be real dates such as 2026-01-31, or times such as 2026-01-31T09:30:00Z")
	case from.After(to):
		err = fault.Invalid.Errorf("from is after to, or in the future")
	case from.Before(to.AddDate(-maxYears, 0, 0)):
		err = fault.TooLarge.Errorf("a range is at most %d years", maxYears)
	}
	return from, to, err
}
