package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
)

const serviceStopped = "The service has stopped, to change hubs. If it does not come back by itself, run `whogoes start`."

// join is init with a hub's address and read token.
func (s *session) join(ctx context.Context, settings owner.Settings, j owner.Joining, yes bool) (done initialised, err error) {
	j.Name = cmp.Or(strings.TrimSpace(j.Name), machineName())
	exists, err := s.hasGate(ctx)
	if err != nil {
		return done, err
	}
	var joined owner.Joined
	if exists {
		joined, err = s.rejoin(ctx, settings, j, &done)
	} else {
		joined, err = s.firstJoin(ctx, settings, j, yes, &done)
	}
	if err != nil {
		return done, err
	}
	cfg, err := s.settings()
	if err != nil {
		return done, err
	}
	if !done.OK {
		done.Configured = owner.Configured{OK: true, ConfigPath: s.home.ConfigPath(), Region: cfg.Region, Me: append([]address.Address{}, cfg.Me...), Channels: []string{}}
		for _, spec := range cfg.Channels {
			done.Channels = append(done.Channels, spec.ID)
		}
	}
	done.Role, done.APIURL, done.APIKey, done.Gate = gateRole, &joined.URL, &joined.Token, joined.Gate
	return done, nil
}

// firstJoin takes no password, as in snazi. If there is one, it shows the hub that this gate is the owner's.
func (s *session) firstJoin(ctx context.Context, settings owner.Settings, j owner.Joining, yes bool, done *initialised) (owner.Joined, error) {
	joined, err := app.InitJoined(ctx, s.home, withDefaults(settings), j)
	if err != nil || !s.passwordStdin && (yes || !s.interactive()) {
		return joined, err
	}
	done.Configured, err = callOwner(ctx, s, api.Configure, settings)
	if done.justJoined = err == nil; err != nil {
		s.forgetPassword()
		done.Warnings = append(done.Warnings, fmt.Sprintf("The gate has joined, but is not confirmed as yours (%v). `whogoes pair` confirms it, with the hub's password.", err))
	}
	return joined, nil
}

// rejoin turns a gate that exists to a hub, or gives it a new token.
func (s *session) rejoin(ctx context.Context, settings owner.Settings, j owner.Joining, done *initialised) (joined owner.Joined, err error) {
	if _, err := s.settings(); notSetUp(err) {
		return joined, fault.Config.Errorf("this folder has rules but no settings; run `whogoes init` first, with its password")
	}
	client, err := s.localClient(ctx)
	if err != nil {
		return joined, err
	}
	// First with no password, which a hub cannot check while the gate's token is stale.
	joined, err = api.Join.Call(ctx, client, j)
	moves := fault.KindOf(err) == fault.NeedPassword
	if err != nil && !moves {
		return joined, err
	}
	if joined.Moved {
		// Its key was lost, so it has joined afresh, and this process must forget the former gate.
		if err := s.close(); err != nil {
			return joined, err
		}
	}
	if moves {
		// That choice is about the next hub, and goes with the joining.
		settings.ReportKnocks = nil
	}
	if changes, _ := api.Marshal(settings); strings.TrimSpace(string(changes)) != "{}" {
		if done.Configured, err = callOwner(ctx, s, api.Configure, settings); err != nil {
			return joined, err
		}
	}
	if !moves {
		return joined, nil
	}
	serving := answers(s.home.Socket())
	if joined, err = callOwner(ctx, s, api.Join, j); err != nil {
		return joined, err
	}
	// That was the former password, which the new hub must not be sent.
	s.forgetPassword()
	if _, err := os.Stat(s.home.Path(config.HubFile)); err == nil {
		done.NextSteps = append(done.NextSteps, "Only the hub's rules count now. Move yours over, with the hub's password: whogoes import embedded")
	}
	if serving {
		done.Warnings = append(done.Warnings, serviceStopped)
	}
	return joined, s.close()
}

func (s *session) hasJoined() bool {
	cfg, err := s.settings()
	return err == nil && cfg.Hub.Joined()
}

func (s *session) forgetPassword() { s.password, s.passwordStdin = "", false }

// machineName is this machine's own, if that will do for a gate's.
func machineName() string {
	host, _ := os.Hostname()
	if name, _, _ := strings.Cut(host, "."); hub.IsName(name) {
		return name
	}
	return "gate"
}

func (s *session) importEmbedded() *cobra.Command {
	return s.command("embedded", "Move this gate's own rules to the hub that it has joined; it is safe to repeat", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		moved, err := callOwner(ctx, s, api.ImportEmbedded, struct{}{})
		if err != nil {
			return err
		}
		done := imported{OK: true, Added: []string{}, RulesImported: moved, NextSteps: []string{"See them: whogoes rules", "Sign your phone in to the hub: whogoes pair"}}
		return s.show(done, func(p *page) { p.imported(done) })
	}, "import embedded")
}

func (s *session) hubLeave() *cobra.Command {
	return s.command("leave", "Take this gate off its hub, keeping the rules and the password that it has there", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		home, err := s.findHome()
		if err != nil {
			return err
		}
		serving := answers(home.Socket())
		left, err := callOwner(ctx, s, api.Leave, struct{}{})
		if err != nil {
			return err
		}
		if serving {
			left.Warnings = append(left.Warnings, serviceStopped)
		}
		return s.show(left, func(p *page) {
			p.line("This gate keeps its own rules now (%d), under the same password. Sign your phone in with `whogoes pair`.", left.Rules)
			p.recoveryCode(left.RecoveryCode)
			for _, warning := range left.Warnings {
				p.line("\nWarning: %s", warning)
			}
		})
	}, "hub leave")
}
