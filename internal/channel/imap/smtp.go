package imap

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/fault"
)

// withSMTP runs an exchange on a new, logged-in connection.
func (a *account) withSMTP(ctx context.Context, exchange func(*smtp.Client) error) error {
	password, err := a.password()
	if err != nil {
		return err
	}
	greeting, cancel := context.WithTimeout(ctx, min(greetingTimeout, a.network.patience))
	defer cancel()
	conn, socket, err := a.network.connect(greeting, a.smtp)
	if err != nil {
		return a.smtp.failed(err)
	}
	defer cut(socket)
	var c *smtp.Client
	err = within(greeting, greetingTimeout, socket, func() error {
		if !a.smtp.startTLS {
			c = smtp.NewClient(conn)
		} else if c, err = smtp.NewClientStartTLS(conn, a.network.tlsFor(a.smtp)); err != nil {
			return a.smtp.noTLS(err)
		}
		return a.authenticate(c, password)
	})
	if err == nil {
		err = within(ctx, a.network.patience, socket, func() error { return exchange(c) })
	}
	if err == nil {
		_ = within(ctx, time.Second, socket, c.Quit) // a courtesy: the work is done
	}
	return a.smtp.failed(err)
}

func (a *account) authenticate(c *smtp.Client, password string) error {
	if err := c.Hello("localhost"); err != nil {
		return err
	}
	if offered, _ := c.Extension("AUTH"); !offered {
		return nil // a relay that knows us by our address
	}
	mechanism := sasl.NewPlainClient("", a.opts.User, password)
	if !c.SupportsAuth(sasl.Plain) {
		mechanism = sasl.NewLoginClient(a.opts.User, password)
	}
	err := c.Auth(mechanism)
	if reply, ok := errors.AsType[*smtp.SMTPError](err); ok && !reply.Temporary() {
		return a.smtp.loginRefused()
	}
	return declined("the login", err)
}

// submit sends to every recipient or to none.
func (a *account) submit(ctx context.Context, d channel.Draft, raw []byte) error {
	recipients := slices.Compact(slices.Sorted(slices.Values(slices.Concat(d.To, d.Cc, d.Bcc))))
	international := slices.ContainsFunc(append(recipients, d.From), func(a address.Address) bool {
		return strings.ContainsFunc(string(a), func(r rune) bool { return r > unicode.MaxASCII })
	})
	return a.withSMTP(ctx, func(c *smtp.Client) error {
		if limit, ok := c.MaxMessageSize(); ok && limit > 0 && len(raw) > limit {
			return fault.TooLarge.Errorf("the mail is %d bytes and the server takes %d, so nothing was sent; send smaller files", len(raw), limit)
		}
		if offered, _ := c.Extension("SMTPUTF8"); international && !offered {
			return fault.Unsupported.Errorf("the server takes only addresses in ASCII, so nothing was sent")
		}
		if err := c.Mail(string(d.From), &smtp.MailOptions{Size: int64(len(raw)), UTF8: international}); err != nil {
			return declined("the sender "+string(d.From), err)
		}
		for _, to := range recipients {
			if err := c.Rcpt(string(to), nil); err != nil {
				return declined("the recipient "+string(to.Public()), err)
			}
		}
		data, err := c.Data()
		if err == nil {
			_, err = data.Write(raw)
		}
		if err != nil {
			return declined("the mail", err)
		}
		err = data.Close()
		if reply, ok := errors.AsType[*smtp.SMTPError](err); err != nil && (!ok || reply.Code < 400) {
			return fault.Uncertain.Errorf("the server took the mail but did not confirm it, so it may have gone; ask a recipient before sending it again")
		}
		return declined("the mail", err)
	})
}

// declined gives a server's refusal by its codes alone, since its words may quote the mail.
func declined(what string, err error) error {
	reply, ok := errors.AsType[*smtp.SMTPError](err)
	if !ok {
		return err
	}
	code := strconv.Itoa(reply.Code)
	if e := reply.EnhancedCode; e[0] > 0 {
		code += fmt.Sprintf(" %d.%d.%d", e[0], e[1], e[2])
	}
	if reply.Temporary() {
		return fault.Throttled.Errorf("the SMTP server put off %s (%s), so nothing was sent; try again later", what, code)
	}
	return fault.Upstream.Errorf("the SMTP server refused %s (%s), so nothing was sent; check it, and send again", what, code)
}
