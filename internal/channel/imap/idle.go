package imap

import (
	"context"
	"errors"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"github.com/whogoes/whogoes/internal/mail/mailbox"
)

// poll covers the folders other than the inbox, and servers without IDLE.
const poll = 30 * time.Second

var _ mailbox.Notifier = (*account)(nil)

// Notify idles in the inbox, on a connection of its own.
func (a *account) Notify(ctx context.Context, wake func()) error {
	s, err := a.login(ctx, &imapclient.UnilateralDataHandler{Mailbox: func(data *imapclient.UnilateralDataMailbox) {
		if data.NumMessages != nil {
			wake()
		}
	}})
	if err != nil {
		return err
	}
	defer s.hangUp()
	var able bool
	err = within(ctx, a.network.patience, s.socket, func() (err error) {
		if able = s.Caps().Has(imap.CapIdle); able {
			_, err = s.Select("INBOX", &imap.SelectOptions{ReadOnly: true}).Wait()
		}
		return err
	})
	if err == nil && able {
		wake()
	}
	// Each round is short enough that routers keep the connection, and that a dead one shows.
	for err == nil && able {
		err = within(ctx, maxIdle+greetingTimeout, s.socket, func() error {
			idle, err := s.Idle()
			if err != nil {
				return err
			}
			select {
			case <-s.Closed():
			case <-time.After(maxIdle):
			}
			return errors.Join(idle.Close(), idle.Wait())
		})
	}
	return err
}
