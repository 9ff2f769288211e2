package gate

import (
	"context"
	"fmt"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/contacts"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

// view is one channel under the policy of one moment.
type view struct {
	*call
	spec config.Channel
	ch   channel.Channel
	set  policy.Set
}

// view admits a caller to a channel.
func (g *Gate) view(ctx context.Context, caller Caller, action string, scope config.Scope, channelID string) (*view, error) {
	c, err := g.enter(ctx, caller, action, scope)
	if err != nil {
		return nil, err
	}
	return c.on(ctx, channelID)
}

// reach finds a channel that the agent may use.
func (c *call) reach(ctx context.Context, channelID string) (config.Channel, error) {
	if channelID == "" && len(c.agent.Channels) == 1 {
		channelID = c.agent.Channels[0]
	}
	spec, err := c.cfg.Channel(channelID)
	if err != nil {
		return spec, err
	}
	if !c.agent.Reaches(spec.ID) {
		return spec, c.refuse(ctx, hub.Entry{Channel: spec.ID}, fmt.Sprintf("agent %s may not use channel %s", c.agent.Name, spec.ID),
			"the owner can add it with `whogoes agents set "+c.agent.Name+" --channels …`")
	}
	return spec, nil
}

func (c *call) on(ctx context.Context, channelID string) (*view, error) {
	spec, err := c.reach(ctx, channelID)
	if err != nil {
		return nil, err
	}
	set, err := c.policy(ctx, spec.ID)
	if err != nil {
		return nil, err
	}
	ch, err := c.channel(c.cfg, spec)
	return &view{c, spec, ch, set}, err
}

// knownPolicy spares the hub from sending rules again. It is never used without
// asking the hub whether it still stands.
type knownPolicy struct {
	version int64
	set     policy.Set
}

func (g *Gate) currentPolicy(ctx context.Context, channelID string) (set policy.Set, paused bool, err error) {
	g.mu.Lock()
	known := g.policies[channelID]
	g.mu.Unlock()
	latest, err := g.Hub.Policy(ctx, channelID, known.version)
	if err != nil {
		return policy.Set{}, false, err
	}
	if latest.Version != known.version {
		known = knownPolicy{latest.Version, policy.NewSet(latest.Rules, latest.Passes, g.Now())}
		g.mu.Lock()
		remember(&g.policies, channelID, known)
		g.mu.Unlock()
	}
	return known.set.At(g.Now()), latest.Paused, nil
}

func (c *call) policy(ctx context.Context, channelID string) (policy.Set, error) {
	set, paused, err := c.currentPolicy(ctx, channelID)
	if paused {
		return policy.Set{}, c.refuse(ctx, hub.Entry{Channel: channelID}, "the owner has paused every agent", "nothing works until they run `whogoes resume`")
	}
	return set, err
}

func (g *Gate) channel(cfg *config.Config, spec config.Channel) (channel.Channel, error) {
	return open(g, []any{spec, cfg.Region, cfg.Me}, func() (channel.Channel, error) { return g.OpenChannel(cfg, spec) })
}

// open builds a thing once for the settings that it depends on. One whose
// settings changed stays open beside the new, since a send may still be using it.
func open[T any](g *Gate, settings any, build func() (T, error)) (T, error) {
	key := fmt.Sprintf("%#v", settings)
	g.mu.Lock()
	defer g.mu.Unlock()
	if thing, ok := g.opened[key].(T); ok {
		return thing, nil
	}
	thing, err := build()
	if err == nil {
		remember(&g.opened, key, any(thing))
	}
	return thing, err
}

// ability returns the channel as an optional interface, or says that it lacks it.
func ability[T any](v *view, what string) (T, error) {
	able, ok := v.ch.(T)
	if !ok {
		return able, fault.Unsupported.Errorf("channel %s is of type %s, which has no %s", v.spec.ID, v.spec.Type, what)
	}
	return able, nil
}

func (v *view) record(ctx context.Context, subject address.Address, outcome, detail string) error {
	return v.call.record(ctx, hub.Entry{Channel: v.spec.ID, Subject: subject, Outcome: outcome, Detail: detail})
}

// aliasReach bounds the search for the sender behind an alias.
const aliasReach = 30 * 24 * time.Hour

// subject reads a typed subject. For an alias it finds the sender behind it, if
// they wrote lately, so that their domain's rule applies. Show only its Public form.
func (v *view) subject(ctx context.Context, typed string) (address.Address, error) {
	subject, err := address.Parse(typed, v.cfg.Region)
	if err == nil && subject.Kind() == address.Name {
		subject, _ = v.spelling(ctx, subject)
	}
	if err != nil || subject.Kind() != address.Alias {
		return subject, err
	}
	for e, err := range v.ch.Envelopes(ctx, channel.Query{Chat: subject, Incoming: true, Since: v.Now().Add(-aliasReach)}) {
		if err != nil {
			return "", err
		}
		if e.Chat.Is(subject) {
			return e.Chat, nil
		}
	}
	return subject, nil
}

func (c *call) contacts() contacts.Book {
	return contacts.Book{Dir: c.cfg.ContactsDir, Region: c.cfg.Region}
}

// names looks people up in Contacts. Names are only for display, so where
// Contacts cannot be read there are simply none.
func (c *call) names(ctx context.Context, people ...address.Address) map[address.Address]string {
	names, err := c.contacts().Names(ctx, people)
	if err != nil {
		return nil
	}
	return names
}
