package gate

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

const (
	// A channel's knocks are counted at most this often, after a burst.
	countEvery = 10 * time.Second
	countBurst = 5
	// recountEvery catches what time alone changes: a knock grows old, or a rule expires.
	recountEvery = time.Hour
)

// Reporter hands a doorstep to a hub on a server.
type Reporter func(context.Context, hub.Doorstep) error

// ReportDoorsteps keeps a hub told of who knocks on each channel, by envelope
// only, for as long as the owner has that switched on. It is for the owner's
// pages, so it goes on during a pause.
func (g *Gate) ReportDoorsteps(ctx context.Context, report Reporter) {
	ctx, stopAll := context.WithCancel(ctx)
	var work sync.WaitGroup
	defer work.Wait()
	defer stopAll()
	following := map[string]context.CancelFunc{}
	g.OnChange(ctx, func() {
		cfg, err := g.Home.Load()
		if err != nil {
			return // each porter reports it
		}
		for id, stop := range following {
			if _, ok := config.Find(cfg.Channels, id); !ok || !cfg.ReportKnocks {
				stop()
				delete(following, id)
			}
		}
		for _, spec := range cfg.Channels {
			if following[spec.ID] == nil && cfg.ReportKnocks {
				ctx, stop := context.WithCancel(ctx)
				following[spec.ID] = stop
				p := &porter{Gate: g, channelID: spec.ID, tell: report, pace: rate.NewLimiter(rate.Every(countEvery), countBurst)}
				work.Go(func() { p.run(ctx) })
				work.Go(func() { p.insist(ctx, p.offerAcquaintances) })
			}
		}
	})
}

// porter reports one channel's doorsteps.
type porter struct {
	*Gate
	follower
	channelID string
	tell      Reporter
	pace      *rate.Limiter

	at channel.Position
	// set and version are the policy by which the knocks were last counted.
	set     policy.Set
	version int64
	// recountAt is zero when there is news.
	recountAt time.Time
	// told is nil unless the hub is known to hold it.
	told []hub.Knock
}

func (p *porter) run(ctx context.Context) {
	p.follower = follower{all: &p.watchers, bell: newBell()}
	defer p.leave()
	owner := newBell()
	p.watchers.join(p.Gate, p.watchOwner, owner)
	defer p.watchers.leave(p.Gate, owner)
	for ownerActed := true; ctx.Err() == nil && !p.watchers.closed(); {
		var due time.Time
		p.insist(ctx, func(ctx context.Context) (err error) {
			if ownerActed {
				err = p.noteRules(ctx)
			}
			if err == nil {
				due, err = p.step(ctx)
			}
			return err
		})
		ownerActed = sleep(ctx, p.bell, owner, due)
	}
}

// insist tries until it succeeds, ever more slowly, and logs only the first failure.
func (p *porter) insist(ctx context.Context, try func(context.Context) error) {
	for wait := troubleRetry; ctx.Err() == nil && !p.watchers.closed(); wait = min(2*wait, lastRetry) {
		err := try(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		if wait == troubleRetry {
			p.Log.Warn("cannot tell the hub who is at the door yet", "channel", p.channelID, "error", err)
		}
		sleep(ctx, nil, nil, time.Now().Add(wait))
	}
}

func (p *porter) noteRules(ctx context.Context) error {
	now, err := p.Hub.Policy(ctx, "", 0)
	if err == nil && now.Version != p.version {
		p.version, p.recountAt = now.Version, time.Time{}
	}
	return err
}

// step reads what is new, and calls the hub only if some of that is withheld.
func (p *porter) step(ctx context.Context) (due time.Time, _ error) {
	ch, err := p.currentChannel(p.channelID)
	if err != nil {
		return due, err
	}
	if source, ok := ch.(channel.Watcher); ok {
		if source != p.source {
			p.at, p.recountAt = "", time.Time{}
		}
		batch, awake, err := p.next(ctx, source, p.at, func(channel.Envelope) bool { return false })
		if !awake {
			return due, err
		}
		if p.at, due = batch.Position, batch.Due; slices.ContainsFunc(batch.Changes, p.isNews) {
			p.recountAt = time.Time{}
		}
		if batch.More {
			return time.Now(), nil
		}
	}
	if time.Now().After(p.recountAt) {
		if err := p.recount(ctx); err != nil {
			return due, err
		}
		p.recountAt = time.Now().Add(recountEvery)
	}
	if due.IsZero() || due.After(p.recountAt) {
		due = p.recountAt
	}
	return due, nil
}

func (p *porter) isNews(c channel.Change) bool {
	return c.Kind == channel.Missed || c.Kind == channel.Arrived && !c.Message.FromMe && !p.set.Released(c.Message)
}

func (p *porter) recount(ctx context.Context) error {
	if err := p.pace.Wait(ctx); err != nil {
		return err
	}
	_, v, err := p.look(ctx)
	if err != nil {
		return err
	}
	knocks, err := v.knocks(ctx)
	if err != nil {
		return err
	}
	p.set = v.set
	people := []hub.Knock{}
	for _, k := range knocks[:min(len(knocks), hub.MaxKnocks)] {
		k.Party = k.Bare()
		people = append(people, k.Knock)
	}
	if reflect.DeepEqual(people, p.told) {
		return nil
	}
	p.told = nil
	if err = p.tell(ctx, hub.Doorstep{Channel: p.channelID, People: people}); err == nil {
		p.told = people
	}
	return err
}

// offerAcquaintances reports whom the owner wrote to, if the channel has no rule
// yet. The rest of Contacts stays here.
func (p *porter) offerAcquaintances(ctx context.Context) error {
	desk, v, err := p.look(ctx)
	if err != nil || len(slices.Collect(v.set.Rules())) > 0 {
		return err
	}
	known, err := desk.Acquaintances(ctx, p.channelID)
	d := hub.Doorstep{Channel: p.channelID, WrittenTo: true}
	for _, a := range known {
		if a.WrittenTo && len(d.People) < hub.MaxKnocks {
			d.People = append(d.People, hub.Knock{Party: a.Bare()})
		}
	}
	if err != nil || len(d.People) == 0 {
		return err
	}
	return p.tell(ctx, d)
}

func (p *porter) look(ctx context.Context) (*Desk, *view, error) {
	desk, err := p.desk("whogoes")
	if err != nil {
		return nil, nil, err
	}
	v, err := desk.view(ctx, p.channelID)
	return desk, v, err
}
