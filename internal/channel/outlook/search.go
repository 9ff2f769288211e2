package outlook

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
	"github.com/whogoes/whogoes/internal/provider"
)

// Graph ends a search at maxHits without saying so, and once did at fewHits.
const (
	fewHits = 250
	maxHits = 1000
)

// search halves the span until no part fills Graph's cap, so that strangers'
// hits cannot crowd out others. It reports whether to go on.
func (s source) search(ctx context.Context, a *account, span mailbox.Span, yield func([]mailbox.Entry, error) bool) bool {
	hits, err := collect[message](ctx, s.graph, provider.Request{
		Path: "/me/messages", Query: url.Values{"$search": {kql(span)}, "$select": {placeFields}, "$top": {"1000"}},
	})
	if err != nil {
		yield(nil, err)
		return false
	}
	slices.SortFunc(hits, func(a, b message) int { return b.ReceivedDateTime.Compare(a.ReceivedDateTime) })
	if len(hits) >= fewHits {
		middle := hits[len(hits)/2].ReceivedDateTime.Truncate(time.Second)
		if !middle.After(span.Since) {
			middle = middle.Add(time.Second)
		}
		if middle.After(span.Since) && (span.Until.IsZero() || middle.Before(span.Until)) {
			newer, older := span, span
			newer.Since, older.Until = middle, middle
			return s.search(ctx, a, newer, yield) && s.search(ctx, a, older, yield)
		}
	}
	if len(hits) >= maxHits {
		yield(nil, fault.TooLarge.Errorf("Outlook cannot give every match of this search; add a word"))
		return false
	}
	var entries []mailbox.Entry
	for _, m := range hits {
		if !a.hides(m) {
			entries = append(entries, mailbox.Entry{ID: m.ID})
		}
	}
	return yield(entries, nil)
}

func kql(span mailbox.Span) string {
	var terms []string
	for _, word := range span.Words {
		terms = append(terms, `\"`+word+`\"`)
	}
	if !span.Since.IsZero() {
		terms = append(terms, "received>="+timestamp(span.Since))
	}
	if !span.Until.IsZero() {
		terms = append(terms, "received<"+timestamp(span.Until.Add(time.Second-1)))
	}
	return `"` + strings.Join(terms, " AND ") + `"`
}
