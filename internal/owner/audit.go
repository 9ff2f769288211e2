package owner

import (
	"cmp"
	"context"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
)

const (
	defaultEntries = 100
	maxEntries     = 10_000
)

// AuditQuery picks entries of the audit trail.
type AuditQuery struct {
	Since  gate.Span `json:"since,omitempty"`
	Before string    `json:"before,omitempty" jsonschema:"an entry's time, to get those before it"`
	Agent  string    `json:"agent,omitempty"`
	Limit  int       `json:"limit,omitempty"`
}

// Trail is entries, newest first.
type Trail struct {
	Entries   []hub.Entry `json:"entries"`
	Truncated bool        `json:"truncated"`
}

// Audit reads the audit trail. What a request was about is shown only for the
// password, because an agent sees only its own requests.
func (c *Console) Audit(ctx context.Context, by hub.Owner, q AuditQuery) (Trail, error) {
	limit := cmp.Or(q.Limit, defaultEntries)
	if limit < 0 || limit > maxEntries {
		return Trail{}, fault.Invalid.Errorf("the limit is 1 to %d at a time; for more, go on with --before", maxEntries)
	}
	query := hub.AuditQuery{Actor: q.Agent, Limit: limit + 1}
	back, err := q.Since.Duration(0)
	if err != nil {
		return Trail{}, err
	}
	if back > 0 {
		query.Since = c.Gate.Now().Add(-back)
	}
	if q.Before != "" {
		if query.Before, err = time.Parse(time.RFC3339Nano, q.Before); err != nil {
			return Trail{}, fault.Invalid.Errorf("--before takes an entry's time, such as 2026-07-20T09:00:00Z")
		}
	}
	entries, err := c.Account.Trail(ctx, by, query)
	for i, e := range entries {
		if by.Proof == hub.Unproven && e.Request != "" {
			entries[i].Detail = ""
		}
	}
	return Trail{entries[:min(len(entries), limit)], len(entries) > limit}, err
}
