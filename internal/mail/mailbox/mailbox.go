// Package mailbox makes a channel of a mail provider.
//
// Envelopes are cached in SQLite: ids, times, addresses, verdicts and a cursor,
// and nothing else that a sender wrote. The cache is complete from a floor in
// time up to now. Each listing brings it up to date, and lowers the floor only
// as far as its caller reads. Any number of processes may share it.
//
// A provider's search only narrows: every entry is checked again, and no listing
// has a cap. Bodies are fetched by Contents, Attachment and Compose, and never stored.
package mailbox

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
)

const (
	maxID = 512
	// chatsWindow bounds Chats: Gmail names only 300 senders a minute.
	chatsWindow = 30 * 24 * time.Hour
)

// Options configures a Mailbox.
type Options struct {
	// Dir is this channel's own folder. It is made on first use.
	Dir string
	// Basis names the settings that entries depend on, such as the server and
	// whose verdicts are trusted. The cache is emptied when it changes.
	Basis string
	// Progress, if set, hears of a listing that has to fetch envelopes, but
	// never of a search. The total grows as pages arrive, and is 0 once the
	// listing has ended, in whatever way.
	Progress func(done, total int)
	// Poll is how often Watch asks the provider: 15 seconds unless set.
	Poll time.Duration
}

// Mailbox is a channel.Channel, Directory, Correspondents and Watcher.
type Mailbox struct {
	provider Provider
	opts     Options

	mu    sync.Mutex
	cache *cache
}

// New does no I/O.
func New(p Provider, opts Options) *Mailbox { return &Mailbox{provider: p, opts: opts} }

func (m *Mailbox) openCache(ctx context.Context) (*cache, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.cache == nil {
		c, err := openCache(ctx, m.opts.Dir, m.opts.Basis)
		if err != nil {
			return nil, err
		}
		m.cache = c
	}
	return m.cache, nil
}

// Close closes the cache, and not the provider.
func (m *Mailbox) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.cache == nil {
		return nil
	}
	db := m.cache.db
	m.cache = nil
	return cacheFault(db.Close())
}

// Probe checks that the account can be read.
func (m *Mailbox) Probe(ctx context.Context) error { return m.provider.Probe(ctx) }

// CheckID refuses, as not found, an id that could be more than one segment of a path.
func CheckID(id string) error {
	odd := func(r rune) bool { return !isAlnum(r) && !strings.ContainsRune("_-.:=+", r) }
	if len(id) > maxID || strings.Trim(id, ".") == "" || strings.ContainsFunc(id, odd) {
		return fault.NotFound.Errorf("that is not an id; use one exactly as a listing gave it")
	}
	return nil
}

func isAlnum(r rune) bool {
	return r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z'
}

// ErrNoMessage is the one answer for a message that is not there.
var ErrNoMessage = fault.NotFound.Errorf("there is no message with that id; it may have been deleted")

// Envelope asks the provider, so that a deleted message is not found.
func (m *Mailbox) Envelope(ctx context.Context, id string) (channel.Envelope, error) {
	if err := CheckID(id); err != nil {
		return channel.Envelope{}, err
	}
	entries, err := m.provider.Describe(ctx, []string{id})
	if err != nil {
		return channel.Envelope{}, err
	}
	if len(entries) != 1 || entries[0].ID != id {
		return channel.Envelope{}, ErrNoMessage
	}
	return entries[0].tidy().envelope(), nil
}

// Chats returns the people of the last 30 days. Forged mail makes no chat.
func (m *Mailbox) Chats(ctx context.Context, keep func(address.Address) bool, _ channel.Released) ([]channel.Chat, error) {
	chats := map[address.Address]channel.Chat{}
	for e, err := range m.entries(ctx, Span{Since: time.Now().Add(-chatsWindow)}) {
		if err != nil {
			return nil, err
		}
		for _, a := range e.people() {
			if _, seen := chats[a]; !seen && e.Trust != channel.Failed && keep(a) {
				chats[a] = channel.Chat{Address: a, Latest: e.Time}
			}
		}
	}
	return slices.Collect(maps.Values(chats)), nil
}

// WrittenTo returns the recipients of sent mail, the most recent first.
func (m *Mailbox) WrittenTo(ctx context.Context, since time.Time) ([]address.Address, error) {
	var people []address.Address
	seen := map[address.Address]bool{}
	for e, err := range m.entries(ctx, Span{Since: since, Sent: true}) {
		if err != nil {
			return nil, err
		}
		for _, a := range e.To {
			if !seen[a] && a.Kind() == address.Email {
				seen[a], people = true, append(people, a)
			}
		}
	}
	return people, nil
}

// people returns those whose conversations hold the entry.
func (e Entry) people() []address.Address {
	if e.From != "" {
		return []address.Address{e.From}
	}
	return e.To
}
