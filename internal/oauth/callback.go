package oauth

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/provider"
)

// listen serves the redirect URL if it can, and returns it with its real port.
// Otherwise the URL is returned untouched, since providers match it exactly.
func (l *Login) listen(redirectURL string) (string, error) {
	u, err := provider.SecureURL(redirectURL)
	if err != nil {
		return "", fault.Invalid.Errorf("the callback address: %w", err)
	}
	if !provider.IsLoopback(u.Hostname()) {
		l.PasteOnly = "the callback address is not on this machine"
		return redirectURL, nil
	}
	var secure *tls.Config
	if l.SelfSigned = u.Scheme == "https"; l.SelfSigned {
		if secure, err = selfSigned(); err != nil {
			return "", fmt.Errorf("making a certificate for the callback: %w", err)
		}
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), u.Scheme)))
	if err != nil && u.Port() == "0" {
		return "", fmt.Errorf("listening for the callback: %w", err)
	} else if err != nil {
		l.PasteOnly = fmt.Sprintf("the callback cannot be served (%v)", err)
		return redirectURL, nil
	}
	if u.Port() == "0" {
		u.Host = net.JoinHostPort(u.Hostname(), strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
		redirectURL = u.String()
	}
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	l.server = &http.Server{
		Handler:           http.HandlerFunc(l.redirected),
		ReadHeaderTimeout: 10 * time.Second,
		// A browser fails a handshake or two before its owner accepts the certificate.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	go func() {
		if err := l.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			l.finish(outcome{err: fmt.Errorf("listening for the callback: %w", err)})
		}
	}()
	return redirectURL, nil
}

// selfSigned makes a certificate that lives in memory, for one login.
func selfSigned() (*tls.Config, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "whogoes login"},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(time.Hour),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}, nil
}
