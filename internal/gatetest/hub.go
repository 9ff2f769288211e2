package gatetest

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/hubapi"
)

// Hub is a hosted hub's API on loopback, with one account. It records what it is sent.
type Hub struct {
	*hub.Hub
	Base, Token string
	Account     *hub.Account

	tb      testing.TB
	handler *hubapi.Handler
	mu      sync.Mutex
	meddle  Meddler
	calls   []string
	traffic bytes.Buffer
}

// Meddler stands between a gate and its hub. Call is such as "claim".
type Meddler func(call string) Fate

// Fate is what becomes of a call.
type Fate int

// The fates of a call.
const (
	Delivered Fate = iota
	// Dropped never reaches the hub.
	Dropped
	// AnswerLost is carried out, and then the connection breaks.
	AnswerLost
)

// NewHub starts a hub, and stops it when the test ends.
func NewHub(tb testing.TB) *Hub {
	tb.Helper()
	opened, err := hub.Open(tb.Context(), filepath.Join(tb.TempDir(), "hosted.db"))
	if err != nil {
		tb.Fatal(err)
	}
	h := &Hub{Hub: opened, tb: tb, handler: hubapi.New(opened)}
	server := httptest.NewServer(h)
	tb.Cleanup(func() {
		h.handler.Drain()
		server.Close()
		if err := opened.Close(); err != nil {
			tb.Error(err)
		}
	})
	h.Base, h.URL = server.URL, func() string { return server.URL }
	if h.Account, h.Token, _, err = opened.AddAccount(tb.Context(), "owner@example.com", Password); err != nil {
		tb.Fatal(err)
	}
	return h
}

func (h *Hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	call := strings.TrimPrefix(r.URL.Path, "/api/gate/")
	dump, err := httputil.DumpRequest(r, true)
	h.mu.Lock()
	h.traffic.Write(dump)
	h.calls = append(h.calls, call)
	meddle := h.meddle
	h.mu.Unlock()
	fate := Delivered
	if meddle != nil {
		fate = meddle(call)
	}
	switch {
	case err == nil && fate == Delivered:
		h.handler.ServeHTTP(w, r)
		return
	case fate == AnswerLost:
		h.handler.ServeHTTP(httptest.NewRecorder(), r)
	}
	panic(http.ErrAbortHandler)
}

// Meddle decides the fate of each call from now on. Nil delivers them all.
func (h *Hub) Meddle(m Meddler) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.meddle = m
}

// Traffic returns every byte that the hub has been sent, and the name of each call.
func (h *Hub) Traffic() (sent string, calls []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.traffic.String(), append([]string{}, h.calls...)
}

// Join sets up a gate of the hub's account, which the owner has confirmed.
func (h *Hub) Join(name string) *Gate {
	h.tb.Helper()
	return newGate(h.tb, h, name)
}

// onHub holds the names of the tests that OnHub has marked.
var onHub sync.Map

// OnHub makes New, in a test and its subtests, join each gate to a hub of its own.
func OnHub(tb testing.TB) {
	onHub.Store(tb.Name()+"/", nil)
	tb.Cleanup(func() { onHub.Delete(tb.Name() + "/") })
}

func isOnHub(tb testing.TB) (marked bool) {
	for name := range onHub.Range {
		marked = marked || strings.HasPrefix(tb.Name()+"/", name.(string))
	}
	return marked
}
