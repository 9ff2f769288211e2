package mailbox

import (
	"context"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
)

// atOnce is the most calls that Graph takes for one mailbox.
const atOnce = 4

// ApplyEach is channel.Manager for a provider that changes one message a call.
// It changes nothing if the action or any id is malformed.
func ApplyEach(ctx context.Context, action channel.Action, ids []string, change func(ctx context.Context, id string) error) (int, error) {
	if !slices.Contains([]channel.Action{channel.Archive, channel.Delete, channel.MarkRead, channel.MarkUnread}, action) {
		return 0, fault.Invalid.Errorf("%q is not an action; use archive, delete, markRead or markUnread", action)
	}
	for _, id := range ids {
		if err := CheckID(id); err != nil {
			return 0, err
		}
	}
	var changed atomic.Int64
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		group.Go(func() error {
			if err := failed.Err(); err != nil {
				return fault.Upstream.Errorf("stopped before every message was changed: %w", err)
			}
			// A call under way finishes though another fails, so that the count is right.
			err := change(ctx, id)
			if err == nil {
				changed.Add(1)
			}
			return err
		})
	}
	err := group.Wait()
	return int(changed.Load()), err
}
