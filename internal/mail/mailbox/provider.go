package mailbox

import (
	"context"
	"io"
	"iter"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/mail"
)

// Provider is a mail service. Spam, trash and drafts do not exist for it;
// archived and filed mail does. It is used concurrently, also while one of its
// listings is paused.
type Provider interface {
	// Changes says what happened since a cursor that it returned earlier. It
	// may leave out mail from before since. With no cursor it only returns one.
	Changes(ctx context.Context, cursor string, since time.Time) (Changes, error)
	// List yields every page of a span, newest first. An entry may hold only
	// its ID: it is then taken from the cache or from Describe.
	List(ctx context.Context, span Span) iter.Seq2[[]Entry, error]
	// Describe returns, in any order, the entries of those ids that exist.
	Describe(ctx context.Context, ids []string) ([]Entry, error)
	// Raw opens a whole message, or fails with fault.NotFound.
	Raw(ctx context.Context, id string) (io.ReadCloser, error)
	// Probe checks that the account can be read.
	Probe(ctx context.Context) error
}

// Changes is how a mailbox has moved on. With only a Cursor, it has not.
type Changes struct {
	// Cursor is stored, so it holds no secret. It is never empty.
	Cursor string
	// Present and Gone are ids that now do and do not exist.
	Present, Gone []string
	// Complete means that Present is every message at or after since. Only then
	// may older changes be left out.
	Complete bool
	// Lost means that the old cursor is of no use, so listing starts again.
	Lost bool
}

// Span is a part of a mailbox. A provider may yield more than it asks for,
// since every entry is checked again, but never less.
type Span struct {
	// Since is inclusive and Until exclusive. Either may be zero.
	Since, Until time.Time
	// With is the author of incoming mail, or a recipient of sent mail: an
	// address or a domain, made only of letters, digits and "@*._+-".
	With address.Address
	// Sent keeps only what the account sent.
	Sent bool
	// Words must all occur. Each is made only of letters and digits, and may
	// still spell an operator, such as OR.
	Words []string
}

func (s Span) narrowed() bool { return s.With != "" || s.Sent || len(s.Words) > 0 }

// Entry is all that is kept of a message.
type Entry struct {
	// ID passes CheckID.
	ID string
	// Time is when the provider took the message, never its Date header. It is
	// zero in an entry that holds only an ID.
	Time time.Time
	// Sent means that the account really sent it, to To (Cc and Bcc too). The
	// other fields are then ignored.
	Sent bool
	To   []address.Address
	// From is empty unless the message has exactly one author.
	From  address.Address
	Trust channel.Trust
	// Doubt is in our own fixed words.
	Doubt string
}

// Received returns the entry of incoming mail, judged by the provider's verdict.
func Received(id string, at time.Time, h mail.Header, by mail.Authority) Entry {
	verdict := h.Verdict(by)
	return Entry{ID: id, Time: at, From: h.Author(), Trust: verdict.Trust, Doubt: verdict.Doubt}
}

// tidy applies the rules that every provider shares.
func (e Entry) tidy() Entry {
	e.Time = time.UnixMilli(e.Time.UnixMilli()).UTC()
	switch {
	case e.Sent && len(e.To) == 0:
		return Entry{ID: e.ID, Time: e.Time, Sent: true, Doubt: "it does not say whom it was sent to"}
	case e.Sent:
		var to []address.Address
		seen := map[address.Address]bool{}
		for _, a := range e.To {
			if a = storable(a); !seen[a] {
				seen[a], to = true, append(to, a)
			}
		}
		return Entry{ID: e.ID, Time: e.Time, Sent: true, To: to, Trust: channel.Verified}
	case e.From == "":
		return Entry{ID: e.ID, Time: e.Time, Doubt: mail.DoubtNoAuthor}
	}
	e.From, e.To = storable(e.From), nil
	return e
}

// storable hides what is not an address, since that is its sender's free text.
func storable(a address.Address) address.Address {
	if a.Kind() == address.Odd {
		return a.Public()
	}
	return a
}

func (e Entry) envelope() channel.Envelope {
	chat := e.From
	if len(e.To) > 0 {
		chat = e.To[0]
	}
	return channel.Envelope{ID: e.ID, Chat: chat, Author: e.From, FromMe: e.Sent, To: e.To, Time: e.Time, Trust: e.Trust, Doubt: e.Doubt}
}
