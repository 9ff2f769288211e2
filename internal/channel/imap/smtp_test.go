package imap

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/emersion/go-imap/v2/imapserver"
	"github.com/emersion/go-imap/v2/imapserver/imapmemserver"
	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
	"github.com/whogoes/whogoes/internal/channel/imap/imaptest"
	"github.com/whogoes/whogoes/internal/fault"
)

// relay is an SMTP server that misbehaves as its recipient's name says.
type relay struct {
	mu     sync.Mutex
	logins int
	taken  []delivery
}

type delivery struct {
	to  []string
	raw string
}

func (r *relay) take() (logins int, taken []delivery) {
	r.mu.Lock()
	defer r.mu.Unlock()
	logins, taken, r.logins, r.taken = r.logins, r.taken, 0, nil
	return logins, taken
}

type relaySession struct {
	*relay
	conn *smtp.Conn
	to   []string
}

func (*relaySession) Reset()                               {}
func (*relaySession) Logout() error                        { return nil }
func (*relaySession) Mail(string, *smtp.MailOptions) error { return nil }
func (*relaySession) AuthMechanisms() []string             { return []string{sasl.Plain} }

func (s *relaySession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, _, _ string) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.logins++
		return nil
	}), nil
}

func (s *relaySession) Rcpt(to string, _ *smtp.RcptOptions) error {
	if s.to = append(s.to, to); to == "unknown@example.org" {
		return &smtp.SMTPError{Code: 550, Message: "no such user"}
	}
	return nil
}

func (s *relaySession) Data(r io.Reader) error {
	raw, err := io.ReadAll(r)
	if slices.Contains(s.to, "later@example.org") {
		return &smtp.SMTPError{Code: 451, Message: "not now, about zanzibar"}
	}
	s.mu.Lock()
	s.taken = append(s.taken, delivery{s.to, string(raw)})
	s.mu.Unlock()
	switch {
	case slices.Contains(s.to, "hangup@example.org"):
		return s.conn.Conn().Close()
	case slices.Contains(s.to, "silent@example.org"):
		_, err = io.Copy(io.Discard, s.conn.Conn())
	}
	return err
}

func (f *fixture) listen(implicit *tls.Config) net.Listener {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	f.Cleanup(func() { _ = l.Close() })
	if implicit != nil {
		return tls.NewListener(l, implicit)
	}
	return l
}

func (f *fixture) startRelay(implicit, startTLS *tls.Config) (*relay, string) {
	r, l := &relay{}, f.listen(implicit)
	server := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) { return &relaySession{relay: r, conn: c}, nil }))
	server.AllowInsecureAuth, server.TLSConfig, server.MaxMessageBytes, server.ErrorLog = true, startTLS, 10_000, quiet{}
	go server.Serve(l) //nolint:errcheck // it ends with its listener
	return r, l.Addr().String()
}

type quiet struct{}

func (quiet) Printf(string, ...any) {}
func (quiet) Println(...any)        {}

func smtpFaults(f *fixture) {
	var r *relay
	r, f.opts.SMTP = f.startRelay(nil, nil)
	for _, c := range []struct {
		bcc   address.Address
		text  string
		kind  fault.Kind
		taken int
	}{
		{"bo@example.org", "", "", 1},
		{"unknown@example.org", "", fault.Upstream, 0},
		{"later@example.org", "", fault.Throttled, 0},
		{"bo@example.org", strings.Repeat("long ", 3000), fault.TooLarge, 0},
		{"jöe@example.org", "", fault.Unsupported, 0},
		{"hangup@example.org", "", fault.Uncertain, 1},
		{"silent@example.org", "", fault.Uncertain, 1},
	} {
		sender := f.open()
		if c.bcc == "silent@example.org" {
			sender.account.network.patience = time.Second
		}
		_, err := sender.Send(f.Context(), channel.Draft{
			To: []address.Address{ann}, Bcc: []address.Address{c.bcc}, From: fakemail.Alias, Text: "zanzibar" + c.text,
		})
		_, taken := r.take()
		if fault.KindOf(err) != c.kind || len(taken) != c.taken || err != nil && strings.Contains(err.Error(), "zanzibar") {
			f.Fatalf("to %s: %d taken, and %v", c.bcc, len(taken), err)
		}
		for _, d := range taken {
			if !slices.Equal(d.to, []string{ann, string(c.bcc)}) || strings.Contains(d.raw, string(c.bcc)) || !strings.Contains(d.raw, "From: "+fakemail.Alias) {
				f.Errorf("got %+v", d)
			}
		}
	}
	if n := len(f.Messages(imaptest.Sent)); n != 1 {
		f.Errorf("%d copies in Sent, of one sure send", n)
	}
}

func failedCopyIsStillSent(f *fixture) {
	closed := f.listen(nil)
	f.opts.IMAP = closed.Addr().String()
	check(f, closed.Close())
	if _, err := f.open().Send(f.Context(), channel.Draft{To: []address.Address{ann}}); err != nil || len(f.Sent()) != 1 {
		f.Errorf("got %v", err)
	}
}

// privacy names servers that are not on loopback, and dials its own listeners in their place.
func privacy(f *fixture) {
	certified := httptest.NewTLSServer(nil) // for its certificate, which names example.com
	certified.Close()
	server, roots := &tls.Config{Certificates: certified.TLS.Certificates}, x509.NewCertPool()
	roots.AddCert(certified.Certificate())
	startIMAP := func(implicit, startTLS *tls.Config) string {
		memory, l := imapmemserver.New(), f.listen(implicit)
		memory.AddUser(imapmemserver.NewUser(f.opts.User, imaptest.Password))
		server := imapserver.New(&imapserver.Options{
			TLSConfig: startTLS, InsecureAuth: true, Logger: quiet{},
			NewSession: func(*imapserver.Conn) (imapserver.Session, *imapserver.GreetingData, error) {
				return memory.NewSession(), nil, nil
			},
		})
		go server.Serve(l) //nolint:errcheck // it ends with its listener
		return l.Addr().String()
	}
	for _, c := range []struct {
		imap, smtp         string
		implicit, startTLS *tls.Config
		refusal            string
	}{
		{"example.com:993", "example.com:465", server, nil, ""},
		{"example.com:143", "example.com:587", nil, server, ""},
		{"example.com:143", "example.com:587", nil, nil, "did not start TLS"},
		{"example.org:993", "example.org:465", server, nil, "is not trusted"},
		{"example.org:143", "example.org:587", nil, server, "is not trusted"},
	} {
		r, relayAddress := f.startRelay(c.implicit, c.startTLS)
		listeners := map[string]string{c.imap: startIMAP(c.implicit, c.startTLS), c.smtp: relayAddress}
		f.opts.IMAP, f.opts.SMTP = c.imap, c.smtp
		a := f.open().account
		a.network.tls.RootCAs = roots
		a.network.dial = func(_ context.Context, network, address string) (net.Conn, error) {
			return net.Dial(network, listeners[address])
		}
		for _, err := range []error{a.Probe(f.Context()), a.withSMTP(f.Context(), (*smtp.Client).Noop)} {
			if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				f.Errorf("%s: got %v, want %q", c.imap, err, c.refusal)
			}
		}
		if logins, _ := r.take(); (logins == 1) != (c.refusal == "") {
			f.Errorf("%s: %d logins", c.smtp, logins)
		}
	}
}
