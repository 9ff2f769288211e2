package hub

import "github.com/whogoes/whogoes/internal/fault"

// Proof is how sure we are that the owner is the one acting.
type Proof int

// The degrees of proof.
const (
	// Unproven may be an agent running the owner's commands. It can only narrow.
	Unproven Proof = iota
	// SignedIn is a signed-in browser.
	SignedIn
	// Fresh is the password or a passkey, given for this very act.
	Fresh
)

// Owner is whoever acts in the owner's name.
type Owner struct {
	// Via names the door or device for the audit trail, such as "terminal".
	Via   string
	Proof Proof
	// Password is kept only by a joined gate, whose hub wants the proof with each
	// act. As a pointer it is never printed.
	Password *string
}

func (o Owner) actor() string {
	if o.Proof == Unproven {
		return o.Via + " (no password)"
	}
	return "owner via " + o.Via
}

// Require refuses unless the owner has given at least this proof.
func (o Owner) Require(proof Proof, act string) error {
	if o.Proof < proof {
		return fault.NeedPassword.Errorf("%s needs the owner's password", act)
	}
	return nil
}
