// Package router decides who is commanding, at what level, and which responder
// is meant. It runs in the one process that serves, on every iMessage channel.
//
// # Who is heard
//
// The owner, by their own sent row in any chat and on any service. A guest, by a
// verified iMessage, with the command right, in a chat where the owner has written
// (which a direct message needs only for a tag that it names, and not under the
// open policy). Terminals take the owner or level full. One of our own sends is
// never heard, nor is a reaction, a poll or an edit.
//
// # Who is meant
//
// Tags and terminals share one namespace; package mention says what a name is.
// A text that names one responder goes to it, and one that names two goes to
// none. A text that names none is offered to each Follower. Failing that, it goes
// to the main terminal if it is in the owner's own chat or a direct message at
// level full, and any other guest's direct message goes to the channel's default
// tag. Only a terminal gets a bare attachment.
//
// The owner's own chat is first offered to Router.Intercept, and then read for
// the commands that no model sees.
//
// # What a responder does
//
// It is called from the router's loop, in the order of each channel's messages,
// and must return promptly. The feed moves on when Summon returns, so it saves
// what must outlive a crash before then, and expects to be given the last message
// again after one. It answers by Gate.Reply, which marks, defuses, caps, records,
// and obeys a pause or a narrowed right; Gate.Stands asks the same without sending,
// and Gate.OnChange says when to ask. It opens the message's files by
// Gate.SummonsFile, and speaks privately to the owner by Router.Tell.
package router

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/mention"
)

// Summons is a message for one responder. The gate has recorded its release.
type Summons struct {
	gate.Origin
	// Name is the responder that is meant, in lower case and without the @.
	Name string
	// Message has the whole text, name included, and the attachments.
	Message gate.Message
	// CatchUp means that it came while nothing was routing, or is over 15 minutes old.
	CatchUp bool
}

// Responder is a kind of agent that can be summoned.
type Responder interface {
	// Names lists the names that it answers to. Any process may ask.
	Names() []string
	// Run does its background work until ctx ends. The other methods may be called first.
	Run(ctx context.Context)
	// Summon takes a message. An error is told to the owner, so it holds no message's words.
	Summon(ctx context.Context, s Summons) error
	// Stop interrupts what one name is doing, or with "", what all are.
	Stop(name string)
}

// Doorkeeper is a responder that wants to know of a guest who named it without the right.
type Doorkeeper interface {
	// TurnedAway gets no words, and must not answer the guest. Once they have the
	// right, Router.Again routes the message anew.
	TurnedAway(ctx context.Context, name string, o gate.Origin) error
}

// Follower is a responder that may be waiting for a text that does not name it.
type Follower interface {
	// Follows returns the name that should get the text, or "". It changes nothing.
	Follows(ctx context.Context, o gate.Origin, text string) (name string)
}

// Terminals is the responder that cannot be confined.
type Terminals interface {
	Responder
	// Begin is called before any message is routed. Its ctx is that of Run.
	Begin(ctx context.Context)
	// Main returns the name that gets what names nobody, or "". InUse is false if
	// the owner has not used a terminal lately, and so expects none to answer.
	Main() (name string, inUse bool)
	// Command carries out List, or a command that names a terminal, and returns what to tell the owner.
	Command(c mention.Command) (string, error)
}

// Router routes one gate's messages. Set its exported fields before Run.
type Router struct {
	Gate *gate.Gate
	// Responders are the confined ones. Their names come before those of Terminals.
	Responders []Responder
	Terminals  Terminals
	// SetPaused stops or resumes every agent, on the owner's texted word.
	SetPaused func(ctx context.Context, paused bool) error
	// Intercept, if set, is first offered each text that is the owner's own iMessage
	// in their own chat, even during a pause. A text that it takes goes no further.
	// It has not been released, and must reach no agent.
	Intercept func(ctx context.Context, h gate.Heard) (taken bool)
	// LinkWait is how long a summons without a link waits for one. The owner's commands never wait.
	LinkWait time.Duration

	notices notices
	given   given
}

func (r *Router) all() []Responder {
	if r.Terminals == nil {
		return r.Responders
	}
	return append(slices.Clone(r.Responders), r.Terminals)
}

// Names lists every name that is taken.
func (r *Router) Names() (names []string) {
	for _, responder := range r.all() {
		names = append(names, responder.Names()...)
	}
	return names
}

// find returns nil if nobody has the name.
func (r *Router) find(name string) Responder {
	for _, responder := range r.all() {
		if slices.Contains(responder.Names(), name) {
			return responder
		}
	}
	return nil
}

// Start begins to route, and returns once no later message can be missed. Wait
// returns when ctx has ended and so has every responder.
func (r *Router) Start(ctx context.Context) (wait func()) {
	var work sync.WaitGroup
	following, begun := map[string]context.CancelFunc{}, make(chan struct{})
	followChannels := func() {
		cfg, err := r.Gate.Home.Load()
		if err != nil {
			return // each feed reports it
		}
		for id, stop := range following {
			if spec, ok := config.Find(cfg.Channels, id); !ok || spec.IsMail() {
				stop()
				delete(following, id)
			}
		}
		for _, spec := range cfg.Channels {
			if !spec.IsMail() && following[spec.ID] == nil {
				ctx, stop := context.WithCancel(ctx)
				following[spec.ID] = stop
				feed := r.Gate.Feed(ctx, spec.ID, "router")
				work.Go(func() {
					<-begun
					for a, err := range feed {
						if !r.take(ctx, spec.ID, a, err) {
							return
						}
					}
				})
			}
		}
	}
	// The cursors come first, so that a text is never missed by a terminal that has attached.
	followChannels()
	if r.Terminals != nil {
		r.Terminals.Begin(ctx)
	}
	close(begun)
	for _, responder := range r.all() {
		work.Go(func() { responder.Run(ctx) })
	}
	work.Go(func() {
		wasPaused := false
		r.Gate.OnChange(ctx, func() {
			followChannels()
			if paused, err := r.Gate.Paused(ctx); err == nil {
				if paused && !wasPaused {
					r.stopAll()
				}
				wasPaused = paused
			}
		})
	})
	// Notices outlast the responders, which may have something to say as they stop.
	telling, stopTelling := context.WithCancel(context.WithoutCancel(ctx))
	var teller sync.WaitGroup
	teller.Go(func() { r.sendNotices(telling) })
	return func() {
		work.Wait()
		stopTelling()
		teller.Wait()
	}
}

// take handles one step of a feed. It is false if the message should come again at the next start.
func (r *Router) take(ctx context.Context, channelID string, a gate.Arrival, trouble error) bool {
	if trouble != nil {
		r.Gate.Log.Warn("the router cannot follow a channel", "channel", channelID, "error", trouble)
		if _, missed := errors.AsType[*gate.Missed](trouble); missed && r.inUse() {
			r.Warn(channelID, "Some texts reached no agent: "+trouble.Error()+".")
		}
		return true
	}
	err := r.arrive(ctx, channelID, a)
	if err != nil && ctx.Err() == nil {
		r.Gate.Log.Error("cannot route a message", "channel", channelID, "error", err)
		if r.inUse() {
			r.Warn(channelID, "A message could not be read, so it reached no agent; see `whogoes logs`.")
		}
	}
	return err == nil || ctx.Err() == nil
}

// inUse reports whether the owner has anything that answers texts. If not, they hear nothing from us.
func (r *Router) inUse() bool { return len(r.Names()) > 0 }

func (r *Router) stopAll() {
	for _, responder := range r.all() {
		responder.Stop("")
	}
}
