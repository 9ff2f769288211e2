package gate

import (
	"context"
	"errors"
	"time"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
)

// WatchQuery says what to watch, and from where.
type WatchQuery struct {
	Channel string `json:"channel,omitempty" jsonschema:"the channel's id; by default all of the agent's"`
	Cursor  string `json:"cursor,omitempty" jsonschema:"a name under which acknowledged events are remembered; a new one starts now"`
	After   string `json:"after,omitempty" jsonschema:"the id of the last event received; it outranks the cursor"`
}

// Watch sends the caller each event as it happens, judged under the policy and
// the token of that moment. It returns nil when ctx ends or the gate closes, and
// otherwise the error of send, or the reason why the caller may no longer watch.
// Send may take as long as it likes.
func (g *Gate) Watch(ctx context.Context, caller Caller, q WatchQuery, send func(WatchEvent) error) error {
	c, err := g.admit(ctx, caller, "watch", config.Read)
	s := &stream{Gate: g, caller: caller, query: q, send: send}
	if err == nil {
		err = s.run(ctx, c)
	}
	if !s.isStopped(ctx) {
		return err
	}
	return nil
}

// stream is one listener, for as long as it listens.
type stream struct {
	*Gate
	caller Caller
	query  WatchQuery
	send   func(WatchEvent) error
	// until, if set, is asked after each round when the stream should end.
	until func() time.Time

	place       place
	news, owner bell
	followers   map[string]*follower // by channel
}

func (s *stream) isStopped(ctx context.Context) bool { return ctx.Err() != nil || s.watchers.closed() }

func (s *stream) run(ctx context.Context, c *call) (err error) {
	if err := s.watchers.openStream(c.agent.Name); err != nil {
		return err
	}
	defer s.watchers.closeStream(c.agent.Name)
	s.news, s.owner, s.followers = newBell(), newBell(), map[string]*follower{}
	s.watchers.join(s.Gate, s.watchOwner, s.owner)
	defer func() {
		s.watchers.leave(s.Gate, s.owner)
		for _, f := range s.followers {
			f.leave()
		}
	}()
	if s.place, err = c.startingPlace(ctx, s.query); err != nil {
		return err
	}
	if err := c.record(ctx, hub.Entry{Outcome: hub.OK}); err != nil {
		return err
	}
	if err := s.begin(ctx); err != nil {
		return err
	}
	for ownerActed := true; !s.isStopped(ctx); {
		due, err := s.round(ctx, ownerActed)
		if err != nil {
			return err
		}
		if s.until != nil {
			end := s.until()
			if !time.Now().Before(end) {
				return nil
			}
			due = sooner(due, end)
		}
		ownerActed = sleep(ctx, s.news, s.owner, due)
	}
	return nil
}

// sooner takes the zero time for never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// begin says ready once every channel has a position or has failed, so that all
// that comes afterwards is an event. If all fail, so does the stream.
func (s *stream) begin(ctx context.Context) error {
	for starting := true; starting; {
		views, err := s.views(ctx)
		if err != nil {
			return err
		}
		var failures []error
		starting = false
		for _, v := range views {
			if s.place.Channels[v.key()] != "" {
				continue
			}
			switch batch, awake, err := s.batch(ctx, v); {
			case err != nil:
				failures = append(failures, err)
			case awake:
				s.place.Channels[v.key()] = batch.Position
			default:
				starting = true
			}
		}
		if len(failures) > 0 && len(failures) == len(views) {
			return failures[0]
		}
		if starting {
			sleep(ctx, s.news, s.owner, time.Time{})
		}
		if s.isStopped(ctx) {
			return ctx.Err()
		}
	}
	if s.query.Cursor != "" {
		if err := s.savePlace(ctx, s.caller.name, s.query.Cursor, s.place); err != nil {
			return err
		}
	}
	return s.emit(WatchEvent{Event: EventReady})
}

// round sends one batch of each channel, and says when the next is due.
func (s *stream) round(ctx context.Context, ownerActed bool) (due time.Time, _ error) {
	views, err := s.views(ctx)
	if err != nil {
		return due, err
	}
	for _, v := range views {
		f := s.followers[v.spec.ID]
		next, err := f.retryAt, error(nil)
		if !time.Now().Before(next) {
			next, err = s.follow(ctx, v, f)
		}
		if failure, ok := errors.AsType[channelFault](err); ok && ctx.Err() == nil {
			next, err = time.Now().Add(troubleRetry), nil
			if f.retryAt = next; f.isNewTrouble(failure) {
				err = s.emit(WatchEvent{Event: EventError, Channel: v.spec.ID, Error: failure.Error(), Code: fault.KindOf(failure)})
			}
		}
		if err != nil {
			return due, err
		}
		due = sooner(due, next)
	}
	if ownerActed {
		return due, s.requests(ctx)
	}
	return due, nil
}

func (s *stream) follow(ctx context.Context, v *view, f *follower) (due time.Time, _ error) {
	batch, awake, err := s.batch(ctx, v)
	if err != nil {
		return due, channelFault{err}
	} else if !awake {
		return due, nil
	}
	if batch.Changes, err = v.withoutNotices(ctx, batch.Changes); err != nil {
		return due, channelFault{err}
	}
	isNew := s.place.Channels[v.key()] == ""
	if err := s.deliver(ctx, v.spec.ID, v.key(), batch.Changes); err != nil {
		return due, err
	}
	s.place.Channels[v.key()] = batch.Position
	if f.catchingUp = f.catchingUp && batch.More; batch.More {
		s.news.ring()
	}
	if isNew || f.trouble != "" {
		f.trouble = ""
		return batch.Due, s.emit(WatchEvent{Event: EventReady, Channel: v.spec.ID})
	}
	return batch.Due, nil
}

// emit sends an event, with the stream's place as its id.
func (s *stream) emit(e WatchEvent) (err error) {
	if e.ID, err = s.sealPlace(s.caller.name, s.place); err != nil {
		return err
	}
	return s.send(e)
}
