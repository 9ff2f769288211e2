package imessage

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
)

// Otherwise a restored database would tell the row again, as one that is newer than any passed.
func TestARowWrittenDuringASweepCountsAsPassed(t *testing.T) {
	mac, err := sim.Create(filepath.Join(t.TempDir(), "chat.db"))
	if err != nil {
		t.Fatal(err)
	}
	c := New(Options{DB: mac.Path(), Region: "US"})
	t.Cleanup(func() { _, _ = c.Close(), mac.Close() })
	began := time.Now().Add(-time.Second)
	row := mac.Add(sim.Message{From: "+12025550100", Text: "hello"})
	before := bookmark{Newest: dateOf(began)}
	s := &sweep{reader: channel.Reader{Position: before.position()}, now: dateOf(began), fresh: map[int64]bool{}}
	_, err = use(t.Context(), c, func(db *database) (struct{}, error) {
		s.db = db
		return struct{}{}, s.run(t.Context())
	})
	if err != nil || len(s.Changes) != 1 || s.mark.Newest != sim.Date(row.At) {
		t.Errorf("%d changes, passing %v of %v: %v", len(s.Changes), timeOf(s.mark.Newest), row.At, err)
	}
}
