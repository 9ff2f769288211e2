package imap

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"io"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-msgauth/dkim"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/channeltest"
	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
	"github.com/whogoes/whogoes/internal/channel/imap/imaptest"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/testenv"
)

const ann = "ann@example.org"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var check = testenv.Check

// fixture is a new, empty account.
type fixture struct {
	testing.TB
	*imaptest.Account
	opts Options
}

func newFixture(tb testing.TB, servers *imaptest.Servers) *fixture {
	user := strings.ToLower(rand.Text())
	return &fixture{tb, servers.Account(tb, user), Options{
		IMAP: servers.IMAP, SMTP: servers.SMTP, User: user, Trust: imaptest.AuthservID, Dir: tb.TempDir(),
		Aliases:   []address.Address{fakemail.Owner, fakemail.Alias},
		Password:  func() (string, error) { return imaptest.Password, nil },
		LookupTXT: func(context.Context, string) ([]string, error) { return nil, &net.DNSError{IsNotFound: true} },
	}}
}

func (f *fixture) open() *Channel {
	c := must(New(f.opts))
	f.Cleanup(func() { check(f, c.Close()) })
	return c
}

func (f *fixture) receive(text string) {
	f.Deliver(fakemail.Letter{From: ann, Text: text}.Bytes(), time.Now().Add(-time.Minute), fakemail.Pass)
}

func (f *fixture) list(c *Channel) []channel.Envelope {
	f.Helper()
	var all []channel.Envelope
	for e, err := range c.Envelopes(f.Context(), channel.Query{Since: time.Now().Add(-time.Hour)}) {
		check(f, err)
		all = append(all, e)
	}
	return all
}

// wire records the IMAP commands of a channel, and can drop its connection.
type wire struct {
	net.Conn
	mu   sync.Mutex
	sent bytes.Buffer
}

func tap(c *Channel) *wire {
	w, dial := &wire{}, c.account.network.dial
	c.account.network.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		w.Conn = conn
		return tapped{conn, w}, err
	}
	return w
}

type tapped struct {
	net.Conn
	w *wire
}

func (t tapped) Write(p []byte) (int, error) {
	t.w.mu.Lock()
	t.w.sent.Write(p)
	t.w.mu.Unlock()
	return t.Conn.Write(p)
}

func (w *wire) take() (commands []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.sent.Reset()
	return regexp.MustCompile(`(?m)^T\d+ .*`).FindAllString(w.sent.String(), -1)
}

func count(commands []string, word string) (n int) {
	for _, command := range commands {
		if strings.Contains(command, word) {
			n++
		}
	}
	return n
}

func TestDovecot(t *testing.T) {
	t.Parallel()
	servers := imaptest.Start(t)
	t.Run("Contract", func(t *testing.T) {
		channeltest.RunMail(t, func(t *testing.T) channeltest.MailHarness {
			f := newFixture(t, servers)
			return channeltest.MailHarness{
				Open: func() channel.Channel { return must(New(f.opts)) }, Dir: f.opts.Dir,
				Deliver: f.Deliver, AddSent: f.AddSent, Unread: f.Unread, Sent: f.Sent, Drafts: f.Drafts,
			}
		})
	})
	for name, test := range map[string]func(*fixture){
		"CommandsPerListing": commandsPerListing, "OldIDsAreRefused": oldIDsAreRefused, "Folders": folders,
		"DKIM": signatures, "Reconnects": reconnects, "WrongPassword": wrongPassword, "Moving": moving,
		"SMTPFaults": smtpFaults, "FailedCopyIsStillSent": failedCopyIsStillSent, "TLS": privacy, "Idle": idling,
		"FoldersOfOtherPrograms": foldersOfOtherPrograms, "DNSOutage": dnsOutage,
	} {
		t.Run(name, func(t *testing.T) { test(newFixture(t, servers)) })
	}
}

func TestServerWithFewExtensions(t *testing.T) {
	t.Parallel()
	moving(newFixture(t, imaptest.Start(t, "imap_capability = IMAP4rev1 UIDPLUS")))
}

func commandsPerListing(f *fixture) {
	for range pageSize + 1 {
		f.receive("news")
	}
	c := f.open()
	w := tap(c)
	if n, first := len(f.list(c)), w.take(); n != pageSize+1 || count(first, "BODY.PEEK[HEADER") != 2 || count(first, "FETCH") != 3 || count(first, "SELECT") > count(first, "UNSELECT") {
		f.Errorf("%d envelopes took %q", n, first)
	}
	if n, again := len(f.list(c)), w.take(); n != pageSize+1 || len(again) > 3 {
		f.Errorf("%d envelopes took %q", n, again)
	}
	f.receive("one more")
	if n, more := len(f.list(c)), w.take(); n != pageSize+2 || len(more) > 3 {
		f.Errorf("%d envelopes took %q", n, more)
	}
}

func oldIDsAreRefused(f *fixture) {
	fill := func(text string) {
		check(f, f.Client.Create("Work", nil).Wait())
		f.Append("Work", fakemail.Letter{From: ann, Text: text}.Bytes(), time.Now())
	}
	c := f.open()
	fill("old")
	old := f.list(c)[0]
	check(f, f.Client.Rename("Work", imaptest.Trash+".Work", nil).Wait())
	fill("new, under the same UID")
	if _, err := c.Envelope(f.Context(), old.ID); fault.KindOf(err) != fault.NotFound {
		f.Errorf("Envelope: %v", err)
	}
	if _, err := c.account.Raw(f.Context(), old.ID); fault.KindOf(err) != fault.NotFound {
		f.Errorf("Raw: %v", err)
	}
	if n, err := c.Apply(f.Context(), channel.Delete, []string{old.ID}); n != 0 || fault.KindOf(err) != fault.NotFound {
		f.Errorf("Apply changed %d: %v", n, err)
	}
	now := f.list(c)
	if len(now) != 1 || now[0].ID == old.ID {
		f.Fatalf("got %+v", now)
	}
	if _, err := c.Envelope(f.Context(), strings.TrimSuffix(now[0].ID, "1")+"0"); fault.KindOf(err) != fault.NotFound {
		f.Errorf("UID 0: %v", err)
	}
}

func folders(f *fixture) {
	for _, unread := range []string{imaptest.Junk, imaptest.Trash, imaptest.Drafts} {
		f.Append(unread, fakemail.Letter{From: ann}.Bytes(), time.Now())
	}
	for from, verdict := range map[string]string{"eve@example.net": "pass header.from=example.net", fakemail.Owner: "fail"} {
		delivered := "Authentication-Results: " + imaptest.AuthservID + "; dmarc=" + verdict + "\r\n"
		f.Append(imaptest.Sent, append([]byte(delivered), fakemail.Letter{From: from, To: ann}.Bytes()...), time.Now())
	}
	if all := f.list(f.open()); len(all) != 2 || all[0].FromMe || all[1].FromMe {
		f.Errorf("got %+v", all)
	}
}

// sign returns a letter as example.org would sign it, and makes the channel check for itself.
func (f *fixture) sign(letter []byte) *bytes.Buffer {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	f.opts.Trust = ""
	f.opts.LookupTXT = func(context.Context, string) ([]string, error) {
		return []string{"v=DKIM1; k=ed25519; p=" + base64.StdEncoding.EncodeToString(key.Public().(ed25519.PublicKey))}, nil
	}
	var signed bytes.Buffer
	check(f, dkim.Sign(&signed, bytes.NewReader(letter), &dkim.SignOptions{Domain: "example.org", Selector: "s", Signer: key}))
	return &signed
}

func dnsOutage(f *fixture) {
	for range 2 {
		f.Deliver(f.sign(fakemail.Letter{From: ann}.Bytes()).Bytes(), time.Now(), fakemail.Pass)
	}
	down, lookups, lookup := true, 0, f.opts.LookupTXT
	f.opts.LookupTXT = func(ctx context.Context, name string) ([]string, error) {
		if lookups++; down {
			return nil, &net.DNSError{IsTemporary: true, IsTimeout: true}
		}
		return lookup(ctx, name)
	}
	c := f.open()
	f.list(c)
	for _, step := range []struct {
		down    bool
		trust   channel.Trust
		lookups int
	}{{true, channel.Unverified, 1}, {false, channel.Verified, 2}, {true, channel.Verified, 0}} {
		down, lookups = step.down, 0
		var got []channel.Trust
		for e, err := range c.Envelopes(f.Context(), channel.Query{Chat: ann}) {
			check(f, err)
			got = append(got, e.Trust)
		}
		if lookups != step.lookups || !slices.Equal(got, []channel.Trust{step.trust, step.trust}) {
			f.Errorf("%+v: got %v after %d lookups", step, got, lookups)
		}
	}
}

func signatures(f *fixture) {
	letter := fakemail.Letter{From: ann, Text: "pay 10"}.Bytes()
	signed := f.sign(letter)
	for i, raw := range [][]byte{signed.Bytes(), letter, bytes.Replace(signed.Bytes(), []byte("pay 10"), []byte("pay 99"), 1)} {
		f.Deliver(raw, time.Now().Add(-time.Duration(i)*time.Minute), fakemail.Pass)
	}
	c := f.open()
	w := tap(c)
	for _, downloads := range []int{2, 0} {
		var got []channel.Trust
		for e, err := range c.Envelopes(f.Context(), channel.Query{Chat: ann}) {
			check(f, err)
			got = append(got, e.Trust)
		}
		if n := count(w.take(), "BODY.PEEK[]"); n != downloads || !slices.Equal(got, []channel.Trust{channel.Verified, channel.Unverified, channel.Failed}) {
			f.Errorf("got %v after %d downloads", got, n)
		}
	}
}

func reconnects(f *fixture) {
	c := f.open()
	w := tap(c)
	f.list(c)
	check(f, w.Close())
	f.receive("hello")
	if len(f.list(c)) != 1 {
		f.Error("the message was missed")
	}
}

func wrongPassword(f *fixture) {
	f.opts.Password = func() (string, error) { return "hunter2", nil }
	if err := f.open().Probe(f.Context()); fault.KindOf(err) != fault.LoginExpired || strings.Contains(err.Error(), "hunter2") {
		f.Errorf("got %v", err)
	}
}

func moving(f *fixture) {
	f.receive("the owner marked this, and may change her mind")
	f.receive("ours")
	must(f.Client.Select(imaptest.Inbox, nil).Wait())
	check(f, f.Client.Store(imap.UIDSetNum(1), &imap.StoreFlags{Op: imap.StoreFlagsAdd, Flags: []imap.Flag{imap.FlagDeleted}}, nil).Close())
	c := f.open()
	all := f.list(c)
	ours := all[slices.IndexFunc(all, func(e channel.Envelope) bool { return strings.HasSuffix(e.ID, ".2") })]
	must(c.Apply(f.Context(), channel.Archive, []string{ours.ID}))
	if len(f.list(c)) != 2 || len(f.Messages(imaptest.Inbox)) != 1 || len(f.Messages("Archive")) != 1 {
		f.Error("archiving lost a message, or left it")
	}
}

func TestGmailLabelsAreNotRepeated(t *testing.T) {
	var listed []string
	for _, f := range classify([]*imap.ListData{
		{Mailbox: "INBOX"}, {Mailbox: "Receipts"}, {Mailbox: "Sent"},
		{Mailbox: "[Gmail]/All Mail", Attrs: []imap.MailboxAttr{imap.MailboxAttrAll}},
		{Mailbox: "[Gmail]/Sent Mail", Attrs: []imap.MailboxAttr{imap.MailboxAttrSent}},
	}, true) {
		if f.listed {
			listed = append(listed, f.name)
		}
	}
	if !slices.Equal(listed, []string{"INBOX", "[Gmail]/Sent Mail"}) {
		t.Errorf("listed %q", listed)
	}
}

func TestOptions(t *testing.T) {
	for _, name := range []string{"iCloud", "fastmail", "gmail"} {
		opts := must(Preset(name))
		opts.User = " Me@Example.com"
		c := must(New(opts))
		if a := c.account; !a.imap.implicitTLS || !a.smtp.implicitTLS && !a.smtp.startTLS || must(c.OwnAddresses(t.Context()))[0] != fakemail.Owner {
			t.Errorf("%s: %+v", name, a)
		}
	}
	for _, opts := range []Options{
		{IMAP: "mail.example.com", User: ann},
		{IMAP: "imaps://mail.example.com:993", User: ann},
		{IMAP: "mail.example.com:993", SMTP: "mail.example.com:smtp", User: ann},
		{IMAP: "mail.example.com:993", User: "ann"},
	} {
		if _, err := New(opts); fault.KindOf(err) != fault.Invalid {
			t.Errorf("%+v: %v", opts, err)
		}
	}
}

func TestAMessageLeftOrCutOffMidwayHarmsNothingElse(t *testing.T) {
	f := newFixture(t, imaptest.Start(t))
	f.Deliver(fakemail.Letter{From: ann, Files: []fakemail.File{{Name: "a.bin", Data: make([]byte, 2e6)}}}.Bytes(), time.Now(), fakemail.Pass)
	c := f.open()
	w := tap(c)
	all := f.list(c)
	check(t, must(c.account.Raw(t.Context(), all[0].ID)).Close())

	raw := must(c.account.Raw(t.Context(), all[0].ID))
	check(t, w.Close())
	if got, err := io.ReadAll(raw); fault.KindOf(err) != fault.Upstream {
		t.Errorf("a message that was cut off gave %d bytes and %v", len(got), err)
	}
	if got := must(c.Contents(t.Context(), all, nil))[0]; len(got.Attachments) != 1 || got.Attachments[0].Size != 2e6 {
		t.Errorf("then it reads as %+v", got)
	}
}
