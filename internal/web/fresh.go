package web

import (
	"encoding/json"
	"errors"
	"maps"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
)

// The fields in which a form is sent again with its proof.
const (
	confirmField     = "confirm"
	assertionField   = "assertion"
	attestationField = "attestation"
)

// needProof asks the browser for the same form again, with one more field.
type needProof struct {
	field   string
	options json.RawMessage
}

func (n *needProof) Error() string { return "this needs the owner's " + n.field }

func (n *needProof) Unwrap() error { return fault.NeedPassword.Errorf("%s", n.Error()) }

// fresh has the owner vouch for this very form: with a passkey, or where this
// origin has none, with the password.
func (v *visit) fresh() (hub.Owner, error) {
	hasPasskey, err := v.account().HasPasskey(v.ctx, v.origin)
	if err != nil {
		return hub.Owner{}, err
	}
	if !hasPasskey {
		return v.byPassword()
	}
	// Every field counts: for a card, its id, its hash and all of the decision.
	form := maps.Clone(v.form)
	form.Del(assertionField)
	by, err := v.byPasskey(v.account(), v.device.Name, v.device.ID+" "+v.r.URL.Path+"?"+form.Encode())
	if fault.KindOf(err) == fault.Unauthorized {
		// Only here, and not at sign-in, where anybody could fill the trail.
		err = errors.Join(err, v.account().Record(v.ctx, hub.Entry{Actor: v.device.Name, Action: "passkey", Outcome: hub.Refused}))
	}
	return by, err
}

func (v *visit) byPasskey(account *hub.Account, via, act string) (hub.Owner, error) {
	if v.form.Has(assertionField) {
		return account.Assert(v.ctx, via, v.origin, act, []byte(v.form.Get(assertionField)))
	}
	options, err := account.Challenge(v.ctx, v.origin, act)
	if err != nil {
		return hub.Owner{}, err
	}
	return hub.Owner{}, &needProof{assertionField, options}
}

func (v *visit) byPassword() (hub.Owner, error) {
	if !v.form.Has(confirmField) {
		return hub.Owner{}, &needProof{field: confirmField}
	}
	by, err := v.account().Authenticate(v.ctx, signedInDoor, v.form.Get(confirmField))
	by.Via = v.device.Name + " with the password"
	return by, err
}
