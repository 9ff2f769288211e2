// Package web is the owner's pages.
//
// A browser is signed in by two secrets: a cookie, and a key that the pages'
// script keeps in origin-scoped storage and sends as a header. Without both, every
// page is the sign-in page. So a link shows nothing, and neither does a cookie
// that the browser gave to another port of the same host.
//
// A GET decides nothing and spends nothing. All that is rendered passes through
// hub.Visible. Whatever needs the gate on this machine is in Local.
package web

import (
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/whogoes/whogoes/internal/hub"
)

// Pages serves the owner's pages.
type Pages struct {
	Hub *hub.Hub
	// Account is the one that a password or a passkey signs in to. With none, these
	// are the pages of a hub of many accounts, which sign in by email, and a
	// request's RemoteAddr must name its client, with no port.
	Account *hub.Account
	SignUp  SignUp
	Local   Local
	// URLs lists where the pages are, the usual place first. Any other Host is refused.
	URLs func() []string
	// Extra are further pages, by "METHOD /path". They get the Host check and the
	// headers, and no sign-in. Only the demo has any.
	Extra map[string]http.Handler
	// NotAPage answers a program that asks for an unknown path.
	NotAPage http.Handler
	Log      *slog.Logger
}

// KeyHeader carries a sign-in's key. Every POST has it, even if empty, which no
// form and no other site's script can arrange.
const KeyHeader = "Whogoes-Key"

const (
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	// patience is how long a browser may take over a form.
	patience = 10 * time.Second
)

// route is a handler, and whether it serves those who are signed out.
type route struct {
	serve  func(*visit) error
	public bool
}

var routes = sync.OnceValue(func() map[string]route {
	return map[string]route{
		"GET /assets/app.css":  {(*visit).asset, true},
		"GET /assets/app.js":   {(*visit).asset, true},
		"GET /assets/icon.svg": {(*visit).asset, true},

		"POST /sign-in":         {(*visit).signInByPassword, true},
		"POST /sign-in/passkey": {(*visit).signInByPasskey, true},
		"GET /pair":             {(*visit).pairPage, true},
		"POST /pair":            {(*visit).pair, true},
		"GET /recover":          {(*visit).recoverPage, true},
		"POST /recover":         {(*visit).recover, true},

		"GET /":               {serve: (*visit).doorPage},
		"GET /door/waiting":   {serve: (*visit).waiting},
		"GET /door/knocks":    {serve: (*visit).knocks},
		"GET /door/checklist": {serve: (*visit).checklist},
		"GET /door/me":        {serve: (*visit).proposedMe},
		"POST /door/me":       {serve: (*visit).confirmMe},
		"POST /door/peek":     {serve: (*visit).peek},
		"POST /door/release":  {serve: (*visit).release},

		"GET /decide":  {serve: (*visit).decidePage},
		"POST /decide": {serve: (*visit).decide},

		"GET /people":               {serve: (*visit).peoplePage},
		"POST /people/add":          {serve: (*visit).addRules},
		"POST /people/save":         {serve: (*visit).saveRule},
		"POST /people/remove":       {serve: (*visit).removeRule},
		"POST /people/revoke-pass":  {serve: (*visit).revokePass},
		"POST /people/revoke-grant": {serve: (*visit).revokeGrant},

		"GET /tags":         {serve: (*visit).tagsPage},
		"POST /tags/save":   {serve: (*visit).saveTag},
		"POST /tags/remove": {serve: (*visit).removeTag},
		"POST /tags/forget": {serve: (*visit).forgetChat},

		"GET /activity": {serve: (*visit).activityPage},

		"GET /settings":                 {serve: (*visit).settingsPage},
		"POST /settings/pause":          {serve: (*visit).pause},
		"POST /settings/password":       {serve: (*visit).changePassword},
		"POST /settings/sign-out":       {serve: (*visit).signOut},
		"POST /settings/add-passkey":    {serve: (*visit).addPasskey},
		"POST /settings/remove-passkey": {serve: (*visit).removePasskey},
	}
})

// hostedRoutes are those of a hub of many accounts.
var hostedRoutes = sync.OnceValue(func() map[string]route {
	all := map[string]route{
		"GET /sign-up":  {(*visit).signUpPage, true},
		"POST /sign-up": {(*visit).signUp, true},

		"POST /settings/token":        {serve: (*visit).rotateToken},
		"POST /settings/export":       {serve: (*visit).export},
		"POST /settings/delete":       {serve: (*visit).deleteAccount},
		"POST /settings/confirm-gate": {serve: (*visit).confirmGate},
		"POST /settings/remove-gate":  {serve: (*visit).removeGate},

		"POST /settings/add-channel":    {serve: (*visit).registerChannel},
		"POST /settings/remove-channel": {serve: (*visit).removeChannel},
	}
	maps.Copy(all, routes())
	return all
})

func (p *Pages) routes() map[string]route {
	if p.hosted() {
		return hostedRoutes()
	}
	return routes()
}

// Routes lists all that the pages serve, as "METHOD /path".
func (p *Pages) Routes() []string { return slices.Sorted(maps.Keys(p.routes())) }

func (p *Pages) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	method := r.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	found, known := p.routes()[method+" "+r.URL.Path]
	extra := p.Extra[method+" "+r.URL.Path]
	if !known && extra == nil && !acceptsHTML(r) {
		p.NotAPage.ServeHTTP(w, r)
		return
	}
	if !known {
		found = route{(*visit).noSuchPage, true}
	}
	guardHeaders(w.Header())
	if r.ContentLength != 0 {
		// It fails only where there is no connection to wait on.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(patience))
	}
	urls := p.URLs()
	origin := originOf(r.Host, urls)
	if origin == "" && p.hosted() {
		http.Error(w, fmt.Sprintf("This hub's pages are at %s, not under the name %.100q.\n"+
			"If you run it, start it with the right --url, and have your proxy pass the Host header on.", urls[0], r.Host), http.StatusMisdirectedRequest)
		return
	} else if origin == "" {
		http.Error(w, fmt.Sprintf("whogoes does not serve its pages under the name %.100q.\n"+
			"Open the address that `whogoes status` shows. If this name is yours, as behind `tailscale serve`,\n"+
			"give it to the gate: whogoes serve --url https://THIS-NAME", r.Host), http.StatusMisdirectedRequest)
		return
	}
	if extra != nil {
		extra.ServeHTTP(w, r)
		return
	}
	v := &visit{Pages: p, w: w, r: r, ctx: r.Context(), origin: origin}
	if err := v.serve(found); err != nil {
		v.fail(err)
	}
}

func acceptsHTML(r *http.Request) bool { return strings.Contains(r.Header.Get("Accept"), "text/html") }

func guardHeaders(h http.Header) {
	h.Set("Content-Security-Policy", contentPolicy)
	h.Set("Cache-Control", "no-store")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
}

// originOf returns the origin among urls that a Host header names, or "". The
// port must match too: a passkey answers any port of localhost that asks.
func originOf(host string, urls []string) string {
	for _, raw := range urls {
		u, err := url.Parse(strings.ToLower(raw))
		if err != nil {
			continue
		}
		usualPort := ":80"
		if u.Scheme == "https" {
			usualPort = ":443"
		}
		if name := strings.TrimSuffix(u.Host, usualPort); name == strings.TrimSuffix(strings.ToLower(host), usualPort) {
			return u.Scheme + "://" + name
		}
	}
	return ""
}
