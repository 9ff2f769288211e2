package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
)

const (
	// maxForm holds the longest draft that the API takes, once it is percent-encoded.
	maxForm = 2 << 20
	// maxPublicForm holds a password or a passkey's answer.
	maxPublicForm = 64 << 10
	zoneHeader    = "Whogoes-Zone"
)

// visit is one request from a browser.
type visit struct {
	*Pages
	w      http.ResponseWriter
	r      *http.Request
	ctx    context.Context
	origin string
	// form is a GET's query or a POST's body, never a mixture.
	form url.Values
	// device is zero on a public route.
	device hub.Device
}

func (v *visit) account() *hub.Account { return v.device.Account }

func (v *visit) owner() hub.Owner { return v.device.Owner() }

func (v *visit) posted() bool { return v.r.Method == http.MethodPost }

func (v *visit) serve(to route) (err error) {
	key, scripted := v.r.Header[KeyHeader]
	if v.posted() {
		if http.NewCrossOriginProtection().Check(v.r) != nil {
			return fault.Refused.Errorf("this form came from another site, so nothing was done")
		}
		if !scripted {
			return fault.Refused.Errorf("these pages need JavaScript, so nothing was done; switch it on and reload")
		}
	}
	limit := int64(maxPublicForm)
	if !to.public {
		if !scripted {
			return hub.ErrSignedOut
		}
		var cookies []string
		for _, cookie := range v.r.CookiesNamed(v.cookie("").Name) {
			cookies = append(cookies, cookie.Value)
		}
		if v.device, err = v.Hub.Device(v.ctx, key[0], cookies...); err != nil {
			return err
		}
		limit = maxForm
	}
	if err := v.readForm(limit); err != nil {
		return err
	}
	if to.public && v.posted() && v.hosted() {
		if err := v.Hub.Try(v.ctx, v.r.RemoteAddr, triesPerAddress, triesWindow); err != nil {
			return err
		}
	}
	return to.serve(v)
}

func (v *visit) readForm(limit int64) error {
	if !v.posted() {
		v.form = v.r.URL.Query()
		return nil
	}
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, limit)
	err := v.r.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return fault.TooLarge.Errorf("this form is over %d KiB, so nothing was done; shorten it", limit>>10)
	} else if err != nil {
		return fault.Invalid.Errorf("this form did not arrive whole, so nothing was done; try again")
	}
	v.form = v.r.PostForm
	// Left in place, the deadline would cancel a slow channel's answer.
	_ = http.NewResponseController(v.w).SetReadDeadline(time.Time{})
	return nil
}

// text returns a field as it was typed, without the CRLF that browsers send.
func (v *visit) text(field string) string { return strings.ReplaceAll(v.form.Get(field), "\r\n", "\n") }

// clock tells the time in the browser's zone.
func (v *visit) clock() clock {
	zone, err := time.LoadLocation(cmp.Or(v.r.Header.Get(zoneHeader), "Local"))
	if err != nil {
		zone = time.Local
	}
	return clock{v.Hub.Now().In(zone)}
}

// Reply tells the pages' script what came of a form. With neither Error, HTML
// nor Need, the script draws the page afresh.
type Reply struct {
	Error  string `json:"error,omitempty"`
	Notice string `json:"notice,omitempty"`
	// Go is a path of ours to move to. It never comes from the request.
	Go string `json:"go,omitempty"`
	// HTML fills the form's target.
	HTML string `json:"html,omitempty"`
	// Key is given out once, with the cookie, to whoever has just signed in.
	Key       string `json:"key,omitempty"`
	SignedOut bool   `json:"signed_out,omitempty"`
	// Need names a field to send the same form again with: confirm, which is the
	// password, or assertion or attestation, which a passkey makes from Options.
	Need    string          `json:"need,omitempty"`
	Options json.RawMessage `json:"options,omitempty"`
}

func (v *visit) reply(status int, r Reply) error {
	r.Error, r.Notice = hub.Visible(r.Error), hub.Visible(r.Notice)
	body, err := json.Marshal(r)
	if err == nil {
		v.write(status, "application/json", body)
	}
	return err
}

// done reports a change, unless it failed.
func (v *visit) done(err error, notice string) error {
	if err != nil {
		return err
	}
	return v.reply(http.StatusOK, Reply{Notice: notice})
}

func (v *visit) write(status int, contentType string, body []byte) {
	_ = http.NewResponseController(v.w).SetWriteDeadline(time.Now().Add(6 * patience))
	v.w.Header().Set("Content-Type", contentType)
	v.w.WriteHeader(status)
	// It fails only when the browser has gone.
	_, _ = v.w.Write(body)
}

func (v *visit) fail(cause error) {
	status, signedOut := api.ProblemOf(cause).HTTPStatus, errors.Is(cause, hub.ErrSignedOut)
	if status == http.StatusUnauthorized {
		// A 401 is for HTTP's own authentication.
		status = http.StatusForbidden
	}
	if status == http.StatusInternalServerError && v.ctx.Err() == nil {
		v.Log.Error("a page failed", "path", v.r.URL.Path, "error", cause)
	}
	var err error
	switch proof, needed := errors.AsType[*needProof](cause); {
	case needed:
		err = v.reply(http.StatusForbidden, Reply{Need: proof.field, Options: proof.options})
	case v.posted() || strings.HasPrefix(v.r.URL.Path, "/door/"):
		err = v.reply(status, Reply{Error: sentence(cause.Error()), SignedOut: signedOut})
	case signedOut:
		err = v.signInPage()
	default:
		err = v.page(status, "problem", "Sorry", sentence(cause.Error()))
	}
	if err != nil {
		http.Error(v.w, sentence(err.Error()), http.StatusServiceUnavailable)
	}
}

func (v *visit) noSuchPage() error { return fault.NotFound.Errorf("there is no such page") }
