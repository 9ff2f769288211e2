package gate

import (
	"context"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/policy"
)

// Grounds are the owner's decisions under which a turn saw what it saw. They
// hold no words. What came of the turn may be kept only while they stand.
type Grounds struct {
	Channel  string                     `json:"channel"`
	Subjects map[address.Address]ground `json:"subjects,omitempty"`
	// Passed are the messages that were released one by one, by id.
	Passed map[string]passed `json:"passed,omitempty"`
	// OpenDoor means that someone with no rule was let in by the channel's open policy.
	OpenDoor bool `json:"open_door,omitempty"`
}

type ground struct {
	Rights  policy.Rights `json:"rights"`
	Blocked bool          `json:"blocked,omitempty"`
}

type passed struct {
	Chat   address.Address `json:"chat"`
	Author address.Address `json:"author,omitempty"`
	Trust  channel.Trust   `json:"trust"`
}

// rest notes the most that a subject has been allowed.
func (gr *Grounds) rest(subject address.Address, on ground) {
	if gr.Subjects == nil {
		gr.Subjects = map[address.Address]ground{}
	}
	if known, ok := gr.Subjects[subject]; ok {
		on = ground{on.Rights.Union(known.Rights), on.Blocked && known.Blocked}
	}
	gr.Subjects[subject] = on
}

func (gr *Grounds) restOn(set policy.Set, subjects ...address.Address) {
	for _, subject := range subjects {
		if rule := set.Match(subject); subject != "" {
			gr.rest(subject, ground{rule.Rights, rule.Status == policy.Denied})
		}
	}
}

func (gr *Grounds) saw(set policy.Set, e channel.Envelope) {
	if gr.restOn(set, e.Chat, e.Author); set.Judge(e).Digest != "" {
		remember(&gr.Passed, e.ID, passed{e.Chat, e.Author, e.Trust})
	}
}

func (gr *Grounds) add(other Grounds) {
	gr.OpenDoor = gr.OpenDoor || other.OpenDoor
	for subject, on := range other.Subjects {
		gr.rest(subject, on)
	}
	for id, p := range other.Passed {
		remember(&gr.Passed, id, p)
	}
}

func (gr *Grounds) stand(cfg *config.Config, set policy.Set) bool {
	if _, exists := config.Find(cfg.Channels, gr.Channel); !exists || gr.OpenDoor && cfg.Door(gr.Channel).Policy != config.OpenToAll {
		return false
	}
	for subject, was := range gr.Subjects {
		if now := set.Match(subject); now.Rights.Union(was.Rights) != now.Rights || now.Status == policy.Denied && !was.Blocked {
			return false
		}
	}
	for id, p := range gr.Passed {
		if !set.Judge(channel.Envelope{ID: id, Chat: p.Chat, Author: p.Author, FromMe: p.Author == "", Trust: p.Trust}).Released {
			return false
		}
	}
	return true
}

// Stand reports whether nothing that grounds rest on has narrowed, expired or been removed.
func (g *Gate) Stand(ctx context.Context, gr Grounds) (bool, error) {
	cfg, err := g.Home.Load()
	if err != nil {
		return false, err
	}
	set, _, err := g.currentPolicy(ctx, gr.Channel)
	return err == nil && gr.stand(cfg, set), err
}

// witness is a channel that reports each envelope whose words it lets out,
// those of reactions, votes and poll options too.
type witness struct {
	channel.Channel
	saw func(channel.Envelope)
}

func (w witness) Contents(ctx context.Context, envelopes []channel.Envelope, released channel.Released) ([]channel.Content, error) {
	for _, e := range envelopes {
		w.saw(e)
	}
	return w.Channel.Contents(ctx, envelopes, w.of(released))
}

func (w witness) of(released channel.Released) channel.Released {
	return func(e channel.Envelope) bool {
		if !released(e) {
			return false
		}
		w.saw(e)
		return true
	}
}

// WatchGrounds calls check at once, and again whenever grounds may have fallen: a
// rule or a setting changed, something expired, or the rules cannot be read. If
// check fails it is called again soon. It returns when ctx ends.
func (g *Gate) WatchGrounds(ctx context.Context, check func() error) {
	owner := newBell()
	g.watchers.join(g, g.watchOwner, owner)
	defer g.watchers.leave(g, owner)

	type moment struct {
		cfg     *config.Config
		version int64
		paused  bool
	}
	var checked moment
	var due time.Time
	for ctx.Err() == nil && !g.watchers.closed() {
		cfg, cfgErr := g.Home.Load()
		p, err := g.Hub.Policy(ctx, "", 0)
		now, unreadable := moment{cfg, p.Version, p.Paused}, cfgErr != nil || err != nil
		if unreadable || now != checked || !due.IsZero() && !g.Now().Before(due) {
			if !unreadable {
				due, err = g.nextExpiry(ctx, cfg)
			}
			if checked = now; check() != nil || unreadable || err != nil {
				due = g.Now().Add(troubleRetry)
			}
		}
		wake := due
		if !due.IsZero() {
			// A timer stands still while the machine sleeps.
			wake = time.Now().Add(min(due.Sub(g.Now()), time.Minute))
		}
		sleep(ctx, nil, owner, wake)
	}
}

// nextExpiry is the zero time if no rule or pass will expire.
func (g *Gate) nextExpiry(ctx context.Context, cfg *config.Config) (next time.Time, _ error) {
	consider := func(at time.Time) {
		if !at.IsZero() && (next.IsZero() || at.Before(next)) {
			next = at
		}
	}
	for _, spec := range cfg.Channels {
		if spec.IsMail() {
			continue
		}
		p, err := g.Hub.Policy(ctx, spec.ID, 0)
		if err != nil {
			return next, err
		}
		for _, rule := range p.Rules {
			consider(rule.Expires)
		}
		for _, pass := range p.Passes {
			consider(pass.Expires)
		}
	}
	return next, nil
}
