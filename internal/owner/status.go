package owner

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/version"
)

// Serving is where the process that answers a call listens.
type Serving struct {
	Bind string `json:"bind"`
	Port int    `json:"port"`
	// Direct is the listener's own URL, and URL the one in the owner's links.
	Direct string `json:"direct"`
	URL    string `json:"url"`
}

// Own is where the gate itself is reached, which on a joined gate is not where the pages are.
func (s Serving) Own(joined *Joined) string {
	if joined != nil {
		return s.Direct
	}
	return s.URL
}

type servingKey struct{}

// WithServing marks the calls that a server takes.
func WithServing(ctx context.Context, serving func() Serving) context.Context {
	return context.WithValue(ctx, servingKey{}, serving)
}

// Overview is how a gate stands. It takes no password, so it holds no secret and no address.
type Overview struct {
	Version  string `json:"version"`
	StateDir string `json:"state_dir"`
	Region   string `json:"region"`
	Paused   bool   `json:"paused"`
	Counts   Counts `json:"counts"`
	// Serve is the settings; Serving is nil unless a server answered.
	Serve       config.Serve    `json:"serve"`
	Serving     *Serving        `json:"serving"`
	Channels    []ChannelSource `json:"channels"`
	ContactsDir string          `json:"contacts_dir,omitempty"`
	// Hub is nil unless the gate has joined one.
	Hub *Joined `json:"hub,omitempty"`
	// Notices names the ways in which the owner hears of a request.
	Notices    []string `json:"notices"`
	NoticesOff bool     `json:"notices_off"`
	// ByText means that the owner can decide by texting a notice's code. If not, WhyNotByText says why.
	ByText       bool   `json:"by_text"`
	WhyNotByText string `json:"why_not_by_text,omitempty"`
}

// Answering says in a sentence whether the owner can decide by text.
func (o Overview) Answering() string {
	if o.ByText {
		return "You can decide by texting yourself yes or no with a notice's code."
	}
	return "Answering by text is off, because " + o.WhyNotByText + "."
}

// Counts is how much a gate holds.
type Counts struct {
	Allowed int `json:"allowed"`
	Blocked int `json:"blocked"`
	Pending int `json:"pending"`
	Agents  int `json:"agents"`
}

// ChannelSource is a channel, and what on this machine it reads and runs.
type ChannelSource struct {
	ID        string `json:"id"`
	Type      string `json:"type"`
	Open      bool   `json:"open,omitempty"`
	DB        string `json:"db,omitempty"`
	Osascript string `json:"osascript,omitempty"`
}

// Overview says how the gate stands.
func (c *Console) Overview(ctx context.Context, by hub.Owner, _ struct{}) (Overview, error) {
	cfg, err := c.Home.Load()
	if err != nil {
		return Overview{}, err
	}
	o := Overview{Version: version.String(), StateDir: c.Home.Dir, Region: cfg.Region, Serve: cfg.Serve,
		ContactsDir: cfg.ContactsDir, Notices: noticeWays(cfg), NoticesOff: cfg.Notify.Off}
	if serving, ok := ctx.Value(servingKey{}).(func() Serving); ok {
		o.Serving = new(serving())
	}
	if o.Serving != nil {
		o.WhyNotByText = gate.WhyNotByText(cfg, o.Serving.URL)
	} else {
		o.WhyNotByText = cmp.Or(gate.WhyNotByText(cfg, cfg.Serve.URL), "the service is not running")
	}
	if o.WhyNotByText == "" {
		if until, err := c.Gate.ByTextLockedUntil(ctx); err != nil {
			return o, err
		} else if until.After(c.Gate.Now()) {
			o.WhyNotByText = "wrong codes have locked it until " + until.Local().Format("15:04 MST")
		}
	}
	o.ByText = o.WhyNotByText == ""
	for _, spec := range cfg.Channels {
		o.Channels = append(o.Channels, ChannelSource{spec.ID, spec.Type, spec.Open, spec.DB, spec.Osascript})
	}
	if o.Hub, err = c.Membership.Standing(ctx); err != nil {
		return o, err
	}
	standing, err := c.Account.Policy(ctx, "", 0)
	if err != nil {
		return o, err
	}
	o.Paused, o.Counts.Agents = standing.Paused, len(config.Drop(cfg.Agents, config.Local))
	rules, err := c.Account.Rules(ctx, "")
	if err != nil {
		return o, err
	}
	for _, rule := range rules {
		if rule.Status == policy.Approved {
			o.Counts.Allowed++
		} else {
			o.Counts.Blocked++
		}
	}
	open, err := c.Account.Requests(ctx, hub.RequestQuery{Open: true})
	for _, r := range open {
		// An agent can run this, and a guest's card would show it that a stranger named a tag.
		if r.Status == hub.Pending && (by.Proof != hub.Unproven || r.Card.Summoner == "") {
			o.Counts.Pending++
		}
	}
	return o, err
}

func noticeWays(cfg *config.Config) (ways []string) {
	n := cfg.Notify
	if n.Off {
		return nil
	}
	if n.Ntfy != "" {
		ways = append(ways, "ntfy")
	}
	if n.Webhook != "" {
		ways = append(ways, "a webhook")
	}
	if spec, _, _ := gate.OwnChat(cfg); gate.NoticesInOwnChat(cfg) {
		ways = append(ways, "a message to yourself on "+spec.ID)
	}
	return ways
}

// Probe is whether a channel or a capability works for the gate's own process.
type Probe struct {
	Name    string `json:"name"`
	Failure string `json:"failure,omitempty"`
	// Warning is why a channel cannot send, or what trouble lies ahead of a capability.
	Warning string `json:"warning,omitempty"`
}

// Probes is a Probe for each channel and capability, in the settings' order.
type Probes struct {
	Channels     []Probe `json:"channels"`
	Capabilities []Probe `json:"capabilities"`
}

const probeTime = 15 * time.Second

// Probes tries every channel and capability at once.
func (c *Console) Probes(ctx context.Context, _ hub.Owner, _ struct{}) (Probes, error) {
	cfg, err := c.Home.Load()
	if err != nil {
		return Probes{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	all := Probes{make([]Probe, len(cfg.Channels)), make([]Probe, len(cfg.Capabilities))}
	var probing sync.WaitGroup
	for i, spec := range cfg.Channels {
		probing.Go(func() {
			all.Channels[i] = probeOf(spec.ID, c.Gate.ProbeSend(cfg, spec), c.Gate.ProbeChannel(ctx, cfg, spec))
		})
	}
	for i, spec := range cfg.Capabilities {
		probing.Go(func() {
			warning, err := c.Gate.ProbeCapability(ctx, spec)
			all.Capabilities[i] = probeOf(spec.Name, warning, err)
		})
	}
	probing.Wait()
	return all, nil
}

func probeOf(name, warning string, err error) Probe {
	if err != nil {
		return Probe{name, err.Error(), warning}
	}
	return Probe{Name: name, Warning: warning}
}

// Act is something that a command does on its own side of the API, such as
// installing the service.
type Act struct {
	What string `json:"what"`
}

// Permit checks the password for an act, and records it.
func (c *Console) Permit(ctx context.Context, by hub.Owner, act Act) (Done, error) {
	what := fmt.Sprintf("%.64s", act.What)
	if err := by.Require(hub.Fresh, what); err != nil {
		return Done{}, err
	}
	return Done{true}, c.Account.RecordOwner(ctx, by, hub.Entry{Action: "settings", Detail: what, Outcome: hub.OK})
}
