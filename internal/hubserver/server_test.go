package hubserver_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/hubapi"
	"github.com/whogoes/whogoes/internal/hubserver"
	"github.com/whogoes/whogoes/internal/store/pgtest"
	"github.com/whogoes/whogoes/internal/testenv"
)

func TestLinksComeFromTheConfiguredURL(t *testing.T) {
	s := newSite(t, hubserver.Settings{URL: " HTTPS://Hub.Example.com/ "})
	m := s.newMember(ann, "mac")
	s.Has(s.answers(http.StatusOK, "GET /api/decide-link?sender=bob@example.com", hubapi.TokenHeader, m.token,
		"Host", "evil.example", "X-Forwarded-Host", "evil.example"), `"https://hub.example.com/decide?`)
	s.answers(http.StatusMisdirectedRequest, "GET /", "Host", "evil.example")
	s.Has(s.answers(http.StatusOK, "GET /", "Host", "hub.example.com"), signInPage)
}

func TestOnlyATrustedProxyNamesTheClient(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ trusted, header, client string }{
		{"10.0.0.1", "192.0.2.7", "127.0.0.1"},
		{"127.0.0.1", "198.51.100.1, 192.0.2.7", "192.0.2.7"},
		{"127.0.0.1,10.0.0.0/8", "198.51.100.1, 192.0.2.7:4711, ::ffff:10.1.2.3", "192.0.2.7"},
		{"127.0.0.1", "192.0.2.7, nonsense", "127.0.0.1"},
	} {
		s := serve(t, t.TempDir()+"/hub.db", hubserver.Settings{TrustedProxies: must(hubserver.ParseProxies(strings.Split(c.trusted, ",")))})
		s.answers(http.StatusOK, "GET /healthz", "X-Forwarded-For", c.header)
		s.stop()
		s.Has(s.log.String(), `"client":"`+c.client+`"`)
	}
}

func TestFloodsAndHugeBodiesAreRefusedUnread(t *testing.T) {
	s := newSite(t, hubserver.Settings{Rate: 1, TrustedProxies: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}})
	conn := must(net.Dial("tcp", strings.TrimPrefix(s.url, "http://")))
	defer func() { s.OK(conn.Close()) }()
	must(fmt.Fprint(conn, "POST /api/gate/file HTTP/1.1\r\nHost: hub\r\nContent-Length: 999999999\r\n\r\n"))
	s.Has(must(bufio.NewReader(conn).ReadString('\n')), "413")

	testenv.Eventually(s.t, "a flood is refused", func() bool {
		status, _ := s.call("GET /api/senders", "", "X-Forwarded-For", "192.0.2.1")
		return status == http.StatusTooManyRequests
	})
	s.answers(http.StatusUnauthorized, "GET /api/senders", "X-Forwarded-For", "192.0.2.2")
	for range 10 {
		s.answers(http.StatusOK, "GET /readyz")
	}
}

func TestMetricsAndTheLogNameOnlyRoutes(t *testing.T) {
	s := newSite(t, hubserver.Settings{})
	m := s.newMember(ann, "mac")
	s.answers(http.StatusOK, "GET /api/senders/check?address=private@example.com", m.asGate()...)
	s.answers(http.StatusForbidden, "POST /api/actions/private/decide")
	s.answers(http.StatusNotFound, "PRIVATE /private")
	metrics := s.answers(http.StatusOK, "GET /metrics")
	s.Has(metrics, `whogoes_hub_requests_total{route="GET /api/senders/check",status="200"} 1`+"\n", `route="POST /api/actions/*/decide"`,
		`whogoes_hub_request_duration_seconds_bucket{route="other",le="+Inf"} 1`+"\n", "whogoes_hub_database_up 1\n")
	s.Lacks(strings.ToLower(metrics+s.log.String()), "private", m.token, m.ID())
	s.answers(http.StatusNotFound, "GET /metrics", "X-Forwarded-For", "10.0.0.1")
}

func TestStoppingEndsAGatesWait(t *testing.T) {
	s := newSite(t, hubserver.Settings{})
	m := s.newMember(ann, "mac")
	seen, ended := must(m.Wait(t.Context(), 0)), make(chan int, 1)
	go func() {
		status, _ := s.call("POST /api/gate/wait", fmt.Sprintf(`{"seen":%d}`, seen), m.asGate()...)
		ended <- status
	}()
	testenv.Eventually(s.t, "the wait begins", func() bool { return strings.Contains(s.answers(http.StatusOK, "GET /metrics"), "in_flight 2\n") })
	if s.stop(); <-ended != http.StatusServiceUnavailable {
		t.Error("the gate was not told to ask again")
	}
}

// awaitReady allows for a new connection's taking longer than the check waits.
func (s *site) awaitReady() {
	testenv.Eventually(s.t, "the hub is ready", func() bool {
		status, _ := s.call("GET /readyz", "")
		return status == http.StatusOK
	})
}

func TestLosingPostgresGives503AndLosesNoDecision(t *testing.T) {
	t.Parallel()
	cluster := pgtest.New(t)
	s := serve(t, cluster.URL(), hubserver.Settings{})
	m := s.newMember(ann, "mac")
	r := s.file(m.gate, hub.Card{Title: "Send a message"})
	must(m.browser.Tap(t.Context(), r.URL, "Approve"))

	s.OK(cluster.Stop())
	s.answers(http.StatusOK, "GET /healthz")
	s.Has(s.answers(http.StatusOK, "GET /metrics"), "whogoes_hub_database_up 0\n")
	for _, route := range []string{"GET /readyz", "GET /api/senders/check?address=bob@example.com", "POST /api/gate/self"} {
		s.Lacks(s.answers(http.StatusServiceUnavailable, route, m.asGate()...), "127.0.0.1", "user=")
	}
	for path, form := range map[string]url.Values{"/people": nil, "/sign-in": {"email": {ann}, "password": {password}}} {
		if status, answer := do(must(m.browser.Request(t.Context(), path, form))); status != http.StatusServiceUnavailable {
			t.Errorf("%s answered %d: %s", path, status, answer)
		}
	}

	s.OK(cluster.Start())
	testenv.Eventually(s.t, "the listener reconnects", func() bool { return strings.Contains(s.log.String(), "the database is back") })
	s.awaitReady()
	s.Has(s.open(m.browser, r.URL), `data-status="approved"`)
	secret, _ := must(url.Parse(cluster.URL())).User.Password()
	s.Lacks(s.log.String(), secret)
	s.Has(s.log.String(), "the database is lost", "so the answer is no")
}
