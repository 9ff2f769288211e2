package web

import (
	"net/http"
	"strings"

	"github.com/whogoes/whogoes/internal/hub"
)

// The throttle's doors. Guesses at the sign-in page cannot hold up a signed-in owner.
const (
	signedOutDoor = "browser"
	signedInDoor  = "signed-in browser"
)

// cookie is named after the port, so that two gates on one host keep their own.
func (v *visit) cookie(value string) *http.Cookie {
	c := &http.Cookie{Name: "whogoes", Value: value, Path: "/", MaxAge: int(hub.SignInLasts.Seconds()), HttpOnly: true, SameSite: http.SameSiteStrictMode}
	if port := v.origin[strings.LastIndexByte(v.origin, ':')+1:]; strings.Trim(port, "0123456789") == "" {
		c.Name += "-" + port
	}
	if strings.HasPrefix(v.origin, "https:") {
		c.Name, c.Secure = "__Host-"+c.Name, true
	}
	return c
}

// signInPage stands in for the page that was asked for, at its own URL, so that
// coming back to it takes no redirect.
func (v *visit) signInPage() (err error) {
	view := porch{HasPasskey: hub.PasskeySite(v.origin) != "", Deciding: v.r.URL.Path == "/decide", Hosted: v.hosted(), Open: v.SignUp == Open}
	if !view.Hosted {
		if view.HasPasskey, err = v.Account.HasPasskey(v.ctx, v.origin); err != nil {
			return err
		}
	}
	return v.page(http.StatusOK, "sign-in", "Sign in", view)
}

func (v *visit) signInByPassword() error {
	account, err := v.claimed()
	if err != nil {
		return err
	}
	by, err := account.Authenticate(v.ctx, signedOutDoor, v.form.Get("password"))
	if err != nil {
		return err
	}
	return v.admit(account, by, "password", Reply{})
}

func (v *visit) signInByPasskey() error {
	if v.hosted() {
		return v.signInByAnyPasskey()
	}
	by, err := v.byPasskey(v.Account, signedOutDoor, "sign in")
	if err != nil {
		return err
	}
	return v.admit(v.Account, by, "passkey", Reply{})
}

func (v *visit) admit(account *hub.Account, by hub.Owner, method string, r Reply) error {
	secrets, err := account.SignIn(v.ctx, by, deviceName(v.r.UserAgent()), method)
	if err != nil {
		return err
	}
	return v.handOver(secrets, r)
}

func (v *visit) handOver(secrets hub.Secrets, r Reply) error {
	http.SetCookie(v.w, v.cookie(secrets.Cookie))
	r.Key = secrets.Key
	return v.reply(http.StatusOK, r)
}

// pairPage waits for a tap, since some link previews run scripts.
func (v *visit) pairPage() error { return v.page(http.StatusOK, "pair", "Pair this device", nil) }

func (v *visit) pair() error {
	secrets, err := v.Hub.Pair(v.ctx, v.form.Get("code"), deviceName(v.r.UserAgent()))
	if err != nil {
		return err
	}
	return v.handOver(secrets, Reply{Go: "/", Notice: "Paired. This browser can now decide with one tap."})
}

func (v *visit) recoverPage() error {
	return v.page(http.StatusOK, "recover", "Recover", porch{Hosted: v.hosted()})
}

func (v *visit) recover() error {
	password, err := v.newPassword()
	if err != nil {
		return err
	}
	account, err := v.claimed()
	if err != nil {
		return err
	}
	next, err := account.Recover(v.ctx, signedOutDoor, v.form.Get("code"), password)
	if err != nil {
		return err
	}
	return v.part("recovered", next)
}
