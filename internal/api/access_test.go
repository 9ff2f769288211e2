package api_test

import (
	"encoding/base64"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

// needs is, for each agent's route, the scope that it takes and a query that gets
// as far as that check. With no scope, any will do.
var needs = map[string]struct {
	scope config.Scope
	query string
}{
	"/list-new": {scope: config.Read}, "/read": {scope: config.Read}, "/message": {scope: config.Read}, "/search": {scope: config.Read},
	"/chats": {scope: config.Read}, "/check": {scope: config.Read}, "/resolve": {scope: config.Read}, "/label": {scope: config.Read},
	"/brief": {scope: config.Read}, "/attachment": {scope: config.Read}, "/calendar/list": {scope: config.Read}, "/calendar/events": {scope: config.Read},
	"/watch": {scope: config.Read}, "/watch/ack": {scope: config.Read}, "/watch/next": {scope: config.Read},
	"/terminal/attach": {scope: config.Terminal}, "/terminal/ack": {scope: config.Terminal}, "/terminal/file": {scope: config.Terminal}, "/threads": {scope: config.Read},
	"/terminal/reply": {scope: config.Terminal}, "/terminal/access": {scope: config.Terminal}, "/terminal/detach": {scope: config.Terminal},
	"/terminal/permit": {scope: config.Terminal},
	"/ask":             {scope: config.Ask}, "/requests": {}, "/request": {},
	"/send": {scope: config.Send}, "/notify": {scope: config.Send}, "/upload": {scope: config.Send}, "/calendar/create": {scope: config.Send},
	"/action": {scope: config.Manage}, "/filter/list": {scope: config.Manage}, "/filter/create": {scope: config.Manage},
	"/filter/get": {config.Manage, "id=1"}, "/filter/update": {config.Manage, "id=1"}, "/filter/delete": {config.Manage, "id=1"},
	"/progress": {scope: config.Read}, "/schwab/accounts": {scope: config.Accounts}, "/schwab/transactions": {scope: config.Accounts},
	"/schwab/action": {config.Propose, "type=order"},
	"/do":            {config.Propose, "name=schwab.order"},
}

// aboutOneself tell any agent what it may do, which may be nothing.
var aboutOneself = []string{"/whoami", "/capabilities"}

func routes(access api.Access) []api.Route {
	return slices.DeleteFunc(api.Routes(), func(r api.Route) bool { return r.Access != access })
}

func TestEveryAgentsRouteRefusesWhoeverIsNotEntitled(t *testing.T) {
	s := serve(t)
	revoked, narrow, off := s.AddAgent("revoked"), s.AddAgent("narrow", config.Scopes...), s.AddAgent("off")
	lacking := map[config.Scope]string{}
	for _, scope := range config.Scopes {
		lacking[scope] = s.AddAgent("no-"+string(scope), slices.DeleteFunc(slices.Clone(config.Scopes), func(s config.Scope) bool { return s == scope })...)
	}
	s.as(revoked).do("GET /whoami").is(200)
	s.Configure(func(cfg *config.Config) {
		cfg.Agents = config.Drop(cfg.Agents, "revoked")
		cfg.Agents[1].Channels, cfg.Agents[2].Scopes = []string{config.IMessage}, []config.Scope{}
	})

	socket := s.socket()
	for _, route := range routes(api.ForAgents) {
		need, listed := needs[route.Path]
		request := route.Method + " " + route.Path + "?" + need.query
		s.anonymous().do(request).is(401)
		for _, door := range []caller{s.caller, socket} {
			door.as("wrong").do(request).is(401)
			door.as(revoked).do(request).is(401)
			door.with("Authorization", "Bearer").do(request).is(401)
			door.with("Authorization", "Basic "+narrow).do(request).is(401)
			if slices.Contains(aboutOneself, route.Path) {
				continue
			}
			if !listed {
				t.Fatalf("add %s to needs", route.Path)
			}
			door.as(off).do(request).is(403, "switched off")
			if need.scope != "" {
				door.as(lacking[need.scope]).do(request).is(403, "lacks the "+string(need.scope)+" scope")
			}
			if takesChannel(t, route) {
				door.as(narrow).do(request+"&channel=work").is(403, "may not use channel work")
			}
		}
	}
	if brief := s.as(narrow).do("POST /brief").is(200, "Lunch?"); strings.Contains(brief.body, annsMail) {
		t.Errorf("a brief crossed into another channel: %s", brief.body)
	}
	if len(s.Sends()) > 0 {
		t.Error("something was sent")
	}
}

func takesChannel(t *testing.T, route api.Route) bool {
	if route.In == nil {
		return false
	}
	schema, err := api.Schema(route.In)
	check(t, err)
	return schema.Properties["channel"] != nil
}

func TestOnlyHealthIsOpenToAnyone(t *testing.T) {
	if open := routes(api.ForAnyone); len(open) != 1 || open[0].Path != "/health" {
		t.Errorf("%+v", open)
	}
}

func TestTheOwnersRoutesAreClosedToAgents(t *testing.T) {
	s := serve(t)
	held := s.do(`POST /send {"recipient":"` + stranger + `","text":"Hello"}`).is(403).text("request.id")
	token, socket := s.AddAgent("all", config.Scopes...), s.socket()
	password := func(typed string) string { return base64.StdEncoding.EncodeToString([]byte(typed)) }
	_, err := api.Pause.Call(t.Context(), s.Agent, struct{}{})
	check(t, err)

	// What each would be asked by someone who means to widen access.
	widening := map[string]string{
		"settings":        `{"me":["` + stranger + `"]}`,
		"rules/set":       `{"channel":"imessage","subjects":["` + stranger + `"],"status":"approved","rights":{"read":true}}`,
		"requests/decide": `{"id":"` + held + `","approve":true}`,
		"agents/save":     `{"name":"mine","new_token":true}`,
		"channels/save":   `{"id":"other","set":{"type":"imessage"}}`,
		"password":        `{"password":"another password"}`,
	}
	for _, route := range routes(api.ForOwner) {
		name := strings.TrimPrefix(route.Path, "/owner/")
		request := route.Method + " " + route.Path + " " + widening[name]
		s.as(token).do(request).is(404)
		if got := s.with("Whogoes-Password", password(gatetest.Password)).do(request); got.status < 400 {
			t.Errorf("%s took the password over TCP: %d", route.Path, got.status)
		}
		if got := s.anonymous().do(request); got.status < 400 {
			t.Errorf("%s answered over TCP: %d", route.Path, got.status)
		}
		socket.as(token).do(request).is(403, "no use for the owner's commands")
		if widening[name] != "" || slices.Contains([]string{"resume", "requests", "pair"}, name) {
			socket.do(request).is(403, "password_required")
		}
	}
	socket.with("Whogoes-Password", password("a wrong password")).do("POST /owner/resume").is(401)
	s.do("GET /check?sender="+stranger).is(403, "paused")

	socket.with("Whogoes-Password", password(gatetest.Password)).do("POST /owner/resume").is(200)
	s.do("GET /check?sender="+stranger).is(200, string(policy.Unknown))
	s.do("GET /request?id="+held).is(200, `"status":"pending"`)
}

func TestEachAgentHasItsOwnRate(t *testing.T) {
	var passed atomic.Int64
	s := serve(t, func(g *gatetest.Gate) {
		start := time.Now()
		g.Gate.Now = func() time.Time { return start.Add(time.Duration(passed.Load())) }
	})
	other := s.AddAgent("other")
	s.Configure(func(cfg *config.Config) { cfg.Agents[0].Rate, cfg.Agents[1].Rate = 3, 3 })
	for range 3 {
		s.do("GET /list-new").is(200)
	}
	s.do("GET /list-new").is(429, "3 calls a minute")
	s.as(other).do("GET /list-new").is(200)
	passed.Store(int64(21 * time.Second))
	s.do("GET /list-new").is(200)
	s.do("GET /list-new").is(429)
}

func TestTheAuditTrailNamesTheAgent(t *testing.T) {
	s := serve(t)
	s.do("GET /read?sender=" + ann).is(200)
	s.as(s.AddAgent("other")).do("GET /read?sender=" + stranger).is(403)
	s.socket().do("GET /search?words=lunch").is(200)
	entries, err := s.Account.Audit(t.Context(), hub.AuditQuery{Limit: 100})
	check(t, err)
	for _, want := range []hub.Entry{
		{Actor: "bot", Action: "read", Subject: ann, Outcome: hub.Released},
		{Actor: "other", Action: "read", Subject: stranger, Outcome: hub.Refused},
		{Actor: config.Local, Action: "search", Outcome: hub.Released},
	} {
		if !slices.ContainsFunc(entries, func(e hub.Entry) bool {
			return hub.Entry{Actor: e.Actor, Action: e.Action, Subject: e.Subject, Outcome: e.Outcome} == want
		}) {
			t.Errorf("no %+v in %+v", want, entries)
		}
	}
}
