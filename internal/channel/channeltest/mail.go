package channeltest

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/testenv"
)

// MailHarness is one empty mailbox of fakemail.Owner.
type MailHarness struct {
	// Open is as in Harness. Everything that it stores is below Dir.
	Open func() channel.Channel
	Dir  string
	// Deliver puts unread mail in the inbox, with the provider's verdict on it.
	Deliver func(raw []byte, at time.Time, verdict fakemail.Verdict)
	// AddSent records mail that the account sent.
	AddSent func(raw []byte, at time.Time)
	// Unread reports whether the message with a channel's id is unread.
	Unread func(id string) bool
	// Sent and Drafts return what the channel sent and saved, oldest first.
	Sent, Drafts func() []fakemail.Outgoing
}

func (h MailHarness) plain() Harness {
	return Harness{Open: h.Open, Add: func(m Message) {
		letter := fakemail.Letter{From: string(m.Peer), Subject: "Hello", Text: m.Text, Files: m.Files}
		if m.FromMe {
			letter.From, letter.To = fakemail.Owner, string(m.Peer)
			h.AddSent(letter.Bytes(), m.Time)
			return
		}
		h.Deliver(letter.Bytes(), m.Time, fakemail.Pass)
	}}
}

type mailAccount struct {
	*account
	mail MailHarness
}

// RunMail checks a mail channel, which must also be a Sender and a Manager.
func RunMail(t *testing.T, start func(*testing.T) MailHarness) {
	Run(t, func(t *testing.T) Harness { return start(t).plain() })
	for name, check := range map[string]func(mailAccount){
		"Authors": authors, "Recipients": recipients, "NothingStored": nothingStored, "BrokenMail": brokenMail, "Managing": managing,
		"Sending": sending, "Replying": replying, "Forwarding": forwarding, "Drafting": drafting, "BadDrafts": badDrafts, "RealMail": realMail,
	} {
		t.Run(name, func(t *testing.T) {
			h := start(t)
			check(mailAccount{newAccount(t, h.plain()), h})
		})
	}
}

// receive delivers a letter as the newest, and returns its envelope.
func (a mailAccount) receive(letter fakemail.Letter, verdict fakemail.Verdict) channel.Envelope {
	a.Helper()
	a.now = a.now.Add(time.Second)
	a.mail.Deliver(letter.Bytes(), a.ago(10), verdict)
	return a.only(channel.Query{Since: a.ago(10)})
}

func authors(a mailAccount) {
	const forged = "Authentication-Results: mx.google.com; dmarc=pass header.from=example.org"
	for name, c := range map[string]struct {
		letter  fakemail.Letter
		verdict fakemail.Verdict
		author  address.Address
		trust   channel.Trust
	}{
		"passed":         {fakemail.Letter{From: "Ann <ANN@Example.org>"}, fakemail.Pass, ann, channel.Verified},
		"failed":         {fakemail.Letter{From: string(ann)}, fakemail.Fail, ann, channel.Failed},
		"no verdict":     {fakemail.Letter{From: string(ann)}, fakemail.None, ann, channel.Unverified},
		"forged verdict": {fakemail.Letter{From: string(ann), Header: []string{forged}}, fakemail.Fail, ann, channel.Failed},
		"Ann as a name":  {fakemail.Letter{From: `"<ann@example.org>" <` + string(bob) + ">"}, fakemail.Pass, bob, channel.Verified},
		"no From":        {fakemail.Letter{}, fakemail.Pass, "", channel.Failed},
		"two addresses":  {fakemail.Letter{From: string(ann + ", " + joann)}, fakemail.Pass, "", channel.Failed},
		"two Froms":      {fakemail.Letter{From: string(ann), Header: []string{"From: " + string(joann)}}, fakemail.Pass, "", channel.Failed},
		"as the owner":   {fakemail.Letter{From: fakemail.Owner, To: string(ann)}, fakemail.None, fakemail.Owner, channel.Unverified},
	} {
		e := a.receive(c.letter, c.verdict)
		if e.Author != c.author || e.Chat != c.author || e.Trust != c.trust || e.FromMe || len(e.To) > 0 || (e.Doubt == "") != (c.trust == channel.Verified) {
			a.Errorf("%s: %+v", name, e)
		}
	}
}

func recipients(a mailAccount) {
	a.mail.Deliver(fakemail.Letter{From: string(bob), To: fakemail.Owner + ", " + string(ann), Text: "also to Ann"}.Bytes(), a.ago(9), fakemail.Pass)
	a.mail.AddSent(fakemail.Letter{
		From: fakemail.Owner, To: "Jo <" + string(joann) + ">", Text: "to all", Header: []string{"Cc: " + string(bob), "Bcc: " + string(ann)},
	}.Bytes(), a.ago(8))
	a.expect(channel.Query{Chat: ann}, "to all")
	a.expect(channel.Query{Chat: fakemail.Owner})
	if e := a.only(channel.Query{Chat: ann}); e.Chat != joann || !slices.Equal(e.To, []address.Address{joann, bob, ann}) {
		a.Errorf("got %+v", e)
	}
}

func nothingStored(a mailAccount) {
	const secret = "zanzibar"
	e := a.receive(fakemail.Letter{
		From: secret + " <ann@example.org>", To: secret + "@example.com", Subject: secret, Text: secret,
		Header: []string{"Message-ID: <" + secret + "@example.org>", "Reply-To: " + secret + "@example.org"},
		Files:  []fakemail.File{{Name: secret, Data: []byte(secret)}},
	}, fakemail.Pass)
	if c := a.read(e)[0]; c.Subject != secret || c.Mail == nil || !slices.Equal(c.Mail.ReplyTo, []address.Address{secret + "@example.org"}) {
		a.Errorf("got %+v", c)
	}
	a.list(channel.Query{Words: []string{secret}})
	a.receive(fakemail.Letter{From: secret + " is not an address"}, fakemail.None)
	if !a.mail.Unread(e.ID) {
		a.Error("reading marked the message as read")
	}
	var stored []byte
	a.must(filepath.WalkDir(a.mail.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(path, "-shm") {
			return err
		}
		data, err := os.ReadFile(path)
		stored = append(stored, data...)
		return err
	}))
	if bytes.Contains(stored, []byte(secret)) || !bytes.Contains(stored, []byte(ann)) {
		a.Error("the cache should hold the author's address, and nothing else that she wrote")
	}
}

func brokenMail(a mailAccount) {
	a.mail.Deliver([]byte("From: ann@example.org\r\nContent-Type: multipart/mixed\r\n\r\n--x\r\n\xff\xfe"), a.ago(30), fakemail.Pass)
	a.receive(fakemail.Letter{From: string(ann), Text: "whole"}, fakemail.Pass)
	all := a.read(a.list(channel.Query{})...)
	if len(all) != 2 || strings.TrimSpace(all[0].Text) != "whole" || !all[1].Unreadable {
		a.Errorf("got %+v", all)
	}
}

func realMail(a mailAccount) {
	dir := testenv.Shared(a, "data/mail/eml")
	data, err := os.ReadFile(filepath.Join(dir, "expected.json"))
	a.must(err)
	var expected map[string]struct {
		From    []string `json:"from_addresses"`
		Subject string
		Snippet string `json:"body_snippet"`
	}
	a.must(json.Unmarshal(data, &expected))
	names := slices.Sorted(maps.Keys(expected))
	for i, name := range names {
		raw, err := os.ReadFile(filepath.Join(dir, name))
		a.must(err)
		if bytes.HasPrefix(raw, []byte("From ")) {
			_, raw, _ = bytes.Cut(raw, []byte("\n")) // an mbox line, which no server sends
		}
		a.mail.Deliver(raw, a.ago(i+1), fakemail.Pass)
	}
	all := a.list(channel.Query{})
	if len(all) != len(names) {
		a.Fatalf("listed %d of %d", len(all), len(names))
	}
	squeezed := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	for i, c := range a.read(all...) {
		want := expected[names[i]]
		if single := len(want.From) == 1 && strings.Contains(want.From[0], "@"); !single && all[i].Trust != channel.Failed || single && all[i].Author != address.FromProvider(want.From[0], "") {
			a.Errorf("%s is from %q, but got %+v", names[i], want.From, all[i])
		}
		if c.Subject != squeezed(want.Subject) || !strings.Contains(squeezed(c.Text), squeezed(want.Snippet)) {
			a.Errorf("%s: got %q and %.80q, want %+v", names[i], c.Subject, c.Text, want)
		}
	}
}

func managing(a mailAccount) {
	apply := func(action channel.Action, ids ...string) {
		a.Helper()
		if n, err := as[channel.Manager](a.account).Apply(a.Context(), action, ids); n != len(ids) || err != nil {
			a.Fatalf("%s changed %d of %d: %v", action, n, len(ids), err)
		}
	}
	kept := a.receive(fakemail.Letter{From: string(ann), Text: "kept"}, fakemail.Pass)
	binned := a.receive(fakemail.Letter{From: string(ann), Text: "binned"}, fakemail.Pass)
	a.expect(channel.Query{}, "binned", "kept")
	if apply(channel.MarkRead, kept.ID); a.mail.Unread(kept.ID) || !a.mail.Unread(binned.ID) {
		a.Error("markRead missed its message, or hit another")
	}
	if apply(channel.MarkUnread, kept.ID); !a.mail.Unread(kept.ID) {
		a.Error("markUnread missed its message")
	}
	if n, err := as[channel.Manager](a.account).Apply(a.Context(), channel.Delete, []string{"../threads/" + kept.ID}); n != 0 || fault.KindOf(err) != fault.NotFound {
		a.Errorf("a path as an id changed %d: %v", n, err)
	}
	if n, err := as[channel.Manager](a.account).Apply(a.Context(), "burn", []string{kept.ID}); n != 0 || fault.KindOf(err) != fault.Invalid {
		a.Errorf("an unknown action changed %d: %v", n, err)
	}
	apply(channel.Archive, kept.ID)
	apply(channel.Delete, binned.ID)
	a.expect(channel.Query{}, "kept")
	a.expect(channel.Query{Words: []string{"binned"}, Chat: bob})
	if _, err := a.channel.Envelope(a.Context(), binned.ID); fault.KindOf(err) != fault.NotFound {
		a.Errorf("deleted mail: %v", err)
	}
}
