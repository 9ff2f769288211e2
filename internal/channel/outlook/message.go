package outlook

import (
	"bufio"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
)

const (
	placeFields    = "id,receivedDateTime,parentFolderId,isDraft"
	envelopeFields = placeFields + ",from,toRecipients,ccRecipients,bccRecipients,internetMessageHeaders"
)

type emailAddress struct {
	Address string `json:"address"`
}

type recipient struct {
	EmailAddress emailAddress `json:"emailAddress"`
}

// address is never empty, so that a recipient who is not known still counts.
func (r recipient) address() address.Address {
	if r.EmailAddress.Address == "" {
		return address.FromProvider("(unknown)", "")
	}
	return address.FromProvider(r.EmailAddress.Address, "")
}

func addressesOf(recipients []recipient) []address.Address {
	var all []address.Address
	for _, r := range recipients {
		all = append(all, r.address())
	}
	return all
}

type message struct {
	ID, ParentFolderID                        string
	ReceivedDateTime                          time.Time
	IsDraft                                   bool
	From                                      recipient
	ToRecipients, CcRecipients, BccRecipients []recipient
	InternetMessageHeaders                    mail.Header
}

func (s source) entries(ctx context.Context, a *account, found []message) ([]mailbox.Entry, error) {
	var entries []mailbox.Entry
	for _, m := range found {
		if mailbox.CheckID(m.ID) != nil || m.ReceivedDateTime.IsZero() && !m.IsDraft {
			return nil, errMalformed
		}
		if a.hides(m) {
			continue
		}
		h, err := s.header(ctx, m)
		if fault.KindOf(err) == fault.NotFound {
			continue
		} else if err != nil {
			return nil, err
		}
		e := mailbox.Received(m.ID, m.ReceivedDateTime, h, mail.Microsoft)
		if a.wrote(m) {
			e.Sent, e.To = true, addressesOf(slices.Concat(m.ToRecipients, m.CcRecipients, m.BccRecipients))
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// header returns the fields to judge a message by. Graph does not promise their
// order, so where that decides, they are read from the top of the message itself.
func (s source) header(ctx context.Context, m message) (mail.Header, error) {
	h := m.InternetMessageHeaders
	if len(valuesOf(h, "Authentication-Results")) > 1 {
		raw, err := s.Raw(ctx, m.ID)
		if err != nil {
			return nil, err
		}
		defer raw.Close()
		if h, err = mail.ReadHeader(bufio.NewReader(raw)); errors.Is(err, mail.ErrHeaderTooLarge) {
			return nil, nil // with no author, it releases nothing
		}
		return h, err
	}
	// Exchange may keep From only as a property.
	if from := m.From.address(); len(valuesOf(h, "From")) == 0 && from.Kind() == address.Email {
		h = append(slices.Clip(h), mail.Field{Name: "From", Value: string(from)})
	}
	return h, nil
}

// wrote reports whether the account sent a message. Neither its folder nor its
// From shows that alone: received mail can be filed anywhere, and can claim anything.
func (a *account) wrote(m message) bool {
	h, filed, own := m.InternetMessageHeaders, m.ParentFolderID == a.sent, slices.Contains(a.own, m.From.address())
	if len(h) == 0 {
		return filed || own // it never crossed the Internet
	}
	if via := valuesOf(h, "X-MS-Exchange-Organization-AuthAs"); len(via) > 0 {
		return own && len(via) == 1 && strings.EqualFold(via[0], "Internal")
	}
	return own && filed && len(valuesOf(h, "Received-SPF")) == 0 && !strings.Contains(h.Get("Authentication-Results"), "spf=")
}

func valuesOf(h mail.Header, name string) []string {
	var values []string
	for _, f := range h {
		if strings.EqualFold(f.Name, name) {
			values = append(values, strings.TrimSpace(f.Value))
		}
	}
	return values
}
