package channeltest

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
	"github.com/whogoes/whogoes/internal/fault"
)

// File puts bytes on disk as the gate would hold them for a draft.
func File(tb testing.TB, f fakemail.File) channel.File {
	path, sum := filepath.Join(tb.TempDir(), "upload"), sha256.Sum256(f.Data)
	if err := os.WriteFile(path, f.Data, 0o600); err != nil {
		tb.Fatal(err)
	}
	return channel.File{Name: f.Name, Size: int64(len(f.Data)), SHA256: hex.EncodeToString(sum[:]), Path: path}
}

// SameFiles reports whether two lists of attachments are the same.
func SameFiles(a, b []fakemail.File) bool {
	return slices.EqualFunc(a, b, func(x, y fakemail.File) bool { return x.Name == y.Name && bytes.Equal(x.Data, y.Data) })
}

// send checks that exactly one message goes, to exactly the draft's recipients.
func (a mailAccount) send(d channel.Draft) fakemail.Outgoing {
	a.Helper()
	sender, before := as[channel.Sender](a.account), len(a.mail.Sent())
	a.must(sender.Vet(a.Context(), d))
	_, err := sender.Send(a.Context(), d)
	a.must(err)
	sent := a.mail.Sent()[before:]
	if len(sent) != 1 {
		a.Fatalf("%d messages went", len(sent))
	}
	var want []string
	for _, to := range slices.Concat(d.To, d.Cc, d.Bcc) {
		want = append(want, string(to))
	}
	if !slices.Equal(slices.Sorted(slices.Values(sent[0].Recipients)), slices.Sorted(slices.Values(want))) {
		a.Errorf("it went to %v, want %v", sent[0].Recipients, want)
	}
	return sent[0]
}

func sending(a mailAccount) {
	const subject = "Plan – größer"
	file := fakemail.File{Name: `résumé "final".bin`, Data: []byte{0, 1, 2, 0xff}}
	out := a.send(channel.Draft{
		To: []address.Address{ann}, Cc: []address.Address{joann}, Bcc: []address.Address{bob},
		Subject: subject, HTML: "<p>See <b>this</b>.</p>", Files: []channel.File{File(a, file)},
	})
	if out.Subject != subject || !strings.Contains(out.HTML, "<b>this</b>") || !strings.Contains(out.Text, "this") || !SameFiles(out.Files, []fakemail.File{file}) {
		a.Errorf("got %+v", out)
	}
	if !slices.Equal(out.Header.Addresses("From", "To", "Cc"), []string{fakemail.Owner, string(ann), string(joann)}) {
		a.Errorf("got the header %v", out.Header)
	}
	if e := a.only(channel.Query{Chat: bob}); !e.FromMe || len(e.To) != 3 {
		a.Errorf("the sent copy is %+v", e)
	}
}

func (a mailAccount) original() (channel.Envelope, []fakemail.File) {
	files := []fakemail.File{{Name: "one.bin", Data: []byte{1}}, {Name: "two.bin", Data: []byte{2, 2}}}
	return a.receive(fakemail.Letter{
		From: string(ann), Subject: "Lunch", Text: "Shall we meet?", Files: files,
		Header: []string{"Message-ID: <b@example.org>", "References: <a@example.org>", "Reply-To: " + string(bob), "Cc: " + string(joann)},
	}, fakemail.Pass), files
}

func replying(a mailAccount) {
	e, _ := a.original()
	for _, quote := range []bool{false, true} {
		out := a.send(channel.Draft{To: []address.Address{ann}, Text: "Yes.", ReplyTo: e.ID, Quote: quote})
		if out.Subject != "Re: Lunch" || out.Header.Get("In-Reply-To") != "<b@example.org>" ||
			strings.Join(strings.Fields(out.Header.Get("References")), " ") != "<a@example.org> <b@example.org>" {
			a.Errorf("got the header %v", out.Header)
		}
		if !strings.HasPrefix(out.Text, "Yes.") || strings.Contains(out.Text, "Shall we meet?") != quote || len(out.Files) > 0 {
			a.Errorf("with quote %v, got %q and %d files", quote, out.Text, len(out.Files))
		}
	}
}

func forwarding(a mailAccount) {
	e, files := a.original()
	out := a.send(channel.Draft{To: []address.Address{joann}, Text: "See below.", Forward: e.ID})
	if out.Subject != "Fwd: Lunch" || !strings.Contains(out.Text, "See below.") || !strings.Contains(out.Text, "Shall we meet?") || !SameFiles(out.Files, files) {
		a.Errorf("got %+v", out)
	}
}

func drafting(a mailAccount) {
	e, _ := a.original()
	for i, d := range []channel.Draft{{}, {ReplyTo: e.ID}, {Forward: e.ID}} {
		d.To, d.Text, d.SaveOnly = []address.Address{ann}, "Not yet.", true
		_, err := as[channel.Sender](a.account).Send(a.Context(), d)
		a.must(err)
		if drafts := a.mail.Drafts(); len(drafts) != i+1 || !strings.Contains(drafts[i].Text, d.Text) || len(a.mail.Sent()) > 0 {
			a.Fatalf("%+v left %d drafts and sent %d", d, len(drafts), len(a.mail.Sent()))
		}
	}
	a.only(channel.Query{})
}

func badDrafts(a mailAccount) {
	sender, to := as[channel.Sender](a.account), []address.Address{ann}
	for name, c := range map[string]struct {
		draft channel.Draft
		kind  fault.Kind
	}{
		"a line break in the subject": {channel.Draft{To: to, Subject: "Hi\r\nBcc: bob@example.net"}, fault.Invalid},
		"a line break in an address":  {channel.Draft{To: []address.Address{ann + "\r\nBcc: bob@example.net"}}, fault.Invalid},
		"a phone number":              {channel.Draft{To: []address.Address{"+12025550100"}}, fault.Invalid},
		"no recipient":                {channel.Draft{}, fault.Invalid},
		"somebody else's From":        {channel.Draft{To: to, From: bob}, fault.Invalid},
		"a path as the original":      {channel.Draft{To: to, Forward: "../threads/t1"}, fault.NotFound},
		"a missing original":          {channel.Draft{To: to, ReplyTo: "missing"}, fault.NotFound},
	} {
		c.draft.Text = "Hello."
		_, err := sender.Send(a.Context(), c.draft)
		if vetted := sender.Vet(a.Context(), c.draft); fault.KindOf(vetted) != c.kind || fault.KindOf(err) != c.kind {
			a.Errorf("%s: Vet said %v, and Send %v", name, vetted, err)
		}
	}
	if n := len(a.mail.Sent()) + len(a.mail.Drafts()); n > 0 {
		a.Errorf("%d bad drafts got through", n)
	}
}
