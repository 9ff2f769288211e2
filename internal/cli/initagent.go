package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
)

// agentReady is init-agent's answer, with snazi's fields.
type agentReady struct {
	OK           bool   `json:"ok"`
	Role         string `json:"role"`
	ConfigPath   string `json:"config_path"`
	RemoteURL    string `json:"remoteUrl"`
	RemoteToken  string `json:"remoteToken"`
	ApproveLinks bool   `json:"approve_links"`
	Health       struct {
		Reachable bool         `json:"reachable"`
		Status    int          `json:"status,omitempty"`
		Body      *api.Healthy `json:"body,omitempty"`
		Error     string       `json:"error,omitempty"`
	} `json:"health"`
	// Agent is the name by which the gate knows the token.
	Agent     string   `json:"agent,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
	NextSteps []string `json:"next_steps"`
}

func (s *session) initAgent() *cobra.Command {
	var typed config.Remote
	var yes bool
	cmd := s.command("init-agent", "Set this machine up to use a gate elsewhere", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		guarded, err := s.hasGate(ctx)
		if err == nil && guarded {
			err = s.permit(ctx, "sending a gate's own commands to another gate")
		}
		if err != nil {
			return err
		}
		remote, err := s.completeRemote(typed, s.interactive() && !yes)
		if err != nil {
			return err
		}
		return s.useRemote(ctx, remote)
	}, "init-agent --url 100.64.0.10:8787 --token wg_…", "init-agent --url https://mac.example.ts.net < token.txt")
	flags := cmd.Flags()
	flags.StringVar(&typed.URL, "url", "", "the gate's `URL`")
	flags.StringVar(&typed.Token, "token", "", "the token that whogoes agents add printed there (default: from stdin, or asked for)")
	flags.BoolVarP(&yes, "yes", "y", false, "ask nothing")
	for _, name := range []string{"read-token", "api-url"} {
		flags.String(name, "", "changes nothing: the gate makes its own links")
		flags.Lookup(name).Hidden = true
	}
	return cmd
}

// completeRemote fills in what the flags left out. A saved token is kept only for its own gate.
func (s *session) completeRemote(remote config.Remote, ask bool) (_ config.Remote, err error) {
	var saved config.Remote
	if cfg, err := s.settings(); err == nil {
		saved = cfg.Remote
	}
	if remote.URL = cmp.Or(remote.URL, saved.URL); remote.URL == "" && ask {
		if remote.URL, err = s.prompt("The gate's URL: "); err != nil {
			return remote, err
		}
	}
	if remote.URL, err = gateURL(remote.URL); err != nil {
		return remote, err
	}
	if (remote.Token == "" || remote.Token == "-") && (ask || !isTerminal(s.stdin)) {
		if remote.Token, err = s.readPassword("The agent's token: "); fault.KindOf(err) == fault.Internal {
			return remote, err
		}
	}
	remote.Token = strings.TrimSpace(remote.Token)
	if remote.Token == "" && remote.URL == saved.URL {
		remote.Token = saved.Token
	}
	switch {
	case remote.Token == "":
		return remote, fault.Invalid.Errorf("give the agent's token, with --token or on stdin; `whogoes agents add NAME` on the gate's machine makes one")
	case strings.ContainsFunc(remote.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return remote, fault.Invalid.Errorf("that token has a space or a character that no token has; give the token alone, in full")
	}
	return remote, nil
}

func withScheme(typed string) string {
	if typed = strings.TrimSpace(typed); !strings.Contains(typed, "://") {
		return "http://" + typed
	}
	return typed
}

func gateURL(typed string) (string, error) {
	typed = withScheme(typed)
	u, err := url.Parse(typed)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || strings.ContainsAny(typed, "?#") {
		return "", fault.Invalid.Errorf("give --url as the gate's address alone, such as 100.64.0.10:8787; `whogoes status` on its machine shows it")
	}
	return strings.TrimRight(u.String(), "/"), nil
}

// greeting is how long a gate may take to say that it is there.
const greeting = 5 * time.Second

// useRemote saves a gate even if it is down, as snazi does, and says how it answered.
func (s *session) useRemote(ctx context.Context, remote config.Remote) error {
	if err := s.home.Update(func(cfg *config.Config) error {
		cfg.Remote.URL, cfg.Remote.Token = remote.URL, remote.Token
		return nil
	}); err != nil {
		return err
	}
	done := agentReady{OK: true, Role: agentRole, ConfigPath: s.home.ConfigPath(), RemoteURL: remote.URL, RemoteToken: masked(remote.Token), ApproveLinks: true,
		NextSteps: []string{"See who wrote: whogoes list-new", "Check this machine: whogoes doctor"}}
	ctx, cancel := context.WithTimeout(ctx, greeting)
	defer cancel()
	client := api.Remote(remote.URL).As(remote.Token)
	if health, err := api.Health.Call(ctx, client, struct{}{}); err != nil {
		done.Health.Error, done.Warnings = err.Error(), []string{err.Error()}
	} else {
		done.Health.Reachable, done.Health.Status, done.Health.Body = true, http.StatusOK, &health
		self, err := api.Self.Call(ctx, client, struct{}{})
		if done.Agent = self.Agent; err != nil {
			done.Warnings = []string{fmt.Sprintf("the gate answers, but not to this token (%v); check that it is whogoes, and make a token there with `whogoes agents add NAME`", err)}
		}
	}
	return s.show(done, func(p *page) {
		if p.line("Agents here now use the gate at %s.", done.RemoteURL); done.Agent != "" {
			p.line("It knows this machine as %s.", done.Agent)
		}
		for _, warning := range done.Warnings {
			p.line("\nWarning: %s", warning)
		}
		p.line("\nNext:\n  %s", strings.Join(done.NextSteps, "\n  "))
	})
}

// masked shows a token as snazi does, but never more than a quarter of it.
func masked(token string) string {
	return fmt.Sprintf("%s…(%d)", token[:min(6, len(token)/4)], len(token))
}
