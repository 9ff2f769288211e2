package channel

import (
	"context"
	"time"
)

// CatchUpReach is how far back a saved position catches up.
const CatchUpReach = 7 * 24 * time.Hour

// Watcher is a channel that tells what is new. Its store is the only queue: one
// Watch notices that something happened, and any number of readers then ask for
// the Changes after their own positions, each at its own pace.
type Watcher interface {
	// Watch calls wake once Changes is up to date, and again whenever there may
	// be more. It runs until it fails or ctx ends.
	Watch(ctx context.Context, wake func()) error
	// Changes returns the next changes. It never waits.
	Changes(ctx context.Context, from Reader) (Batch, error)
}

// Position is a place among a channel's changes. It depends on nobody's words,
// and holds across restarts.
type Position string

// Reader is where a reader stands.
type Reader struct {
	// Position is empty to start from now.
	Position Position
	// CatchingUp means that the reader has been away, and is not yet up to date.
	CatchingUp bool
	// Released says whose attachments are worth waiting for. When anyone else's
	// message appears does not depend on what is in it.
	Released Released
}

// Batch is some changes, in order.
type Batch struct {
	Changes []Change
	// Position is after all of them, and after what proved to be no change.
	Position Position
	// More means that the next batch is ready now.
	More bool
	// Due, if set, is when to ask again even without being woken.
	Due time.Time
}

// ChangeKind is what happened.
type ChangeKind int

// The kinds of change.
const (
	Arrived ChangeKind = iota
	// Edited also covers an unsend, a vote and a link's preview.
	Edited
	Reacted
	// Missed stands for changes that can no longer be told.
	Missed
)

// Change is something that happened to a message. It holds no words.
type Change struct {
	Kind    ChangeKind
	Message Envelope
	// By is the reaction or vote behind the change, if there is one.
	By *Envelope
	// Self means that the owner wrote the message to their own address.
	Self bool
	// Grown means that an edit is a link that has joined the message.
	Grown bool
	Gap   Gap
	// Position is just after this change.
	Position Position
}

// Gap is a time whose messages were not all told.
type Gap struct {
	Since, Until time.Time
	// Cause is in our own fixed words.
	Cause string
}

// Settler is a channel that may correct a message just after writing it.
type Settler interface {
	// Reread returns a message that has Arrived as it now stands, with no
	// Position, or fails with fault.NotFound. Its id may have changed.
	Reread(ctx context.Context, e Envelope) (Change, error)
}
