package gate

import (
	"context"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
)

// Span is a length of time as people type it: minutes, or 90m, 2h, 3d, 1w, 1y.
type Span string

// UnmarshalJSON also takes minutes as a number.
func (s *Span) UnmarshalJSON(raw []byte) error {
	var minutes json.Number
	if json.Unmarshal(raw, &minutes) == nil {
		*s = Span(minutes)
		return nil
	}
	return json.Unmarshal(raw, (*string)(s))
}

// longestSpan reaches before any message, and keeps clear of overflow.
const longestSpan = 100 * 365 * 24 * time.Hour

// Duration returns the span, or fallback if it is empty.
func (s Span) Duration(fallback time.Duration) (time.Duration, error) {
	typed := strings.ToLower(strings.TrimSpace(string(s)))
	if typed == "" {
		return fallback, nil
	}
	if d, err := time.ParseDuration(typed); err == nil && d > 0 {
		return min(d, longestSpan), nil
	}
	unitName := strings.TrimLeft(typed, "0123456789.")
	count, err := strconv.ParseFloat(strings.TrimSuffix(typed, unitName), 64)
	var unit time.Duration
	switch strings.TrimSpace(unitName) {
	case "", "m", "min", "mins", "minute", "minutes":
		unit = time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		unit = time.Hour
	case "d", "day", "days":
		unit = 24 * time.Hour
	case "w", "week", "weeks":
		unit = 7 * 24 * time.Hour
	case "y", "year", "years":
		unit = 365 * 24 * time.Hour
	}
	if err != nil || count*float64(unit) < 1 {
		return 0, fault.Invalid.Errorf("%.32q is not a length of time; give minutes, or a form such as 2h or 3d", string(s))
	}
	return time.Duration(min(count*float64(unit), float64(longestSpan))), nil
}

// window is how far back a listing looks. Its zero value is all history.
type window struct {
	since   time.Time
	minutes int
}

func (g *Gate) window(s Span, fallback time.Duration) (window, error) {
	d, err := s.Duration(fallback)
	if err != nil || d == 0 {
		return window{}, err
	}
	return window{g.Now().Add(-d), int(math.Ceil(d.Minutes()))}, nil
}

const (
	defaultWindow = time.Hour
	defaultLimit  = 100
	maxLimit      = 500
)

func pageSize(limit int) (int, error) {
	switch {
	case limit == 0:
		return defaultLimit, nil
	case limit < 0 || limit > maxLimit:
		return 0, fault.Invalid.Errorf("the limit is 1 to %d at a time; for more, go on with --before", maxLimit)
	}
	return limit, nil
}

// page is a listing's bounds.
type page struct {
	channel.Query
	minutes, limit int
}

func (v *view) page(ctx context.Context, since Span, fallback time.Duration, limit int, before string) (p page, err error) {
	w, err := v.window(since, fallback)
	if err != nil {
		return p, err
	}
	p.Since, p.minutes = w.since, w.minutes
	if p.limit, err = pageSize(limit); err != nil || before == "" {
		return p, err
	}
	e, err := v.released(ctx, before)
	p.Before = &e
	return p, err
}
