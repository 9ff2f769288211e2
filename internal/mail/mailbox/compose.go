package mailbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail"
)

// maxRecipients is the limit of both Gmail and Exchange.
const maxRecipients = 500

// Compose is mail.Compose for a provider that takes at most limit bytes. It
// fetches the message that the draft answers or forwards. Composing to
// io.Discard vets a draft.
func (m *Mailbox) Compose(ctx context.Context, w io.Writer, o mail.Outgoing, limit int64) (messageID string, err error) {
	d := o.Draft
	if err := mail.Vet(d); err != nil {
		return "", err
	}
	if n := len(d.To) + len(d.Cc) + len(d.Bcc); n > maxRecipients {
		return "", fault.TooLarge.Errorf("a mail can have %d recipients, and this has %d; send it in parts", maxRecipients, n)
	}
	tooLarge := fault.TooLarge.Errorf("this provider takes about %d MB of attachments in one mail; send fewer files, or a link", limit/lineBytes*lineData/1e6)
	var size int64
	for _, f := range d.Files {
		size += f.Size / lineData * lineBytes
	}
	if size > limit {
		return "", tooLarge
	}
	original := &refetched{open: func() (io.ReadCloser, error) { return m.raw(ctx, cmp.Or(d.ReplyTo, d.Forward)) }}
	if d.ReplyTo+d.Forward != "" {
		if original.ReadCloser, err = original.open(); err != nil {
			return "", err
		}
		defer func() { _ = original.Close() }() // it was only read
		o.Original = original
	}
	out := &limitedWriter{w: w, room: limit}
	if buffer, ok := w.(*bytes.Buffer); ok {
		// Growing by doubling would hold a big message three times over. By the
		// first write the original has been read once, so its size is known.
		out.first = func() {
			if d.Forward != "" {
				size += original.size + original.size/32
			}
			buffer.Grow(int(min(size, limit)) + 3*(len(d.Text)+len(d.HTML)) + 64<<10)
		}
	}
	if messageID, err = mail.Compose(out, o); out.room < 0 {
		return "", tooLarge
	}
	return messageID, err
}

// One line of base64 holds lineData bytes in lineBytes.
const lineData, lineBytes = 57, 78

// refetched is a message that is fetched again for each pass, and so never held.
type refetched struct {
	io.ReadCloser
	open func() (io.ReadCloser, error)
	// size is that of the longest pass, and at how far this one has come.
	size, at int64
}

func (r *refetched) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	r.at += int64(n)
	r.size = max(r.size, r.at)
	return n, err
}

// Seek goes only to the start.
func (r *refetched) Seek(offset int64, whence int) (int64, error) {
	if offset != 0 || whence != io.SeekStart {
		return r.at, errors.ErrUnsupported
	}
	_ = r.Close() // it was only read
	again, err := r.open()
	if err == nil {
		r.ReadCloser, r.at = again, 0
	}
	return 0, err
}

type limitedWriter struct {
	w    io.Writer
	room int64
	// first, if set, runs before the first write.
	first func()
}

func (l *limitedWriter) Write(p []byte) (int, error) {
	if l.room -= int64(len(p)); l.room < 0 {
		return 0, io.ErrShortWrite
	}
	if l.first != nil {
		l.first()
		l.first = nil
	}
	return l.w.Write(p)
}

// NotSent adds to a send's error that nothing went, unless that is not known.
func NotSent(err error) error {
	if err == nil || fault.KindOf(err) == fault.Uncertain {
		return err
	}
	return fmt.Errorf("nothing was sent: %w", err)
}
