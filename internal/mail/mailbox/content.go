package mailbox

import (
	"context"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail"
)

var _ interface {
	channel.Channel
	channel.Directory
	channel.Correspondents
} = (*Mailbox)(nil)

// Contents streams each message. One that has gone since it was listed, or is
// too big to fetch, is Unreadable.
func (m *Mailbox) Contents(ctx context.Context, envelopes []channel.Envelope, _ channel.Released) ([]channel.Content, error) {
	contents := make([]channel.Content, len(envelopes))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i, e := range envelopes {
		group.Go(func() (err error) {
			contents[i], err = m.content(ctx, e.ID)
			if kind := fault.KindOf(err); kind == fault.NotFound || kind == fault.TooLarge {
				contents[i], err = channel.Content{Unreadable: true, Mail: &channel.MailHeader{}}, nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return contents, nil
}

func (m *Mailbox) content(ctx context.Context, id string) (channel.Content, error) {
	raw, err := m.raw(ctx, id)
	if err != nil {
		return channel.Content{}, err
	}
	defer raw.Close()
	return mail.Read(raw)
}

// Attachment opens one of a message's files.
func (m *Mailbox) Attachment(ctx context.Context, e channel.Envelope, index int) (channel.Attachment, io.ReadCloser, error) {
	raw, err := m.raw(ctx, e.ID)
	if err != nil {
		return channel.Attachment{}, nil, err
	}
	defer raw.Close()
	return mail.OpenAttachment(raw, index)
}

func (m *Mailbox) raw(ctx context.Context, id string) (io.ReadCloser, error) {
	if err := CheckID(id); err != nil {
		return nil, err
	}
	return m.provider.Raw(ctx, id)
}
