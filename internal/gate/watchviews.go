package gate

import (
	"context"
	"maps"
	"slices"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
)

// channelFault is a channel's failure, which the stream outlives.
type channelFault struct{ error }

func (f channelFault) Unwrap() error { return f.error }

// admitted checks the caller again. Its rate was spent on opening the stream.
func (s *stream) admitted(ctx context.Context) (*call, error) {
	c, err := s.identify(s.caller, "watch")
	if err != nil {
		return nil, err
	}
	return c, c.need(ctx, config.Read)
}

func (s *stream) viewOf(ctx context.Context, channelID string) (*view, error) {
	c, err := s.admitted(ctx)
	if err != nil {
		return nil, err
	}
	return c.on(ctx, channelID)
}

// views returns the channels to watch under the present settings, and lets go of any others.
func (s *stream) views(ctx context.Context) ([]*view, error) {
	c, err := s.admitted(ctx)
	if err != nil {
		return nil, err
	}
	ids := []string{s.query.Channel}
	if s.query.Channel == "" {
		ids = nil
		for _, spec := range c.cfg.Channels {
			if c.agent.Reaches(spec.ID) {
				ids = append(ids, spec.ID)
			}
		}
	}
	var views []*view
	for _, id := range ids {
		v, err := c.on(ctx, id)
		if err != nil {
			return nil, err
		}
		if views = append(views, v); s.followers[v.spec.ID] == nil {
			s.followers[v.spec.ID] = &follower{all: &s.watchers, bell: s.news, catchingUp: s.place.Channels[v.key()] != ""}
		}
	}
	maps.DeleteFunc(s.followers, func(id string, f *follower) bool {
		gone := !slices.ContainsFunc(views, func(v *view) bool { return v.spec.ID == id })
		if gone {
			f.leave()
		}
		return gone
	})
	if len(views) == 0 {
		_, err = c.policy(ctx, "")
	}
	return views, err
}

// key keeps a position from being given to a channel of another type.
func (v *view) key() string { return v.spec.ID + " " + v.spec.Type }

func (s *stream) batch(ctx context.Context, v *view) (_ channel.Batch, awake bool, _ error) {
	source, err := ability[channel.Watcher](v, "way to be watched")
	if err != nil {
		return channel.Batch{}, false, err
	}
	released := func(e channel.Envelope) bool { return v.set.Judge(e).Released }
	return s.followers[v.spec.ID].next(ctx, source, s.place.Channels[v.key()], released)
}
