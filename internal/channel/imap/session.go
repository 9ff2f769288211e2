package imap

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"github.com/whogoes/whogoes/internal/fault"
)

// maxIdle is how long a connection is reused. Routers forget a quiet one without telling either end.
const maxIdle = 4 * time.Minute

// session is a logged-in connection.
type session struct {
	*imapclient.Client
	socket   net.Conn
	lastUsed time.Time
	folders  []folder
	spaces   *imap.NamespaceData
	// selected is the open folder's name, if one is.
	selected string
	writable bool
}

func (s *session) hangUp() {
	cut(s.socket)
	<-s.Closed()
}

func (s *session) stale() bool {
	select {
	case <-s.Closed():
		return true
	default:
		// The wall clock, unlike the monotonic one, runs on while a laptop sleeps.
		return time.Since(s.lastUsed.Round(0)) > maxIdle
	}
}

// look runs an exchange that changes nothing, again if a reused connection proves dead.
func (a *account) look(ctx context.Context, exchange func(*session) error) error {
	return a.use(ctx, true, exchange)
}

// change runs an exchange at most once.
func (a *account) change(ctx context.Context, exchange func(*session) error) error {
	return a.use(ctx, false, exchange)
}

func (a *account) use(ctx context.Context, repeatable bool, exchange func(*session) error) (err error) {
	var s *session
	select {
	case s = <-a.turn:
	case <-ctx.Done():
		return a.imap.failed(ctx.Err())
	}
	defer func() { a.turn <- s }()
	if s != nil && s.stale() {
		s.hangUp()
		s = nil
	}
	for {
		reused := s != nil
		if !reused {
			if s, err = a.login(ctx, nil); err != nil {
				return a.imap.failed(err)
			}
		}
		err = within(ctx, a.network.patience, s.socket, func() error { return exchange(s) })
		s.lastUsed = time.Now()
		if refusal, ok := errors.AsType[*imap.Error](err); ok {
			return refused(refusal)
		}
		if fault.KindOf(err) != fault.Internal {
			return err
		}
		s.hangUp()
		s = nil
		if !reused || !repeatable || ctx.Err() != nil || errors.Is(err, context.DeadlineExceeded) {
			return a.imap.failed(err)
		}
	}
}

func refused(refusal *imap.Error) error {
	switch refusal.Code {
	case imap.ResponseCodeOverQuota:
		return fault.Upstream.Errorf("the mailbox is full; free some space and try again")
	case imap.ResponseCodeLimit, imap.ResponseCodeUnavailable, imap.ResponseCodeInUse:
		return fault.Throttled.Errorf("the IMAP server is busy (%s); try again in a minute", refusal.Code)
	}
	return fault.Upstream.Errorf("the IMAP server refused a command (%s [%s]); try again, then run `whogoes doctor`", refusal.Type, refusal.Code)
}

func (a *account) password() (string, error) {
	password, err := a.opts.Password()
	if fault.KindOf(err) == fault.Internal {
		err = fault.Config.Errorf("the account's password cannot be read: %w; add the channel again with --secret-file", err)
	}
	return password, err
}

func (a *account) login(ctx context.Context, unasked *imapclient.UnilateralDataHandler) (*session, error) {
	password, err := a.password()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, min(greetingTimeout, a.network.patience))
	defer cancel()
	conn, socket, err := a.network.connect(ctx, a.imap)
	if err != nil {
		return nil, err
	}
	s := &session{socket: socket}
	options := &imapclient.Options{TLSConfig: a.network.tlsFor(a.imap), UnilateralDataHandler: unasked}
	err = within(ctx, greetingTimeout, socket, func() error {
		if !a.imap.startTLS {
			s.Client = imapclient.New(conn, options)
		} else if s.Client, err = imapclient.NewStartTLS(conn, options); err != nil {
			return a.imap.noTLS(err)
		}
		if err := s.WaitGreeting(); err != nil {
			return err
		}
		err := s.Login(a.opts.User, password).Wait()
		if refusal, ok := errors.AsType[*imap.Error](err); ok {
			if busy := refused(refusal); fault.KindOf(busy) == fault.Throttled {
				return busy
			}
			return a.imap.loginRefused()
		}
		return err
	})
	if err != nil {
		cut(socket)
		return nil, err
	}
	return s, nil
}

// Probe lists the folders.
func (a *account) Probe(ctx context.Context) error { return a.look(ctx, (*session).survey) }
