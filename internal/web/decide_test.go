package web_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

func TestAChecklistAllowsOnlyThoseTicked(t *testing.T) {
	s := newSite(t)
	request := must(s.Account.File(t.Context(), hub.Filing{ID: "checklist", Agent: "local", Kind: "sender", Channel: config.IMessage, Hash: "h",
		Card: hub.Card{Standing: hub.StandingRule, Mailboxes: []string{"work"}, Parties: []hub.Party{{Address: ann, Unverified: true}, {Address: stranger}}}}))
	s.Has(s.open(request.URL), "In every mailbox", "Include unverified")
	none := s.form(request.URL, "Allow")
	none.Values.Del("sender")
	s.Refused(s.try(none), "at least one sender")
	s.Refused(s.try(with(none, "sender", plumber)), "only from those on the card")
	s.Refused(s.try(with(none, "sender", ann, "hash", "")), "for another request")
	s.Has(s.submit(with(none, "sender", ann, "everywhere", "on", "for", "1h")).Notice, "stay withheld")
	if rule := s.rule(ann); rule.Rights != policy.Plain || rule.Expires.IsZero() || s.rule(stranger).Status != policy.Unknown {
		t.Errorf("got %+v and %+v", rule, s.rule(stranger))
	}
	if len(must(s.Account.Rules(t.Context(), "work"))) != 1 {
		t.Error("the other mailbox has no rule")
	}
}

func TestAnUntouchedTextIsNoEdit(t *testing.T) {
	s := newSite(t)
	const text = "\nFirst & <last>\r\nsecond \u202eline\n"
	request := s.send(text)
	s.submit(s.form(request.URL, "Approve", "for", "1d"))
	var sent struct{ Edited bool }
	s.OK(json.Unmarshal(s.wantStatus(request, hub.Done).Result, &sent))
	if sent.Edited || !strings.Contains(s.Sends()[0].Text, "\u202e") {
		t.Errorf("sent %q, edited: %v", s.Sends()[0].Text, sent.Edited)
	}
	s.Has(s.open("/people"), "Agents may write, not read", "until tomorrow")
	s.submit(s.form("/people", "Revoke"))

	again := s.send("Another")
	deny := s.form(again.URL, "Deny", "note", "Not today.\r\nAsk Ann.")
	s.submit(deny)
	if note := s.wantStatus(again, hub.Denied).Note; note != "Not today.\nAsk Ann." {
		t.Errorf("the note is %q", note)
	}
	s.Has(s.submit(with(deny, "answer", "approve")).Notice, "changed nothing")
	if len(s.Sends()) != 1 {
		t.Errorf("%d sends", len(s.Sends()))
	}
}

func TestMoneyTakesThePasswordAndShowsItsOutcome(t *testing.T) {
	s := newSite(t)
	for symbol, want := range map[string]hub.Status{"VTI": hub.Done, "BAD": hub.Failed, "LOST": hub.Unknown} {
		order := s.held(s.buy(symbol))
		approve := s.form(order.URL, "Approve")
		if reply := s.submit(approve); reply.Need != "confirm" {
			t.Fatalf("got %+v", reply)
		}
		s.Refused(s.try(with(approve, "confirm", "")), "wrong password")
		s.wantStatus(order, hub.Pending)
		outcome := s.submit(with(approve, "confirm", gatetest.Password)).Go
		s.wantStatus(order, want)
		s.Has(s.open(outcome), `data-status="`+string(want))
	}
}

func TestAStandingGrantIsMadeListedAndRevoked(t *testing.T) {
	s := newSite(t)
	order := s.held(s.buy("VTI"))
	grant := s.form(order.URL, "Approve", "confirm", gatetest.Password, "grant", "on", "free", "0", "count", "3", "total", "$1,000.50")
	s.Refused(s.try(with(grant, "count", "0")), "whole number")
	s.Refused(s.try(with(grant, "total", "1.000")), "not a plain amount")
	s.Refused(s.try(with(grant, "until", "2020-01-01")), "today or later")
	s.Refused(s.try(with(grant, "count", "", "total", "")), "needs a limit")
	s.submit(grant)
	s.wantStatus(order, hub.Done)
	must(s.buy("BND"))
	s.Has(s.open("/people"), "2 of 3 times", "$300.00 of $1000.50")
	if ends := must(s.Account.Grants(t.Context()))[0].Expires.Local(); ends.Format(time.DateOnly+" 15") != grant.Values.Get("until")+" 23" {
		t.Errorf("it ends %s, not at the end of %s", ends, grant.Values.Get("until"))
	}
	s.submit(s.form("/people", "Revoke"))
	s.held(s.buy("BND"))
}

func TestMarkupAndHiddenCharactersStayText(t *testing.T) {
	const evil = `"'></textarea><marquee>` + "\u202e\x1b"
	const label = `"'></textarea><marquee>`
	s := newSite(t, func(g *gatetest.Gate) {
		g.Messages.Add(sim.Message{From: stranger, Text: evil, Subject: evil, Files: []sim.File{{Name: evil}}})
		g.Messages.Add(sim.Message{From: label + "@example.com", Text: "From an odd address"})
	})
	s.OK(sim.WriteContacts(s.ContactsDir(), sim.Contact{First: label, Addresses: []string{stranger, ann, plumber}}))
	s.submit(formTo("/people/add", "channel", "imessage", "subject", ann, "status", "approved", "label", label))
	must(s.Account.Relabel(t.Context(), "local", config.IMessage, ann, label))
	party := hub.Party{Role: evil, Address: evil, Contact: evil, Label: evil, AgentLabel: evil, Members: []hub.Party{{Address: evil, Contact: evil}}}
	facts := []hub.Fact{{Name: evil, Value: evil + "\x00"}}
	pages := []string{"/", "/door/knocks?channel=imessage", "/door/checklist?channel=imessage", "/people", "/people?q=%22'><marquee>", "/activity"}
	for _, standing := range []hub.Standing{hub.StandingRule, hub.StandingWrite, hub.StandingGrant} {
		r := must(s.Account.File(t.Context(), hub.Filing{ID: string(standing), Agent: evil, Kind: evil, Channel: evil, Hash: evil + string(standing),
			Card: hub.Card{Title: evil, Parties: []hub.Party{party, party}, Warnings: []string{evil}, Standing: standing, Mailboxes: []string{evil}, Editable: true,
				Draft: hub.Draft{Facts: facts, Terms: facts, Text: evil, Why: evil}}}))
		s.Has(s.open(r.URL), "202E⟩", "001B⟩", "0000⟩")
		pages = append(pages, r.URL)
	}
	order := s.held(s.buy(evil))
	s.submit(s.form(order.URL, "Approve", "confirm", gatetest.Password, "grant", "on", "count", "2", "note", evil))
	s.wantStatus(order, hub.Done)
	all := []string{s.open(order.URL), s.submit(formTo("/door/peek", "channel", "imessage", "subject", stranger)).HTML}
	for _, page := range pages {
		all = append(all, s.open(page))
	}
	for _, page := range all {
		s.Has(page, "&lt;marquee&gt;")
		s.Lacks(page, "<marquee", "\u202e", "\x1b")
	}
	s.Has(s.submit(s.form("/door/knocks?channel=imessage", "Peek")).HTML, "From an odd address")
}
