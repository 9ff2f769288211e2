package hubserver_test

import (
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/hubapi"
	"github.com/whogoes/whogoes/internal/hubserver"
	"github.com/whogoes/whogoes/internal/testenv"
	"github.com/whogoes/whogoes/internal/web"
	"github.com/whogoes/whogoes/internal/web/visitor"
)

const password = "correct horse"

var proven = hub.Owner{Via: "test", Proof: hub.Fresh}

// site is one served hub.
type site struct {
	testenv.Checks
	t    *testing.T
	hub  *hub.Hub
	url  string
	stop func()
	log  testenv.Output
}

func newSite(t *testing.T, settings hubserver.Settings) *site {
	t.Helper()
	t.Parallel()
	return serve(t, filepath.Join(t.TempDir(), "hub.db"), settings)
}

func serve(t *testing.T, database string, settings hubserver.Settings) *site {
	t.Helper()
	s := &site{Checks: testenv.Checks{TB: t}, t: t}
	log := slog.New(slog.NewJSONHandler(&s.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	s.hub = must(hubserver.Open(t.Context(), database, log))
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan string, 1), make(chan error, 1)
	go func() { ended <- hubserver.Serve(ctx, s.hub, settings, log, func(direct string) { ready <- direct }) }()
	select {
	case s.url = <-ready:
	case err := <-ended:
		t.Fatal(err)
	}
	s.stop = sync.OnceFunc(func() {
		cancel()
		s.OK(<-ended)
		s.OK(s.hub.Close())
	})
	t.Cleanup(s.stop)
	return s
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// call makes a request with headers given as pairs.
func (s *site) call(route, body string, headers ...string) (status int, answer string) {
	method, path, _ := strings.Cut(route, " ")
	r := must(http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body)))
	r.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		if r.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			r.Host = headers[i+1]
		}
	}
	return do(r)
}

func do(r *http.Request) (status int, answer string) {
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func (s *site) answers(want int, route string, headers ...string) string {
	s.t.Helper()
	status, answer := s.call(route, "", headers...)
	if status != want {
		s.t.Errorf("%s answered %d, want %d: %s", route, status, want, answer)
	}
	return answer
}

func (s *site) post(v *visitor.Visitor, action string, fields ...string) (web.Reply, error) {
	form := visitor.Form{Action: action, Values: url.Values{}}
	for i := 0; i < len(fields); i += 2 {
		form.Values.Add(fields[i], fields[i+1])
	}
	return v.Submit(s.t.Context(), form)
}

func (s *site) try(action string, fields ...string) error {
	_, err := s.post(&visitor.Visitor{Base: s.url}, action, fields...)
	return err
}

// member is an account with one gate and a signed-in browser.
type member struct {
	*hub.Account
	token, recovery, gateKey string
	gate                     *hub.Account
	browser                  *visitor.Visitor
}

func (s *site) newMember(email, gateName string) *member {
	ctx := s.t.Context()
	m := &member{gateKey: rand.Text() + rand.Text(), browser: &visitor.Visitor{Base: s.url}}
	var err error
	m.Account, m.token, m.recovery, err = s.hub.AddAccount(ctx, email, password)
	s.OK(err)
	m.gate = must(m.Join(ctx, m.gateKey, gateName, hub.Profile{Region: "US", ReportsKnocks: true, Channels: []hub.Channel{{ID: "imessage", Type: "imessage"}}}))
	secrets := must(m.SignIn(ctx, proven, "a browser", "password"))
	m.browser.Key, m.browser.Cookie = secrets.Key, &http.Cookie{Name: "whogoes-" + must(url.Parse(s.url)).Port(), Value: secrets.Cookie}
	return m
}

func (m *member) asGate() []string {
	return []string{hubapi.TokenHeader, m.token, hubapi.GateHeader, m.gateKey}
}

func (s *site) open(v *visitor.Visitor, link string) string { return must(v.Open(s.t.Context(), link)) }

func (s *site) file(gate *hub.Account, card hub.Card) hub.Request {
	id := hub.NewID()
	return must(gate.File(s.t.Context(), hub.Filing{ID: id, Hash: "hash-" + id, Agent: "local", Kind: "send", Channel: "imessage", Card: card}))
}
