package mail

import (
	"html"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail/htmltext"
)

const (
	maxAddress    = 254
	maxFileName   = 255
	maxReferences = 20
)

// Vet refuses a draft that cannot be written as mail.
func Vet(d channel.Draft) error {
	everyone := slices.Concat(d.To, d.Cc, d.Bcc)
	if len(everyone) == 0 && !d.SaveOnly {
		return fault.Invalid.Errorf("a mail needs a recipient")
	}
	if d.From != "" {
		everyone = append(everyone, d.From)
	}
	for _, a := range everyone {
		if a.Kind() != address.Email || len(a) > maxAddress || address.FromProvider(string(a), "") != a {
			return fault.Invalid.Errorf("%q is not an email address, and this channel sends only mail", a.Public())
		}
	}
	switch {
	case !oneLine(d.Subject):
		return fault.Invalid.Errorf("a subject must be one line of UTF-8 text; put the rest in the body")
	case d.ReplyTo != "" && d.Forward != "":
		return fault.Invalid.Errorf("a mail cannot be both a reply and a forward; choose one")
	case d.Quote && d.ReplyTo == "" && d.Forward == "":
		return fault.Invalid.Errorf("there is nothing to quote; name the message to reply to")
	}
	for _, f := range d.Files {
		if f.Name == "" || len(f.Name) > maxFileName || !oneLine(f.Name) {
			return fault.Invalid.Errorf("a file's name must be one line of 1 to %d bytes; rename the file", maxFileName)
		}
	}
	return nil
}

func oneLine(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return unicode.IsControl(r) && r != '\t' })
}

// ReplySubject returns a subject with a single "Re:".
func ReplySubject(original string) string { return prefixed(original, "Re:", "re:") }

// ForwardSubject returns a subject with a single "Fwd:".
func ForwardSubject(original string) string { return prefixed(original, "Fwd:", "fwd:", "fw:") }

func prefixed(subject, prefix string, spellings ...string) string {
	for {
		head, rest, _ := strings.Cut(subject, ":")
		if !strings.Contains(subject, ":") || !slices.Contains(spellings, strings.ToLower(strings.TrimSpace(head))+":") {
			return strings.TrimSpace(prefix + " " + strings.TrimSpace(subject))
		}
		subject = rest
	}
}

func subjectOf(d channel.Draft, original message) string {
	switch {
	case d.Subject != "":
		return d.Subject
	case d.ReplyTo != "":
		return ReplySubject(original.Subject)
	case d.Forward != "":
		return ForwardSubject(original.Subject)
	}
	return "(no subject)"
}

// bodiesOf returns a draft's text and, if it has any, its HTML. The original
// appears as the text that Read gave, which is what the gate judged.
func bodiesOf(d channel.Draft, original message) (text, markup string) {
	text, markup = d.Text, d.HTML
	if text == "" {
		text = htmltext.Convert(markup)
	}
	if d.Marker != "" && !strings.HasPrefix(text, d.Marker) {
		text = d.Marker + text
	}
	if d.Marker != "" && markup != "" && !strings.HasPrefix(htmltext.Convert(markup), strings.TrimSpace(d.Marker)) {
		markup = html.EscapeString(d.Marker) + markup
	}
	shown := func(name string) string { return displayed(original.header.Get(name)) }
	var heading, quoted string
	switch {
	case d.Forward != "":
		heading = "---------- Forwarded message ----------\n"
		for _, name := range []string{"From", "Date", "Subject", "To", "Cc"} {
			if value := shown(name); value != "" {
				heading += name + ": " + value + "\n"
			}
		}
		quoted = original.Text
	case d.Quote:
		heading = shown("From") + " wrote:"
		if date := shown("Date"); date != "" {
			heading = "On " + date + ", " + heading
		}
		quoted = "> " + strings.ReplaceAll(original.Text, "\n", "\n> ")
	default:
		return text, markup
	}
	if markup != "" {
		lines := func(s string) string { return strings.ReplaceAll(html.EscapeString(s), "\n", "<br>\n") }
		markup += "\n<p>" + lines(heading) + "</p>\n<blockquote type=\"cite\">" + lines(original.Text) + "</blockquote>"
	}
	return strings.TrimLeft(text+"\n\n", "\n") + heading + "\n" + quoted, markup
}

// threading returns the In-Reply-To and References of a reply to h (RFC 5322, 3.6.4).
func threading(h Header) (inReplyTo string, references []string) {
	if references = messageIDs(h.Get("References")); len(references) == 0 {
		references = messageIDs(h.Get("In-Reply-To"))
	}
	if ids := messageIDs(h.Get("Message-ID")); len(ids) > 0 {
		inReplyTo, references = ids[0], append(references, ids[0])
	}
	if extra := len(references) - maxReferences; extra > 0 {
		references = slices.Delete(references, 1, 1+extra) // the root and the latest are what threads use
	}
	return inReplyTo, references
}

func messageIDs(value string) []string {
	var ids []string
	for _, piece := range strings.Split(value, "<")[1:] {
		id, _, closed := strings.Cut(piece, ">")
		if closed && id != "" && len(id) < 900 && !strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' }) {
			ids = append(ids, "<"+id+">")
		}
	}
	return ids
}
