package app

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strconv"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/owner"
)

// lastCalls is how long a stopping server lets its callers finish.
const lastCalls = 5 * time.Second

// Serve runs the gate until ctx ends: the API and the owner's pages on TCP, the
// API on the Unix socket, and the running of requests. Port 0 takes any free
// port. Ready is called once everything listens.
func (a *App) Serve(ctx context.Context, where config.Serve, ready func(Listening)) (err error) {
	bind, err := Bind(where.Bind)
	if err != nil {
		return err
	}
	lock := flock.New(a.Home.Path(config.ServeLock))
	if held, err := lock.TryLock(); err != nil {
		return err
	} else if !held {
		return fault.Conflict.Errorf("whogoes is serving %s already; see `whogoes status`, or end it with `whogoes stop`", a.Home.Dir)
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()

	listeners, err := listenTCP(bind, where)
	defer func() {
		for _, listener := range listeners {
			// Those that were served are closed already.
			_ = listener.Close()
		}
	}()
	if err != nil {
		return err
	}
	sockets, err := a.listenSockets()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.Home.RemoveSocket()) }()
	listening := Listening{bind, listeners[0].Addr().(*net.TCPAddr).Port, where.TLSCert != "", where.URL}
	a.listening.Store(&listening)
	defer a.listening.Store(nil)

	group, ctx := errgroup.WithContext(ctx)
	network := a.networkHandler()
	for _, listener := range listeners {
		group.Go(func() error { return a.serveOn(ctx, listener, network) })
	}
	for _, socket := range sockets {
		group.Go(func() error { return a.serveOn(owner.WithServing(ctx, a.serving), socket, a.API.Local()) })
	}
	group.Go(func() error { return a.Gate.Lead(ctx) })
	group.Go(func() error { return a.stayWithHub(ctx) })
	defer a.Router.Start(ctx)()
	ready(listening)
	return group.Wait()
}

func (a *App) serving() owner.Serving {
	l := a.Listening()
	return owner.Serving{Bind: l.Bind.String(), Port: l.Port, Direct: l.Direct(), URL: a.URL()}
}

// CheckServe refuses settings with which Serve could never start.
func CheckServe(where config.Serve) error {
	if _, err := Bind(where.Bind); err != nil {
		return err
	}
	_, err := TLSConfig(where)
	return err
}

// TLSConfig loads the certificate that the settings name, and returns nil for plain HTTP.
func TLSConfig(where config.Serve) (*tls.Config, error) {
	if where.TLSCert == "" && where.TLSKey == "" {
		return nil, nil
	}
	load := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(where.TLSCert, where.TLSKey)
		return &pair, err
	}
	if _, err := load(nil); err != nil {
		return nil, fault.Invalid.Errorf("cannot use the TLS certificate and key: %w", err)
	}
	// Loaded for each connection, so that a renewed certificate needs no restart.
	return &tls.Config{GetCertificate: load, MinVersion: tls.VersionTLS12}, nil
}

func listenTCP(bind netip.Addr, where config.Serve) (listeners []net.Listener, _ error) {
	secure, err := TLSConfig(where)
	if err != nil {
		return nil, err
	}
	addresses := []netip.Addr{bind}
	if where.Bind == "" && bind != loopback {
		// `tailscale serve` and this machine's own browser come by loopback.
		addresses = append(addresses, loopback)
	}
	port := uint16(where.Port)
	if int(port) != where.Port {
		return nil, fault.Invalid.Errorf("%d is not a port; give 1 to 65535", where.Port)
	}
	for _, ip := range addresses {
		listener, err := net.Listen("tcp", netip.AddrPortFrom(ip, port).String())
		if err != nil {
			return listeners, fault.Unavailable.Errorf("%w; choose another --port or --bind", err)
		}
		if port = uint16(listener.Addr().(*net.TCPAddr).Port); secure != nil {
			listener = tls.NewListener(listener, secure)
		}
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

// listenSockets returns the folder's own socket, and the one that systemd hands
// to a gate that runs as a user of its own.
func (a *App) listenSockets() ([]net.Listener, error) {
	own, err := a.listenSocket()
	if err != nil {
		return nil, err
	}
	if os.Getenv("LISTEN_PID") != strconv.Itoa(os.Getpid()) || os.Getenv("LISTEN_FDS") != "1" {
		return []net.Listener{own}, nil
	}
	const firstHandedOver = 3
	file := os.NewFile(firstHandedOver, "systemd's socket")
	handed, err := net.FileListener(file)
	// Closed, so that no program that the gate runs inherits it.
	if err = errors.Join(err, file.Close()); err == nil && handed.Addr().Network() != "unix" {
		err = errors.Join(errors.New("it is not a Unix socket, and its callers would need no token"), handed.Close())
	}
	if err != nil {
		return nil, errors.Join(fault.Config.Errorf("cannot use the socket that systemd passed: %w", err), own.Close())
	}
	return []net.Listener{own, handed}, nil
}

func (a *App) listenSocket() (net.Listener, error) {
	path, err := a.Home.PlaceSocket()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func (a *App) serveOn(ctx context.Context, listener net.Listener, handler http.Handler) error {
	calls, endCalls := context.WithCancel(context.WithoutCancel(ctx))
	defer endCalls()
	server := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return api.WithStopping(calls, ctx) },
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(a.Gate.Log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(calls, lastCalls)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}
