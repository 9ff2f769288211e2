package hubapi

import (
	"context"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

// These are hub.Account's methods, as a joined gate calls them.

func errOf(_ none, err error) error { return err }

// AccountID returns the id of the token's account.
func (c *Client) AccountID(ctx context.Context) (string, error) {
	id, err := opAccount.call(ctx, c, none{})
	if fault.KindOf(err) == fault.NotFound {
		// A gate answers so too, and a hub under any longer path.
		err = fault.Invalid.Errorf("there is no hub at %s; give the address of its pages, with no path", c.base)
	}
	return id, err
}

// Join registers the gate, or brings its profile up to date.
func (c *Client) Join(ctx context.Context, name string, p hub.Profile) (hub.Gate, error) {
	return opJoin.call(ctx, c, joining{name, p})
}

// Gate returns the gate as the hub knows it.
func (c *Client) Gate(ctx context.Context) (hub.Gate, error) {
	return opGate.call(ctx, c, none{})
}

// SetProfile tells the hub of the gate's channels.
func (c *Client) SetProfile(ctx context.Context, p hub.Profile) error {
	return errOf(opProfile.call(ctx, c, p))
}

// Report tells the hub who is at the door of a channel.
func (c *Client) Report(ctx context.Context, d hub.Doorstep) error {
	return errOf(opDoorstep.call(ctx, c, d))
}

// Policy returns all that governs a channel, in one round trip.
func (c *Client) Policy(ctx context.Context, channel string, have int64) (hub.Policy, error) {
	return opPolicy.call(ctx, c, ofChannel{channel, have})
}

// Rules returns the rules of a channel, or of all.
func (c *Client) Rules(ctx context.Context, channel string) ([]policy.Rule, error) {
	return opRules.call(ctx, c, ofChannel{Channel: channel})
}

// Passes returns the passes of a channel, or of all.
func (c *Client) Passes(ctx context.Context, channel string) ([]policy.Pass, error) {
	return opPasses.call(ctx, c, ofChannel{Channel: channel})
}

// Relabel sets an agent's label on a rule.
func (c *Client) Relabel(ctx context.Context, agent, channel string, subject address.Address, label string) (policy.Rule, error) {
	return opRelabel.call(ctx, c, relabelling{ofSubject{channel, subject.Public()}, agent, label})
}

// Record appends to the audit trail.
func (c *Client) Record(ctx context.Context, e hub.Entry) error {
	e.Subject = e.Subject.Public()
	return errOf(opRecord.call(ctx, c, e))
}

// File files a request. What the rules allow goes without its draft, unless it turns out to be past a limit.
func (c *Client) File(ctx context.Context, f hub.Filing) (hub.Request, error) {
	if f.Allowance != nil {
		undrafted := f
		undrafted.Card.Draft, undrafted.Undrafted = hub.Draft{}, true
		if r, err := opFile.call(ctx, c, undrafted); fault.KindOf(err) != fault.Conflict {
			return r, err
		}
	}
	return opFile.call(ctx, c, f)
}

// Request returns one of this gate's requests.
func (c *Client) Request(ctx context.Context, id string) (hub.Request, error) {
	return opFind.call(ctx, c, ofRequest{ID: id})
}

// Requests lists this gate's requests.
func (c *Client) Requests(ctx context.Context, q hub.RequestQuery) ([]hub.Request, error) {
	return opRequests.call(ctx, c, q)
}

// Claim moves an approved request to running.
func (c *Client) Claim(ctx context.Context, id, hash string) (hub.Request, error) {
	return opClaim.call(ctx, c, ofRequest{id, hash})
}

// Finish ends an open request.
func (c *Client) Finish(ctx context.Context, id string, outcome hub.Outcome) error {
	return errOf(opFinish.call(ctx, c, finishing{id, outcome}))
}

// Grants returns this gate's grants.
func (c *Client) Grants(ctx context.Context) ([]hub.Grant, error) {
	return opGrants.call(ctx, c, none{})
}

// Authenticate has the hub check the password, which then goes with each of the owner's calls.
func (c *Client) Authenticate(ctx context.Context, door, password string) (hub.Owner, error) {
	by := hub.Owner{Via: door, Proof: hub.Fresh, Password: &password}
	if _, err := opAuthenticate.callAs(ctx, c, by, none{}); err != nil {
		return hub.Owner{}, err
	}
	return by, nil
}

// SetPassword replaces the account's password.
func (c *Client) SetPassword(ctx context.Context, by hub.Owner, password string) error {
	return errOf(opPassword.callAs(ctx, c, by, newPassword{Password: password}))
}

// Recover sets a new password with the recovery code.
func (c *Client) Recover(ctx context.Context, _, code, password string) (string, error) {
	return opRecover.call(ctx, c, newPassword{password, code})
}

// PairingLink returns a link that signs one browser in to the hub.
func (c *Client) PairingLink(ctx context.Context, by hub.Owner) (string, error) {
	return opPair.callAs(ctx, c, by, none{})
}

// SetRules saves all the rules or none.
func (c *Client) SetRules(ctx context.Context, by hub.Owner, rules ...policy.Rule) ([]policy.Rule, error) {
	return opSetRules.callAs(ctx, c, by, ruling{rules})
}

// RemoveRule forgets a subject's rule and passes.
func (c *Client) RemoveRule(ctx context.Context, by hub.Owner, channel string, subject address.Address) error {
	return errOf(opRemoveRule.callAs(ctx, c, by, ofSubject{channel, subject}))
}

// DropChannel forgets a channel's rules, unless another gate has it.
func (c *Client) DropChannel(ctx context.Context, by hub.Owner, channel string) error {
	return errOf(opDropChannel.callAs(ctx, c, by, ofChannel{Channel: channel}))
}

// SetPaused stops the agents of every gate, or lets them go on.
func (c *Client) SetPaused(ctx context.Context, by hub.Owner, paused bool) error {
	return errOf(opPause.callAs(ctx, c, by, pausing{paused}))
}

// OpenRequests lists the open requests, for the password those of every gate.
func (c *Client) OpenRequests(ctx context.Context, by hub.Owner) ([]hub.Request, error) {
	return opOpen.callAs(ctx, c, by, none{})
}

// Find returns a request, for the password that of any gate.
func (c *Client) Find(ctx context.Context, by hub.Owner, id string) (hub.Request, error) {
	return opFind.callAs(ctx, c, by, ofRequest{ID: id})
}

// Decide answers a pending request.
func (c *Client) Decide(ctx context.Context, by hub.Owner, id string, d hub.Decision) (hub.Request, error) {
	return opDecide.callAs(ctx, c, by, deciding{id, d})
}

// RevokeGrants ends this gate's grants that match.
func (c *Client) RevokeGrants(ctx context.Context, by hub.Owner, match func(hub.Grant) bool) (int, error) {
	grants, err := c.Grants(ctx)
	var chosen revoking
	for _, g := range grants {
		if match(g) {
			chosen.Grants = append(chosen.Grants, g.ID)
		}
	}
	if err != nil || len(chosen.Grants) == 0 {
		return 0, err
	}
	return opRevoke.callAs(ctx, c, by, chosen)
}

// RecordOwner appends something that the owner does on the gate.
func (c *Client) RecordOwner(ctx context.Context, by hub.Owner, e hub.Entry) error {
	return errOf(opRecordOwner.callAs(ctx, c, by, e))
}

// Trail reads the audit trail, for the password that of every gate.
func (c *Client) Trail(ctx context.Context, by hub.Owner, q hub.AuditQuery) ([]hub.Entry, error) {
	return opTrail.callAs(ctx, c, by, q)
}

// Release lets agents read one message. The hub learns its id and a keyed digest.
func (c *Client) Release(ctx context.Context, by hub.Owner, channel string, chat address.Address, message, digest string) error {
	return errOf(opRelease.callAs(ctx, c, by, releasing{ofSubject{channel, chat.Public()}, message, digest}))
}

// Resign removes this gate from the account, and ends its grants and open requests.
func (c *Client) Resign(ctx context.Context, by hub.Owner) error {
	return errOf(opResign.callAs(ctx, c, by, none{}))
}
