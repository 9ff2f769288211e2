package web

import (
	"net/http"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
)

// SignUp says who may make an account on a hub's pages.
type SignUp string

// The settings of SignUp. Anything else is Closed.
const (
	Closed     SignUp = "closed"
	Invitation SignUp = "invitation"
	Open       SignUp = "open"
)

const (
	// One address can try this often to sign in, sign up or recover, whatever the accounts.
	triesPerAddress = 60
	triesWindow     = 10 * time.Minute
)

// hosted reports whether these are the pages of a hub of many accounts.
func (p *Pages) hosted() bool { return p.Account == nil }

// porch is what the signed-out pages show.
type porch struct {
	HasPasskey, Deciding, Hosted, Open bool
}

// claimed returns the account that a signed-out form is about, which need not exist.
func (v *visit) claimed() (*hub.Account, error) {
	if !v.hosted() {
		return v.Account, nil
	}
	return v.Hub.AccountByEmail(v.ctx, v.form.Get("email"))
}

func (v *visit) signInByAnyPasskey() error {
	if !v.form.Has(assertionField) {
		options, err := v.Hub.ChallengeAnyone(v.ctx, v.origin)
		if err != nil {
			return err
		}
		return &needProof{assertionField, options}
	}
	account, by, err := v.Hub.AssertAnyone(v.ctx, signedOutDoor, v.origin, []byte(v.form.Get(assertionField)))
	if err != nil {
		return err
	}
	return v.admit(account, by, "passkey", Reply{})
}

func (v *visit) signUpAllowed() error {
	if v.SignUp != Open && v.SignUp != Invitation {
		return fault.Refused.Errorf("this hub takes no sign-ups; ask whoever runs it for an account")
	}
	return nil
}

func (v *visit) signUpPage() error {
	if err := v.signUpAllowed(); err != nil {
		return err
	}
	return v.page(http.StatusOK, "sign-up", "Make an account", porch{Open: v.SignUp == Open})
}

// credentials are shown once.
type credentials struct{ URL, Token, Recovery string }

func (v *visit) signUp() error {
	if err := v.signUpAllowed(); err != nil {
		return err
	}
	password, err := v.newPassword()
	if err != nil {
		return err
	}
	if v.SignUp == Invitation {
		if err := v.Hub.CheckInvitation(v.ctx, v.form.Get("code"), v.form.Get("email")); err != nil {
			return err
		}
	}
	account, token, recovery, err := v.Hub.AddAccount(v.ctx, v.form.Get("email"), password)
	if err != nil {
		return err
	}
	html, err := render("signed-up", credentials{v.Hub.URL(), token, recovery})
	if err != nil {
		return err
	}
	if v.admit(account, hub.Owner{Proof: hub.Fresh}, "password", Reply{HTML: html}) != nil {
		// The recovery code cannot be shown again, whereas signing in can wait.
		return v.reply(http.StatusOK, Reply{HTML: html})
	}
	return nil
}

func (v *visit) rotateToken() error {
	by, err := v.fresh()
	if err != nil {
		return err
	}
	token, err := v.account().RotateToken(v.ctx, by)
	if err != nil {
		return err
	}
	return v.part("token", credentials{URL: v.Hub.URL(), Token: token})
}

func (v *visit) export() error {
	write, err := v.account().Export(v.ctx, v.owner())
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Disposition", `attachment; filename="whogoes-account.json"`)
	v.write(http.StatusOK, "application/json", nil)
	if write(v.w) != nil {
		// Breaking the connection keeps half a file from passing for all of it.
		panic(http.ErrAbortHandler)
	}
	return nil
}

// deleteAccount takes the password even where there is a passkey, which may be the one that was stolen.
func (v *visit) deleteAccount() error {
	by, err := v.byPassword()
	if err != nil {
		return err
	}
	if err := v.account().Delete(v.ctx, by); err != nil {
		return err
	}
	return v.reply(http.StatusOK, Reply{Go: "/", Notice: "The account is deleted."})
}
