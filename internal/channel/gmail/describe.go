package gmail

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/mail"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
)

type metadata struct {
	ID           string
	LabelIDs     []string
	InternalDate int64 `json:",string"`
	Payload      struct{ Headers mail.Header }
}

func (s source) Describe(ctx context.Context, ids []string) ([]mailbox.Entry, error) {
	query := url.Values{
		"format": {"metadata"}, "metadataHeaders": mail.EnvelopeFields(),
		"fields": {"id,labelIds,internalDate,payload/headers"}, // or the snippet comes too
	}.Encode()
	paths := make([]string, len(ids))
	for i, id := range ids {
		paths[i] = messagePath(id) + "?" + query
	}
	bodies, err := s.getAll(ctx, paths)
	if err != nil {
		return nil, err
	}
	var entries []mailbox.Entry
	for _, body := range bodies {
		var m metadata
		if json.Unmarshal(body, &m) != nil || mailbox.CheckID(m.ID) != nil {
			return nil, errMalformed
		}
		if !slices.ContainsFunc(m.LabelIDs, hides) {
			entries = append(entries, m.entry())
		}
	}
	return entries, nil
}

// entry does not take the label SENT on trust: Gmail also gives it to incoming
// mail that claims to be from the owner. What the account sent met no check on
// its way, or passed it.
func (m metadata) entry() mailbox.Entry {
	h := m.Payload.Headers
	e := mailbox.Received(m.ID, time.UnixMilli(m.InternalDate), h, mail.Gmail)
	if slices.Contains(m.LabelIDs, "SENT") && (h.Get("Authentication-Results") == "" || e.Trust == channel.Verified) {
		e.Sent, e.To = true, h.Recipients()
	}
	return e
}
