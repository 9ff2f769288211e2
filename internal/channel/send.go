package channel

import (
	"context"

	"github.com/whogoes/whogoes/internal/address"
)

// Sender is a channel that can send.
type Sender interface {
	// Vet refuses a draft that this channel cannot send as it stands, so that
	// the owner is not asked in vain. It changes nothing.
	Vet(ctx context.Context, d Draft) error
	// Send sends once, to exactly the draft's recipients, and never retries what
	// may have gone. It fails with fault.Uncertain if any of it may have gone;
	// any other error says how much did.
	Send(ctx context.Context, d Draft) (Receipt, error)
}

// SendProber is a Sender that can tell, without sending, that it could not.
type SendProber interface {
	ProbeSend() error
}

// Draft is an outgoing message with its recipients resolved.
type Draft struct {
	To   []address.Address `json:"to"`
	Text string            `json:"text,omitempty"`
	// Marker starts every part of a text that is sent in parts.
	Marker string `json:"marker,omitempty"`
	Files  []File `json:"files,omitempty"`
	// Scratch is a private folder for copies of the text, which the caller erases
	// even after a crash. By default they go in the system's temporary folder.
	Scratch string `json:"-"`

	// The rest is mail's. Other channels refuse a draft that uses it.
	Cc      []address.Address `json:"cc,omitempty"`
	Bcc     []address.Address `json:"bcc,omitempty"`
	From    address.Address   `json:"from,omitempty"` // a verified alias
	Subject string            `json:"subject,omitempty"`
	HTML    string            `json:"html,omitempty"`
	// ReplyTo is the id of a message to thread under. Quote adds its text.
	ReplyTo string `json:"reply_to,omitempty"`
	Quote   bool   `json:"quote,omitempty"`
	// Forward is the id of a message to pass on, with every attachment.
	Forward string `json:"forward,omitempty"`
	// SaveOnly puts it in the Drafts folder and sends nothing.
	SaveOnly bool `json:"save_only,omitempty"`
}

// File is a file to send. The gate holds its bytes at Path.
type File struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	Path   string `json:"-"`
}

// Receipt is proof of a send.
type Receipt struct {
	// IDs name the sent messages, where the provider tells.
	IDs []string
}
