package imap

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
)

// Raw streams a message. The connection is taken until it is read or closed.
func (a *account) Raw(ctx context.Context, id string) (io.ReadCloser, error) {
	p, uid, ok := parseID(id)
	if !ok {
		return nil, mailbox.ErrNoMessage
	}
	reader, writer := io.Pipe()
	opened := make(chan error, 1)
	go func() {
		began := false
		err := a.look(ctx, func(s *session) error {
			if began {
				// A second try on a new connection would repeat the start.
				return fault.Upstream.Errorf("the IMAP server hung up in the middle of a message; try again")
			}
			_, ok, err := s.enter(p, false)
			if !ok {
				return err
			}
			fetch := s.Fetch(imap.UIDSetNum(uid), &imap.FetchOptions{UID: true, BodySection: []*imap.FetchItemBodySection{{Peek: true}}})
			switch body := bodyOf(fetch); {
			case body == nil:
			case body.Size() > maxMessage:
				err = fault.TooLarge.Errorf("the message is larger than %d MB; open it in a mail program", maxMessage>>20)
			default:
				began = true
				opened <- nil
				if _, err = io.CopyN(writer, body, body.Size()); errors.Is(err, io.ErrClosedPipe) {
					err = nil // the caller has read enough
				}
			}
			return cmp.Or(fetch.Close(), err)
		})
		if !began {
			opened <- cmp.Or(err, mailbox.ErrNoMessage)
		}
		writer.CloseWithError(err)
	}()
	if err := <-opened; err != nil {
		return nil, err
	}
	return reader, nil
}

func bodyOf(fetch *imapclient.FetchCommand) imap.LiteralReader {
	for m := fetch.Next(); m != nil; m = fetch.Next() {
		for item := m.Next(); item != nil; item = m.Next() {
			if body, ok := item.(imapclient.FetchItemDataBodySection); ok && body.Literal != nil {
				return body.Literal
			}
		}
	}
	return nil
}
