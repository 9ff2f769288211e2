// Package hubserver serves a hub of many accounts: the owners' pages, the gates'
// API, health checks and metrics.
//
// A server keeps nothing that another would need, so on PostgreSQL any number can
// stand behind one address. Links are made from the configured URL, never from a
// request. Its log and metrics name a route, and never a path, query, header or body.
package hubserver

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/store"
	"github.com/whogoes/whogoes/internal/version"
)

const (
	// lastCalls is how long a stopping server lets its callers finish. Docker allows ten seconds.
	lastCalls  = 8 * time.Second
	sweepEvery = 5 * time.Minute
	// defaultFile is not the embedded hub's, so that one folder can hold a gate and the hub that it joins.
	defaultFile = "hosted-hub.db"
)

// Open opens a hub at a PostgreSQL URL or in a SQLite file, which by default is in the state folder.
func Open(ctx context.Context, database string, log *slog.Logger) (*hub.Hub, error) {
	switch database = strings.TrimSpace(database); {
	case store.IsPostgres(database):
		return hub.OpenPostgres(ctx, database, log)
	case strings.Contains(database, "://") || strings.Contains(database, "="):
		// It is not echoed, and makes no file, since it may hold a password.
		return nil, fault.Invalid.Errorf("the database is a URL that starts with postgres://, or the path of a SQLite file")
	case database != "":
		return hub.Open(ctx, database)
	}
	home, err := config.FindHome()
	if err == nil {
		err = home.Create()
	}
	if err != nil {
		return nil, err
	}
	return hub.Open(ctx, home.Path(defaultFile))
}

// Serve serves a hub until ctx ends, and then lets the calls under way finish.
// Ready is called with the listener's own URL, once it listens.
func Serve(ctx context.Context, h *hub.Hub, s Settings, log *slog.Logger, ready func(direct string)) error {
	if err := s.Check(); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", netip.AddrPortFrom(s.Bind, s.Port).String())
	if err != nil {
		return fault.Unavailable.Errorf("%w; choose another --port or --bind", err)
	}
	scheme, port := "http://", strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	if s.TLS != nil {
		scheme, listener = "https://", tls.NewListener(listener, s.TLS)
	}
	direct := scheme + listener.Addr().String()
	urls := []string{direct}
	if s.Bind.IsUnspecified() || s.Bind == netip.AddrFrom4([4]byte{127, 0, 0, 1}) {
		// Passkeys work on a name, and never on an IP address.
		direct = scheme + "localhost:" + port
		urls = []string{direct, scheme + "127.0.0.1:" + port}
	}
	public := cmp.Or(s.URL, direct)
	h.URL = func() string { return public }

	front := newFront(h, s, append([]string{public}, urls...), log)
	server := &http.Server{
		Handler:           front,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      longestCall + 10*time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	server.RegisterOnShutdown(front.api.Drain)

	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	failed := make(chan error, 1)
	running.Go(func() { failed <- server.Serve(listener) })
	running.Go(func() { sweep(ctx, h, log) })
	log.Info("the hub is serving", "url", public, "reachable_on", direct, "bind", s.Bind, "sign_up", s.SignUp, "version", version.String())
	ready(direct)
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	log.Info("the hub is stopping")
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastCalls)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}

func sweep(ctx context.Context, h *hub.Hub, log *slog.Logger) {
	for tick := time.Tick(sweepEvery); ctx.Err() == nil; {
		if err := h.Sweep(ctx); err != nil && ctx.Err() == nil {
			log.Warn("what has expired could not be cleared", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-tick:
		}
	}
}
