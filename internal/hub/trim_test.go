package hub_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/whogoes/whogoes/internal/hub"
)

func TestTheTrailIsBoundedAndAFloodPushesOutOnlyItsOwnEntries(t *testing.T) {
	f := setUp(t)
	f.hub.KeepEntries = 20
	entries := func(actor string) []hub.Entry {
		found, err := f.Audit(t.Context(), hub.AuditQuery{Actor: actor, Limit: 1000})
		f.must(err)
		return found
	}
	f.must(f.Record(t.Context(), hub.Entry{Actor: "quiet", Action: "read"}))
	for i := range 100 {
		f.must(f.Record(t.Context(), hub.Entry{Actor: "busy", Action: "read", Detail: strconv.Itoa(i)}))
	}
	if busy := entries("busy"); len(busy) < 20 || len(busy) > 23 || busy[0].Detail != "99" || busy[19].Detail != "80" {
		t.Errorf("the busy agent has %d entries: %v", len(busy), busy)
	}
	if len(entries("quiet")) != 1 || entries("whogoes")[0].Action != "trim" {
		t.Errorf("the quiet agent lost its entry, or the trimming left no trace: %v", entries(""))
	}
	for i := range 250 {
		f.must(f.Record(t.Context(), hub.Entry{Actor: fmt.Sprint("agent", i), Action: "read"}))
	}
	if all := entries(""); len(all) < 200 || len(all) > 203 {
		t.Errorf("the account has %d entries", len(all))
	}
}
