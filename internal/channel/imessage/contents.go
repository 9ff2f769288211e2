package imessage

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/whogoes/whogoes/internal/channel"
)

// Contents reads messages that the gate has decided on.
func (c *Channel) Contents(ctx context.Context, envelopes []channel.Envelope, released channel.Released) ([]channel.Content, error) {
	if len(envelopes) == 0 {
		return nil, nil
	}
	return use(ctx, c, func(db *database) (contents []channel.Content, err error) {
		heads := make([]*row, len(envelopes))
		for i, e := range envelopes {
			if heads[i], err = db.rowOf(ctx, e); err != nil {
				return nil, err
			}
		}
		messages, err := db.assemble(ctx, heads)
		if err != nil {
			return nil, err
		}
		if err := db.addResponses(ctx, messages, released); err != nil {
			return nil, err
		}
		contents = make([]channel.Content, len(messages))
		for i, m := range messages {
			if m.Parent, err = db.parent(ctx, m); err != nil {
				return nil, err
			}
			contents[i] = m.Content
		}
		return contents, nil
	})
}

// assemble reads whole messages: each head with its previews and copies.
func (db *database) assemble(ctx context.Context, heads []*row) ([]*body, error) {
	messages, err := db.bodies(ctx, heads)
	if err != nil {
		return nil, err
	}
	for _, m := range messages {
		if !m.maybePreview && !m.row.self {
			continue
		}
		links, copies, err := db.tail(ctx, m.row, m.maybePreview)
		if err != nil {
			return nil, err
		}
		further, err := db.bodies(ctx, append(links, copies...))
		if err != nil {
			return nil, err
		}
		for _, b := range further {
			m.targets = append(m.targets, b.targets...)
			repeated, err := db.repeats(ctx, b)
			if err != nil {
				return nil, err
			}
			if gone := m.Unsent && m.isEmpty(); !repeated && !gone {
				m.absorb(b)
			}
		}
	}
	return messages, nil
}

// repeats reports whether a received copy adds nothing to the notes sent around
// it. One that was edited or unsent since no longer reads like its copy.
func (db *database) repeats(ctx context.Context, received *body) (bool, error) {
	if !received.row.isCopy() {
		return false, nil
	}
	notes, err := db.notesNear(ctx, received.row, mirrorGap)
	if err != nil {
		return false, err
	}
	sent, err := db.bodies(ctx, slices.DeleteFunc(notes, (*row).isCopy))
	return slices.ContainsFunc(sent, func(b *body) bool {
		return b.Edited || b.Unsent || gist(b.Text) == gist(received.Text) && len(b.files) == len(received.files)
	}), err
}

// gist is what stays the same when Messages stores a text: it may change
// quotes, dashes, spacing and the joiners in emoji.
func gist(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r), unicode.In(r, unicode.Cf, unicode.Variation_Selector), r == objectMark:
			return -1
		case r == '‘', r == '’':
			return '\''
		case r == '“', r == '”':
			return '"'
		case r == '–', r == '—':
			return '-'
		}
		return r
	}, text)
}

func (b *body) isEmpty() bool { return b.Text == "" && len(b.files) == 0 }

// absorb adds a further row of the same message.
func (b *body) absorb(other *body) {
	switch {
	case other.Edited && other.row.isCopy(), other.Unsent && other.row.isCopy():
		b.Text = other.Text // the copy is the newer version
	case !strings.Contains(b.Text, other.Text):
		b.Text = joinParts(b.Text, other.Text)
	}
	b.Subject = cmp.Or(b.Subject, other.Subject)
	b.Link = cmp.Or(b.Link, other.Link)
	b.thread = cmp.Or(b.thread, other.thread)
	b.Codes = append(b.Codes, other.Codes...)
	b.Mentions = append(b.Mentions, other.Mentions...)
	b.Attachments = append(b.Attachments, other.Attachments...)
	b.files = append(b.files, other.files...)
	b.Edited = b.Edited || other.Edited
	b.Unsent = b.Unsent || other.Unsent
	b.Unreadable = b.Unreadable || other.Unreadable && b.isEmpty()
}

// parent finds the start of a reply's thread. A sender could name any message,
// so only one in the same conversation counts.
func (db *database) parent(ctx context.Context, m *body) (*channel.Envelope, error) {
	if m.thread == "" {
		return nil, nil
	}
	r, err := db.message(ctx, "m.guid", m.thread)
	if r == nil || !r.sameChat(m.row) {
		return nil, err
	}
	return new(r.envelope()), nil
}
