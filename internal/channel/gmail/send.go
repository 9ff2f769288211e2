package gmail

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
	"github.com/whogoes/whogoes/internal/provider"
)

// maxUpload is Gmail's limit on an encoded message.
const maxUpload = 35 << 20

// OwnAddresses returns the addresses that the account may send as, its default first.
func (c *Channel) OwnAddresses(ctx context.Context) ([]address.Address, error) {
	var list struct {
		SendAs []struct {
			SendAsEmail, VerificationStatus string
			IsPrimary, IsDefault            bool
		}
	}
	if err := c.mail.call(ctx, provider.Request{Path: me + "/settings/sendAs"}, &list); err != nil {
		return nil, err
	}
	var own []address.Address
	for _, alias := range list.SendAs {
		switch a := address.FromProvider(alias.SendAsEmail, ""); {
		case alias.IsDefault:
			own = slices.Insert(own, 0, a)
		case alias.IsPrimary || alias.VerificationStatus == "accepted":
			own = append(own, a)
		}
	}
	if len(own) == 0 {
		return nil, errMalformed
	}
	return own, nil
}

// Vet composes the draft and throws it away.
func (c *Channel) Vet(ctx context.Context, d channel.Draft) error {
	return c.compose(ctx, io.Discard, d)
}

func (c *Channel) compose(ctx context.Context, w io.Writer, d channel.Draft) error {
	own, err := c.OwnAddresses(ctx)
	if err != nil {
		return err
	}
	// Gmail would put another From in its place, and not say so.
	if d.From != "" && !slices.Contains(own, d.From) {
		return fault.Invalid.Errorf(`%q is not a verified alias of this account; the owner can add it in Gmail's settings, under "Send mail as"`, d.From)
	}
	_, err = c.Compose(ctx, w, mail.Outgoing{Draft: d, From: own[0], BccHeader: true}, maxUpload)
	return err
}

// Send sends a draft, or saves it.
func (c *Channel) Send(ctx context.Context, d channel.Draft) (channel.Receipt, error) {
	req, err := c.upload(ctx, d)
	if err != nil {
		return channel.Receipt{}, mailbox.NotSent(err)
	}
	var made struct{ ID string }
	if err := c.mail.call(ctx, req, &made); err != nil {
		return channel.Receipt{}, mailbox.NotSent(err)
	}
	return channel.Receipt{IDs: []string{made.ID}}, nil
}

type threaded struct {
	ThreadID string `json:"threadId,omitempty"`
}

// upload builds the call: the thread as JSON, and then the message.
func (c *Channel) upload(ctx context.Context, d channel.Draft) (provider.Request, error) {
	thread, err := c.thread(ctx, d.ReplyTo)
	if err != nil {
		return provider.Request{}, err
	}
	path, about := "/messages/send", any(thread)
	if d.SaveOnly {
		path, about = "/drafts", map[string]threaded{"message": thread}
	}
	var body bytes.Buffer
	boundary := rand.Text()
	fmt.Fprintf(&body, "--%s\r\nContent-Type: application/json; charset=UTF-8\r\n\r\n", boundary)
	if err := json.NewEncoder(&body).Encode(about); err != nil {
		return provider.Request{}, err
	}
	fmt.Fprintf(&body, "\r\n--%s\r\nContent-Type: message/rfc822\r\n\r\n", boundary)
	if err := c.compose(ctx, &body, d); err != nil {
		return provider.Request{}, err
	}
	fmt.Fprintf(&body, "\r\n--%s--\r\n", boundary)
	return provider.Request{
		Method: http.MethodPost, Path: "/upload" + me + path, Query: url.Values{"uploadType": {"multipart"}},
		Header: http.Header{"Content-Type": {"multipart/related; boundary=" + boundary}},
		Body:   body.Bytes(), Cost: costSend, Timeout: bigTimeout,
	}, nil
}

func (c *Channel) thread(ctx context.Context, id string) (t threaded, err error) {
	if id == "" {
		return t, nil
	}
	if err := mailbox.CheckID(id); err != nil {
		return t, err
	}
	err = c.mail.call(ctx, provider.Request{Path: messagePath(id), Query: url.Values{"format": {"minimal"}, "fields": {"threadId"}}, Cost: costGet}, &t)
	if isMissing(err) {
		err = mailbox.ErrNoMessage
	}
	return t, err
}
