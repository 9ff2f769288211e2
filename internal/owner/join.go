package owner

import (
	"context"
	"fmt"
	"slices"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

// Membership is how a gate comes to keep its rules on a server.
type Membership interface {
	// Enrol registers the gate, saves its secrets and sets cfg.Hub. Before it turns
	// to any other hub or account than cfg's, it asks permit.
	Enrol(ctx context.Context, cfg *config.Config, j Joining, permit func() error) (Joined, error)
	// Leave forgets a former hub's secrets, and ends this process's service, which was opened on it.
	Leave(former config.Hub) error
	// Standing asks the hub how it knows this gate. It is nil for a gate that has joined none.
	Standing(ctx context.Context) (*Joined, error)
	// Embedded returns what the gate's own hub held when it joined.
	Embedded(ctx context.Context) (Former, error)
	// Embed gives the gate's own hub this password and nothing but these rules, and returns its recovery code.
	Embed(ctx context.Context, password string, kept Former) (recovery string, _ error)
	// Resign has the hub forget this gate.
	Resign(ctx context.Context, by hub.Owner) error
}

// Joining names a hub and an account on it.
type Joining struct {
	// URL can be left out to give the present hub a new token.
	URL   string `json:"url,omitempty"`
	Token string `json:"token"`
	// Name is what the hub's pages call this gate.
	Name string `json:"name"`
	// ReportKnocks counts when the gate turns to another hub, since the owner's choice was about the former one.
	ReportKnocks bool `json:"report_knocks,omitempty"`
}

// Joined is a gate's place on a hub.
type Joined struct {
	URL string `json:"url"`
	// Token is masked.
	Token     string `json:"token"`
	Gate      string `json:"gate"`
	Confirmed bool   `json:"confirmed"`
	// Moved means that the gate used another hub or account until now.
	Moved bool `json:"moved,omitempty"`
}

// Join turns the gate to a hub, which takes the password that has guarded it so
// far. Only a new token for the same account on the same hub takes none, since
// without one that hub could not check it.
func (c *Console) Join(ctx context.Context, by hub.Owner, j Joining) (done Joined, err error) {
	var former config.Hub
	if err := c.Home.Update(func(cfg *config.Config) error {
		former = cfg.Hub
		done, err = c.Membership.Enrol(ctx, cfg, j, func() error {
			_, err := c.Permit(ctx, by, Act{What: "joining another hub"})
			return err
		})
		return err
	}); err != nil || !done.Moved {
		return done, err
	}
	// Nothing could run them any more, and their drafts would stay for good.
	if err := c.denyAll(ctx, by, func(hub.Request) bool { return true }); err != nil {
		c.Gate.Log.Warn("what waits on the former hub is left to expire", "error", err)
	}
	return done, c.Membership.Leave(former)
}

// Former is what a gate's own hub holds.
type Former struct {
	Rules []policy.Rule
	// Exceptions counts the passes and grants.
	Exceptions int
	Paused     bool
}

// rulesAtOnce keeps a call well under a hub's limit.
const rulesAtOnce = 1000

// ImportEmbedded copies the rules of the gate's own hub to the one that it has
// joined. Like any import it never lifts a block, or undoes a later decision.
func (c *Console) ImportEmbedded(ctx context.Context, by hub.Owner, _ struct{}) (RulesImported, error) {
	done := RulesImported{Held: []HeldRule{}, Skipped: []Skipped{}, Warnings: []string{}}
	cfg, err := c.Home.Load()
	if err != nil {
		return done, err
	}
	if !cfg.Hub.Joined() {
		return done, fault.Config.Errorf("this gate has joined no hub; first run `whogoes init --api-url URL --token READ_TOKEN`")
	}
	if err := by.Require(hub.Fresh, "importing"); err != nil {
		return done, err
	}
	by.Via = importDoor
	former, err := c.Membership.Embedded(ctx)
	if err != nil {
		return done, err
	}
	var allows, blocks []policy.Rule
	for _, spec := range cfg.Channels {
		theirs := ForeignRules{Channel: spec.ID}
		for _, r := range former.Rules {
			if r.Channel == spec.ID {
				theirs.Rules = append(theirs.Rules, ForeignRule{Rule: r})
			}
		}
		news, err := c.undecided(ctx, by, theirs, &done)
		if err != nil {
			return done, err
		}
		for _, r := range news {
			if r.Status == policy.Approved {
				allows = append(allows, r.Rule)
			} else {
				blocks = append(blocks, r.Rule)
			}
		}
	}
	// The narrower first, so that a copy that breaks off never leaves a domain allowed without its exceptions.
	slices.SortStableFunc(allows, func(a, b policy.Rule) int { return len(b.Subject.Covering()) - len(a.Subject.Covering()) })
	for batch := range slices.Chunk(slices.Concat(blocks, allows), rulesAtOnce) {
		if _, err := c.Account.SetRules(ctx, by, batch...); err != nil {
			return done, err
		}
	}
	done.Allowed, done.Blocked = len(allows), len(blocks)
	if former.Exceptions > 0 {
		done.Warnings = append(done.Warnings, fmt.Sprintf("Standing grants, leave to write and single released messages do not move (%d in all); agents will ask again.", former.Exceptions))
	}
	if former.Paused {
		done.Warnings = append(done.Warnings, "This gate was paused, and a pause does not move. `whogoes pause` now stops every gate of the account.")
	}
	return done, nil
}
