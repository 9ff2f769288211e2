// Package mail reads, authenticates and writes Internet mail, for every mail channel.
//
// An envelope comes from Header.Author, Header.Recipients and Header.Verdict,
// which look only at EnvelopeFields, and there at no display name. So nothing
// that a sender wrote in a subject or body can change one. Read and
// OpenAttachment stream a message and keep none of it. Compose writes exactly
// the draft: text stays text, and a file that has changed is an error.
package mail

import (
	"bufio"
	"errors"
	"io"
	"strings"
)

const maxHeader = 1 << 20

// ErrHeaderTooLarge means that a message's header is over a megabyte.
var ErrHeaderTooLarge = errors.New("the message's header is larger than 1 MiB")

// Field is one line of a header, as Gmail and Graph also spell it.
type Field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Header is a message's fields from top to bottom. Their order decides trust.
type Header []Field

// EnvelopeFields names the fields that an envelope is made from.
func EnvelopeFields() []string {
	return []string{"From", "To", "Cc", "Bcc", "Received", resultsField, exchangeAuthField}
}

// ReadHeader reads up to the body. It passes over lines that are not fields.
func ReadHeader(r *bufio.Reader) (Header, error) {
	var h Header
	var field []byte
	flush := func() {
		name, value, ok := strings.Cut(string(field), ":")
		if name = strings.TrimRight(name, " \t"); ok && name != "" && !strings.ContainsAny(name, " \t") {
			h = append(h, Field{name, strings.Trim(value, " \t")})
		}
		field = field[:0]
	}
	for size, midLine := 0, false; ; {
		line, more, err := r.ReadLine()
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if size += len(line) + 1; size > maxHeader {
			return nil, ErrHeaderTooLarge
		}
		if errors.Is(err, io.EOF) || !midLine && len(line) == 0 {
			flush()
			return h, nil
		}
		if !midLine && line[0] != ' ' && line[0] != '\t' {
			flush()
		}
		field, midLine = append(field, line...), more
	}
}

func (f Field) is(name string) bool {
	return len(f.Name) == len(name) && strings.EqualFold(f.Name, name)
}

// Get returns the value of the topmost field with a name, or "".
func (h Header) Get(name string) string {
	for _, f := range h {
		if f.is(name) {
			return f.Value
		}
	}
	return ""
}

func (h Header) values(name string) []string {
	var values []string
	for _, f := range h {
		if f.is(name) {
			values = append(values, f.Value)
		}
	}
	return values
}

// Subject returns the decoded subject, on one line.
func (h Header) Subject() string { return displayed(h.Get("Subject")) }
