package mail

import (
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/whogoes/whogoes/internal/mail/htmltext"
)

// toUTF8 decodes text as mail programs do, which believe its label only so far:
// scripts call anything ASCII. It fails where only a guess is left.
func toUTF8(raw []byte, label string) (text string, ok bool) {
	label, _, _ = strings.Cut(strings.ToLower(strings.TrimSpace(label)), "*") // a language may follow
	undeclared := false
	switch label {
	case "", "us-ascii", "ascii", "ansi_x3.4-1968", "unknown-8bit", "x-unknown", "default":
		undeclared = true
	case "cp932":
		label = "shift_jis"
	case "cp936":
		label = "gbk"
	case "cp949":
		label = "euc-kr"
	case "cp950":
		label = "big5"
	}
	encoding, _ := charset.Lookup(label)
	switch unknown := undeclared || encoding == nil; {
	case unknown && utf8.Valid(raw):
		return string(raw), true
	case undeclared:
		encoding, _, _ = charset.DetermineEncoding(raw, "") // by a BOM or a <meta>, or else Windows-1252
	case unknown:
		return "", false
	}
	decoded, err := encoding.NewDecoder().Bytes(raw)
	return string(decoded), err == nil
}

// displayed decodes a header's words (RFC 2047). Unlike mime.WordDecoder, it
// takes base64 with no padding, and a character that is split between two words.
func displayed(value string) string {
	var shown strings.Builder
	var run []byte // adjacent words in one charset
	var runLabel string
	flush := func() {
		text, ok := toUTF8(run, runLabel)
		if !ok {
			text = string(run) // what is not UTF-8 shows as such
		}
		shown.WriteString(text)
		run, runLabel = run[:0], ""
	}
	for value != "" {
		before, rest, _ := strings.Cut(value, "=?")
		label, data, after, isWord := encodedWord(rest)
		if !isWord {
			before, after = value[:len(value)-len(rest)], rest
		}
		if !isWord || runLabel == "" || strings.TrimSpace(before) != "" {
			if runLabel != "" {
				flush()
			}
			run = append(run, before...)
		}
		if isWord && !strings.EqualFold(label, runLabel) {
			flush()
		}
		run, runLabel, value = append(run, data...), label, after
	}
	flush()
	return strings.Join(strings.Fields(htmltext.Visible(shown.String())), " ")
}

// encodedWord reads the "charset?encoding?text?=" that s starts with.
func encodedWord(s string) (label string, data []byte, rest string, ok bool) {
	fields := strings.SplitN(s, "?", 4)
	if len(fields) < 4 || fields[0] == "" || strings.Contains(fields[0], " ") || !strings.HasPrefix(fields[3], "=") {
		return "", nil, "", false
	}
	var decoder io.Reader
	switch text := fields[2]; strings.ToLower(fields[1]) {
	case "b":
		decoder = unencoded(strings.NewReader(text), "base64")
	case "q":
		decoder = unencoded(strings.NewReader(strings.NewReplacer("_", "=20", " ", "=20").Replace(text)), "quoted-printable")
	default:
		return "", nil, "", false
	}
	data, err := io.ReadAll(decoder)
	if err != nil {
		return "", nil, "", false
	}
	return fields[0], data, fields[3][1:], true
}

// unflowed joins the lines that a sender's program wrapped (RFC 3676). With
// delSp it may have done so inside a link, whose second half masking would miss.
func unflowed(text string, delSp bool) string {
	var b strings.Builder
	open := -1 // the depth of quoting of a paragraph that goes on
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		words := strings.TrimLeft(line, ">")
		depth := len(line) - len(words)
		words = strings.TrimPrefix(words, " ")
		signature := words == "-- "
		if open >= 0 && (open != depth || signature) {
			b.WriteByte('\n')
			open = -1
		}
		if open < 0 && depth > 0 {
			b.WriteString(line[:depth] + " ")
		}
		if open = depth; signature || !strings.HasSuffix(words, " ") {
			words, open = words+"\n", -1
		} else if delSp {
			words = words[:len(words)-1]
		}
		b.WriteString(words)
	}
	return b.String()
}
