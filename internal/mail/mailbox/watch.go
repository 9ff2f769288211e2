package mailbox

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/whogoes/whogoes/internal/channel"
)

const (
	defaultPoll = 15 * time.Second
	// lateMail is how long after its time of arrival a provider may first show a message.
	lateMail    = time.Hour
	changesPage = 100
)

// Notifier is a provider that can say when mail comes.
type Notifier interface {
	// Notify calls wake once it listens, and whenever mail may have come, until
	// it fails or ctx ends. It returns nil at once if the server cannot tell.
	Notify(ctx context.Context, wake func()) error
}

var _ channel.Watcher = (*Mailbox)(nil)

// Watch lists the latest mail at each poll or notice, and notes what is new in the cache.
func (m *Mailbox) Watch(ctx context.Context, wake func()) error {
	c, err := m.openCache(ctx)
	if err != nil {
		return err
	}
	notices := make(chan struct{}, 1)
	ctx, cancel := context.WithCancel(ctx)
	var listening sync.WaitGroup
	if notifier, ok := m.provider.(Notifier); ok {
		listening.Go(func() { listen(ctx, notifier, notices) })
	}
	defer listening.Wait()
	defer cancel()
	for {
		if err := m.look(ctx, c); ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		wake()
		select {
		case <-ctx.Done():
			return nil
		case <-notices:
		case <-time.After(cmp.Or(m.opts.Poll, defaultPoll)):
		}
	}
}

// listen outlasts a notifier's failures, since polling goes on, and reports any that matter.
func listen(ctx context.Context, notifier Notifier, notices chan<- struct{}) {
	notice := func() {
		select {
		case notices <- struct{}{}:
		default:
		}
	}
	for notifier.Notify(ctx, notice) != nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Minute):
		}
	}
}

func (m *Mailbox) look(ctx context.Context, c *cache) error {
	record, err := c.watching(ctx)
	if err != nil {
		return err
	}
	now := time.Now()
	since := now.Add(-lateMail)
	if record.looked != 0 {
		since = time.UnixMilli(max(min(record.looked, now.UnixMilli())-lateMail.Milliseconds(), now.Add(-channel.CatchUpReach).UnixMilli()))
	}
	var listed []Entry
	for e, err := range m.entries(ctx, Span{Since: since}) {
		if err != nil {
			return err
		}
		listed = append(listed, e)
	}
	return c.note(ctx, record, listed, since, now)
}

// bookmark is a channel.Position.
type bookmark struct {
	Era string `json:"e"`
	Seq int64  `json:"s"`
	// Newest is the latest time passed, and Floor one up to which nothing is news.
	Newest int64 `json:"n"`
	Floor  int64 `json:"f,omitempty"`
}

func (b bookmark) position() channel.Position {
	encoded, _ := json.Marshal(b) // numbers and strings always encode
	return channel.Position(encoded)
}

// Changes reads what Watch has noted, and never calls the provider.
func (m *Mailbox) Changes(ctx context.Context, from channel.Reader) (batch channel.Batch, _ error) {
	c, err := m.openCache(ctx)
	if err != nil {
		return batch, err
	}
	record, err := c.watching(ctx)
	if err != nil {
		return batch, err
	}
	now := time.Now()
	var mark bookmark
	if json.Unmarshal([]byte(from.Position), &mark) != nil {
		return channel.Batch{Position: bookmark{Era: record.era, Seq: record.last, Newest: now.UnixMilli()}.position()}, nil //nolint:nilerr // no position means now
	}
	if mark.Era != record.era || mark.Seq < record.pruned {
		gap := channel.Gap{Since: time.UnixMilli(mark.Newest), Until: now, Cause: "a position catches up on at most 7 days, and only while the mailbox's cache is kept"}
		if mark.Era != record.era {
			mark.Floor = mark.Newest
		}
		mark.Era, mark.Seq = record.era, record.pruned
		batch.Changes = append(batch.Changes, channel.Change{Kind: channel.Missed, Gap: gap, Position: mark.position()})
	}
	arrivals, err := c.scan(ctx, `SELECT seq, `+columns+` FROM arrivals WHERE seq > ? ORDER BY seq LIMIT ?`, mark.Seq, changesPage)
	for _, a := range arrivals {
		if mark.Seq = a.seq; a.Time.UnixMilli() > mark.Floor {
			mark.Newest = max(mark.Newest, min(a.Time.UnixMilli(), now.UnixMilli()))
			batch.Changes = append(batch.Changes, channel.Change{Kind: channel.Arrived, Message: a.envelope(), Position: mark.position()})
		}
	}
	batch.Position, batch.More = mark.position(), len(arrivals) == changesPage
	return batch, err
}
