package web_test

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/store/pgtest"
	"github.com/whogoes/whogoes/internal/testenv"
)

// machine runs whogoes as processes of its own.
type machine struct {
	*gatetest.Gate
	t *testing.T
}

func (m machine) run(wantCode int, args ...string) (answer struct {
	Token, Status string
	Request       gate.RequestLink
}) {
	m.t.Helper()
	out, code := m.Run(args...)
	if code != wantCode || json.Unmarshal([]byte(out), &answer) != nil {
		m.t.Fatalf("whogoes %v: exit %d, want %d\n%s", args, code, wantCode, out)
	}
	return answer
}

// daemon starts a server, and returns where it listens and how to kill it.
func (m machine) daemon(args ...string) (at *url.URL, kill func()) {
	m.t.Helper()
	cmd := m.Command(args...)
	lines := bufio.NewScanner(must(cmd.StderrPipe()))
	if err := cmd.Start(); err != nil {
		m.t.Fatal(err)
	}
	announced, ended := make(chan string, 1), make(chan struct{})
	go func() {
		defer close(ended)
		defer close(announced)
		for log := m.t.Output(); lines.Scan(); _, _ = io.WriteString(log, lines.Text()+"\n") {
			var line struct {
				At string `json:"reachable_on"`
			}
			if json.Unmarshal(lines.Bytes(), &line) == nil && line.At != "" {
				announced <- line.At
			}
		}
		_ = cmd.Wait()
	}()
	kill = func() {
		_ = cmd.Process.Kill()
		<-ended
	}
	m.t.Cleanup(kill)
	if at = must(url.Parse(<-announced)); at.Host == "" {
		m.t.Fatalf("whogoes %v ended at once", args)
	}
	return at, kill
}

// balancer sends each new connection to the first of the replicas that takes it.
func balancer(t *testing.T, replicas ...*url.URL) string {
	proxy := httputil.NewSingleHostReverseProxy(replicas[0])
	proxy.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	proxy.Transport = &http.Transport{DialContext: func(ctx context.Context, network, _ string) (conn net.Conn, err error) {
		for _, replica := range replicas {
			if conn, err = new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+replica.Port()); err == nil {
				break
			}
		}
		return conn, err
	}}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	return server.URL
}

func TestTwoReplicasAndTwoGatesRunEachApprovalOnce(t *testing.T) {
	t.Parallel()
	postgres, b := pgtest.New(t), newBrowser(t)
	ok := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	server := machine{gatetest.New(t), t}
	token := server.run(0, "hub", "add-account", "owner@example.com", "--password-stdin", "--database", postgres.URL()).Token
	replica := func(flags ...string) (*url.URL, func()) {
		return server.daemon(append([]string{"hub", "serve", "--database", postgres.URL()}, flags...)...)
	}
	// The browser uses the first replica, and the gates the second while it lives.
	first, killFirst := replica("--port", strconv.Itoa(testenv.FreePort(t)))
	second, killSecond := replica("--port", strconv.Itoa(testenv.FreePort(t)), "--url", first.String())
	viaSecond, viaEither := second.String(), balancer(t, second, first)

	mac, mini := machine{gatetest.New(t), t}, machine{gatetest.New(t), t}
	mac.run(0, "init", "--api-url", viaSecond, "--token", token, "--gate-name", "mac", "--password-stdin")
	mini.run(0, "init", "--api-url", viaEither, "--token", token, "--gate-name", "mini", "--password-stdin")
	for _, m := range []machine{mac, mini} {
		m.daemon("serve", "--bind", "127.0.0.1", "--port", "0")
	}
	b.open(first.String(), "Who goes there?")
	b.fill("main [type=email]", "owner@example.com")
	b.fill("main [type=password]", gatetest.Password+"\r")
	b.see("mini")

	ask := func(m machine, text string) gate.RequestLink {
		link := m.run(3, "send", stranger, "--text", text).Request
		b.open(link.URL, text)
		return link
	}
	sent := func(m machine) string {
		var texts []string
		for _, call := range m.Sends() {
			texts = append(texts, call.Text)
		}
		return strings.Join(texts, ", ")
	}
	// No agent looks at a request meanwhile, so it is the service that runs it.
	goes := func(m machine, text string) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); !strings.Contains(sent(m), text); time.Sleep(5 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%q never went", text)
			}
		}
	}
	ends := func(link gate.RequestLink) {
		t.Helper()
		b.open(link.URL, "Back to the door")
		b.until(`document.querySelector("[data-status=done]")`)
	}

	twin := ask(mini, "all is well")
	link := ask(mac, "all is well")
	b.see("on mac")
	b.tap("Approve")
	goes(mac, "all is well")
	ends(link)

	// The gates' replica dies with a send under way, and with another yet to be approved.
	ok(sim.Behave(mac.Messages.Path(), sim.Behaviour{Delay: time.Second}))
	later := ask(mini, "by the other replica")
	link = ask(mac, "its replica dies")
	b.tap("Approve")
	goes(mac, "its replica dies")
	killSecond()
	mac.run(1, "check", stranger)
	b.open(later.URL, "by the other replica")
	b.tap("Approve")
	goes(mini, "by the other replica")
	ends(later)
	_, killSecond = replica("--port", second.Port(), "--url", first.String())
	ends(link)

	// The browser's replica dies once it has answered, before any gate can hear of it.
	link = ask(mac, "the approver dies")
	killSecond()
	b.tap("Approve")
	b.see("under way")
	killFirst()
	// So does the database, with the decision acknowledged.
	ok(postgres.Restart())
	replica("--port", second.Port(), "--url", first.String())
	goes(mac, "the approver dies")
	replica("--port", first.Port())
	ends(link)

	link = ask(mac, "the database restarts")
	b.tap("Approve")
	goes(mac, "the database restarts")
	ok(postgres.Stop())
	mini.run(1, "check", stranger)
	time.Sleep(2 * time.Second) // for the send to end with nowhere to report
	ok(postgres.Start())
	ends(link)

	if sent(mac) != "all is well, its replica dies, the approver dies, the database restarts" || sent(mini) != "by the other replica" {
		t.Errorf("one gate sent %q, and the other %q", sent(mac), sent(mini))
	}
	if status := mini.run(0, "requests", "show", twin.ID).Status; status != "pending" {
		t.Errorf("the other gate's request for the same thing is %s", status)
	}
}
