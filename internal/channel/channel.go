// Package channel is the contract between the gate and an account's messages.
//
// A channel yields envelopes (who, where, when) apart from contents (what). The
// gate decides on the envelope and only then asks for the content. So that
// unapproved words never get out, every channel guarantees:
//
//   - Nothing in an envelope, nor how many there are, depends on what its author wrote.
//   - A content holds another message's words only if Released allows that message.
//   - An error holds no content and no secret, and has a fault.Kind.
//   - Reading stores no content and marks nothing as read.
//   - Its methods are safe for concurrent use, and opening it does no I/O.
//
// Further abilities are optional interfaces.
package channel

import (
	"context"
	"io"
	"iter"
	"time"

	"github.com/whogoes/whogoes/internal/address"
)

// Channel is one account's messages.
type Channel interface {
	// Envelopes yields the envelopes that match, newest first, and does no more
	// work than the caller consumes. The caller may use the channel meanwhile.
	Envelopes(ctx context.Context, q Query) iter.Seq2[Envelope, error]
	// Envelope finds a message by id, or fails with fault.NotFound.
	Envelope(ctx context.Context, id string) (Envelope, error)
	// Contents returns one content for each envelope, in order. A damaged
	// message is marked Unreadable and does not fail the others.
	Contents(ctx context.Context, envelopes []Envelope, released Released) ([]Content, error)
	// Attachment opens Content.Attachments[index] of a message.
	Attachment(ctx context.Context, e Envelope, index int) (Attachment, io.ReadCloser, error)
	// Probe checks that the account can be read, and says how to fix it if not.
	Probe(ctx context.Context) error
	io.Closer
}

// Released reports whether the gate lets out the words in an envelope. A
// channel asks it about each reaction, vote, poll option and title.
type Released func(Envelope) bool

// Query narrows the envelopes. Its zero value matches all.
type Query struct {
	Since time.Time
	// Chat keeps one conversation, compared by Address.Is; outgoing mail belongs
	// to that of each recipient. A Domain keeps those of all whom it covers.
	Chat address.Address
	// Incoming leaves out what the owner sent.
	Incoming bool
	// Before keeps what Envelopes yields after this envelope.
	Before *Envelope
	// Words lets the channel leave out messages that lack one of these words,
	// ignoring case. It only narrows: the gate matches again on released text.
	Words []string
}

// Trust is how sure we are that a message's author wrote it.
type Trust int

// The levels of trust. The zero value releases nothing.
const (
	Failed     Trust = iota // the check failed, or there is no single author
	Unverified              // it cannot be checked: SMS, RCS, mail with no verdict
	Verified
)

// Envelope is what may be known of a message without reading it.
type Envelope struct {
	// ID is stable, and holds only letters, digits and "_-.:=+".
	ID string
	// Chat is the conversation: a group, or the other person.
	Chat address.Address
	// Author is empty if the owner wrote it, or if nobody knows who did.
	Author address.Address
	// FromMe means that the owner's account sent it, never that it says so.
	FromMe bool
	// To is every recipient of outgoing mail, Cc and Bcc too.
	To    []address.Address
	Time  time.Time
	Trust Trust
	// Doubt tells the owner, in our own fixed words, why Trust is not Verified.
	Doubt string
	// Ref is the channel's own note of where the content is.
	Ref any
}

// Directory is a channel that can list its conversations without reading them.
type Directory interface {
	// Chats returns the conversations that keep accepts, in no order.
	Chats(ctx context.Context, keep func(address.Address) bool, released Released) ([]Chat, error)
}

// Chat is a conversation.
type Chat struct {
	Address address.Address
	// Title is a group's name, if whoever set it is known and released.
	Title   string
	Members []address.Address // of a group, without the owner
	Latest  time.Time
}

// Owned is a channel that can propose the owner's own addresses.
type Owned interface {
	OwnAddresses(ctx context.Context) ([]address.Address, error)
}

// Correspondents is a channel that knows whom the owner has written to.
type Correspondents interface {
	// WrittenTo returns people, not groups, the most recent first.
	WrittenTo(ctx context.Context, since time.Time) ([]address.Address, error)
}

// Warmer is a channel that can get ready for a call while the gate is busy with other things.
type Warmer interface {
	Warm(ctx context.Context)
}
