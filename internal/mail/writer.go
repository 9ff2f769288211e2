package mail

import (
	"bufio"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"io"
	"mime"
	"mime/quotedprintable"
	"strings"
	"unicode/utf8"

	"github.com/whogoes/whogoes/internal/address"
)

const lineLength = 76

// writer writes MIME. Its buffer keeps the first error for Flush to report.
type writer struct{ *bufio.Writer }

func (w writer) put(s string) { _, _ = w.WriteString(s) }

func (w writer) field(name, value string) { w.put(formatField(name, value)) }

func (w writer) addresses(name string, list []address.Address) { w.field(name, joinAddresses(list)) }

func joinAddresses(list []address.Address) string {
	specs := make([]string, len(list))
	for i, a := range list {
		specs[i] = string(a)
	}
	return strings.Join(specs, ", ")
}

// formatField folds a field at its spaces. An empty field is left out.
func formatField(name, value string) string {
	if value == "" {
		return ""
	}
	var b strings.Builder
	b.WriteString(name + ":")
	width := b.Len()
	for i, word := range strings.Split(value, " ") {
		if i > 0 && word != "" && width+1+len(word) > lineLength {
			b.WriteString("\r\n")
			width = 0
		}
		b.WriteString(" " + word)
		width += 1 + len(word)
	}
	return b.String() + "\r\n"
}

// encodeWords applies RFC 2047 where s would not arrive as it is. Unlike
// mime.WordEncoder it does so for text that only looks encoded, or cannot be folded.
func encodeWords(s string) string {
	plain := !strings.Contains(s, "=?") && !strings.Contains(s, "  ") && !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' })
	for word := range strings.SplitSeq(s, " ") {
		plain = plain && len(word) < lineLength
	}
	if plain {
		return s
	}
	var words []string
	for s != "" {
		n := min(len(s), 39) // so that the first word fits beside "Subject:"
		for n < len(s) && !utf8.RuneStart(s[n]) {
			n--
		}
		words, s = append(words, "=?utf-8?b?"+base64.StdEncoding.EncodeToString([]byte(s[:n]))+"?="), s[n:]
	}
	return strings.Join(words, " ")
}

// multipart ends a header. Each part then follows a call of next, and the last is followed by end.
func (w writer) multipart(subtype string) (next, end func()) {
	boundary := "=_" + rand.Text() // neither of our encodings can produce "=_"
	w.field("Content-Type", "multipart/"+subtype+`; boundary="`+boundary+`"`)
	return func() { w.put("\r\n--" + boundary + "\r\n") }, func() { w.put("\r\n--" + boundary + "--\r\n") }
}

func (w writer) bodies(text, markup string) error {
	if markup == "" {
		return w.text("plain", text)
	}
	next, end := w.multipart("alternative")
	next()
	if err := w.text("plain", text); err != nil {
		return err
	}
	next()
	defer end()
	return w.text("html", markup)
}

func (w writer) text(subtype, s string) error {
	w.field("Content-Type", "text/"+subtype+"; charset=utf-8")
	w.field("Content-Transfer-Encoding", "quoted-printable")
	w.put("\r\n")
	if !strings.HasSuffix(s, "\n") {
		s += "\n"
	}
	encoder := quotedprintable.NewWriter(w)
	_, err := io.WriteString(encoder, s)
	return errors.Join(err, encoder.Close())
}

func (w writer) file(name, mediaType, charset string, data io.Reader) error {
	// MIME forbids base64 for an enclosed message, and no other encoding is sure to keep its bytes.
	if mediaType == "" || strings.HasPrefix(mediaType, "message/") {
		mediaType = "application/octet-stream"
	}
	params := map[string]string{}
	if charset != "" && len(charset) < lineLength {
		params["charset"] = charset
	}
	if len(name) > maxFileName {
		name = strings.ToValidUTF8(name[len(name)-maxFileName:], "") // the end holds its extension
	}
	w.field("Content-Type", mime.FormatMediaType(mediaType, params))
	w.put("Content-Disposition: " + mime.FormatMediaType("attachment", map[string]string{"filename": name}) + "\r\n")
	w.put("Content-Transfer-Encoding: base64\r\n\r\n")
	encoder := base64.NewEncoder(base64.StdEncoding, &lineBreaker{w: w})
	_, err := io.Copy(encoder, data)
	return errors.Join(err, encoder.Close())
}

type lineBreaker struct {
	w     writer
	width int
}

func (l *lineBreaker) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		if l.width == lineLength {
			l.w.put("\r\n")
			l.width = 0
		}
		var n int
		n, err = l.w.Write(p[written:min(len(p), written+lineLength-l.width)])
		written, l.width = written+n, l.width+n
	}
	return written, err
}
