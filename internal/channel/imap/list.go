package imap

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
)

// pageSize also keeps a command's set of UIDs inside the 8 KB that servers must take.
const pageSize = 250

// Changes compares the folders' states with those in the cursor. Arrivals need
// no further command. After a removal the mailbox is listed again, since
// plain IMAP does not say which message went.
func (a *account) Changes(ctx context.Context, cursor string, _ time.Time) (mailbox.Changes, error) {
	now := map[string]state{}
	if err := a.look(ctx, func(s *session) error {
		err := s.survey()
		clear(now)
		for _, f := range s.folders {
			if f.listed {
				now[f.key] = f.state
			}
		}
		return err
	}); err != nil {
		return mailbox.Changes{}, err
	}
	encoded, err := json.Marshal(now)
	changes := mailbox.Changes{Cursor: string(encoded)}
	if err != nil || cursor == "" {
		return changes, err
	}
	lost := mailbox.Changes{Cursor: changes.Cursor, Lost: true}
	var before map[string]state
	if json.Unmarshal([]byte(cursor), &before) != nil || len(before) != len(now) {
		return lost, nil //nolint:nilerr // starting again is the cure
	}
	for key, is := range now {
		was, arrived := before[key], is.Next-before[key].Next
		if is.Validity != was.Validity || is.Sent != was.Sent || arrived != is.Count-was.Count || arrived > pageSize {
			return lost, nil
		}
		for uid := was.Next; uid < is.Next; uid++ {
			changes.Present = append(changes.Present, place{key, is.Validity}.id(imap.UID(uid)))
		}
	}
	return changes, nil
}

// List first learns when each match arrived, since UIDs are in no order of
// time, and then fetches headers a page at a time.
func (a *account) List(ctx context.Context, span mailbox.Span) iter.Seq2[[]mailbox.Entry, error] {
	return func(yield func([]mailbox.Entry, error) bool) {
		var found []mailbox.Entry
		if err := a.look(ctx, func(s *session) (err error) {
			found, err = s.search(span)
			return err
		}); err != nil {
			yield(nil, err)
			return
		}
		slices.SortFunc(found, func(a, b mailbox.Entry) int { return b.Time.Compare(a.Time) })
		for chunk := range slices.Chunk(found, pageSize) {
			if page, err := a.page(ctx, chunk); !yield(page, err) || err != nil {
				return
			}
		}
	}
}

func (a *account) page(ctx context.Context, found []mailbox.Entry) ([]mailbox.Entry, error) {
	ids := make([]string, len(found))
	for i, e := range found {
		ids[i] = e.ID
	}
	judged, err := a.judge(ctx, ids)
	var page []mailbox.Entry
	for _, id := range ids {
		if j, ok := judged[id]; ok && j.needsDKIM {
			page = append(page, mailbox.Entry{ID: id}) // the cache may spare us the download
		} else if ok {
			page = append(page, j.Entry)
		}
	}
	return page, err
}

// search returns the ids and times of a span's messages.
func (s *session) search(span mailbox.Span) ([]mailbox.Entry, error) {
	if err := s.survey(); err != nil {
		return nil, err
	}
	var found []mailbox.Entry
	for _, f := range s.folders {
		if !f.listed || f.Count == 0 || span.Sent && !f.Sent {
			continue
		}
		if ok, err := s.open(f, f.Validity, false); err != nil {
			return nil, err
		} else if !ok {
			// Passing over it would record that it holds nothing.
			return nil, fault.Upstream.Errorf("a folder changed or would not open while it was being listed; try again")
		}
		data, err := s.UIDSearch(criteria(span, f.Sent), nil).Wait()
		if err != nil {
			return nil, err
		}
		uids := slices.Sorted(slices.Values(data.AllUIDs()))
		if len(uids) == 0 {
			continue
		}
		set := imap.UIDSetNum(uids...)
		if len(set) > pageSize {
			set = imap.UIDSet{{Start: uids[0], Stop: uids[len(uids)-1]}}
		}
		err = s.fetchEach(set, &imap.FetchOptions{UID: true, InternalDate: true}, func(m *imapclient.FetchMessageBuffer) {
			_, matches := slices.BinarySearch(uids, m.UID)
			if t := m.InternalDate; matches && !t.IsZero() && !t.Before(span.Since) && (span.Until.IsZero() || t.Before(span.Until)) {
				found = append(found, mailbox.Entry{ID: f.place().id(m.UID), Time: t})
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

func criteria(span mailbox.Span, sent bool) *imap.SearchCriteria {
	c := &imap.SearchCriteria{Text: span.Words}
	// A server compares whole days, in a time zone of its own.
	if !span.Since.IsZero() {
		c.Since = span.Since.UTC().AddDate(0, 0, -1)
	}
	if !span.Until.IsZero() {
		c.Before = span.Until.UTC().AddDate(0, 0, 2)
	}
	if span.With == "" {
		return c
	}
	with := string(span.With)
	if span.With.Kind() == address.Domain {
		with = strings.TrimPrefix(with, "*@")
	}
	in := func(field string) imap.SearchCriteria {
		return imap.SearchCriteria{Header: []imap.SearchCriteriaHeaderField{{Key: field, Value: with}}}
	}
	either := in("From")
	if sent {
		for _, field := range []string{"To", "Cc", "Bcc"} {
			either = imap.SearchCriteria{Or: [][2]imap.SearchCriteria{{either, in(field)}}}
		}
	}
	c.Header, c.Or = either.Header, either.Or
	return c
}

func (s *session) fetchEach(set imap.UIDSet, options *imap.FetchOptions, each func(*imapclient.FetchMessageBuffer)) error {
	fetch := s.Fetch(set, options)
	for m := fetch.Next(); m != nil; m = fetch.Next() {
		whole, err := m.Collect()
		if err != nil {
			return errors.Join(err, fetch.Close())
		}
		each(whole)
	}
	return fetch.Close()
}
