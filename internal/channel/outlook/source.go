package outlook

import (
	"context"
	"encoding/json"
	"io"
	"iter"
	"net/url"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
	"github.com/whogoes/whogoes/internal/provider"
)

// maxMessage is the most that Exchange can be set to take.
const maxMessage = 150 << 20

// source is Graph as a mailbox.Provider.
type source struct{ *graph }

func (s source) Probe(ctx context.Context) error {
	_, err := s.fetchAccount(ctx)
	return err
}

// Changes lists the ids in the span again, a thousand to a call. Graph's delta
// would take a call for every folder, and is bound to the span it began with.
// The cursor names the account, since a new login may be to another one.
func (s source) Changes(ctx context.Context, cursor string, since time.Time) (mailbox.Changes, error) {
	a, err := s.fetchAccount(ctx)
	if err != nil {
		return mailbox.Changes{}, err
	}
	if cursor != a.sent {
		return mailbox.Changes{Cursor: a.sent, Lost: true}, nil
	}
	found, err := collect[message](ctx, s.graph, listing(a, mailbox.Span{Since: since}, placeFields, "1000"))
	changes := mailbox.Changes{Cursor: cursor, Complete: true}
	for _, m := range found {
		if !a.hides(m) {
			changes.Present = append(changes.Present, m.ID)
		}
	}
	return changes, err
}

func (s source) List(ctx context.Context, span mailbox.Span) iter.Seq2[[]mailbox.Entry, error] {
	return func(yield func([]mailbox.Entry, error) bool) {
		a, err := s.account(ctx)
		if err != nil {
			yield(nil, err)
			return
		}
		if len(span.Words) > 0 {
			s.search(ctx, a, span, yield)
			return
		}
		for found, err := range pages[message](ctx, s.graph, listing(a, span, envelopeFields, "250")) {
			var entries []mailbox.Entry
			if err == nil {
				entries, err = s.entries(ctx, a, found)
			}
			if !yield(entries, err) || err != nil {
				return
			}
		}
	}
}

// listing covers every folder. What it orders by must come first in the filter,
// or Graph refuses it as an InefficientFilter.
func listing(a *account, span mailbox.Span, fields, top string) provider.Request {
	filter := "receivedDateTime ge " + timestamp(span.Since)
	if !span.Until.IsZero() {
		filter += " and receivedDateTime lt " + timestamp(span.Until.Add(time.Second-1))
	}
	if span.Sent || span.With.Kind() == address.Email {
		// Graph cannot filter on recipients, so this keeps all that the owner sent.
		options := []string{"parentFolderId eq " + quoted(a.sent)}
		for _, from := range append([]address.Address{span.With}, a.own...) {
			if from.Kind() == address.Email {
				options = append(options, "from/emailAddress/address eq "+quoted(string(from)))
			}
		}
		filter += " and (" + strings.Join(options, " or ") + ")"
	}
	return provider.Request{Path: "/me/messages", Query: url.Values{"$filter": {filter}, "$orderby": {"receivedDateTime desc"}, "$select": {fields}, "$top": {top}}}
}

func timestamp(t time.Time) string { return time.Unix(max(t.Unix(), 0), 0).UTC().Format(time.RFC3339) }

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func (s source) Describe(ctx context.Context, ids []string) ([]mailbox.Entry, error) {
	a, err := s.account(ctx)
	if err != nil {
		return nil, err
	}
	paths := make([]string, len(ids))
	for i, id := range ids {
		paths[i] = messagePath(id) + "?$select=" + envelopeFields
	}
	bodies, err := s.getAll(ctx, paths)
	if err != nil {
		return nil, err
	}
	var found []message
	for i, body := range bodies {
		var m message
		if body == nil {
			continue
		} else if json.Unmarshal(body, &m) != nil {
			return nil, errMalformed
		}
		m.ID = ids[i] // a message has ids of two kinds, and Graph takes either
		found = append(found, m)
	}
	return s.entries(ctx, a, found)
}

func (s source) Raw(ctx context.Context, id string) (io.ReadCloser, error) {
	stream, err := s.client.Stream(ctx, provider.Request{Path: messagePath(id) + "/$value", MaxBytes: maxMessage, Timeout: bigTimeout})
	if err = s.advise(err); fault.KindOf(err) == fault.NotFound {
		return nil, mailbox.ErrNoMessage
	} else if err != nil {
		return nil, err
	}
	return stream, nil
}
