package web_test

import (
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/policy"
)

func TestAMailboxOffersAYearsCorrespondentsAndSaysWhyMailIsWithheld(t *testing.T) {
	s := newSite(t, func(g *gatetest.Gate) {
		box := g.AddMailbox(config.Outlook)
		box.AddSent(fakemail.Letter{From: fakemail.Owner, To: "recent@example.org"}, time.Now().AddDate(0, -11, 0))
		box.AddSent(fakemail.Letter{From: fakemail.Owner, To: "bygone@example.org"}, time.Now().AddDate(0, -13, 0))
		box.Deliver(fakemail.Letter{From: "ann@example.org"}, time.Now().Add(-time.Minute), fakemail.Fail)
		g.Allow(config.Outlook, "ann@example.org", policy.Plain)
	})
	offer := s.open("/door/checklist?channel=outlook")
	s.Has(offer, "recent@example.org")
	s.Lacks(offer, "bygone@example.org")
	s.Has(s.open("/door/knocks?channel=outlook"), "failed the DMARC check")
}
