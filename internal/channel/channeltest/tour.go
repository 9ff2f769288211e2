package channeltest

import (
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
)

// Tour uses every ability of a Gmail or Outlook channel, so that a test can
// watch the calls. Deliver receives one more message from ann@example.org.
func Tour(t *testing.T, c channel.Channel, deliver func(), forwardTo address.Address) {
	a := newAccount(t, Harness{Open: func() channel.Channel { return c }})
	ctx := t.Context()
	must := func(_ any, err error) {
		t.Helper()
		a.must(err)
	}
	deliver()
	e := a.only(channel.Query{})
	deliver()
	a.read(a.list(channel.Query{Chat: ann})...)

	big := []channel.File{File(t, fakemail.File{Name: "big", Data: make([]byte, 3<<20)}), File(t, fakemail.File{Name: "small", Data: []byte{1}})}
	for _, d := range []channel.Draft{{ReplyTo: e.ID}, {SaveOnly: true}, {Files: big}} {
		d.To, d.Text = []address.Address{ann}, "Hello."
		must(as[channel.Sender](a).Send(ctx, d))
	}
	for _, action := range []channel.Action{channel.MarkRead, channel.Archive, channel.Delete} {
		must(as[channel.Manager](a).Apply(ctx, action, []string{e.ID}))
	}
	a.list(channel.Query{})

	filters, id := as[channel.Filterer](a), ""
	for _, action := range []string{"archive", "delete"} {
		planned, err := filters.PlanFilter(ctx, id, channel.FilterSpec{From: string(ann), To: "@example.com", Subject: "x", Action: action, LabelID: "Work", ForwardTo: forwardTo})
		a.must(err)
		saved, err := filters.SaveFilter(ctx, planned)
		a.must(err)
		id = saved.ID
	}
	must(filters.Filters(ctx))
	a.must(filters.DeleteFilter(ctx, id))

	calendars := as[channel.Calendars](a)
	all, err := calendars.Calendars(ctx)
	a.must(err)
	own := all[len(all)-1].ID
	event := channel.Event{Start: a.ago(60), End: a.ago(0), Subject: "Lunch", Location: "Here", Notes: "Soup", Free: true, Attendees: []address.Address{ann}}
	for range 2 {
		must(calendars.CreateEvent(ctx, own, "key", event))
	}
	must(calendars.Events(ctx, own, event.Start, event.End.Add(time.Hour)))
}
