package hubserver_test

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"testing"

	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/hubserver"
	"github.com/whogoes/whogoes/internal/store/pgtest"
)

// relay stands before a database. While it is locked, connections stay open and nothing passes.
type relay struct{ sync.RWMutex }

func (r *relay) Write(p []byte) (int, error) {
	r.RLock()
	defer r.RUnlock()
	return len(p), nil
}

func (r *relay) serve(listener net.Listener, to string) {
	pass := func(from, to net.Conn) {
		_, err := io.Copy(io.MultiWriter(r, to), from)
		_ = errors.Join(err, from.Close(), to.Close()) // either end may hang up first
	}
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		if server, err := net.Dial("tcp", to); err == nil {
			go pass(client, server)
			go pass(server, client)
		}
	}
}

func TestADatabaseThatHangsGives503(t *testing.T) {
	t.Parallel()
	var between relay
	database, listener := must(url.Parse(pgtest.New(t).URL())), must(net.Listen("tcp", "127.0.0.1:0"))
	go between.serve(listener, database.Host)
	t.Cleanup(func() { _ = listener.Close() })
	database.Host = listener.Addr().String()
	s := serve(t, database.String(), hubserver.Settings{})
	m := s.newMember(ann, "mac")
	r := s.file(m.gate, hub.Card{Title: "Send a message"})
	must(m.browser.Tap(t.Context(), r.URL, "Approve"))

	between.Lock()
	var calls sync.WaitGroup
	for _, route := range []string{"GET /readyz", "GET /api/senders/check?address=bob@example.com", "POST /api/gate/self"} {
		calls.Go(func() { s.Lacks(s.answers(http.StatusServiceUnavailable, route, m.asGate()...), "127.0.0.1", "user=") })
	}
	if status, answer := do(must(m.browser.Request(t.Context(), "/people", nil))); status != http.StatusServiceUnavailable {
		t.Errorf("a page answered %d: %s", status, answer)
	}
	calls.Wait()
	s.answers(http.StatusOK, "GET /healthz")
	between.Unlock()

	s.awaitReady()
	s.Has(s.open(m.browser, r.URL), `data-status="approved"`)
}
