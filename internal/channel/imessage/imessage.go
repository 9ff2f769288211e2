// Package imessage is the channel for Apple's Messages. It reads a chat.db of
// macOS 12 or later on any OS, never writes to it, and sends through osascript.
//
// Which rows are messages, and which rows make up one message, is decided from
// who, where and when alone. Reactions, votes, added poll options and titles
// are other people's words, and appear only if released. A tapback's own text,
// earlier versions of an edit and unsent words never appear.
package imessage

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
)

// Options configure a channel.
type Options struct {
	// ID names the channel in the commands that errors suggest; by default imessage.
	ID string
	// DB and Osascript default to where macOS has them.
	DB, Osascript string
	// Region is where numbers without a country code belong.
	Region string
	// Me is the owner's confirmed addresses.
	Me []address.Address
	// Timing is how long a send waits. Zero fields have defaults.
	Timing Timing
}

// Channel is one Mac's Messages.
type Channel struct {
	opts Options
	// sending holds a token during a send, so that two cannot claim one row.
	sending chan struct{}

	mu      sync.Mutex
	current *database
	calls   int64
}

var _ interface {
	channel.Channel
	channel.Directory
	channel.Owned
	channel.Correspondents
	channel.Sender
	channel.SendProber
	channel.Watcher
	channel.Settler
	channel.Warmer
} = (*Channel)(nil)

// New returns a channel. It does no I/O.
func New(opts Options) *Channel {
	opts.ID = cmp.Or(opts.ID, "imessage")
	opts.DB = cmp.Or(expandHome(opts.DB), DefaultDB())
	opts.Osascript = cmp.Or(opts.Osascript, "/usr/bin/osascript")
	opts.Timing = opts.Timing.orDefaults()
	return &Channel{opts: opts, sending: make(chan struct{}, 1)}
}

const messagesFolder = "~/Library/Messages/"

// DefaultDB returns where macOS keeps the current user's messages.
func DefaultDB() string { return expandHome(messagesFolder + "chat.db") }

func expandHome(path string) string {
	home, err := os.UserHomeDir()
	if rest, ok := strings.CutPrefix(path, "~/"); ok && err == nil {
		return filepath.Join(home, rest)
	}
	return path
}

// Warm opens the database, which takes SQLite as long as a whole read does.
func (c *Channel) Warm(ctx context.Context) {
	if db, err := c.acquire(ctx); err == nil {
		_ = db.release() // the channel holds it too, so nothing is closed
	}
}

// Probe checks that the database can be read.
func (c *Channel) Probe(ctx context.Context) error {
	_, err := use(ctx, c, func(db *database) ([]*row, error) {
		return db.rows(ctx, 1, db.selectRows(byDate, "1 ORDER BY m.date DESC"))
	})
	return err
}

// Close releases the database once the calls in progress have ended.
func (c *Channel) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.retire()
}
