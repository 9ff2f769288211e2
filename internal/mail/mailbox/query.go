package mailbox

import (
	"context"
	"iter"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/mail"
)

// maxWords keeps a provider's query short. Leaving words out only widens it.
const (
	maxWords     = 8
	maxWordBytes = 64
)

// Envelopes yields the envelopes that match, newest first.
func (m *Mailbox) Envelopes(ctx context.Context, q channel.Query) iter.Seq2[channel.Envelope, error] {
	span := Span{Since: q.Since, With: searchable(q.Chat), Words: plainWords(q.Words)}
	if q.Before != nil {
		span.Until = q.Before.Time.Add(time.Millisecond)
	}
	return func(yield func(channel.Envelope, error) bool) {
		// One who reads a chat gets a second try at the DNS, until it fails again.
		retry := q.Chat != ""
		for e, err := range m.entries(ctx, span) {
			if err == nil && retry && e.Doubt == mail.DoubtNoDNS && matches(q, e) {
				e, err = m.rejudge(ctx, e)
				retry = e.Doubt != mail.DoubtNoDNS
			}
			if err != nil {
				yield(channel.Envelope{}, err)
				return
			}
			if matches(q, e) && !yield(e.envelope(), nil) {
				return
			}
		}
	}
}

// rejudge replaces a cached verdict that may differ by now.
func (m *Mailbox) rejudge(ctx context.Context, e Entry) (Entry, error) {
	c, err := m.openCache(ctx)
	if err != nil {
		return e, err
	}
	fresh, err := m.describe(ctx, []string{e.ID})
	if err != nil || len(fresh) != 1 {
		return e, err
	}
	return fresh[0], c.remember(ctx, fresh)
}

func matches(q channel.Query, e Entry) bool {
	switch {
	case q.Incoming && e.Sent:
		return false
	case q.Before != nil && newestFirst(e, Entry{ID: q.Before.ID, Time: q.Before.Time}) <= 0:
		return false
	}
	return q.Chat == "" || slices.ContainsFunc(e.people(), func(a address.Address) bool {
		return a.Is(q.Chat) || q.Chat.Kind() == address.Domain && slices.Contains(a.Covering(), q.Chat)
	})
}

func newestFirst(a, b Entry) int {
	if order := b.Time.Compare(a.Time); order != 0 {
		return order
	}
	return strings.Compare(b.ID, a.ID)
}

// searchable returns a chat that no search syntax could misread, or else "".
// A header may spell a punycode domain in Unicode, which a search would miss.
func searchable(a address.Address) address.Address {
	odd := func(r rune) bool { return !isAlnum(r) && !strings.ContainsRune("@._+-", r) }
	if a.Host() == "" || strings.Contains(a.Host(), "xn--") || strings.ContainsFunc(strings.TrimPrefix(string(a), "*@"), odd) {
		return ""
	}
	return a
}

// plainWords keeps the words that every provider indexes as they are typed.
// One with punctuation is cut to its runs of letters and digits.
func plainWords(words []string) []string {
	var plain []string
	for _, word := range words {
		for run := range strings.FieldsFuncSeq(word, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) }) {
			if len(plain) < maxWords && len(run) <= maxWordBytes {
				plain = append(plain, run)
			}
		}
	}
	return plain
}
