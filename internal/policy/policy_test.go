package policy

import (
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
)

var now = time.Date(2026, 5, 1, 12, 0, 0, 0, time.UTC)

func allow(subject address.Address, rights Rights) Rule {
	return Rule{Subject: subject, Status: Approved, Rights: rights}
}

func block(subject address.Address) Rule { return Rule{Subject: subject, Status: Denied} }

func until(r Rule, d time.Duration) Rule {
	r.Expires = now.Add(d)
	return r
}

func from(author, chat address.Address, trust channel.Trust) channel.Envelope {
	return channel.Envelope{ID: "m", Author: author, Chat: chat, Trust: trust}
}

func TestJudge(t *testing.T) {
	const ann, bob, eve, sms = "ann@example.com", "bob@b.example.com", "eve@example.org", "+12025550100"
	long := address.FromProvider(strings.Repeat("x", 70)+"@example.com", "US")
	set := NewSet([]Rule{
		allow("*@example.com", Plain), block("*@b.example.com"), allow("cy@a.b.example.com", Plain),
		allow(sms, Rights{Read: true, Unverified: true, Codes: true}), until(allow("old@example.org", Plain), 0),
		allow("group:1", Plain), allow("group:2", Rights{Read: true, Everyone: true}),
		{Subject: "odd@example.org", Status: Denied, Rights: Plain},
	}, []Pass{{Subject: "one@example.org", Message: "m", Digest: "d"}, {Subject: bob, Message: "m", Digest: "d"}}, now)
	sent := func(to ...address.Address) channel.Envelope {
		return channel.Envelope{FromMe: true, Chat: to[0], To: to, Trust: channel.Verified}
	}
	yes := Verdict{Released: true}
	for name, c := range map[string]struct {
		e    channel.Envelope
		want Verdict
	}{
		"a domain covers its people":          {from(ann, ann, channel.Verified), yes},
		"and those shown by an alias":         {from(long, long, channel.Verified), yes},
		"a stranger":                          {from(eve, eve, channel.Verified), Verdict{}},
		"a blocked subdomain, despite a pass": {from(bob, bob, channel.Verified), Verdict{}},
		"and all below it":                    {from("x@a.b.example.com", "x@a.b.example.com", channel.Verified), Verdict{}},
		"the most specific rule wins":         {from("cy@a.b.example.com", "cy@a.b.example.com", channel.Verified), yes},
		"an expired rule":                     {from("old@example.org", "old@example.org", channel.Verified), Verdict{}},
		"a block has no rights":               {from("odd@example.org", "odd@example.org", channel.Verified), Verdict{}},
		"unverified without the right":        {from(ann, ann, channel.Unverified), Verdict{}},
		"unverified with it":                  {from(sms, sms, channel.Unverified), Verdict{Released: true, Codes: true}},
		"failed, whatever the rights":         {from(sms, sms, channel.Failed), Verdict{}},
		"a stranger in a friend's chat":       {from(eve, ann, channel.Verified), Verdict{}},
		"an allowed member":                   {from(ann, "group:1", channel.Verified), yes},
		"another member":                      {from(eve, "group:1", channel.Verified), Verdict{}},
		"a friend in an unknown group":        {from(ann, "group:3", channel.Verified), Verdict{}},
		"everyone":                            {from(eve, "group:2", channel.Verified), yes},
		"everyone but the blocked":            {from(bob, "group:2", channel.Verified), Verdict{}},
		"everyone but the nameless":           {from("", "group:2", channel.Verified), Verdict{}},
		"sent to a friend":                    {sent(ann), yes},
		"sent to a stranger too":              {sent(ann, eve), Verdict{}},
		"one released message":                {from("one@example.org", "one@example.org", channel.Unverified), Verdict{Released: true, Digest: "d"}},
		"unless it failed":                    {from("one@example.org", "one@example.org", channel.Failed), Verdict{}},
	} {
		if got := set.Judge(c.e); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
	if (Set{}).Judge(from(ann, ann, channel.Verified)).Released {
		t.Error("the zero set released a message")
	}
}

func TestWriting(t *testing.T) {
	set := NewSet([]Rule{allow("*@example.com", Plain), allow("ann@example.com", Plain), allow("ro@example.com", Rights{Read: true}), block("no@example.org")},
		[]Pass{{Subject: "pass@example.org"}, {Subject: "no@example.org"}, {Subject: "old@example.org", Expires: now}}, now)
	for a, want := range map[address.Address]Writing{
		"ann@example.com": Free, "bob@example.com": RepliesOnly, "ro@example.com": Held, "eve@example.org": Held,
		"pass@example.org": Free, "no@example.org": Held, "old@example.org": Held,
	} {
		if got := set.Writing(a); got != want {
			t.Errorf("writing to %s = %v, want %v", a, got, want)
		}
	}
	if got := set.Match("pass@example.org").Status; got != Unknown {
		t.Errorf("leave to write made the recipient %s", got)
	}
}

func TestWidens(t *testing.T) {
	const ann, domain = "ann@example.com", "*@example.com"
	readOnly := Rights{Read: true}
	for name, c := range map[string]struct {
		have []Rule
		next *Rule
		want bool
	}{
		"allowing a stranger":              {nil, new(allow(ann, Plain)), true},
		"approving with no rights":         {nil, new(allow(ann, Rights{})), true},
		"blocking a stranger":              {nil, new(block(ann)), false},
		"blocking a friend for a while":    {[]Rule{allow(ann, Plain)}, new(until(block(ann), time.Hour)), false},
		"narrowing":                        {[]Rule{allow(ann, Plain)}, new(allow(ann, readOnly)), false},
		"removing an allow":                {[]Rule{allow(ann, Plain)}, nil, false},
		"removing a block":                 {[]Rule{block(ann)}, nil, true},
		"shortening a block":               {[]Rule{block(ann)}, new(until(block(ann), time.Hour)), true},
		"extending an allow":               {[]Rule{until(allow(ann, Plain), time.Hour)}, new(allow(ann, Plain)), true},
		"a higher level":                   {[]Rule{allow(ann, Rights{Command: Chat})}, new(allow(ann, Rights{Command: Read})), true},
		"uncovering a wider domain":        {[]Rule{allow(ann, readOnly), allow(domain, Plain)}, nil, true},
		"uncovering it at an expiry":       {[]Rule{allow(ann, readOnly), allow(domain, Plain)}, new(until(block(ann), time.Hour)), true},
		"unless the domain expires first":  {[]Rule{allow(ann, readOnly), until(allow(domain, Plain), time.Minute)}, new(until(block(ann), time.Hour)), false},
		"from replies to writing at will":  {[]Rule{allow(domain, Plain)}, new(allow(ann, Plain)), true},
		"outliving the domain's own allow": {[]Rule{until(allow(domain, Plain), time.Hour)}, new(allow(ann, readOnly)), true},
	} {
		if got := NewSet(c.have, nil, now).Widens(ann, c.next); got != c.want {
			t.Errorf("%s: widens = %v, want %v", name, got, c.want)
		}
	}
}

func TestARuleCannotAllowThePublic(t *testing.T) {
	for _, r := range []Rule{allow("*@co.uk", Plain), allow("*@gmail.com", Plain), allow("ann@example.com", Rights{Everyone: true}), allow("group:1", Rights{Command: "root"})} {
		if r.Validate() == nil {
			t.Errorf("%+v was accepted", r)
		}
	}
	if err := block("*@gmail.com").Validate(); err != nil {
		t.Errorf("blocking a mail host: %v", err)
	}
}
