package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/oauth"
	"github.com/whogoes/whogoes/internal/owner"
)

// loginTime is how long we wait for the owner to finish in the browser.
const loginTime = 10 * time.Minute

// credentialFlags take an account's secrets.
type credentialFlags struct {
	owner.Credentials
	secretFile string
}

func (f *credentialFlags) add(cmd *cobra.Command, secretUsage string) {
	flags := cmd.Flags()
	flags.StringVar(&f.secretFile, "secret-file", "", secretUsage)
	flags.StringVar(&f.ClientID, "client-id", "", "the `id` of the OAuth app that you registered")
	flags.StringVar(&f.Secret, "client-secret", "", "its secret; --secret-file keeps it out of your shell's history")
	if cmd.Name() == "add" {
		flags.StringVar(&f.RefreshToken, "refresh-token", "", "a token from elsewhere, in place of `login`")
	}
	cmd.MarkFlagsMutuallyExclusive("secret-file", "client-secret")
}

func (f *credentialFlags) read(s *session) (_ owner.Credentials, err error) {
	if f.secretFile != "" {
		f.Secret, err = s.readSecret(f.secretFile)
	}
	// Google hands a client's secret over as a file of JSON.
	var download struct {
		Installed struct {
			ID     string `json:"client_id"`
			Secret string `json:"client_secret"`
		}
	}
	if json.Unmarshal([]byte(f.Secret), &download) == nil && download.Installed.Secret != "" {
		f.ClientID, f.Secret = cmp.Or(f.ClientID, download.Installed.ID), download.Installed.Secret
	}
	f.ClientID, f.RefreshToken = strings.TrimSpace(f.ClientID), strings.TrimSpace(f.RefreshToken)
	if f.ClientID != "" { // a password may really end in a space
		f.Secret = strings.TrimSpace(f.Secret)
	}
	return f.Credentials, err
}

// readSecret drops the space and line breaks that come with pasting and saving.
func (s *session) readSecret(path string) (secret string, err error) {
	if path == "-" && s.passwordStdin {
		return "", fault.Invalid.Errorf("stdin holds the owner's password; put the secret in a file")
	}
	if err := s.readText(path, &secret); err != nil {
		return "", err
	}
	if secret = strings.TrimSpace(secret); secret == "" {
		return "", fault.Invalid.Errorf("%s is empty, and should hold the secret", path)
	}
	return secret, nil
}

func (s *session) channelLogin() *cobra.Command {
	var login owner.Login
	var credentials credentialFlags
	cmd := s.command("login ID", "Sign a Gmail or Outlook channel in, in the browser", one(aChannel), func(ctx context.Context, args []string) (err error) {
		login.Channel = args[0]
		if login.Secrets, err = credentials.read(s); err != nil {
			return err
		}
		return s.login(ctx, login)
	}, "channels login work", "channels login work --access read")
	credentials.add(cmd, "a `file` that holds the OAuth client's secret")
	cmd.Flags().StringSliceVar(&login.Access, "access", nil, "what to ask for, of read, send, manage and calendar (default: what your agents' scopes can use)")
	return cmd
}

// login does the browser's half here, and leaves the tokens to the gate.
func (s *session) login(ctx context.Context, login owner.Login) (err error) {
	start, err := callOwner(ctx, s, api.BeginLogin, login)
	if err != nil {
		return err
	}
	browser, err := oauth.Begin(start.Provider, start.ClientID)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, browser.Close()) }()
	fmt.Fprintf(s.stderr, "Open this in a browser, and sign in to %s:\n\n  %s\n\n", start.Provider.Name, browser.URL)
	if browser.SelfSigned {
		fmt.Fprintln(s.stderr, "At the end the browser warns of this machine's own certificate; go on past the warning.")
	}
	fmt.Fprintln(s.stderr, cmp.Or(browser.PasteOnly, "If the browser is on another machine, its last page will not load")+": paste that page's address here.")

	pasted := s.stdin
	if s.lines != nil {
		pasted = s.lines
	}
	waiting, cancel := context.WithTimeout(ctx, loginTime)
	defer cancel()
	if login.Grant, err = browser.Wait(waiting, pasted); err != nil {
		return err
	}
	return tell(ctx, s, api.FinishLogin, login, func(p *page, done owner.LoggedIn) {
		p.line("Signed in to %s%s.", start.Provider.Name, prefixed(" until ", when(done.Expires)))
	})
}
