package hub_test

import (
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/hub"
)

func TestADoorstepIsSweptAfterAWeek(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	g, err := f.Join(ctx, strings.Repeat("k", 32), "mac", hub.Profile{Region: "US", ReportsKnocks: true, Channels: []hub.Channel{{ID: "home", Type: "imap"}}})
	f.must(err)
	f.must(g.Report(ctx, hub.Doorstep{Channel: "home", People: []hub.Knock{{Party: hub.Party{Address: "eve@example.org"}, Latest: f.hub.Now()}}}))
	for i, want := range []int{1, 0} {
		later := time.Duration(6+i) * 24 * time.Hour
		f.pass(later)
		f.must(f.hub.Sweep(ctx))
		// Back in time, only a row that is gone is not shown.
		f.pass(-later)
		if shown, err := f.Doorsteps(ctx, hub.Owner{Proof: hub.SignedIn}); err != nil || len(shown) != want {
			t.Errorf("after %v it holds %v, %v", later, shown, err)
		}
	}
}
