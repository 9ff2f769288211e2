package main

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
)

func TestAKillAtAnyStepNeverPlacesAnOrderTwice(t *testing.T) {
	for name, step := range map[string]struct {
		// The kill comes at this call of the run, before or after Schwab has had it.
		call   int32
		after  bool
		orders int
	}{
		"finding the account": {1, false, 0},
		"listing its twins":   {2, false, 0},
		"on its way":          {3, false, 0},
		"taken, unanswered":   {3, true, 1},
		"reading its status":  {4, true, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, schwab := withSchwab(t)
			target, _ := url.Parse(schwab.URL)
			proxy, running := httputil.NewSingleHostReverseProxy(target), make(chan *os.Process, 1)
			var callsLeft atomic.Int32
			front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if callsLeft.Add(-1) != 0 {
					proxy.ServeHTTP(w, r)
					return
				}
				if step.after {
					proxy.ServeHTTP(httptest.NewRecorder(), r)
				}
				_ = (<-running).Kill()
			}))
			defer front.Close()
			u.owner("capabilities", "add", "schwab", "--api-url", front.URL)

			propose := []string{"do", "schwab.order", "--payload", order("VTI", 1, "100"), "--key", "k"}
			id := u.run(3, propose...).request()
			callsLeft.Store(step.call)
			approve := u.Command("approve", id, "--password-stdin", "--always", "--times", "1")
			approve.Stdin = strings.NewReader(gatetest.Password)
			if err := approve.Start(); err != nil {
				t.Fatal(err)
			}
			running <- approve.Process
			_ = approve.Wait()

			u.run(1, propose...).has(`"status": "unknown"`)
			u.run(1, "approve", id, "--password-stdin")
			// The unknown order used up the grant.
			u.run(3, propose[:4]...)
			if n := len(schwab.Orders()); n != step.orders {
				t.Errorf("it was placed %d times, want %d", n, step.orders)
			}
		})
	}
}

// A kill between the approval and the run leaves just this.
func TestAnApprovedOrderThatNobodyBeganIsPlacedOnce(t *testing.T) {
	t.Parallel()
	u, schwab := withSchwab(t)
	r, err := u.Account.Request(t.Context(), u.run(3, "do", "schwab.order", "--payload", order("VTI", 1, "100")).request())
	if err == nil {
		_, err = u.Account.Decide(t.Context(), gatetest.Owner, r.ID, hub.Decision{Approve: true, Hash: r.Hash})
	}
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		u.run(0, "requests", "wait", r.ID).has("WORKING")
	}
	if n := len(schwab.Orders()); n != 1 {
		t.Errorf("it was placed %d times", n)
	}
}
