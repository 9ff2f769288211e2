package hubserver_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/hubapi"
	"github.com/whogoes/whogoes/internal/hubserver"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/store/pgtest"
	"github.com/whogoes/whogoes/internal/web"
	"github.com/whogoes/whogoes/internal/web/visitor"
)

// private is in everything of the victim's that a walk does not itself send.
const private = "victims"

// walk tries every route on a victim's things.
type walk struct {
	*site
	victim *member
	// targets are the victim's things, each with the fields that name it.
	targets          []map[string]any
	accounts, visits int
}

func newWalk(s *site) *walk {
	ctx := s.t.Context()
	w := &walk{site: s, victim: s.newMember(private+"@example.com", private+"-gate")}
	v := w.victim
	rule := policy.Rule{Channel: "imessage", Subject: bob, Status: policy.Approved, Rights: policy.Plain, Label: private + " label"}
	rule = must(v.SetRules(ctx, proven, rule))[0]
	s.OK(v.Release(ctx, proven, "imessage", bob, "message-1", private+" digest"))
	s.OK(v.RegisterChannel(ctx, proven, hub.Channel{ID: "imessage", Type: "imessage", Name: private + " channel"}))
	knocks := []hub.Knock{knockOf(private+"-caller@example.org", private+" contact")}
	s.OK(v.gate.Report(ctx, hub.Doorstep{Channel: "imessage", People: knocks}))
	file := func(d *hub.Decision, standing hub.Standing) hub.Request {
		r := s.file(v.gate, hub.Card{Title: private + " title", Standing: standing, Parties: []hub.Party{{Address: bob}}, Draft: hub.Draft{Text: private + " draft"}})
		if d != nil {
			d.Hash = r.Hash
			r = must(v.Decide(ctx, proven, r.ID, *d))
		}
		return r
	}
	pending, senders, running := file(nil, ""), file(nil, hub.StandingRule), file(&hub.Decision{Approve: true}, "")
	approved := file(&hub.Decision{Approve: true, Always: true}, hub.StandingGrant)
	must(v.gate.Claim(ctx, running.ID, running.Hash))
	var action struct{ Code string }
	_, answer := s.call("POST /api/action-link", `{"type":"pay","payload":{},"description":"`+private+` action"}`, v.asGate()...)
	s.OK(json.Unmarshal([]byte(answer), &action))

	target := func(id, hash string, link url.Values) {
		fields := map[string]any{
			"id": id, "hash": hash, "code": id, "r": id, "grants": []string{id}, "seen": 0, "limit": 100,
			"owner": v.ID(), "owner_id": v.ID(), "account": v.ID(), "gate_id": v.gate.Gate().ID, "email": private + "@example.com",
			"channel": "imessage", "channel_id": "imessage", "subject": bob, "sender": bob, "address": bob, "sender_address": bob,
			"message": "message-1", "digest": "x", "decided": fmt.Sprint(rule.DecidedAt.UnixMilli()), "status": "denied", "label": "changed",
			"rules": []policy.Rule{{Channel: "imessage", Subject: bob, Status: policy.Denied}}, "answer": "approve", "approve": true, "paused": true,
			"agent": "local", "actor": "local", "action": "read", "outcome": "ok", "kind": "send", "after": "0", "name": "mac", "region": "US",
			"type": "pay", "description": "Pay", "payload": map[string]any{}, "card": hub.Card{Title: "Send"},
			"people":  []hub.Knock{knockOf("caller@example.org", "")},
			"confirm": password, "password": "their new password", "again": "their new password", "recovery_code": v.recovery,
		}
		for name := range link {
			fields[name] = link.Get(name)
		}
		w.targets = append(w.targets, fields)
	}
	for _, r := range []hub.Request{pending, senders, approved, running} {
		target(r.ID, r.Hash, must(url.Parse(r.URL)).Query())
	}
	target(senders.ID, "", url.Values{"s": {senders.ID}, "r": {""}})
	target(action.Code, "", url.Values{"a": {action.Code}, "r": {""}})
	for _, id := range []string{approved.Grant, v.gate.Gate().ID, must(v.Devices(ctx))[0].ID} {
		target(id, "", nil)
	}
	return w
}

// state is all of the victim's, but for what exporting it changes.
func (w *walk) state() string {
	var text strings.Builder
	w.OK(must(w.victim.Export(w.t.Context(), proven))(&text))
	var kept []string
	for line := range strings.Lines(text.String()) {
		if !strings.Contains(line, `"export`) {
			kept = append(kept, line)
		}
	}
	return fmt.Sprint(must(w.victim.Wait(w.t.Context(), 0)), kept)
}

// intruder returns m, or a new account if the walk has used m up.
func (w *walk) intruder(m *member) *member {
	if m != nil {
		_, signedIn := w.hub.Device(w.t.Context(), m.browser.Key, m.browser.Cookie.Value)
		_, joined := m.Through(w.t.Context(), m.gateKey)
		if _, known := w.hub.AccountByToken(w.t.Context(), m.token); signedIn == nil && known == nil && joined == nil {
			return m
		}
	}
	w.accounts++
	return w.newMember(fmt.Sprintf("intruder%d@example.com", w.accounts), "mac")
}

// api calls a route with those of a target's fields that it takes.
func (w *walk) api(route hubapi.Route, target map[string]any, headers ...string) (int, string) {
	body, query := map[string]any{}, url.Values{}
	if route.In != nil {
		for _, field := range reflect.VisibleFields(route.In) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name == "" {
				name = strings.ToLower(field.Name)
			}
			if value, ok := target[name]; ok && !field.Anonymous {
				body[name], query[name] = value, []string{fmt.Sprint(value)}
			}
		}
	}
	call := route.Method + " " + strings.ReplaceAll(route.Path, "*", target["id"].(string))
	if route.Method == http.MethodGet {
		return w.call(call+"?"+query.Encode(), "", headers...)
	}
	return w.call(call, string(must(json.Marshal(body))), headers...)
}

func (w *walk) page(route string, target map[string]any, browser *visitor.Visitor, token string) (int, string) {
	method, path, _ := strings.Cut(route, " ")
	form := url.Values{}
	for name, value := range target {
		if text, ok := value.(string); ok && text != "" {
			form.Set(name, text)
		}
	}
	if path == "/settings/add-channel" {
		form.Set("type", "imessage")
	}
	if path == "/sign-in" || path == "/recover" {
		// Anybody may guess at the victim's own email, and a wrong guess is in their trail.
		form.Set("email", fmt.Sprintf("intruder%d@example.com", w.accounts))
		form.Set("code", w.victim.recovery)
	}
	if method == http.MethodGet {
		path, form = path+"?"+form.Encode(), nil
	}
	r := must(browser.Request(w.t.Context(), path, form))
	r.Header.Set(hubapi.TokenHeader, token)
	// Each visit is from a new address, so that no limit answers in a route's place.
	w.visits++
	r.Header.Set("X-Forwarded-For", fmt.Sprintf("2001:db8:%x::", w.visits))
	return do(r)
}

func TestAnotherAccountGetsNothingOnAnyRoute(t *testing.T) {
	settings := hubserver.Settings{SignUp: web.Open, TrustedProxies: must(hubserver.ParseProxies([]string{"127.0.0.1"}))}
	t.Run("SQLite", func(t *testing.T) { newWalk(newSite(t, settings)).run(t) })
	t.Run("PostgreSQL", func(t *testing.T) {
		t.Parallel()
		newWalk(serve(t, pgtest.New(t).URL(), settings)).run(t)
	})
}

func (w *walk) run(t *testing.T) {
	before, v := w.state(), w.victim
	var m *member
	nothing := func(route string, status int, answer string) {
		t.Helper()
		if status == 0 || status == http.StatusInternalServerError || status == http.StatusServiceUnavailable || strings.Contains(answer, private) || strings.Contains(answer, v.ID()) {
			t.Errorf("%s answered %d: %.2000s", route, status, answer)
		}
	}
	unchanged := func(route string) {
		t.Helper()
		if after := w.state(); after != before {
			t.Fatalf("%s changed the victim's account from\n%s\nto\n%s", route, before, after)
		}
	}
	withPassword := []string{hubapi.PasswordHeader, base64.StdEncoding.EncodeToString([]byte(password))}
	for _, route := range hubapi.Routes() {
		name, understood := route.Method+" "+route.Path, false
		for i, target := range w.targets {
			if i > 0 && !strings.Contains(route.Path, "*") && !takesAnID(route) {
				break
			}
			m = w.intruder(m)
			status, answer := w.api(route, target, append(m.asGate(), withPassword...)...)
			nothing(name, status, answer)
			understood = understood || status != http.StatusBadRequest
		}
		if !understood {
			t.Errorf("%s took none of the targets, so the walk proves nothing of it; give them its fields", name)
		}
		if m = w.intruder(m); route.Access >= hubapi.ForGates {
			for token, key := range map[string]string{m.token: v.gateKey, v.token: m.gateKey, "": v.gateKey} {
				// Only a gate's own account knows its key, though the intruder's has the same password.
				if status, answer := w.api(route, w.targets[0], append(withPassword, hubapi.TokenHeader, token, hubapi.GateHeader, key)...); status != http.StatusUnauthorized {
					t.Errorf("%s answered %d to one account's token with another's gate: %s", name, status, answer)
				}
			}
		}
		unchanged(name)
	}
	for _, route := range (&web.Pages{}).Routes() {
		for _, target := range w.targets {
			m = w.intruder(m)
			halves := []*visitor.Visitor{{Base: w.url, Key: m.browser.Key, Cookie: v.browser.Cookie}, {Base: w.url, Key: v.browser.Key, Cookie: m.browser.Cookie}}
			for _, browser := range append(halves, m.browser) {
				status, answer := w.page(route, target, browser, v.token)
				nothing(route, status, answer)
			}
		}
		unchanged(route)
	}

	// The same calls with the victim's own credentials do reach their things.
	_, card := w.page("GET /decide", w.targets[0], v.browser, "")
	w.Has(card, private+" draft")
	w.Has(w.open(v.browser, "/"), private+"-caller")
	reached := 0
	for _, route := range hubapi.Routes() {
		if _, answer := w.api(route, w.targets[0], v.asGate()...); strings.Contains(answer, private+"-caller") {
			t.Errorf("%s told a gate who knocked: %s", route.Path, answer)
		} else if strings.Contains(answer, private) {
			reached++
		}
	}
	if reached < 5 || w.state() == before {
		t.Errorf("the victim's own walk showed their things on %d routes, or changed nothing", reached)
	}
}

func takesAnID(route hubapi.Route) bool {
	for _, name := range []string{"ID", "Code", "Grants"} {
		if _, ok := route.In.FieldByName(name); ok {
			return true
		}
	}
	return false
}
