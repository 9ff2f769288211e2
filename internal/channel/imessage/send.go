package imessage

import (
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
)

// route is how Messages reaches a recipient.
type route struct {
	to     address.Address
	chat   string // the GUID of an existing chat, exactly as stored
	handle string // a person's address; never set for a group
}

// Vet refuses what Messages cannot send.
func (c *Channel) Vet(ctx context.Context, d channel.Draft) error {
	_, _, err := c.plan(ctx, d)
	return err
}

func (c *Channel) plan(ctx context.Context, d channel.Draft) (route, []string, error) {
	if err := vet(d); err != nil {
		return route{}, nil, err
	}
	texts, err := split(d.Text, d.Marker)
	if err != nil {
		return route{}, nil, err
	}
	r, err := use(ctx, c, func(db *database) (route, error) { return db.route(ctx, d.To[0]) })
	return r, texts, err
}

const maxFiles = 20

func vet(d channel.Draft) error {
	switch {
	case d.SaveOnly:
		return fault.Unsupported.Errorf("Messages has no drafts, so nothing was sent; leave out --draft to send it")
	case len(d.Cc) > 0, len(d.Bcc) > 0, d.From != "", d.Subject != "", d.HTML != "", d.ReplyTo != "", d.Quote, d.Forward != "":
		return fault.Unsupported.Errorf("Messages sends only text and files; leave out the subject, cc, bcc, from, HTML, reply and forward, which are for mail")
	case len(d.To) != 1:
		return fault.Invalid.Errorf("a message has one recipient; send to each in turn, or to a group:ID from `whogoes chats`")
	case strings.TrimSpace(strings.TrimPrefix(d.Text, d.Marker)) == "" && len(d.Files) == 0:
		return fault.Invalid.Errorf("there is nothing to send; give a text or a file")
	case !utf8.ValidString(d.Text) || strings.ContainsRune(d.Text, 0):
		return fault.Invalid.Errorf("the text is not plain UTF-8; send binary data as a file")
	case len(d.Files) > maxFiles:
		return fault.TooLarge.Errorf("a message takes at most %d files; send them in several", maxFiles)
	}
	for _, f := range d.Files {
		if f.Name == "" || f.Name == "." || f.Name == ".." || strings.ContainsAny(f.Name, "/\\\x00") || len(f.Name) > 255 {
			return fault.Invalid.Errorf("a file needs a plain name of at most 255 bytes, without folders; rename it")
		}
	}
	return nil
}

// route picks the recipient's most recently used chat, an SMS one only if there is no other.
func (db *database) route(ctx context.Context, to address.Address) (route, error) {
	if to.Kind() == address.Domain {
		return route{}, fault.Invalid.Errorf("%s is a whole domain; name one person", to)
	}
	ids, err := db.chatRows(ctx, to)
	if err != nil {
		return route{}, err
	}
	r, style := route{to: to}, directStyle
	if to.Kind() == address.Group {
		style = groupStyle
	}
	var identifier string
	err = db.each(ctx, `SELECT c.guid, c.chat_identifier FROM json_each(?) list CROSS JOIN chat c ON c.ROWID = list.value WHERE c.style = ?
		ORDER BY c.style = 45 AND (c.guid LIKE 'SMS;%' OR c.guid LIKE 'RCS;%'), (SELECT max(message_date) FROM chat_message_join WHERE chat_id = c.ROWID) DESC`,
		[]any{jsonList(ids), style}, []any{&r.chat, &identifier}, func() bool { return false })
	person := to
	if r.chat != "" && style == directStyle {
		person = db.person(identifier) // an alias stands for this
	}
	if kind := person.Kind(); kind == address.Phone || kind == address.Email {
		r.handle = string(person)
	}
	if err == nil && r.chat == "" && r.handle == "" {
		err = fault.NotFound.Errorf("Messages has no conversation with %s, and can start one only with a phone number or an email address; `whogoes chats` lists them", to.Public())
	}
	return r, err
}

// Send sends the text's parts and then the files, each once the one before is confirmed.
func (c *Channel) Send(ctx context.Context, d channel.Draft) (receipt channel.Receipt, err error) {
	select {
	case c.sending <- struct{}{}:
		defer func() { <-c.sending }()
	case <-ctx.Done():
		return receipt, fault.Upstream.Errorf("stopped while another send was under way, so nothing was sent: %w", ctx.Err())
	}
	r, texts, err := c.plan(ctx, d)
	if err != nil {
		return receipt, err
	}
	// Everything is staged first, so that a bad file does not leave half a message sent.
	pieces, err := c.stage(d.Scratch, texts, d.Files)
	defer func() {
		// A leftover is reported with a failure. It cannot undo a success.
		if left := discard(pieces); err != nil {
			err = errors.Join(err, left)
		}
	}()
	if err != nil {
		return receipt, err
	}
	for i, p := range pieces {
		id, err := c.deliver(ctx, r, p)
		switch {
		case err != nil && i > 0:
			return receipt, fault.KindOf(err).Errorf("%d of %d parts were sent; of the next: %w", i, len(pieces), err)
		case err != nil:
			return receipt, err
		}
		receipt.IDs = append(receipt.IDs, id)
	}
	return receipt, nil
}
