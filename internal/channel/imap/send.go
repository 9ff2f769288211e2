package imap

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"

	"github.com/emersion/go-imap/v2"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail"
)

// maxFiles is more than any preset's provider takes. The server's own limit is checked when sending.
const maxFiles = 50 << 20

// Vet refuses a draft that cannot be sent, or whose original is gone.
func (c *Channel) Vet(ctx context.Context, d channel.Draft) error {
	err := c.account.vet(d)
	if id := cmp.Or(d.ReplyTo, d.Forward); err == nil && id != "" {
		_, err = c.Envelope(ctx, id)
	}
	return err
}

func (a *account) vet(d channel.Draft) error {
	if err := mail.Vet(d); err != nil {
		return err
	}
	switch {
	case d.From != "" && !slices.Contains(a.own, d.From):
		return fault.Invalid.Errorf("%s is not an address of this account; leave out --from, or ask the owner to add it as an alias", d.From)
	case sizeOfFiles(d) > maxFiles:
		return fault.TooLarge.Errorf("the files come to more than %d MB, too much for mail; send a link", maxFiles>>20)
	case a.opts.SMTP == "" && !d.SaveOnly:
		return fault.Unsupported.Errorf("this channel has no SMTP server; ask the owner to add it again with --smtp")
	}
	return nil
}

func sizeOfFiles(d channel.Draft) (size int64) {
	for _, f := range d.Files {
		size += f.Size
	}
	return size
}

// Send sends a draft and keeps a copy in Sent, or only saves it in Drafts.
func (c *Channel) Send(ctx context.Context, d channel.Draft) (channel.Receipt, error) {
	a := c.account
	if err := a.vet(d); err != nil {
		return channel.Receipt{}, err
	}
	d.From = cmp.Or(d.From, a.own[0])
	var composed bytes.Buffer
	messageID, err := c.Compose(ctx, &composed, mail.Outgoing{Draft: d}, maxMessage)
	if err != nil {
		return channel.Receipt{}, err
	}
	raw := composed.Bytes()
	if d.SaveOnly {
		_, err := a.keep(ctx, imap.MailboxAttrDrafts, d, raw, messageID)
		return channel.Receipt{}, err
	}
	if err := a.submit(ctx, d, raw); err != nil {
		return channel.Receipt{}, err
	}
	// The mail has gone, so nothing from here on may look like a reason to send it again.
	ids, err := a.keep(context.WithoutCancel(ctx), imap.MailboxAttrSent, d, raw, messageID)
	if err != nil {
		slog.WarnContext(ctx, "the mail was sent, but no copy could be put in the Sent folder", "error", err)
	}
	return channel.Receipt{IDs: ids}, nil
}

// keep puts the owner's copy, which names the Bcc, in a folder. It returns the copy's id if the server tells.
func (a *account) keep(ctx context.Context, role imap.MailboxAttr, d channel.Draft, raw []byte, messageID string) (ids []string, err error) {
	err = a.change(ctx, func(s *session) error {
		if role == imap.MailboxAttrSent && s.Caps().Has(capGmail) {
			return nil // it files what its SMTP server sends, though not at once
		}
		f, err := s.folderFor(role)
		if err != nil {
			return err
		}
		flags := []imap.Flag{imap.FlagSeen}
		if role == imap.MailboxAttrDrafts {
			flags = append(flags, imap.FlagDraft)
		} else if ids, err = s.withMessageID(f, messageID); err != nil || len(ids) > 0 {
			return err
		}
		bcc := mail.BccField(d)
		command := s.Append(f.name, int64(len(bcc)+len(raw)), &imap.AppendOptions{Flags: flags})
		_, err = io.Copy(command, io.MultiReader(bytes.NewBufferString(bcc), bytes.NewReader(raw)))
		err = errors.Join(err, command.Close())
		saved, waitErr := command.Wait()
		if err = cmp.Or(waitErr, err); err == nil && saved.UID != 0 {
			ids = []string{place{f.key, saved.UIDValidity}.id(saved.UID)}
		}
		return err
	})
	return ids, err
}

// withMessageID finds the copy that some servers file by themselves.
func (s *session) withMessageID(f folder, messageID string) (ids []string, err error) {
	if ok, err := s.open(f, f.Validity, false); !ok {
		return nil, err
	}
	found, err := s.UIDSearch(&imap.SearchCriteria{Header: []imap.SearchCriteriaHeaderField{{Key: "Message-ID", Value: messageID}}}, nil).Wait()
	if err != nil {
		return nil, err
	}
	for _, uid := range found.AllUIDs() {
		ids = append(ids, f.place().id(uid))
	}
	return ids, nil
}
