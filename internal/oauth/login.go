package oauth

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/oauth2"

	"github.com/whogoes/whogoes/internal/fault"
)

// Login is the browser half of a login, under way.
type Login struct {
	// URL is what the owner opens.
	URL string
	// PasteOnly says why the redirect cannot be caught here, if it cannot.
	PasteOnly string
	// SelfSigned means that the browser will warn of the callback's certificate.
	SelfSigned bool

	provider Provider
	state    string
	grant    Grant
	server   *http.Server
	outcomes chan outcome
}

type outcome struct {
	code string
	err  error
}

// errStray is an address that is not the answer to this login.
var errStray = errors.New("that is not the address from this login; paste the whole address of the page that the browser ended on")

// Begin starts listening for the redirect. The caller closes the Login.
func Begin(p Provider, clientID string) (*Login, error) {
	l := &Login{provider: p, state: rand.Text(), outcomes: make(chan outcome, 1)}
	config, err := p.config(App{ClientID: clientID}, "")
	if err != nil {
		return nil, err
	}
	var options []oauth2.AuthCodeOption
	if !p.NoPKCE {
		l.grant.Verifier = oauth2.GenerateVerifier()
		options = append(options, oauth2.S256ChallengeOption(l.grant.Verifier))
	}
	for name, value := range p.AuthParams {
		options = append(options, oauth2.SetAuthURLParam(name, value))
	}
	if config.RedirectURL, err = l.listen(cmp.Or(p.RedirectURL, "http://127.0.0.1:0/")); err != nil {
		return nil, err
	}
	l.grant.RedirectURL = config.RedirectURL
	l.URL = config.AuthCodeURL(l.state, options...)
	return l, nil
}

// Wait returns with the redirect or with an address pasted as a line of input,
// whichever comes first. Pasted may be nil, and its end is not an error while
// the redirect can still come. A read of it may outlast Wait.
func (l *Login) Wait(ctx context.Context, pasted io.Reader) (Grant, error) {
	go func() {
		if pasted != nil {
			for lines := bufio.NewScanner(pasted); lines.Scan(); {
				if line := strings.Trim(lines.Text(), " \t\r\"'<>"); line != "" {
					l.finish(l.judge(line))
					return
				}
			}
		}
		if l.PasteOnly != "" {
			l.finish(outcome{err: fault.Invalid.Errorf("no address was pasted, and %s; log in again from a terminal", l.PasteOnly)})
		}
	}()
	select {
	case o := <-l.outcomes:
		if o.err != nil {
			return Grant{}, o.err
		}
		grant := l.grant
		grant.Code = o.code
		return grant, nil
	case <-ctx.Done():
		return Grant{}, fault.Refused.Errorf("the login to %s was not finished: %w", l.provider.Name, ctx.Err())
	}
}

// Close stops listening.
func (l *Login) Close() error {
	if l.server == nil {
		return nil
	}
	return l.server.Close()
}

func (l *Login) finish(o outcome) {
	select {
	case l.outcomes <- o:
	default: // the first outcome stands
	}
}

// judge reads the address that the provider redirected to.
func (l *Login) judge(address string) outcome {
	address, _, _ = strings.Cut(address, "#")
	_, rawQuery, _ := strings.Cut(address, "?")
	query, err := url.ParseQuery(rawQuery)
	ours := err == nil && subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(l.state)) == 1
	switch {
	case ours && query.Get("error") != "":
		return outcome{err: fault.Refused.Errorf("%s refused the login%s", l.provider.Name, l.provider.explain(query.Get("error"), query.Get("error_description")))}
	case ours && query.Get("code") != "":
		return outcome{code: query.Get("code")}
	}
	return outcome{err: fault.Invalid.Errorf("%w", errStray)}
}

// redirected answers the browser. Any page can call a loopback port, so a call
// without our state changes nothing.
func (l *Login) redirected(w http.ResponseWriter, r *http.Request) {
	o := l.judge(r.URL.RequestURI())
	if errors.Is(o.err, errStray) {
		http.Error(w, "This is not the login that whogoes is waiting for.", http.StatusBadRequest)
		return
	}
	const page = "You can close this tab and go back to the terminal.\n"
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Content-Length", fmt.Sprint(len(page)))
	w.Header().Set("Cache-Control", "no-store")
	fmt.Fprint(w, page)
	// The page leaves first, because finishing closes the server.
	w.(http.Flusher).Flush()
	l.finish(o)
}
