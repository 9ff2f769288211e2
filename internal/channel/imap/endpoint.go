package imap

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
)

// greetingTimeout bounds connecting and logging in.
const greetingTimeout = 30 * time.Second

// endpoint is a server, and how a connection to it becomes private.
type endpoint struct {
	protocol, address, host string
	implicitTLS, startTLS   bool
}

func parseEndpoint(protocol, hostPort, tlsPort string) (endpoint, error) {
	hostPort = strings.TrimSpace(hostPort)
	host, port, err := net.SplitHostPort(hostPort)
	if n, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || n == 0 || host == "" || strings.ContainsAny(host, "/@ ") {
		return endpoint{}, fault.Invalid.Errorf("the %s server %q is not HOST:PORT, such as mail.example.com:%s", protocol, hostPort, tlsPort)
	}
	ip, err := netip.ParseAddr(host)
	loopback := strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
	return endpoint{protocol, hostPort, host, port == tlsPort, port != tlsPort && !loopback}, nil
}

func (n network) tlsFor(e endpoint) *tls.Config {
	config := n.tls.Clone()
	config.ServerName = e.host
	return config
}

// connect returns a connection, and the socket under it, whose closing stops any exchange.
func (n network) connect(ctx context.Context, e endpoint) (conn, socket net.Conn, err error) {
	if socket, err = n.dial(ctx, "tcp", e.address); err != nil || !e.implicitTLS {
		return socket, socket, err
	}
	private := tls.Client(socket, n.tlsFor(e))
	if err := private.HandshakeContext(ctx); err != nil {
		return nil, nil, errors.Join(err, socket.Close())
	}
	return private, socket, nil
}

// within runs an exchange, and cuts the socket if time runs out.
func within(ctx context.Context, limit time.Duration, socket net.Conn, exchange func() error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer context.AfterFunc(ctx, func() { cut(socket) })()
	err := exchange()
	if err != nil && ctx.Err() != nil && fault.KindOf(err) == fault.Internal {
		return ctx.Err()
	}
	return err
}

func cut(socket net.Conn) { _ = socket.Close() } // it fails only if it is closed already

// failed names a failure without the server's own words, which may quote a message.
func (e endpoint) failed(err error) error {
	certificate, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	network, unreachable := errors.AsType[*net.OpError](err)
	switch {
	case fault.KindOf(err) != fault.Internal, errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, context.DeadlineExceeded):
		return fault.Upstream.Errorf("the %s server %s did not answer in time; try again", e.protocol, e.address)
	case badCertificate:
		return fault.Upstream.Errorf("the %s server %s is not trusted: %w; check its name", e.protocol, e.address, certificate)
	case unreachable:
		return fault.Upstream.Errorf("the %s server cannot be reached: %w; check its name, its port and the network", e.protocol, network)
	}
	return fault.Upstream.Errorf("the %s server %s hung up or answered strangely; check its port, and try again", e.protocol, e.address)
}

func (e endpoint) noTLS(err error) error {
	if _, bad := errors.AsType[*tls.CertificateVerificationError](err); bad {
		return err
	}
	return fault.Upstream.Errorf("the %s server %s did not start TLS, so the password was not sent; use its TLS port", e.protocol, e.address)
}

func (e endpoint) loginRefused() error {
	return fault.LoginExpired.Errorf("the %s server %s refused the login; make a new app password, and add the channel again with --secret-file", e.protocol, e.address)
}
