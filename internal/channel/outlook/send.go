package outlook

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
	"github.com/whogoes/whogoes/internal/provider"
)

// maxAtOnce is the most that fits, as base64, in Graph's 4 MiB request.
const maxAtOnce = 3 << 20

// Vet composes the draft and throws it away.
func (c *Channel) Vet(ctx context.Context, d channel.Draft) error {
	return c.compose(ctx, io.Discard, d)
}

// compose writes the whole message itself. Graph's own reply would go to the
// original's Reply-To, whom the gate may not have judged.
func (c *Channel) compose(ctx context.Context, w io.Writer, d channel.Draft) error {
	if d.From != "" {
		own, err := c.OwnAddresses(ctx)
		if err != nil {
			return err
		}
		if !slices.Contains(own, d.From) {
			return fault.Invalid.Errorf("%q is not an alias of this account; leave --from out, or have the alias added to it", d.From)
		}
	}
	_, err := c.Compose(ctx, w, mail.Outgoing{Draft: d, BccHeader: true}, maxMessage)
	return err
}

// Send sends a draft, or saves it. Graph names a message only if it was a draft first.
func (c *Channel) Send(ctx context.Context, d channel.Draft) (channel.Receipt, error) {
	var raw bytes.Buffer
	if err := c.compose(ctx, &raw, d); err != nil {
		return channel.Receipt{}, mailbox.NotSent(err)
	}
	if !d.SaveOnly && raw.Len() <= maxAtOnce {
		return channel.Receipt{}, mailbox.NotSent(c.graph.call(ctx, postMIME("/me/sendMail", raw.Bytes()), nil))
	}
	id, err := c.saveDraft(ctx, raw.Bytes())
	switch {
	case d.SaveOnly:
	case fault.KindOf(err) == fault.Uncertain:
		err = fault.Upstream.Errorf("Outlook did not confirm the draft that a big mail needs, so one may be left in Drafts; try again")
	case err == nil:
		err = c.graph.call(ctx, provider.Request{Method: http.MethodPost, Path: messagePath(id) + "/send"}, nil)
		if fault.KindOf(err) == fault.Uncertain {
			return channel.Receipt{}, err
		}
	}
	if err != nil {
		return channel.Receipt{}, mailbox.NotSent(c.discard(ctx, id, err))
	}
	return channel.Receipt{IDs: []string{id}}, nil
}

func postMIME(path string, raw []byte) provider.Request {
	return provider.Request{
		Method: http.MethodPost, Path: path, Header: http.Header{"Content-Type": {"text/plain"}},
		Body: base64.StdEncoding.AppendEncode(nil, raw), Timeout: bigTimeout,
	}
}

// saveDraft returns the draft's id once there is one, also with an error.
func (c *Channel) saveDraft(ctx context.Context, raw []byte) (id string, err error) {
	var files []file
	if len(raw) > maxAtOnce {
		if raw, files, err = detach(raw); err != nil {
			return "", err
		}
	}
	if len(raw) > maxAtOnce {
		return "", fault.TooLarge.Errorf("Outlook takes 3 MB of text in one mail; send the rest as a file")
	}
	var draft struct{ ID string }
	if err := c.graph.call(ctx, postMIME("/me/messages", raw), &draft); err != nil {
		return "", err
	}
	for _, f := range files {
		if err := c.attach(ctx, draft.ID, f); err != nil {
			return draft.ID, err
		}
	}
	return draft.ID, nil
}

// discard removes a draft that lacks a file or could not go, even if the caller has given up.
func (c *Channel) discard(ctx context.Context, id string, cause error) error {
	if id == "" {
		return cause
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	if c.graph.call(ctx, provider.Request{Method: http.MethodDelete, Path: messagePath(id), Repeatable: true}, nil) != nil {
		return fmt.Errorf("%w; an unfinished draft is left in Drafts", cause)
	}
	return cause
}
