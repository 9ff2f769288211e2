package mail_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail"
	"github.com/whogoes/whogoes/internal/testenv"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func header(raw string) mail.Header {
	return must(mail.ReadHeader(bufio.NewReader(strings.NewReader(raw))))
}

func read(raw string) channel.Content { return must(mail.Read(strings.NewReader(raw))) }

func attachment(t *testing.T, raw string, index int) (channel.Attachment, string) {
	t.Helper()
	a, r, err := mail.OpenAttachment(strings.NewReader(raw), index)
	if err != nil {
		t.Fatal(err)
	}
	return a, string(must(io.ReadAll(r)))
}

func collapse(s string) string { return strings.Join(strings.Fields(s), " ") }

func TestRealMessages(t *testing.T) {
	dir := testenv.Shared(t, "data/mail/eml")
	var expected map[string]struct {
		From    []string `json:"from_addresses"`
		To      []string
		Subject string
		Snippet string `json:"body_snippet"`
	}
	if err := json.Unmarshal(must(os.ReadFile(filepath.Join(dir, "expected.json"))), &expected); err != nil || len(expected) == 0 {
		t.Fatal(err)
	}
	names := map[string]string{
		"mikel-attachment_nonascii_filename.eml":    "ciële.txt",
		"mikel-attachment_with_quoted_filename.eml": "Eelanalüüsi päring.jpg",
		"mikel-attachment_pdf.eml":                  "broken.pdf",
	}
	for name, want := range expected {
		t.Run(name, func(t *testing.T) {
			raw := string(must(os.ReadFile(filepath.Join(dir, name))))
			got := read(raw)
			if got.Unreadable || got.Subject != collapse(want.Subject) || !strings.Contains(collapse(got.Text), want.Snippet) {
				t.Fatalf("got %+v\nwant %+v", got, want)
			}
			var author address.Address
			if len(want.From) == 1 && strings.Contains(want.From[0], "@") {
				author = address.FromProvider(want.From[0], "")
			}
			if a := header(raw).Author(); a != author {
				t.Errorf("author %q, want %q", a, author)
			}
			var to []address.Address
			for _, spec := range slices.Compact(want.To) {
				to = append(to, address.FromProvider(spec, ""))
			}
			if !slices.Equal(got.Mail.To, to) {
				t.Errorf("to %q, want %q", got.Mail.To, to)
			}
			if want := names[name]; want != "" && got.Attachments[0].Name != want {
				t.Errorf("file %q, want %q", got.Attachments[0].Name, want)
			}
			forwarded := compose(t, channel.Draft{To: ann, Forward: "id"}, raw)
			for i, listed := range got.Attachments {
				a, data := attachment(t, raw, i)
				copied, copiedData := attachment(t, forwarded, i)
				if a != listed || int64(len(data)) != listed.Size || copied.Name != a.Name || copiedData != data {
					t.Errorf("listed %+v, opened %+v, forwarded %+v", listed, a, copied)
				}
			}
		})
	}
}

const mixed = "Subject: Plan\r\nContent-Type: multipart/mixed; boundary=--=_b\r\n\r\n" +
	"----=_b\r\nContent-Type: multipart/alternative; boundary=c\r\n\r\n" +
	"--c\r\n\r\n \r\n--c\r\nContent-Type: text/html\r\n\r\n<p>one<p hidden>unseen\r\n--c--\r\n" +
	"----=_b\r\nContent-Type: text/csv; charset=latin1\r\nContent-Disposition: attachment; filename*0*=latin1''..%2Fcaf%E9; filename*1=.csv\r\n" +
	"Content-Transfer-Encoding: BASE64\r\n\r\n6S wx\r\nMg==\r\n" +
	"----=_b\r\n\r\ntwo\U000E0041\r\n----=_b--\r\n"

func TestJoinsTextAndKeepsFilesExact(t *testing.T) {
	if got := read(mixed); got.Text != "one\n\ntwo" || len(got.Attachments) != 1 {
		t.Errorf("got %+v", got)
	}
	if a, data := attachment(t, mixed, 0); a.Name != "café.csv" || data != "\xe9,12" {
		t.Errorf("got %+v with %q", a, data)
	}
	for _, index := range []int{-1, 1} {
		if _, _, err := mail.OpenAttachment(strings.NewReader(mixed), index); fault.KindOf(err) != fault.NotFound {
			t.Errorf("attachment %d: %v", index, err)
		}
	}
}

func TestBrokenMessagesAreUnreadable(t *testing.T) {
	var nested strings.Builder
	for i := range 100 {
		fmt.Fprintf(&nested, "Content-Type: multipart/mixed; boundary=b%d\n\n--b%[1]d\n", i)
	}
	for _, raw := range []string{
		"", "\x00\x01", mixed[:len(mixed)-40], nested.String(),
		"Content-Type: multipart/mixed\n\ntext",
		"Content-Type: text/plain; charset=klingon\n\nt\xe9xt",
		"Subject: " + strings.Repeat("x", 2<<20),
	} {
		if got := read(raw); !got.Unreadable || got.Text != "" {
			t.Errorf("%.40q gave %+v", raw, got)
		}
	}
}

func TestAFailedFetchIsAnError(t *testing.T) {
	_, err := mail.Read(io.MultiReader(strings.NewReader(mixed[:100]), iotest.ErrReader(errors.New("reset"))))
	if fault.KindOf(err) != fault.Upstream {
		t.Errorf("got %v", err)
	}
}

// All that is allocated, freed or not, bounds the peak.
func TestMemoryOnALargeMessage(t *testing.T) {
	for name, c := range map[string][2]string{
		"file": {"Content-Type: image/png\r\nContent-Transfer-Encoding: base64", strings.Repeat("QUJD", 19) + "\r\n"},
		"text": {"Content-Type: text/plain", "some words on a line\r\n"},
		"html": {"Content-Type: text/html", "<p>some words in a paragraph of an ordinary length, and then some more of them</p>\r\n"},
	} {
		raw := []byte(c[0] + "\r\n\r\n" + strings.Repeat(c[1], 25<<20/len(c[1])))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := must(mail.Read(bytes.NewReader(raw)))
		if name == "file" {
			if a, _, err := mail.OpenAttachment(bytes.NewReader(raw), 0); err != nil || a.Size < 18<<20 {
				t.Errorf("got %+v, %v", a, err)
			}
		} else if !strings.HasSuffix(got.Text, "too long to read]") {
			t.Errorf("%s was cut silently", name)
		}
		runtime.ReadMemStats(&after)
		used := (after.TotalAlloc - before.TotalAlloc) >> 20
		if t.Logf("%s: %d MiB allocated", name, used); used > 95 {
			t.Errorf("%s: over 100 MB", name)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(mixed)
	f.Fuzz(func(t *testing.T, raw string) {
		for i, listed := range read(raw).Attachments {
			if a, data := attachment(t, raw, i); a != listed || int64(len(data)) != a.Size || strings.ContainsAny(a.Name, "/\\\n") {
				t.Errorf("listed %+v, opened %+v", listed, a)
			}
		}
	})
}
