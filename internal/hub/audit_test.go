package hub_test

import (
	"fmt"
	"strconv"
	"sync"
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

func TestTrimmingEndsHoweverFewEntriesAreKept(t *testing.T) {
	f := setUp(t)
	f.hub.KeepEntries = 1
	for i := range 30 {
		f.must(f.Record(t.Context(), hub.Entry{Actor: "busy", Action: "read", Detail: strconv.Itoa(i)}))
	}
	all, err := f.Audit(t.Context(), hub.AuditQuery{Limit: 1000})
	f.must(err)
	if len(all) < 2 || len(all) > 11 || all[0].Action != "trim" || all[1].Detail != "29" {
		t.Errorf("the trail is %v", all)
	}
}

func TestSimultaneousEntriesAreAllKeptAndFailAlone(t *testing.T) {
	f := setUp(t)
	var all sync.WaitGroup
	for i := range 60 {
		all.Go(func() {
			account, exists := f.Account, i%3 > 0
			if !exists {
				account = f.hub.Account("deleted")
			}
			if err := account.Record(t.Context(), hub.Entry{Actor: "agent", Action: "read"}); (err == nil) != exists {
				t.Errorf("entry %d: %v", i, err)
			}
		})
	}
	all.Wait()
	if kept, err := f.Audit(t.Context(), hub.AuditQuery{Actor: "agent", Limit: 100}); len(kept) != 40 {
		t.Errorf("kept %d entries: %v", len(kept), err)
	}
}
