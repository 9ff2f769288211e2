package mailbox

import (
	"bytes"
	"cmp"
	"context"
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
	if id := cmp.Or(d.ReplyTo, d.Forward); id != "" {
		original, err := m.original(ctx, id)
		if err != nil {
			return "", err
		}
		if o.Original = bytes.NewReader(original); d.Forward != "" {
			size += int64(len(original))
		}
	}
	if buffer, ok := w.(*bytes.Buffer); ok {
		// Growing by doubling would hold a big message three times over.
		buffer.Grow(int(min(size, limit)) + 64<<10)
	}
	out := &limitedWriter{w, limit}
	if messageID, err = mail.Compose(out, o); out.room < 0 {
		return "", tooLarge
	}
	return messageID, err
}

// One line of base64 holds lineData bytes in lineBytes.
const lineData, lineBytes = 57, 78

func (m *Mailbox) original(ctx context.Context, id string) ([]byte, error) {
	raw, err := m.raw(ctx, id)
	if err != nil {
		return nil, err
	}
	defer raw.Close()
	data, err := io.ReadAll(raw)
	if fault.KindOf(err) == fault.Internal {
		err = fault.Upstream.Errorf("the original message did not arrive whole; try again: %w", err)
	}
	return data, err
}

type limitedWriter struct {
	w    io.Writer
	room int64
}

func (l *limitedWriter) Write(p []byte) (int, error) {
	if l.room -= int64(len(p)); l.room < 0 {
		return 0, io.ErrShortWrite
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
