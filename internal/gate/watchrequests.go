package gate

import (
	"context"
	"maps"
	"slices"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
)

// requestsSeen is what a listener knows of its own requests.
type requestsSeen struct {
	// Since is when the newest was made, in Unix milliseconds.
	Since int64 `json:"t"`
	// Statuses holds those that are open, or were made at Since.
	Statuses map[string]hub.Status `json:"s,omitempty"`
}

func (c *call) requestsNow(ctx context.Context) (requestsSeen, error) {
	seen := requestsSeen{Statuses: map[string]hub.Status{}}
	// The hub's own times say what is new, since its clock need not be ours.
	newest, err := c.Hub.Requests(ctx, hub.RequestQuery{Agent: c.agent.Name, Limit: 1})
	if err != nil {
		return seen, err
	}
	switch now := c.Now(); {
	case len(newest) == 0:
	case newest[0].CreatedAt.After(now.Add(hub.ClockSlack)):
		// The clock has been set back, and new requests will be older than this one.
		seen.Since = now.UnixMilli()
	default:
		seen.Since = newest[0].CreatedAt.UnixMilli() + 1
	}
	open, err := c.Hub.Requests(ctx, hub.RequestQuery{Agent: c.agent.Name, Open: true})
	for _, r := range open {
		seen.Statuses[r.ID] = r.Status
	}
	return seen, err
}

// requests sends each of the caller's requests that is new or has another status.
func (s *stream) requests(ctx context.Context) error {
	seen := &s.place.Requests
	found, err := s.requestsSince(ctx, *seen)
	if err != nil {
		return err
	}
	for _, r := range found {
		made, status := r.CreatedAt.UnixMilli(), seen.Statuses[r.ID]
		isNews := status != r.Status && (status != "" || made >= seen.Since)
		if seen.Since = max(seen.Since, made); r.Status.Ended() && made < seen.Since {
			delete(seen.Statuses, r.ID)
		} else {
			remember(&seen.Statuses, r.ID, r.Status)
		}
		if !isNews {
			continue
		}
		c, err := s.admitted(ctx)
		if err != nil {
			return err
		}
		if _, err := c.policy(ctx, ""); err != nil {
			return err
		}
		if err := s.emit(WatchEvent{Event: EventRequest, Request: new(RequestOf(r))}); err != nil {
			return err
		}
	}
	return nil
}

// requestsSince returns at least those that may have changed, oldest first.
func (s *stream) requestsSince(ctx context.Context, seen requestsSeen) (found []hub.Request, err error) {
	for limit := 8; ; limit *= 8 {
		if found, err = s.Hub.Requests(ctx, hub.RequestQuery{Agent: s.caller.name, Limit: limit}); err != nil {
			return nil, err
		}
		if len(found) < limit || found[limit-1].CreatedAt.UnixMilli() < seen.Since {
			break
		}
	}
	for _, id := range slices.Sorted(maps.Keys(seen.Statuses)) {
		if !slices.ContainsFunc(found, func(r hub.Request) bool { return r.ID == id }) {
			r, err := s.Hub.Request(ctx, id)
			if fault.KindOf(err) == fault.NotFound {
				delete(seen.Statuses, id)
				continue
			} else if err != nil {
				return nil, err
			}
			found = append(found, r)
		}
	}
	slices.SortStableFunc(found, func(a, b hub.Request) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return found, nil
}
