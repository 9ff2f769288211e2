package mail_test

import (
	"io"
	"mime"
	netmail "net/mail"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail"
)

var ann = []address.Address{"ann@example.org"}

const original = "From: Ann <ann@example.org>\r\nSubject: RE: re: Lunch\r\nMessage-ID: <b@x>\r\nReferences: <a@x>\r\n\r\nNoon?\r\n<Or one>\r\n"

func outgoing(d channel.Draft, original string) mail.Outgoing {
	return mail.Outgoing{Draft: d, From: "me@example.com", Original: strings.NewReader(original)}
}

func compose(t *testing.T, d channel.Draft, original string) string {
	t.Helper()
	var b strings.Builder
	if _, err := mail.Compose(&b, outgoing(d, original)); err != nil {
		t.Fatal(err)
	}
	for line := range strings.SplitSeq(b.String(), "\r\n") {
		if len(line) > 998 || strings.ContainsFunc(line, func(r rune) bool { return r > '~' || r == '\n' || r == '\r' }) {
			t.Errorf("a line that SMTP cannot carry: %q", line)
		}
	}
	return b.String()
}

func TestReplyThreads(t *testing.T) {
	raw := compose(t, channel.Draft{To: ann, Text: "Yes", ReplyTo: "id"}, original)
	h := header(raw)
	if h.Get("In-Reply-To") != "<b@x>" || h.Get("References") != "<a@x> <b@x>" || h.Subject() != "Re: Lunch" || read(raw).Text != "Yes" {
		t.Error(raw)
	}
}

func TestQuoteMarkerAndDerivedText(t *testing.T) {
	raw := compose(t, channel.Draft{To: ann, HTML: "<b>Yes</b>", Marker: "🤖 ", ReplyTo: "id", Quote: true}, original)
	if got := read(raw).Text; got != "🤖 Yes\n\nAnn <ann@example.org> wrote:\n> Noon?\n> <Or one>" {
		t.Errorf("got %q", got)
	}
	if !strings.Contains(raw, "multipart/alternative") || !strings.Contains(raw, "&lt;Or one&gt;") {
		t.Error(raw)
	}
}

func TestForwardIsWholeOrRefused(t *testing.T) {
	got := read(compose(t, channel.Draft{To: ann, Text: "FYI", Forward: "id"}, mixed))
	if got.Subject != "Fwd: Plan" || !strings.HasSuffix(got.Text, "Subject: Plan\n\none\n\ntwo") || len(got.Attachments) != 1 {
		t.Errorf("got %+v", got)
	}
	if _, err := mail.Compose(io.Discard, outgoing(channel.Draft{To: ann, Forward: "id"}, mixed[:len(mixed)-40])); err == nil {
		t.Error("half a message was forwarded")
	}
}

func TestBccOnlyWhenAsked(t *testing.T) {
	o := outgoing(channel.Draft{To: ann, Bcc: []address.Address{"bo@example.org"}}, "")
	for _, o.BccHeader = range []bool{false, true} {
		var b strings.Builder
		must(mail.Compose(&b, o))
		if strings.Contains(b.String(), "bo@example.org") != o.BccHeader {
			t.Error(b.String())
		}
	}
}

func TestFiles(t *testing.T) {
	f := channel.File{
		Name: `a "b"; é.pdf`, Path: filepath.Join(t.TempDir(), "f"),
		SHA256: "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
	}
	d := channel.Draft{To: ann, Files: []channel.File{f}}
	if err := os.WriteFile(f.Path, []byte("abc"), 0o600); err != nil {
		t.Fatal(err)
	}
	if a, data := attachment(t, compose(t, d, ""), 0); a.Name != f.Name || a.Type != "application/pdf" || data != "abc" {
		t.Errorf("got %+v with %q", a, data)
	}
	d.Files[0].SHA256 = "00"
	if _, err := mail.Compose(io.Discard, outgoing(d, "")); fault.KindOf(err) != fault.Conflict {
		t.Errorf("a changed file: %v", err)
	}
}

func TestVetRefuses(t *testing.T) {
	for _, d := range []channel.Draft{
		{},
		{To: ann, Subject: "Hi\r\nBcc: eve@example.net"},
		{To: []address.Address{"ann@example.org\r\nBcc: eve@example.net"}},
		{To: ann, Cc: []address.Address{"bo@example.org, eve@example.net"}},
		{To: ann, Bcc: []address.Address{"+12025550100"}},
		{To: ann, From: "*@example.com"},
		{To: ann, ReplyTo: "a", Forward: "b"},
		{To: ann, Files: []channel.File{{Name: "a\nb"}}},
	} {
		if _, err := mail.Compose(io.Discard, outgoing(d, original)); fault.KindOf(err) != fault.Invalid {
			t.Errorf("%+v: %v", d, err)
		}
	}
}

func TestAnOriginalCannotAddAField(t *testing.T) {
	raw := compose(t, channel.Draft{To: ann, ReplyTo: "id"}, "Subject: =?utf-8?q?a=0D=0ABcc:_eve@example.net?=\nMessage-ID: <a\rBcc:eve@example.net>\n\nx")
	if got := header(raw).Recipients(); len(got) != 1 {
		t.Error(raw)
	}
}

func FuzzSubjectArrivesAsWritten(f *testing.F) {
	for _, s := range []string{"Plan – final", "=?utf-8?q?x?=", strings.Repeat("x", 2000), strings.Repeat("long é ", 200), strings.Repeat("a b ", 300)} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, subject string) {
		d := channel.Draft{To: ann, Subject: strings.TrimSpace(subject)}
		if d.Subject == "" || mail.Vet(d) != nil {
			return
		}
		m := must(netmail.ReadMessage(strings.NewReader(compose(t, d, ""))))
		if got := must(new(mime.WordDecoder).DecodeHeader(m.Header.Get("Subject"))); got != d.Subject {
			t.Errorf("got %q, want %q", got, d.Subject)
		}
	})
}
