package hubserver_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/hubserver"
	"github.com/whogoes/whogoes/internal/store/pgtest"
)

func knockOf(a address.Address, name string) hub.Knock {
	return hub.Knock{Party: hub.Party{Address: a, Contact: name}, Latest: time.Now(), Withheld: 1}
}

func TestDoorstepsAreVouchedForBoundedAndForgotten(t *testing.T) {
	t.Parallel()
	t.Run("SQLite", func(t *testing.T) { newSite(t, hubserver.Settings{}).tryDoorsteps() })
	t.Run("PostgreSQL", func(t *testing.T) { serve(t, pgtest.New(t).URL(), hubserver.Settings{}).tryDoorsteps() })
}

func (s *site) tryDoorsteps() {
	ctx, m, key := s.t.Context(), s.newMember(ann, "mac"), strings.Repeat("k", 32)
	profile := hub.Profile{Region: "US", ReportsKnocks: true}
	for i := range 21 {
		profile.Channels = append(profile.Channels, hub.Channel{ID: fmt.Sprint("c", i), Type: "imap", Name: "Its own name"})
	}
	g := must(m.Join(ctx, key, "other", profile))
	export := func() string {
		var text strings.Builder
		s.OK(must(m.Export(ctx, proven))(&text))
		return text.String()
	}
	claimed, old := knockOf(bob, "Mum"), knockOf("old@example.net", "")
	claimed.Label, old.Latest = "Forged label", time.Now().AddDate(0, 0, -8)
	version := must(m.Wait(ctx, 0))
	s.OK(g.Report(ctx, hub.Doorstep{Channel: "c0", People: []hub.Knock{claimed, old, knockOf("*@example.net", "")}}))
	s.OK(g.Report(ctx, hub.Doorstep{Channel: "c0", WrittenTo: true, People: []hub.Knock{knockOf("known@example.org", "")}}))
	if must(m.Wait(ctx, 0)) != version {
		s.t.Error("a report woke the account's gates")
	}
	door := s.open(m.browser, "/")
	s.Has(door, bob, "<q><bdi>Mum", "read token alone")
	s.Lacks(door, "Forged label", "example.net", "known@example.org", "/door/peek", "Its own name</bdi> on")
	s.Has(export(), bob, "known@example.org")
	if seen := must(m.gate.Doorsteps(ctx, proven)); len(seen) > 0 {
		s.t.Errorf("another gate reads %v", seen)
	}

	s.Refused(g.Report(ctx, hub.Doorstep{Channel: "imessage"}), "no channel")
	s.Refused(g.Report(ctx, hub.Doorstep{Channel: "c0", People: make([]hub.Knock, hub.MaxKnocks+1)}), "at most")
	one := []hub.Knock{knockOf("eve@example.org", "")}
	for _, c := range profile.Channels[1:19] {
		s.OK(g.Report(ctx, hub.Doorstep{Channel: c.ID, People: one}))
	}
	s.Refused(g.Report(ctx, hub.Doorstep{Channel: "c19", People: one}), "unconfirmed")

	s.OK(m.ConfirmGate(ctx, proven, g.Gate().ID))
	door = s.open(m.browser, "/")
	s.Has(door, "<b><bdi>Mum", "known@example.org")
	s.Lacks(door, "read token alone")
	must(s.post(m.browser, "/people/add", "channel", "c0", "subject", bob, "status", "denied"))
	s.Lacks(s.open(m.browser, "/"), bob)

	profile.ReportsKnocks = false
	s.OK(g.SetProfile(ctx, profile))
	s.Refused(g.Report(ctx, hub.Doorstep{Channel: "c1", People: one}), "--report-knocks")
	s.Lacks(export(), "eve@example.org", "known@example.org")
	profile.ReportsKnocks = true
	s.OK(g.SetProfile(ctx, profile))
	s.OK(g.Report(ctx, hub.Doorstep{Channel: "c1", People: one}))

	s.OK(m.RemoveGate(ctx, proven, g.Gate().ID))
	s.Lacks(export(), "eve@example.org", "known@example.org")
}
