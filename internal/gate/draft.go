package gate

import (
	"context"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
)

// draft resolves a Sending into exactly what would go, and to whom.
func (v *view) draft(ctx context.Context, s Sending) (d channel.Draft, original *opened, err error) {
	if err := v.checkSending(s); err != nil {
		return d, nil, err
	}
	d = channel.Draft{Text: s.Text, Subject: s.Subject, HTML: s.HTML, ReplyTo: s.ReplyTo, Quote: s.ReplyTo != "" && !s.NoQuote, Forward: s.Forward, SaveOnly: s.Draft}
	if v.spec.IsMail() && d.Subject == "" {
		d.Subject, d.Text = subjectLine(d.Text)
	}
	if !v.spec.IsMail() && strings.TrimSpace(d.Text) != "" {
		// The text is the HTML's plain alternative, so nothing is lost.
		d.HTML = ""
	}
	if err := checkDraft(d, len(s.Files)); err != nil {
		return d, nil, err
	}
	if err := v.refuseCommand(d.Text); err != nil {
		return d, nil, err
	}
	for _, ref := range s.Files {
		file, err := v.uploaded(ref)
		if err != nil {
			return d, nil, err
		}
		d.Files = append(d.Files, file)
	}
	if id := s.ReplyTo + s.Forward; id != "" {
		m, err := v.openID(ctx, id)
		if err != nil {
			return d, nil, err
		}
		original = &m
	}
	if err := v.address(ctx, &d, s, original); err != nil {
		return d, nil, err
	}
	if !v.spec.IsMail() && v.cfg.IsMe(d.To[0]) {
		d.Marker = Marker
	}
	return d, original, nil
}

func (v *view) checkSending(s Sending) error {
	switch {
	case s.Draft && !v.spec.IsMail():
		return fault.Unsupported.Errorf("channel %s has no drafts, so nothing was saved or sent; leave out --draft to send", v.spec.ID)
	case s.ReplyTo+s.Forward != "" && !v.spec.IsMail():
		return fault.Unsupported.Errorf("channel %s cannot thread or forward, so nothing was sent; send a plain message", v.spec.ID)
	case s.ReplyTo != "" && s.Forward != "":
		return fault.Invalid.Errorf("a message is a reply or a forward, not both")
	case s.ReplyAll && s.ReplyTo == "":
		return fault.Invalid.Errorf("--reply-all needs --reply-to with the message's id")
	case len(s.Files) > maxFiles:
		return fault.TooLarge.Errorf("a message takes at most %d files", maxFiles)
	case len(s.Cc)+len(s.Bcc) >= maxRecipients:
		return fault.TooLarge.Errorf("a message has at most %d recipients", maxRecipients)
	}
	return nil
}

func checkDraft(d channel.Draft, files int) error {
	unprintable := func(r rune) bool { return unicode.IsControl(r) && r != '\t' && r != '\r' && r != '\n' }
	switch {
	case strings.TrimSpace(d.Text+d.HTML) == "" && files == 0 && d.Forward == "":
		return fault.Invalid.Errorf("there is nothing to send; give --text or --file")
	case utf8.RuneCountInString(d.Text) > maxText:
		return fault.TooLarge.Errorf("a text has at most %d characters; send it as a file", maxText)
	case strings.ContainsFunc(d.Text, unprintable), strings.ContainsFunc(d.HTML, unprintable):
		return fault.Invalid.Errorf("the text holds a control character; only tabs and line breaks are allowed")
	case utf8.RuneCountInString(d.Subject) > maxSubject || strings.ContainsFunc(d.Subject, unicode.IsControl):
		return fault.Invalid.Errorf("a subject is one line of at most %d characters", maxSubject)
	}
	return nil
}

// subjectLine takes a subject from a text that starts "Subject: …" and a blank line.
func subjectLine(text string) (subject, body string) {
	first, rest, _ := strings.Cut(text, "\n")
	blank, body, _ := strings.Cut(rest, "\n")
	if name, subject, ok := strings.Cut(first, ":"); ok && strings.EqualFold(name, "subject") && strings.TrimSpace(blank) == "" {
		return strings.TrimSpace(subject), body
	}
	return "", text
}
