package gate

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
)

const (
	// offerCursor starts the names of the rows that hold what Next last gave.
	offerCursor   = "offer/"
	defaultCursor = "default"
)

// NextQuery asks for the next events.
type NextQuery struct {
	Ack     string `json:"ack,omitempty" jsonschema:"the receipt of the events that you have dealt with; without it they come again"`
	Wait    int    `json:"wait,omitempty" jsonschema:"seconds to wait for one, by default and at most 50"`
	Channel string `json:"channel,omitempty" jsonschema:"the channel's id; by default all of the agent's"`
	Cursor  string `json:"cursor,omitempty" jsonschema:"a name for this listener, if the agent has several; a new one starts now"`
}

// News is the events after a cursor.
type News struct {
	Events  []WatchEvent   `json:"events" jsonschema:"oldest first; none if the wait ran out"`
	Receipt string         `json:"receipt,omitempty" jsonschema:"pass it as ack in the next call"`
	Errors  []ChannelError `json:"errors,omitempty" jsonschema:"channels that could not be read; their events wait for a later call"`
}

// offer is where a cursor goes when its receipt comes back.
type offer struct {
	Receipt string `json:"receipt"`
	Place   place  `json:"place"`
}

var errEnough = errors.New("enough events for one answer")

// Next is Watch for a caller that cannot stream: it waits for events, and returns
// those that there are. They come again until their receipt does, so an answer
// that never arrives loses nothing.
func (g *Gate) Next(ctx context.Context, caller Caller, q NextQuery) (News, error) {
	c, err := g.admit(ctx, caller, "watch", config.Read)
	if err != nil {
		return News{}, err
	}
	if q.Wait < 0 || q.Wait > int(MaxWait.Seconds()) {
		return News{}, fault.Invalid.Errorf("wait 1 to %.0f seconds at a time", MaxWait.Seconds())
	}
	name := cmp.Or(q.Cursor, defaultCursor)
	if err := c.redeem(ctx, name, strings.ToLower(strings.TrimSpace(q.Ack))); err != nil {
		return News{}, err
	}

	news, end := News{Events: []WatchEvent{}}, time.Now().Add(cmp.Or(time.Duration(q.Wait)*time.Second, MaxWait))
	s := &stream{Gate: g, caller: caller, query: WatchQuery{Channel: q.Channel, Cursor: name}, send: news.add}
	s.until = func() time.Time {
		if len(news.Events) > 0 {
			return time.Now()
		}
		return end
	}
	switch err := s.run(ctx, c); {
	case s.isStopped(ctx):
		return News{}, fault.Unavailable.Errorf("the gate is stopping; call again once it is back, and nothing will be lost")
	case err != nil && !errors.Is(err, errEnough):
		return News{}, err
	case len(news.Events) == 0:
		return news, g.savePlace(ctx, c.agent.Name, name, s.place)
	}
	news.Receipt = hub.NewID()
	return news, g.saveCursor(ctx, c.agent.Name, offerCursor+name, offer{news.Receipt, s.place})
}

// add keeps a channel's failure apart, since one that ended the wait would end every wait.
func (n *News) add(e WatchEvent) error {
	switch e.Event {
	case EventReady:
	case EventError:
		n.Errors = append(n.Errors, ChannelError{e.Channel, e.Error})
	default:
		n.Events = append(n.Events, e)
	}
	if len(n.Events) == defaultLimit {
		return errEnough
	}
	return nil
}

// redeem moves a cursor past the events of the last receipt. Any other receipt is
// that of a caller who missed an answer, and changes nothing.
func (c *call) redeem(ctx context.Context, name, receipt string) error {
	var last offer
	if err := c.loadCursor(ctx, c.agent.Name, offerCursor+name, &last); err != nil || receipt == "" || receipt != last.Receipt {
		return err
	}
	if err := c.savePlace(ctx, c.agent.Name, name, last.Place); err != nil {
		return err
	}
	return c.saveCursor(ctx, c.agent.Name, offerCursor+name, offer{})
}
