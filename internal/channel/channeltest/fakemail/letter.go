// Package fakemail holds what the fake mail providers share: sample letters, a
// loopback server that counts, delays and breaks calls, and its OAuth endpoints.
// It uses none of the product's code, so that it can judge it.
package fakemail

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"mime"
	"net/mail"
	"slices"
	"strings"
	"unicode"

	"github.com/jhillyerd/enmime/v2"
)

// The owner of every fake mailbox.
const (
	Owner = "me@example.com"
	Alias = "office@example.com"
)

// Verdict is what the receiving provider finds when it checks a letter's From.
type Verdict int

// The verdicts.
const (
	Pass Verdict = iota
	None
	Fail
)

// Letter is a sample mail. Its strings go into the headers as they are.
type Letter struct {
	From    string
	To      string // Owner by default
	Subject string
	Text    string
	// Header is further lines, such as "Cc: bob@example.org".
	Header []string
	Files  []File
}

// File is an attachment.
type File struct {
	Name string
	Data []byte
}

// Bytes returns the letter as it would travel.
func (l Letter) Bytes() []byte {
	var b bytes.Buffer
	if l.From != "" {
		fmt.Fprintf(&b, "From: %s\r\n", l.From)
	}
	fmt.Fprintf(&b, "To: %s\r\nSubject: %s\r\nMIME-Version: 1.0\r\n", cmp.Or(l.To, Owner), mime.QEncoding.Encode("utf-8", l.Subject))
	for _, line := range l.Header {
		b.WriteString(line + "\r\n")
	}
	text := "Content-Type: text/plain; charset=utf-8\r\nContent-Transfer-Encoding: 8bit\r\n\r\n" + strings.ReplaceAll(l.Text, "\n", "\r\n") + "\r\n"
	if len(l.Files) == 0 {
		b.WriteString(text)
		return b.Bytes()
	}
	b.WriteString("Content-Type: multipart/mixed; boundary=\"=_part\"\r\n\r\n--=_part\r\n" + text)
	for _, f := range l.Files {
		fmt.Fprintf(&b, "--=_part\r\nContent-Type: application/octet-stream\r\nContent-Disposition: %s\r\nContent-Transfer-Encoding: base64\r\n\r\n",
			mime.FormatMediaType("attachment", map[string]string{"filename": f.Name}))
		for line := range slices.Chunk(f.Data, 57) {
			b.WriteString(base64.StdEncoding.EncodeToString(line) + "\r\n")
		}
	}
	b.WriteString("--=_part--\r\n")
	return b.Bytes()
}

// Field is one header, as both providers' JSON has it.
type Field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Header is a message's fields in order, unfolded.
type Header []Field

// HeaderOf reads the header of a raw message, skipping lines that are not fields.
func HeaderOf(raw []byte) Header {
	var h Header
	for line := range bytes.Lines(raw) {
		text := strings.TrimRight(string(line), "\r\n")
		if text == "" {
			break
		}
		if name, value, ok := strings.Cut(text, ":"); (text[0] == ' ' || text[0] == '\t') && len(h) > 0 {
			h[len(h)-1].Value += text
		} else if ok && !strings.Contains(name, " ") {
			h = append(h, Field{name, strings.TrimSpace(value)})
		}
	}
	return h
}

// Get returns every value of a field, joined by commas.
func (h Header) Get(name string) string {
	var values []string
	for _, f := range h {
		if strings.EqualFold(f.Name, name) {
			values = append(values, f.Value)
		}
	}
	return strings.Join(values, ", ")
}

// Addresses returns the addresses in some fields, and none of a field that is malformed.
func (h Header) Addresses(names ...string) []string {
	var all []string
	for _, name := range names {
		if list, err := mail.ParseAddressList(h.Get(name)); err == nil {
			for _, a := range list {
				all = append(all, a.Address)
			}
		}
	}
	return all
}

// FromDomain returns the domain that a provider checks.
func (h Header) FromDomain() string {
	for _, from := range h.Addresses("From") {
		return from[strings.LastIndexByte(from, '@')+1:]
	}
	return "unknown.example"
}

// Opened is a message as its reader sees it.
type Opened struct {
	Header              Header
	Subject, Text, HTML string
	Files               []File
}

// Open decodes a message. Of a broken one it returns only the header.
func Open(raw []byte) Opened {
	o := Opened{Header: HeaderOf(raw)}
	if e, err := enmime.ReadEnvelope(bytes.NewReader(raw)); err == nil {
		o.Subject, o.Text, o.HTML = e.GetHeader("Subject"), e.Text, e.HTML
		for _, part := range slices.Concat(e.Attachments, e.Inlines, e.OtherParts) {
			o.Files = append(o.Files, File{part.FileName, part.Content})
		}
	}
	return o
}

// HasWord searches as the providers do: for whole words, ignoring case.
func (o Opened) HasWord(word string) bool {
	words := strings.FieldsFunc(o.Subject+" "+o.Text, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) })
	return slices.ContainsFunc(words, func(w string) bool { return strings.EqualFold(w, word) })
}

// Outgoing is a message that a provider took to send, or to keep as a draft.
type Outgoing struct {
	Opened
	// Recipients is everyone who gets it.
	Recipients []string
}
