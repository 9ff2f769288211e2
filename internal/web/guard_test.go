package web_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/web"
	"github.com/whogoes/whogoes/internal/web/visitor"
)

const signInPage = `data-page="sign-in"`

func TestHalfASignInGetsNothingFromAnyRoute(t *testing.T) {
	s := newSite(t)
	request := s.send("A private draft")
	approval, other := s.form(request.URL, "Approve"), s.paired()
	query := "?" + must(url.Parse(request.URL)).RawQuery + "&channel=imessage"
	for name, change := range map[string]func(*http.Request){
		"the link alone":       func(r *http.Request) { r.Header.Del("Cookie"); r.Header.Del(web.KeyHeader) },
		"the cookie alone":     func(r *http.Request) { r.Header.Del(web.KeyHeader) },
		"an empty key":         func(r *http.Request) { r.Header.Set(web.KeyHeader, "") },
		"the cookie as key":    func(r *http.Request) { r.Header.Set(web.KeyHeader, s.owner.Cookie.Value) },
		"the key alone":        func(r *http.Request) { r.Header.Del("Cookie") },
		"another device's key": func(r *http.Request) { r.Header.Set(web.KeyHeader, other.Key) },
	} {
		for _, route := range web.PrivateRoutes() {
			method, path, _ := strings.Cut(route, " ")
			var form url.Values
			if method == http.MethodPost {
				form = approval.Values
			}
			status, header, body := s.raw(path+query, form, change)
			if status != http.StatusForbidden && !strings.Contains(body, signInPage) || header.Get("Set-Cookie") != "" {
				t.Errorf("%s with %s: %d %s", route, name, status, body)
			}
			s.Lacks(body, "private draft", "2025550", request.ID, s.owner.Key)
		}
	}
	s.wantStatus(request, hub.Pending)
}

func TestAGetDecidesNothing(t *testing.T) {
	s := newSite(t)
	request := s.ask("", ann)
	query := must(url.Parse(request.URL)).RawQuery + "&" + s.form(request.URL, "Allow").Values.Encode() + "&channel=imessage&status=approved&subject=" + url.QueryEscape(ann)
	before := must(s.Account.Audit(t.Context(), hub.AuditQuery{Limit: 100}))
	for _, route := range web.PrivateRoutes() {
		_, path, _ := strings.Cut(route, " ")
		s.raw(path+"?"+query, nil, func(*http.Request) {})
	}
	s.wantStatus(request, hub.Pending)
	if after := must(s.Account.Audit(t.Context(), hub.AuditQuery{Limit: 100})); len(after) != len(before) {
		t.Errorf("a GET did something: %+v", after[0])
	}
}

func TestAnotherOriginCannotPost(t *testing.T) {
	s := newSite(t)
	request := s.ask("", ann)
	allow := s.form(request.URL, "Allow")
	for _, header := range [][2]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "http://localhost:1"}, {"Origin", "null"}} {
		for _, form := range []visitor.Form{allow, formTo("/sign-in", "password", gatetest.Password)} {
			_, _, body := s.raw(form.Action, form.Values, func(r *http.Request) { r.Header.Set(header[0], header[1]) })
			s.Has(body, "came from another site")
		}
	}
	s.wantStatus(request, hub.Pending)
	s.raw(allow.Action, allow.Values, func(r *http.Request) { r.Header.Set("Origin", s.url) })
	s.wantStatus(request, hub.Done)
}

func TestOnlyOurOwnNamesAreServed(t *testing.T) {
	s := newSite(t)
	port := must(url.Parse(s.url)).Port()
	s.Configure(func(cfg *config.Config) { cfg.Serve.URL = "https://Gate.example.com:443/" })
	for host, served := range map[string]bool{
		"localhost:" + port: true, "127.0.0.1:" + port: true, "gate.example.com": true, "GATE.example.com:443": true,
		"other.example.com:" + port: false, "localhost:1": false, "localhost": false, "gate.example.com:8443": false,
	} {
		status, _, body := s.raw("/", nil, func(r *http.Request) { r.Host = host })
		if served != (status == http.StatusOK) || !served && !strings.Contains(body, "--url") {
			t.Errorf("Host %s: %d %.200s", host, status, body)
		}
	}
	_, header, _ := s.raw("/sign-in", url.Values{"password": {gatetest.Password}}, func(r *http.Request) {
		r.Host = "gate.example.com"
		r.Header.Set("Origin", "https://gate.example.com")
	})
	s.Has(header.Get("Set-Cookie"), "__Host-whogoes=", "Secure", "HttpOnly", "SameSite=Strict")
}

func TestHeadersLimitsAndUnknownPaths(t *testing.T) {
	s := newSite(t)
	_, header, _ := s.raw("/", nil, func(*http.Request) {})
	s.Has(header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
	s.Lacks(header.Get("Content-Security-Policy"), "unsafe")
	s.Has(header.Get("Cache-Control"), "no-store")
	s.Refused(s.try(formTo("/sign-in", "password", strings.Repeat("x", 65<<10))), "over 64 kib")

	if status, header, body := s.raw("//example.com/..", nil, func(*http.Request) {}); status != http.StatusNotFound || header.Get("Location") != "" {
		t.Errorf("a browser got %d %s", status, body)
	}
	if status, _, body := s.raw("/nowhere", nil, func(r *http.Request) { r.Header.Set("Accept", "*/*") }); status != http.StatusUnauthorized || body[0] != '{' {
		t.Errorf("a program got %d %s", status, body)
	}
	s.Has(s.open(s.ask("", ann).URL+"x"), "link is damaged")
}

// movable lets a test move the hub's clock.
func movable(ahead *atomic.Int64) func(*gatetest.Gate) {
	return func(g *gatetest.Gate) {
		g.Hub.Now = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
	}
}

func TestWrongPasswordsAreThrottled(t *testing.T) {
	var ahead atomic.Int64
	s := newSite(t, movable(&ahead))
	for range 5 {
		s.Refused(s.try(formTo("/sign-in", "password", "not the password")), "wrong password")
	}
	right := formTo("/sign-in", "password", gatetest.Password)
	s.Refused(s.try(right), "too many wrong tries")
	order := s.held(s.buy("VTI"))
	s.submit(s.form(order.URL, "Approve", "confirm", gatetest.Password))
	s.wantStatus(order, hub.Done)
	ahead.Store(int64(time.Minute))
	s.submit(right)
}

func TestAPairingLinkWorksOnceAndSoon(t *testing.T) {
	var ahead atomic.Int64
	s := newSite(t, movable(&ahead))
	link, late := must(s.Account.PairingLink(t.Context(), gatetest.Owner)), must(s.Account.PairingLink(t.Context(), gatetest.Owner))
	phone := &visitor.Visitor{Base: s.url}
	s.Has(must(phone.Open(t.Context(), link)), "Pair this browser")
	s.OK(phone.Pair(t.Context(), link))
	s.Refused(phone.Pair(t.Context(), link), "used up")
	ahead.Store(int64(hub.TicketLasts))
	s.Refused(phone.Pair(t.Context(), late), "expired")
	_, err := s.Account.PairingLink(t.Context(), hub.Owner{Proof: hub.SignedIn})
	s.Refused(err, "password")

	ahead.Store(int64(80 * 24 * time.Hour))
	s.Lacks(s.open("/"), signInPage)
	ahead.Store(int64(100 * 24 * time.Hour))
	s.Lacks(s.open("/"), signInPage)
	s.Has(must(phone.Open(t.Context(), "/")), signInPage)
}

func TestSignInsEnd(t *testing.T) {
	s := newSite(t)
	signedOut := func(v *visitor.Visitor) bool { return strings.Contains(must(v.Open(t.Context(), "/")), signInPage) }
	revoked, other := s.paired(), s.paired()
	s.submit(formTo("/settings/sign-out", "id", must(s.Hub.Device(t.Context(), revoked.Key, "planted", revoked.Cookie.Value)).ID))
	if !signedOut(revoked) || signedOut(other) {
		t.Fatal("revoking must end one device's sign-in, and only that")
	}

	s.addPasskey()
	link, old := must(s.Account.PairingLink(t.Context(), gatetest.Owner)), *s.owner
	change := s.form("/settings", "Change password", "confirm", gatetest.Password, "password", "a new password", "again", "a new password")
	s.Refused(s.try(with(change, "confirm", "a wrong guess")), "wrong password")
	s.Refused(s.try(with(change, "again", "a new passwrod")), "differ")
	s.submit(change)
	if !signedOut(other) || !signedOut(&old) || signedOut(s.owner) || len(must(s.Account.Passkeys(t.Context()))) > 0 {
		t.Error("a new password must end every earlier sign-in and passkey")
	}
	s.Refused(other.Pair(t.Context(), link), "used up")
}

// A second account has no gate on this machine, as on a hosted hub.
func TestRecoveryAndPagesWithoutAGate(t *testing.T) {
	s := newSite(t)
	s.Allow(config.IMessage, ann, policy.Plain)
	code := must(s.Hub.CreateAccount(t.Context(), "second", "the lost password"))
	server := httptest.NewUnstartedServer(nil)
	s.url = "http://" + server.Listener.Addr().String()
	server.Config.Handler = &web.Pages{Hub: s.Hub, Account: s.Hub.Account("second"), URLs: func() []string { return []string{s.url} }, Log: s.App.Gate.Log}
	server.Start()
	defer server.Close()
	s.owner = &visitor.Visitor{Base: s.url}
	s.submit(formTo("/sign-in", "password", "the lost password"))
	for _, page := range []string{"/", "/people", "/activity", "/settings"} {
		s.Lacks(s.open(page), signInPage, `data-page="problem"`, "2025550100")
	}

	recovery := s.form("/recover", "Set the password", "code", strings.ToLower(code), "password", "a new password", "again", "a new password")
	s.Has(s.submit(recovery).HTML, "next recovery code")
	s.Has(s.open("/"), signInPage)
	s.Refused(s.try(recovery), "wrong recovery code")
	s.submit(formTo("/sign-in", "password", "a new password"))
}
