package mail

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"mime"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
)

// Outgoing is a draft with all that is needed to write it.
type Outgoing struct {
	Draft channel.Draft
	// From is the account's own address. Draft.From, once the channel has checked it, overrides it.
	From address.Address
	// Original is the raw message that Draft.ReplyTo or Draft.Forward names.
	Original io.ReadSeeker
	// BccHeader is for a provider that takes recipients from the header, and removes this field itself.
	BccHeader bool
	// Date is now, unless set.
	Date time.Time
}

// Compose writes a message and returns its Message-ID, in brackets. After an
// error, what it wrote must not be sent.
func Compose(w io.Writer, o Outgoing) (messageID string, err error) {
	d := o.Draft
	d.From = cmp.Or(d.From, o.From)
	if err := Vet(d); err != nil {
		return "", err
	}
	original, err := o.original()
	if err != nil {
		return "", err
	}
	if o.Date.IsZero() {
		o.Date = time.Now()
	}
	messageID = "<" + rand.Text() + "@" + cmp.Or(d.From.Host(), "whogoes.invalid") + ">"

	out := writer{bufio.NewWriter(w)}
	if d.From != "" {
		out.addresses("From", []address.Address{d.From})
	}
	out.addresses("To", d.To)
	out.addresses("Cc", d.Cc)
	if o.BccHeader {
		out.addresses("Bcc", d.Bcc)
	}
	out.field("Subject", encodeWords(subjectOf(d, original)))
	out.field("Date", o.Date.Format(time.RFC1123Z))
	out.field("Message-ID", messageID)
	if d.ReplyTo != "" {
		inReplyTo, references := threading(original.header)
		out.field("In-Reply-To", inReplyTo)
		out.field("References", strings.Join(references, " "))
	}
	out.field("MIME-Version", "1.0")
	if err := o.writeParts(out, original); err != nil {
		return "", err
	}
	return messageID, out.Flush()
}

func (o Outgoing) original() (message, error) {
	d := o.Draft
	if d.ReplyTo == "" && d.Forward == "" {
		return message{}, nil
	}
	if o.Original == nil {
		return message{}, fault.Internal.Errorf("the message to answer or forward was not fetched")
	}
	m, err := read(o.Original)
	if err == nil && (m.Unreadable || m.cut) && (d.Quote || d.Forward != "") {
		err = fault.Invalid.Errorf("the original message is damaged or too long, so it cannot be passed on whole; use a mail program")
	}
	return m, err
}

func (o Outgoing) writeParts(out writer, original message) error {
	text, markup := bodiesOf(o.Draft, original)
	forwardsFiles := o.Draft.Forward != "" && len(original.Attachments) > 0
	if len(o.Draft.Files) == 0 && !forwardsFiles {
		return out.bodies(text, markup)
	}
	next, end := out.multipart("mixed")
	next()
	if err := out.bodies(text, markup); err != nil {
		return err
	}
	if forwardsFiles {
		if _, err := o.Original.Seek(0, io.SeekStart); err != nil {
			return err
		}
		if _, err := walkMessage(o.Original, func(p part) error {
			if !p.attached {
				return nil
			}
			next()
			return out.file(p.attachment(0).Name, p.mediaType, p.charset, p.body)
		}); err != nil {
			return fault.Upstream.Errorf("an attachment of the original could not be copied, so nothing was sent")
		}
	}
	for _, f := range o.Draft.Files {
		next()
		if err := attach(out, f); err != nil {
			return err
		}
	}
	end()
	return nil
}

func attach(out writer, f channel.File) error {
	file, err := os.Open(f.Path)
	if err != nil {
		return fault.NotFound.Errorf("the gate no longer holds the file %q; send it again", f.Name)
	}
	defer file.Close() //nolint:errcheck // it was only read
	mediaType, _, _ := strings.Cut(mime.TypeByExtension(filepath.Ext(f.Name)), ";")
	sum := sha256.New()
	if err := out.file(f.Name, mediaType, "", io.TeeReader(file, sum)); err != nil {
		return err
	}
	if f.SHA256 != "" && f.SHA256 != hex.EncodeToString(sum.Sum(nil)) {
		return fault.Conflict.Errorf("the file %q has changed since it was handed over; send it again", f.Name)
	}
	return nil
}

// BccField returns the Bcc line, if any, to put before the owner's own copy of a message.
func BccField(d channel.Draft) string {
	return formatField("Bcc", joinAddresses(d.Bcc))
}
