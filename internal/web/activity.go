package web

import (
	"net/http"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
)

const (
	entriesPerPage = 50
	chartDays      = 14
	// A day's width and the tallest bar, in the units of the chart's viewBox.
	dayWidth, barHeight = 40, 110
)

// bar is one rectangle of the chart.
type bar struct{ X, Y, Height int }

type chartDay struct {
	hub.Day
	Read, Refused bar
}

type chart struct {
	Days                  []chartDay
	Reads, Refusals, Most int
}

func chartOf(days []hub.Day) (c chart) {
	for _, day := range days {
		c.Reads, c.Refusals, c.Most = c.Reads+day.Reads, c.Refusals+day.Refusals, max(c.Most, day.Reads, day.Refusals)
	}
	barOf := func(x, n int) bar {
		height := 0
		if n > 0 {
			// One refusal must show beside a thousand reads.
			height = max(3, n*barHeight/c.Most)
		}
		return bar{x, barHeight - height, height}
	}
	for i, day := range days {
		c.Days = append(c.Days, chartDay{day, barOf(i*dayWidth+5, day.Reads), barOf(i*dayWidth+21, day.Refusals)})
	}
	return c
}

// entry is a line of the trail. Heading names its day, if it is that day's first.
type entry struct {
	hub.Entry
	Heading, Contact string
}

func (v *visit) activityPage() (err error) {
	view := struct {
		clock
		Chart          chart
		Entries        []entry
		Outcome, Older string
		Paged          bool
	}{clock: v.clock(), Outcome: v.form.Get("outcome"), Paged: v.form.Has("before")}
	query := hub.AuditQuery{Outcome: view.Outcome, Limit: entriesPerPage + 1}
	if view.Paged {
		if query.Before, err = time.Parse(time.RFC3339Nano, v.form.Get("before")); err != nil {
			return fault.Invalid.Errorf("this link to older activity is damaged; start from the latest")
		}
	}
	entries, err := v.account().Audit(v.ctx, query)
	if err != nil {
		return err
	}
	if len(entries) > entriesPerPage {
		entries = entries[:entriesPerPage]
		view.Older = entries[entriesPerPage-1].At.Format(time.RFC3339Nano)
	}
	subjects := make([]address.Address, len(entries))
	for i, e := range entries {
		subjects[i] = e.Subject
	}
	names := v.Local.names(v.ctx, v.owner(), subjects)
	for i, e := range entries {
		line := entry{Entry: e, Contact: names[e.Subject]}
		if i == 0 || view.Day(entries[i-1].At) != view.Day(e.At) {
			line.Heading = view.Day(e.At)
		}
		view.Entries = append(view.Entries, line)
	}
	days, err := v.account().Days(v.ctx, chartDays, view.Now.Location())
	if err != nil {
		return err
	}
	view.Chart = chartOf(days)
	return v.page(http.StatusOK, "activity", "Activity", view)
}
