package web

import (
	"net/http"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
)

func (v *visit) settingsPage() (err error) {
	view := struct {
		clock
		Paused     bool
		This, Site string
		Devices    []hub.Device
		Passkeys   []hub.Passkey
		Agents     []owner.Agent
		// Email is empty on an embedded hub.
		Email    string
		Gates    []gateView
		Channels registry
	}{clock: v.clock(), This: v.device.ID, Site: hub.PasskeySite(v.origin)}
	if view.Paused, err = v.paused(); err != nil {
		return err
	}
	if view.Devices, err = v.account().Devices(v.ctx); err != nil {
		return err
	}
	if view.Passkeys, err = v.account().Passkeys(v.ctx); err != nil {
		return err
	}
	if view.Agents, err = v.Local.agents(v.ctx, v.owner()); err != nil {
		return err
	}
	if view.Email, err = v.account().Email(v.ctx); err != nil {
		return err
	}
	if view.Gates, err = v.gates(); err != nil {
		return err
	}
	if view.Channels, err = v.account().Channels(v.ctx); err != nil {
		return err
	}
	return v.page(http.StatusOK, "settings", "Settings", view)
}

func (v *visit) pause() error {
	if v.form.Has("resume") {
		return v.done(v.account().SetPaused(v.ctx, v.owner(), false), "Agents can go on.")
	}
	return v.done(v.account().SetPaused(v.ctx, v.owner(), true), "Every agent is stopped.")
}

func (v *visit) signOut() error {
	return v.done(v.account().SignOut(v.ctx, v.owner(), v.form.Get("id")), "Signed out.")
}

func (v *visit) newPassword() (string, error) {
	password := v.form.Get("password")
	if password != v.form.Get("again") {
		return "", fault.Invalid.Errorf("the two new passwords differ; type them again")
	}
	return password, hub.CheckPassword(password)
}

func (v *visit) changePassword() error {
	password, err := v.newPassword()
	if err != nil {
		return err
	}
	by, err := v.byPassword()
	if err != nil {
		return err
	}
	if err := v.account().SetPassword(v.ctx, by, password); err != nil {
		return err
	}
	return v.admit(v.account(), by, "password", Reply{Notice: "The password is changed. Other devices are signed out, and passkeys removed."})
}

// addPasskey takes the password and never another passkey, which may be the one that was lost.
func (v *visit) addPasskey() error {
	if v.form.Has(attestationField) {
		return v.done(v.device.AddPasskey(v.ctx, v.origin, []byte(v.form.Get(attestationField))), "Passkey added.")
	}
	by, err := v.byPassword()
	if err != nil {
		return err
	}
	options, err := v.device.BeginPasskey(v.ctx, by, v.origin)
	if err != nil {
		return err
	}
	return &needProof{attestationField, options}
}

func (v *visit) removePasskey() error {
	return v.done(v.account().RemovePasskey(v.ctx, v.owner(), v.form.Get("id")), "Passkey removed.")
}
