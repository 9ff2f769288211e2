package gate

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

// AttachTerminal records that an agent registers a terminal, and returns the agent's name.
func (g *Gate) AttachTerminal(ctx context.Context, caller Caller) (string, error) {
	c, err := g.enter(ctx, caller, "terminal", config.Terminal)
	if err != nil {
		return "", err
	}
	return c.agent.Name, c.record(ctx, hub.Entry{Outcome: hub.OK, Detail: "attached"})
}

// TerminalAgent returns the name of an agent that may still have a terminal, on a
// channel if one is named. A pause ends no terminal, so that it can be told to stop.
func (g *Gate) TerminalAgent(ctx context.Context, caller Caller, channelID string) (string, error) {
	c, err := g.identify(caller, "terminal")
	if err != nil {
		return "", err
	}
	if err = c.need(ctx, config.Terminal); err == nil && channelID != "" {
		_, err = c.reach(ctx, channelID)
	}
	return c.agent.Name, err
}

// Rehear reads a summons again as it is handed to a terminal, if all that allowed it still holds.
func (g *Gate) Rehear(ctx context.Context, caller Caller, o Origin) (none Heard, _ error) {
	if _, err := g.TerminalAgent(ctx, caller, o.Channel); err != nil {
		return none, err
	}
	return g.HearAgain(ctx, o)
}

// HearAgain reads a summons as it now stands, if its speaker's right still holds. One that was unsent is fault.NotFound.
func (g *Gate) HearAgain(ctx context.Context, o Origin) (none Heard, _ error) {
	if err := g.Stands(ctx, o); err != nil {
		return none, err
	}
	a, err := g.Recall(ctx, o.Channel, o.Envelope.ID)
	if err != nil {
		return none, err
	}
	h, audible, err := g.Hear(ctx, o.Channel, a)
	if !audible || o.Level.Exceeds(h.Level) {
		return none, cmp.Or(err, fault.NotFound.Errorf("it has been taken back"))
	}
	return h, nil
}

// parseChat also reads Messages' own names for chats, such as iMessage;-;+12025550100.
func parseChat(typed, region string) (address.Address, error) {
	if _, person, direct := strings.Cut(typed, ";-;"); direct {
		typed = person
	} else if strings.Contains(typed, ";+;") {
		typed = "group:" + typed
	}
	return address.Parse(typed, region)
}

// TerminalChat reads where a terminal wants to write. The owner's own chat, which
// is the default, comes back as one that may be answered; any other has no Level.
func (g *Gate) TerminalChat(ctx context.Context, caller Caller, channelID, typed string) (o Origin, _ error) {
	v, err := g.view(ctx, caller, kindReply, config.Terminal, channelID)
	if err != nil {
		return o, err
	}
	if v.spec.IsMail() {
		return o, fault.Unsupported.Errorf("channel %s is a mailbox, and terminals answer only by iMessage; use send", v.spec.ID)
	}
	o.Channel = v.spec.ID
	if typed = strings.TrimSpace(typed); typed == "" || typed == string(me) {
		o.Envelope.Chat, err = v.ownChat("")
	} else {
		o.Envelope.Chat, err = parseChat(typed, v.cfg.Region)
	}
	if v.cfg.IsMe(o.Envelope.Chat) {
		o.Owner, o.Envelope.FromMe, o.Level = true, true, policy.Full
	}
	return o, err
}

// TerminalReply is Reply with the caller's uploads, or to a chat that has summoned nobody, Send.
func (g *Gate) TerminalReply(ctx context.Context, caller Caller, name string, to Origin, text string, uploads []FileRef) (Sent, error) {
	if to.Level == "" {
		return g.Send(ctx, caller, Sending{Recipient: string(to.Envelope.Chat), Channel: to.Channel, Text: text, Files: uploads})
	}
	c, err := g.identify(caller, kindReply)
	if err == nil {
		_, err = c.reach(ctx, to.Channel)
	}
	if err != nil {
		return Sent{}, err
	}
	var files []channel.File
	for _, ref := range uploads {
		file, failure := c.uploaded(ref)
		if err = errors.Join(err, failure); failure == nil {
			defer g.erase(filepath.Base(file.Path))
		}
		files = append(files, file)
	}
	if err != nil {
		return Sent{}, err
	}
	receipt, err := g.Reply(ctx, name, to, text, files...)
	return Sent{OK: true, Channel: to.Channel, Recipient: to.Envelope.Chat.Public(), IDs: receipt.IDs}, err
}

// maxThreads is how many conversations one call returns.
const maxThreads = 20

// ThreadsQuery asks for the latest messages of one conversation, or of each.
type ThreadsQuery struct {
	Chat    string `json:"chat_id,omitempty" jsonschema:"one conversation; by default the 20 latest that may be read"`
	Channel string `json:"channel,omitempty"`
	Limit   int    `json:"limit,omitempty" jsonschema:"how many of each one's latest messages; 100 by default, 500 at most"`
}

// Threads is conversations with their messages, the latest conversation first.
type Threads struct {
	Channel   string       `json:"channel"`
	Threads   []Transcript `json:"threads"`
	Truncated bool         `json:"truncated" jsonschema:"there are more conversations; chats lists them all"`
}

// Transcript is a conversation with its latest released messages, oldest first.
type Transcript struct {
	Chat
	Messages  []Message `json:"messages"`
	Withheld  int       `json:"withheld"`
	Truncated bool      `json:"truncated" jsonschema:"there are earlier messages; read goes on from the first id, as before"`
}

// Threads is Chats and Read in one call.
func (g *Gate) Threads(ctx context.Context, caller Caller, q ThreadsQuery) (Threads, error) {
	all, err := g.Chats(ctx, caller, ChannelQuery{q.Channel})
	if err == nil {
		_, err = pageSize(q.Limit)
	}
	if err != nil {
		return Threads{}, err
	}
	chats := all.Chats
	if q.Chat != "" {
		cfg, err := g.Home.Load()
		if err != nil {
			return Threads{}, err
		}
		wanted, err := parseChat(q.Chat, cfg.Region)
		if err != nil {
			return Threads{}, err
		}
		chats = []Chat{{Sender: wanted.Public(), IsGroup: wanted.Kind() == address.Group}}
		for _, chat := range all.Chats {
			if chat.Sender.Is(wanted) {
				chats[0] = chat
			}
		}
	}
	result := Threads{all.Channel, []Transcript{}, len(chats) > maxThreads}
	for _, chat := range chats[:min(len(chats), maxThreads)] {
		read, err := g.Read(ctx, caller, ReadQuery{Sender: string(chat.Sender), Channel: all.Channel, Since: Span(longestSpan.String()), Limit: q.Limit})
		if err != nil {
			return Threads{}, err
		}
		if !chat.IsGroup {
			chat.Participants = []address.Address{chat.Sender}
		}
		result.Threads = append(result.Threads, Transcript{chat, read.Messages, read.Withheld, read.Truncated})
	}
	return result, nil
}
