package channel

import "github.com/whogoes/whogoes/internal/address"

// Content is what a message says. The gate masks and bounds it.
type Content struct {
	Subject string
	Text    string
	// Codes are one-time codes that the provider itself marked in Text.
	Codes       []string
	Attachments []Attachment
	Reactions   []Reaction
	// Parent is the message that this one answers, if it can still be found.
	Parent   *Envelope
	Mentions []address.Address
	Edited   bool
	// Unsent means that its author took back all of it, or with Text, a part.
	Unsent     bool
	Unreadable bool
	Poll       *Poll
	Link       *Link
	// Mail is set by mail channels.
	Mail *MailHeader
}

// Attachment describes a file in a message.
type Attachment struct {
	Name string
	Type string // a MIME type, if known
	Size int64
	// Transcript is the words of an audio message.
	Transcript string
}

// Reaction is somebody's current reaction to a message.
type Reaction struct {
	Author address.Address // empty for the owner
	// Kind is love, like, dislike, laugh, emphasize, question, emoji or sticker.
	Kind  string
	Emoji string
}

// Poll is a question with options to vote for.
type Poll struct {
	Title   string
	Options []PollOption
}

// PollOption is an option with its current voters. The owner is the empty address.
type PollOption struct {
	Text   string
	Voters []address.Address
}

// Link is a link's preview.
type Link struct {
	URL, Title, Summary, Site string
}

// MailHeader is who else a mail names, which decides where a reply goes.
type MailHeader struct {
	To, Cc, ReplyTo []address.Address
}
