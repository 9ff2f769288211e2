package gmail

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/mail/mailbox"
	"github.com/whogoes/whogoes/internal/provider"
)

// source is Gmail as a mailbox.Provider.
type source struct{ api }

// hides reports whether a label takes a message out of the mailbox.
func hides(label string) bool {
	return label == "SPAM" || label == "TRASH" || label == "DRAFT" || label == "CHAT"
}

type profile struct{ EmailAddress, HistoryID string }

func (s source) profile(ctx context.Context) (p profile, err error) {
	err = s.call(ctx, provider.Request{Path: me + "/profile"}, &p)
	return p, err
}

func (s source) Probe(ctx context.Context) error {
	_, err := s.profile(ctx)
	return err
}

// Changes reads Gmail's history. The cursor names the account, since a new
// login may be to another one.
func (s source) Changes(ctx context.Context, cursor string, _ time.Time) (mailbox.Changes, error) {
	now, err := s.profile(ctx)
	changes := mailbox.Changes{Cursor: now.EmailAddress + " " + now.HistoryID}
	if err != nil || changes.Cursor == cursor {
		return changes, err
	}
	account, start, _ := strings.Cut(cursor, " ")
	if changes.Lost = account != now.EmailAddress; changes.Lost {
		return changes, nil
	}
	hiddenBy, latest, err := s.history(ctx, start)
	if changes.Lost = provider.StatusOf(err) == http.StatusNotFound; changes.Lost {
		return changes, nil
	}
	changes.Cursor = account + " " + latest
	for id, labels := range hiddenBy {
		if len(labels) > 0 {
			changes.Gone = append(changes.Gone, id)
		} else {
			changes.Present = append(changes.Present, id)
		}
	}
	return changes, err
}

// history returns each message that came or went, with the labels that now hide it.
func (s source) history(ctx context.Context, start string) (hiddenBy map[string][]string, latest string, err error) {
	type change struct {
		Message  struct{ ID string }
		LabelIDs []string
	}
	hiddenBy = map[string][]string{}
	query := url.Values{"startHistoryId": {start}, "maxResults": {"500"}}
	for {
		var page struct {
			History                  []struct{ MessagesAdded, MessagesDeleted, LabelsAdded, LabelsRemoved []change }
			HistoryID, NextPageToken string
		}
		if err := s.call(ctx, provider.Request{Path: me + "/history", Query: query, Cost: costHistory}, &page); err != nil {
			return nil, "", err
		}
		for _, record := range page.History {
			for _, c := range record.MessagesAdded {
				hiddenBy[c.Message.ID] = nil
			}
			for _, c := range record.LabelsRemoved {
				if id := c.Message.ID; slices.ContainsFunc(c.LabelIDs, hides) {
					hiddenBy[id] = slices.DeleteFunc(hiddenBy[id], func(label string) bool { return slices.Contains(c.LabelIDs, label) })
				}
			}
			for _, c := range record.LabelsAdded {
				for _, label := range c.LabelIDs {
					if hides(label) {
						hiddenBy[c.Message.ID] = append(hiddenBy[c.Message.ID], label)
					}
				}
			}
			for _, c := range record.MessagesDeleted {
				hiddenBy[c.Message.ID] = []string{"deleted"}
			}
		}
		if page.NextPageToken == "" {
			return hiddenBy, page.HistoryID, nil
		}
		query.Set("pageToken", page.NextPageToken)
	}
}

func (s source) List(ctx context.Context, span mailbox.Span) iter.Seq2[[]mailbox.Entry, error] {
	return func(yield func([]mailbox.Entry, error) bool) {
		query := url.Values{"q": {search(span)}, "maxResults": {"500"}, "fields": {"messages/id,nextPageToken"}}
		if span.Sent {
			query.Set("labelIds", "SENT")
		}
		for {
			var page struct {
				Messages      []struct{ ID string }
				NextPageToken string
			}
			err := s.list(ctx, provider.Request{Path: me + "/messages", Query: query, Cost: costList}, &page)
			entries := make([]mailbox.Entry, len(page.Messages))
			for i, m := range page.Messages {
				entries[i].ID = m.ID
			}
			if !yield(entries, err) || err != nil || page.NextPageToken == "" {
				return
			}
			query.Set("pageToken", page.NextPageToken)
		}
	}
}

// search gives times in seconds, since Gmail reads a date as Pacific time, and
// a second wider, since it does not say which bounds are inclusive.
func search(span mailbox.Span) string {
	var terms []string
	if since := span.Since.Unix(); since > 1 {
		terms = append(terms, fmt.Sprint("after:", since-1))
	}
	if !span.Until.IsZero() {
		terms = append(terms, fmt.Sprint("before:", span.Until.Unix()+1))
	}
	if span.With != "" {
		terms = append(terms, fmt.Sprintf(`{from:"%[1]s" to:"%[1]s" cc:"%[1]s" bcc:"%[1]s"}`, strings.TrimPrefix(string(span.With), "*@")))
	}
	for _, word := range span.Words {
		terms = append(terms, `"`+word+`"`)
	}
	return strings.Join(terms, " ")
}
