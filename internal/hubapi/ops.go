package hubapi

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

const (
	maxBody = 64 << 10
	// maxDraft holds the longest draft that a gate takes, with its card.
	maxDraft = 2 << 20
	maxRows  = 10_001
	// longestWait keeps clear of proxies' timeouts.
	longestWait = 25 * time.Second
)

// op is one of a joined gate's calls. It both serves its route and calls it.
type op[In, Out any] struct {
	name   string
	access Access
	run    func(context.Context, *caller, In) (Out, error)
	traits trait
}

type trait int

const (
	// repeatable calls are made again if their answer is lost.
	repeatable trait = 1 << iota
	// large calls can carry a draft, a result or many rules.
	large
)

func (o op[In, Out]) path() string { return "/api/gate/" + o.name }

func (o op[In, Out]) route() Route {
	limit := int64(maxBody)
	if o.traits&large != 0 {
		limit = maxDraft
	}
	return route(http.MethodPost, o.path(), o.access, limit, o.run)
}

func newOp[In, Out any](name string, access Access, traits trait, run func(context.Context, *caller, In) (Out, error)) op[In, Out] {
	return op[In, Out]{name, access, run, traits}
}

// act is an op with nothing to say.
func act[In any](name string, access Access, traits trait, run func(context.Context, *caller, In) error) op[In, none] {
	return newOp(name, access, traits, func(ctx context.Context, c *caller, in In) (none, error) { return none{}, run(ctx, c, in) })
}

func gateRoutes() []Route {
	return []Route{
		opAccount.route(), opJoin.route(),
		opGate.route(), opProfile.route(), opPolicy.route(), opRules.route(), opPasses.route(), opRelabel.route(), opRecord.route(),
		opFile.route(), opRequests.route(), opClaim.route(), opFinish.route(), opWait.route(), opGrants.route(), opRecover.route(), opDoorstep.route(),
		opAuthenticate.route(), opPassword.route(), opPair.route(), opSetRules.route(), opRemoveRule.route(), opDropChannel.route(), opPause.route(),
		opOpen.route(), opFind.route(), opDecide.route(), opRevoke.route(), opRecordOwner.route(), opTrail.route(),
		opRelease.route(), opResign.route(),
	}
}

type (
	none    struct{}
	joining struct {
		Name string `json:"name"`
		hub.Profile
	}
	ofChannel struct {
		Channel string `json:"channel"`
		// Have is the version of the policy that the gate holds.
		Have int64 `json:"have,omitempty"`
	}
	ofSubject struct {
		Channel string          `json:"channel"`
		Subject address.Address `json:"subject"`
	}
	relabelling struct {
		ofSubject
		Agent string `json:"agent"`
		Label string `json:"label"`
	}
	releasing struct {
		ofSubject
		Message string `json:"message"`
		Digest  string `json:"digest"`
	}
	ofRequest struct {
		ID   string `json:"id"`
		Hash string `json:"hash,omitempty"`
	}
	finishing struct {
		ID string `json:"id"`
		hub.Outcome
	}
	deciding struct {
		ID string `json:"id"`
		hub.Decision
	}
	waiting struct {
		Seen int64 `json:"seen"`
	}
	ruling struct {
		Rules []policy.Rule `json:"rules"`
	}
	pausing struct {
		Paused bool `json:"paused"`
	}
	revoking struct {
		Grants []string `json:"grants"`
	}
	newPassword struct {
		Password     string `json:"password"`
		RecoveryCode string `json:"recovery_code,omitempty"`
	}
)

// What the read token alone can do.
var (
	opAccount = newOp("account", ForJoiners, repeatable, func(_ context.Context, c *caller, _ none) (string, error) { return c.account.ID(), nil })
	opJoin    = newOp("join", ForJoiners, repeatable, func(ctx context.Context, c *caller, in joining) (hub.Gate, error) {
		joined, err := c.account.Join(ctx, c.request.Header.Get(GateHeader), in.Name, in.Profile)
		if err != nil {
			return hub.Gate{}, err
		}
		return joined.Gate(), nil
	})
)

// What a gate does for its agents.
var (
	opGate    = newOp("self", ForGates, repeatable, func(_ context.Context, c *caller, _ none) (hub.Gate, error) { return c.account.Gate(), nil })
	opProfile = act("profile", ForGates, repeatable, func(ctx context.Context, c *caller, p hub.Profile) error { return c.account.SetProfile(ctx, p) })
	opPolicy  = newOp("policy", ForGates, repeatable, func(ctx context.Context, c *caller, in ofChannel) (hub.Policy, error) {
		return c.account.Policy(ctx, in.Channel, in.Have)
	})
	opRules = newOp("rules", ForGates, repeatable, func(ctx context.Context, c *caller, in ofChannel) ([]policy.Rule, error) {
		return c.account.Rules(ctx, in.Channel)
	})
	opPasses = newOp("passes", ForGates, repeatable, func(ctx context.Context, c *caller, in ofChannel) ([]policy.Pass, error) {
		return c.account.Passes(ctx, in.Channel)
	})
	opRelabel = newOp("label", ForGates, repeatable, func(ctx context.Context, c *caller, in relabelling) (policy.Rule, error) {
		return c.account.Relabel(ctx, in.Agent, in.Channel, in.Subject, in.Label)
	})
	// An entry written twice is better than a refusal whenever a replica stops.
	opRecord = act("record", ForGates, repeatable, func(ctx context.Context, c *caller, e hub.Entry) error { return c.account.Record(ctx, e) })
	opFile   = newOp("file", ForGates, repeatable|large, func(ctx context.Context, c *caller, f hub.Filing) (hub.Request, error) {
		return c.account.File(ctx, f)
	})
	opRequests = newOp("requests", ForGates, repeatable, func(ctx context.Context, c *caller, q hub.RequestQuery) ([]hub.Request, error) {
		q.Limit = min(max(q.Limit, 0), maxRows)
		return c.account.Requests(ctx, q)
	})
	opClaim = newOp("claim", ForGates, 0, func(ctx context.Context, c *caller, in ofRequest) (hub.Request, error) {
		return c.account.Claim(ctx, in.ID, in.Hash)
	})
	opFinish = act("finish", ForGates, large, func(ctx context.Context, c *caller, in finishing) error {
		return c.account.Finish(ctx, in.ID, in.Outcome)
	})
	opWait    = newOp("wait", ForGates, repeatable, wait)
	opGrants  = newOp("grants", ForGates, repeatable, func(ctx context.Context, c *caller, _ none) ([]hub.Grant, error) { return c.account.Grants(ctx) })
	opRecover = newOp("recover", ForGates, 0, func(ctx context.Context, c *caller, in newPassword) (string, error) {
		return c.account.Recover(ctx, terminal, in.RecoveryCode, in.Password)
	})
)

// What a gate does for the owner's pages. No call reads it back.
var opDoorstep = act("doorstep", ForGates, repeatable|large, func(ctx context.Context, c *caller, d hub.Doorstep) error { return c.account.Report(ctx, d) })

// What the owner's commands do.
var (
	opAuthenticate = act("authenticate", ForOwner, repeatable, func(_ context.Context, c *caller, _ none) error { return c.by.Require(hub.Fresh, "this") })
	opPassword     = act("password", ForOwner, 0, func(ctx context.Context, c *caller, in newPassword) error {
		return c.account.SetPassword(ctx, c.by, in.Password)
	})
	opPair       = newOp("pair", ForOwner, repeatable, func(ctx context.Context, c *caller, _ none) (string, error) { return c.account.PairingLink(ctx, c.by) })
	opSetRules   = newOp("rules/set", ForOwner, repeatable|large, setRules)
	opRemoveRule = act("rules/remove", ForOwner, 0, func(ctx context.Context, c *caller, in ofSubject) error {
		return c.account.RemoveRule(ctx, c.by, in.Channel, in.Subject)
	})
	opDropChannel = act("channels/remove", ForOwner, repeatable, func(ctx context.Context, c *caller, in ofChannel) error {
		return c.account.DropChannel(ctx, c.by, in.Channel)
	})
	opPause = act("pause", ForOwner, repeatable, func(ctx context.Context, c *caller, in pausing) error {
		return c.account.SetPaused(ctx, c.by, in.Paused)
	})
	opRelease = act("release", ForOwner, repeatable, func(ctx context.Context, c *caller, in releasing) error {
		return c.account.Release(ctx, c.by, in.Channel, in.Subject, in.Message, in.Digest)
	})
	opResign = act("resign", ForOwner, 0, func(ctx context.Context, c *caller, _ none) error {
		return c.account.RemoveGate(ctx, c.by, c.account.Gate().ID)
	})
	opOpen = newOp("requests/open", ForOwner, repeatable, func(ctx context.Context, c *caller, _ none) ([]hub.Request, error) {
		return c.account.OpenRequests(ctx, c.by)
	})
	opFind = newOp("requests/find", ForOwner, repeatable, func(ctx context.Context, c *caller, in ofRequest) (hub.Request, error) {
		return c.account.Find(ctx, c.by, in.ID)
	})
	opDecide = newOp("requests/decide", ForOwner, large, func(ctx context.Context, c *caller, in deciding) (hub.Request, error) {
		return c.account.Decide(ctx, c.by, in.ID, in.Decision)
	})
	opRevoke = newOp("grants/revoke", ForOwner, 0, func(ctx context.Context, c *caller, in revoking) (int, error) {
		return c.account.RevokeGrants(ctx, c.by, func(g hub.Grant) bool { return slices.Contains(in.Grants, g.ID) })
	})
	opRecordOwner = act("audit/record", ForOwner, repeatable, func(ctx context.Context, c *caller, e hub.Entry) error { return c.account.RecordOwner(ctx, c.by, e) })
	opTrail       = newOp("audit", ForOwner, repeatable, func(ctx context.Context, c *caller, q hub.AuditQuery) ([]hub.Entry, error) {
		q.Limit = min(max(q.Limit, 0), maxRows)
		return c.account.Trail(ctx, c.by, q)
	})
)

func setRules(ctx context.Context, c *caller, in ruling) ([]policy.Rule, error) {
	if len(in.Rules) > hub.MaxRulesAtOnce {
		return nil, fault.TooLarge.Errorf("a hub saves at most %d rules at a time", hub.MaxRulesAtOnce)
	}
	for _, r := range in.Rules {
		// A rule in another spelling would match nobody, and a block would not block.
		if parsed, err := address.Parse(string(r.Subject.Public()), "US"); err != nil || parsed != r.Subject.Public() || !hub.IsName(r.Channel) {
			return nil, fault.Invalid.Errorf("%.80q on %.64q is not a subject on a channel, as a gate spells them", r.Subject, r.Channel)
		}
	}
	return c.account.SetRules(ctx, c.by, in.Rules...)
}

// wait answers with the account's version once it has moved, or after a while with the same.
func wait(ctx context.Context, c *caller, in waiting) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	defer context.AfterFunc(c.serving, cancel)()
	version, err := c.account.Wait(ctx, in.Seen)
	switch {
	case c.serving.Err() != nil:
		return 0, fault.Unavailable.Errorf("this hub is stopping")
	case ctx.Err() != nil:
		return in.Seen, nil
	}
	return version, err
}
