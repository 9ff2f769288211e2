package mail

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail/htmltext"
	"github.com/whogoes/whogoes/internal/spool"
)

// maxText bounds the plain text, and apart from it the HTML, that one message is read for.
const maxText = 4 << 20

// maxStub is the longest plain text that may only stand in for the HTML.
const maxStub = 1000

// cutNotice ends a text that went past maxText.
const cutNotice = "[the rest of this message is too long to read]"

// Read returns what a raw message says. Where it offers plain text and HTML,
// that is the plain text, unless it is a stub. A broken message is Unreadable;
// an error means that raw itself failed.
func Read(raw io.Reader) (channel.Content, error) {
	m, err := read(raw)
	return m.Content, err
}

type message struct {
	channel.Content
	header Header
	cut    bool
}

// passage is one stretch of a message's text, in each form in which it came.
type passage struct {
	choice      int
	plain, html []string
}

func read(raw io.Reader) (message, error) {
	var m message
	var passages []passage
	room := map[string]int{"text/plain": maxText, "text/html": maxText}
	source := &watchedReader{r: raw}
	h, err := walkMessage(source, func(p part) error {
		if p.attached {
			size, err := io.Copy(io.Discard, p.body)
			m.Attachments = append(m.Attachments, p.attachment(size))
			return err
		}
		text, cut, err := p.text(room[p.mediaType])
		m.cut = m.cut || cut
		room[p.mediaType] -= len(text)
		if p.choice == 0 || len(passages) == 0 || passages[len(passages)-1].choice != p.choice {
			passages = append(passages, passage{choice: p.choice})
		}
		if last := &passages[len(passages)-1]; p.mediaType == "text/html" {
			last.html = append(last.html, text)
		} else {
			last.plain = append(last.plain, text)
		}
		return err
	})
	if source.err != nil {
		return message{}, fetchFailed(source.err)
	}
	if err != nil || len(h) == 0 {
		return message{Content: channel.Content{Subject: h.Subject(), Unreadable: true, Mail: h.mailHeader()}, header: h}, nil //nolint:nilerr // the message is at fault
	}
	var texts []string
	for _, p := range passages {
		if text := p.text(); text != "" {
			texts = append(texts, text)
		}
	}
	if m.cut {
		texts = append(texts, cutNotice)
	}
	m.header, m.Subject, m.Mail, m.Text = h, h.Subject(), h.mailHeader(), strings.Join(texts, "\n\n")
	return m, nil
}

func fetchFailed(err error) error {
	if fault.KindOf(err) != fault.Internal {
		return err
	}
	return fault.Upstream.Errorf("the message did not arrive whole; try again: %w", err)
}

func (h Header) mailHeader() *channel.MailHeader {
	return &channel.MailHeader{To: h.Addresses("To"), Cc: h.Addresses("Cc"), ReplyTo: h.Addresses("Reply-To")}
}

func walkMessage(raw io.Reader, visit func(part) error) (Header, error) {
	body := bufio.NewReaderSize(raw, 32<<10)
	h, err := ReadHeader(body)
	if err != nil {
		return nil, err
	}
	return h, (&walker{visit: visit}).walk(h.Get, body, 0, 0)
}

func (p passage) text() string {
	plain := strings.TrimSpace(htmltext.Visible(strings.Join(p.plain, "\n\n")))
	if len(plain) > maxStub {
		return plain
	}
	// A newsletter's plain text often only says to view it in a browser.
	if rich := htmltext.Convert(strings.Join(p.html, "\n")); len(strings.Fields(rich[:min(len(rich), 16*maxStub)])) > 3*len(strings.Fields(plain)) {
		return rich
	}
	return plain
}

// text reads up to limit bytes, and reports whether there were more.
func (p part) text(limit int) (_ string, cut bool, _ error) {
	raw, err := io.ReadAll(io.LimitReader(p.body, int64(limit)+1))
	if err != nil {
		return "", false, err
	}
	if cut = len(raw) > limit; cut {
		// Half a character would make UTF-8 look like something else.
		raw = bytes.TrimRightFunc(raw[:limit], func(r rune) bool { return r == utf8.RuneError })
	}
	text, ok := toUTF8(raw, p.charset)
	if !ok {
		return "", false, errCharset
	}
	if p.flowed && p.mediaType == "text/plain" {
		text = unflowed(text, p.delSp)
	}
	return text[:min(len(text), limit)], cut || len(text) > limit, nil
}

func (p part) attachment(size int64) channel.Attachment {
	// A name may end up on a disk, where it must not be a path.
	name := strings.Trim(p.name[strings.LastIndexAny(p.name, `/\`)+1:], ". ")
	if name == "" {
		switch p.mediaType {
		case "message/rfc822":
			name = "message.eml"
		case "text/calendar":
			name = "invite.ics"
		default:
			name = "attachment"
		}
	}
	return channel.Attachment{Name: name, Type: p.mediaType, Size: size}
}

// OpenAttachment returns Content.Attachments[index] of a raw message, with its
// bytes. They are held in memory, so that raw is finished with on return.
func OpenAttachment(raw io.Reader, index int) (channel.Attachment, io.ReadCloser, error) {
	var found channel.Attachment
	var data io.Reader
	source := &watchedReader{r: raw}
	_, err := walkMessage(source, func(p part) (err error) {
		if !p.attached {
			return nil
		}
		if index--; index != -1 {
			return nil
		}
		var size int64
		if data, size, err = spool.Read(p.body); err != nil {
			return err
		}
		found = p.attachment(size)
		return errFound
	})
	switch {
	case errors.Is(err, errFound):
		return found, io.NopCloser(data), nil
	case source.err != nil:
		return found, nil, fetchFailed(source.err)
	case err != nil:
		return found, nil, fault.Upstream.Errorf("the message is damaged, so its attachments cannot be read; open it in a mail program")
	}
	return found, nil, fault.NotFound.Errorf("the message has no such attachment; `whogoes read` lists those it has")
}
