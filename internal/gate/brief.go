package gate

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/hub"
)

// lateness is how long after its date a message may turn up, as when a Mac
// wakes, and still be briefed. It is also how far a first brief looks back.
const lateness = 24 * time.Hour

// Briefing asks for all that is new.
type Briefing struct {
	Ack bool `json:"ack,omitempty" jsonschema:"first acknowledge the last brief that you were given, so that it is not repeated"`
}

// Brief is all that is new on every channel since the last acknowledged brief.
type Brief struct {
	Threads   []Thread       `json:"threads" jsonschema:"readable conversations, the unanswered first"`
	Strangers []Stranger     `json:"strangers" jsonschema:"who wrote something that may not be read"`
	Errors    []ChannelError `json:"errors,omitempty" jsonschema:"channels that could not be read; their news waits for a later brief"`
	Truncated bool           `json:"truncated" jsonschema:"there is more; acknowledge this brief to get it"`
}

// Thread is a conversation's new messages, oldest first.
type Thread struct {
	Channel     string          `json:"channel"`
	Sender      address.Address `json:"sender"`
	Label       *string         `json:"label"`
	ContactName *string         `json:"contact_name"`
	Unanswered  bool            `json:"unanswered"`
	Messages    []Message       `json:"messages"`
}

// Stranger is a sender on some channel.
type Stranger struct {
	Channel string `json:"channel"`
	Sender
}

// ChannelError is why a channel is missing from an answer.
type ChannelError struct {
	Channel string `json:"channel"`
	Error   string `json:"error"`
}

// briefPosition is what an agent has had of one channel: everything dated
// before Floor, and these ids.
type briefPosition struct {
	Floor time.Time `json:"floor"`
	Seen  []string  `json:"seen"`
	// Like has the likeness of each, where ids can change.
	Like map[string]string `json:"like,omitempty"`
}

type briefCursor struct {
	Acknowledged map[string]briefPosition `json:"acknowledged"`
	Shown        map[string]briefPosition `json:"shown"`
}

// Brief gathers the news of every channel that the caller may use.
func (g *Gate) Brief(ctx context.Context, caller Caller, q Briefing) (Brief, error) {
	c, err := g.admit(ctx, caller, "brief", config.Read)
	if err != nil {
		return Brief{}, err
	}
	cursor := briefCursor{Acknowledged: map[string]briefPosition{}}
	if err := g.loadCursor(ctx, c.agent.Name, "brief", &cursor); err != nil {
		return Brief{}, err
	}
	if q.Ack {
		maps.Copy(cursor.Acknowledged, cursor.Shown)
	}
	cursor.Shown = map[string]briefPosition{}
	if err := c.record(ctx, hub.Entry{Outcome: hub.Released}); err != nil {
		return Brief{}, err
	}

	brief, left := Brief{Threads: []Thread{}, Strangers: []Stranger{}}, g.roomFor(maxLimit)
	for _, spec := range c.cfg.Channels {
		if !c.agent.Reaches(spec.ID) {
			continue
		}
		v, err := c.on(ctx, spec.ID)
		if err != nil {
			return Brief{}, err
		}
		if _, known := cursor.Acknowledged[spec.ID]; !known {
			cursor.Acknowledged[spec.ID] = briefPosition{Floor: g.Now().Add(-lateness)}
		}
		if shown, err := v.brief(ctx, cursor.Acknowledged[spec.ID], left, &brief); err != nil {
			brief.Errors = append(brief.Errors, ChannelError{spec.ID, err.Error()})
		} else {
			cursor.Shown[spec.ID] = shown
		}
	}
	rank := func(t Thread) int {
		if t.Unanswered {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(brief.Threads, func(a, b Thread) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(b.Messages[len(b.Messages)-1].Date, a.Messages[len(a.Messages)-1].Date))
	})
	return brief, g.saveCursor(ctx, c.agent.Name, "brief", cursor)
}

// brief adds one channel's news, as far as there is room, and returns the position after it.
func (v *view) brief(ctx context.Context, from briefPosition, left *room, into *Brief) (briefPosition, error) {
	started := v.Now()
	var listed []channel.Envelope
	for e, err := range v.envelopes(ctx, channel.Query{Since: from.Floor}) {
		if err != nil {
			return from, err
		}
		listed = append(listed, e)
	}
	seen := from.seenAmong(listed)
	var had, released []channel.Envelope
	var strangers hearing
	// answered is set by each chat's latest message, which comes first.
	answered, wrote := map[address.Address]bool{}, map[address.Address]bool{}
	for _, e := range listed {
		for _, chat := range append([]address.Address{e.Chat}, e.To...) {
			if _, known := answered[chat]; !known {
				answered[chat] = e.FromMe
			}
		}
		if !seen[e.ID] && v.set.Judge(e).Released {
			released = append(released, e)
			wrote[e.Chat] = wrote[e.Chat] || !e.FromMe
			continue
		}
		if had = append(had, e); !seen[e.ID] && !e.FromMe {
			strangers.add(e, false)
		}
	}
	// What the owner wrote is news only beside what someone else did.
	released = slices.DeleteFunc(released, func(e channel.Envelope) bool {
		if !wrote[e.Chat] {
			had = append(had, e)
		}
		return !wrote[e.Chat]
	})

	next := briefPosition{Floor: started.Add(-lateness), Like: map[string]string{}}
	slices.Reverse(released)
	messages, done, err := v.fill(ctx, left, released)
	if err != nil {
		return from, err
	}
	truncated := done < len(released)
	if truncated || next.Floor.Before(from.Floor) {
		next.Floor = from.Floor
	}
	for _, e := range append(had, released[:done]...) {
		if !e.Time.Before(next.Floor) {
			if next.Seen = append(next.Seen, e.ID); v.spec.Type == config.IMAP {
				next.Like[e.ID] = likeness(e)
			}
		}
	}

	into.Truncated = into.Truncated || truncated
	into.Threads = append(into.Threads, v.threads(ctx, messages, answered)...)
	for _, sender := range v.senders(ctx, strangers) {
		into.Strangers = append(into.Strangers, Stranger{v.spec.ID, sender})
	}
	return next, nil
}

func (v *view) threads(ctx context.Context, messages []opened, answered map[address.Address]bool) []Thread {
	var chats []address.Address
	byChat := map[address.Address][]opened{}
	for _, m := range messages {
		chat := m.envelope.Chat
		if byChat[chat] == nil {
			chats = append(chats, chat)
		}
		byChat[chat] = append(byChat[chat], m)
	}
	names := v.names(ctx, chats...)
	threads := make([]Thread, len(chats))
	for i, chat := range chats {
		threads[i] = Thread{v.spec.ID, chat.Public(), v.label(chat), orNull(names[chat]), !answered[chat], shown(byChat[chat])}
	}
	return threads
}
