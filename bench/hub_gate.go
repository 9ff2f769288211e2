package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"time"
)

// hubRoundTrips counts what a joined gate's list-new asks of the hub, through a proxy that adds a far network's delay.
func (l *lab) hubRoundTrips(h *hostedHub) error {
	const delay = 100 * time.Millisecond
	target, err := url.Parse(h.URL)
	if err != nil {
		return err
	}
	var checks, all atomic.Int64
	forward := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if all.Add(1); r.URL.Path != "/api/gate/record" {
			checks.Add(1)
		}
		time.Sleep(delay)
		forward.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	g, err := l.joinedGate(h, proxy.URL)
	if err != nil {
		return err
	}
	fmt.Println("\n| Senders in `list-new` | Round trips for checks | With the audit entry | ms, at 100 ms a trip |\n|---|---|---|---|")
	for _, window := range []time.Duration{time.Hour, 24 * time.Hour, 30 * 24 * time.Hour} {
		checks.Store(0)
		all.Store(0)
		began := time.Now()
		out, err := output(g.command("list-new", "--since", fmt.Sprint(int((time.Since(newestMessage) + window).Minutes()))))
		if err != nil {
			return err
		}
		if !bytes.Contains(out, []byte(`"approved"`)) {
			return fmt.Errorf("list-new shows no rule from the hub:\n%.500s", out)
		}
		fmt.Printf("| %d | %d | %d | %d |\n", bytes.Count(out, []byte(`"sender":`)), checks.Load(), all.Load(), time.Since(began).Milliseconds())
	}
	return nil
}

func (l *lab) joinedGate(h *hostedHub, url string) (g gate, err error) {
	db, err := l.database("26-tahoe", 100_000)
	if err != nil {
		return g, err
	}
	var account struct{ Token string }
	out, err := h.operator.asOwner("hub", "add-account", "bench@example.com", "--database", h.database)
	if err = errors.Join(err, json.Unmarshal(out, &account)); err != nil {
		return g, err
	}
	return l.newGate(db, "--api-url", url, "--token", account.Token)
}

// sizes prints what accounts, audit entries and waiting gates take up.
func (h *hostedHub) sizes() error {
	const waiting = 2000
	var account, entry float64
	if err := h.db.QueryRow(`SELECT (pg_total_relation_size('accounts') + pg_total_relation_size('gates') + pg_total_relation_size('rules')) / $1::float8,
		pg_total_relation_size('audit') / count(*)::float8 FROM audit`, h.accounts).Scan(&account, &entry); err != nil {
		return err
	}
	// A new process has no garbage whose place the waits could take.
	if err := errors.Join(h.stop(), h.start()); err != nil {
		return err
	}
	before, err := h.residentMB()
	if err != nil {
		return err
	}
	ended := make(chan error, waiting)
	for range waiting {
		// Each ends by itself after a while, with the version that it had seen.
		go func() {
			ended <- h.call(h.anyAccount(exchange{path: "/api/gate/wait", body: `{"seen":1}`, want: "1\n"}))
		}()
	}
	for all := fmt.Sprintf("in_flight %d\n", waiting+1); h.call(exchange{path: "/metrics", want: all, times: 1}) != nil; {
		select {
		case err := <-ended:
			return errors.Join(errors.New("a wait ended before all had begun"), err)
		case <-time.After(time.Second):
		}
	}
	after, err := h.residentMB()
	fmt.Printf("\n| Size | KB |\n|---|---|\n| An account with 100 rules, on disk | %.1f |\n| An audit entry, on disk | %.2f |\n| A waiting gate, in a server's memory | %.0f |\n",
		account/1000, entry/1000, (after-before)*1000/waiting)
	return err
}
