package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/service"
)

// What a machine is for, in snazi's words.
const (
	gateRole  = "messages machine"
	agentRole = "agent machine"
)

// initialised is init's answer, with snazi's fields.
type initialised struct {
	owner.Configured
	Role   string  `json:"role"`
	APIURL *string `json:"apiUrl"`
	APIKey *string `json:"apiKey"`
	// Gate is what a hub calls this gate.
	Gate string `json:"gate,omitempty"`
	// ReportKnocks is there on a joined gate.
	ReportKnocks *bool `json:"report_knocks,omitempty"`
	// Password is there only if we made it up.
	Password     string   `json:"password,omitempty"`
	RecoveryCode string   `json:"recovery_code,omitempty"`
	Warnings     []string `json:"warnings,omitempty"`
	Serve        *started `json:"serve,omitempty"`
	NextSteps    []string `json:"next_steps"`

	// justJoined marks a new gate whose owner has given the hub's password.
	justJoined bool
}

func (s *session) init() *cobra.Command {
	var settings owner.Settings
	var joining owner.Joining
	var me addressList
	var region, zone string
	var contacts pathFlag
	var yes, noService, serve, keepAwake bool
	var cmd *cobra.Command
	cmd = s.command("init", "Set whogoes up step by step, or with flags change a basic setting", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		settings.Region, settings.TimeZone = given(cmd, "region", region), given(cmd, "time-zone", zone)
		settings.Me, settings.NoService = given(cmd, "me", append([]string{}, me...)), given(cmd, "no-service", noService)
		settings.ContactsDir, settings.KeepAwake = given(cmd, "contacts", string(contacts)), given(cmd, "keep-awake", keepAwake)
		settings.ReportKnocks = given(cmd, "report-knocks", joining.ReportKnocks)
		s.leaveService = noService
		setUp := s.setUp
		if cmd.Flags().Changed("api-url") || cmd.Flags().Changed("token") {
			setUp = func(ctx context.Context, settings owner.Settings, yes bool) (initialised, error) {
				return s.join(ctx, settings, joining, yes)
			}
		} else if joining.Name != "" {
			return fault.Invalid.Errorf("--gate-name is for joining a hub; add --api-url and --token")
		} else if joining.ReportKnocks && !s.hasJoined() {
			return fault.Invalid.Errorf("--report-knocks is for a gate that has joined a hub; this gate's own pages show who knocked already")
		}
		done, err := setUp(ctx, settings, yes)
		if err != nil {
			return err
		}
		if cfg, err := s.settings(); err == nil && cfg.Hub.Joined() {
			done.ReportKnocks = &cfg.ReportKnocks
		}
		if noService {
			done.Warnings = append(done.Warnings, "With no service, your terminal needs Full Disk Access, and so any agent in it can read Messages directly, round the gate.")
		}
		// Running it again with a flag only changes that setting.
		if s.interactive() && s.forPerson() && !yes && (done.RecoveryCode != "" || done.justJoined || cmd.Flags().NFlag() == 0) {
			return s.guide(ctx, done, !noService && (serve || !cmd.Flags().Changed("serve")))
		}
		if serve || !cmd.Flags().Changed("serve") && s.wantsService() {
			// A warning, because the secrets above are shown only once.
			if done.Serve, err = s.startService(ctx, starting{action: "start"}); err != nil {
				done.Warnings = append(done.Warnings, "The service did not start: "+err.Error())
			}
		}
		done.NextSteps = append(done.NextSteps, nextSteps(done)...)
		return s.show(done, func(p *page) { p.initialised(done) })
	}, "init", "init --yes --region GB --me +447700900123", "init --api-url https://hub.example.com --token READ_TOKEN")
	flags := cmd.Flags()
	flags.BoolVarP(&yes, "yes", "y", false, "ask nothing; without --password-stdin, make a password and print it once")
	flags.StringVar(&region, "region", "", "the two-letter `code` for numbers without a country code (default: from your locale)")
	flags.Var(&me, "me", "your own phone numbers and email addresses")
	flags.StringSliceVar(&settings.Channels, "channel", nil, "add channels of these `types` (default: imessage, if you have Messages)")
	flags.Var(&contacts, "contacts", "the AddressBook folder (default: your own)")
	flags.StringVar(&zone, "time-zone", "", "the `zone` for calendar events (default: this machine's)")
	flags.BoolVar(&noService, "no-service", false, "on macOS, run everything in the calling terminal, which lets an agent there read Messages directly")
	flags.BoolVar(&serve, "serve", false, "also run the gate in the background, as on a Mac with Messages it does by default")
	flags.BoolVar(&keepAwake, "keep-awake", false, "on macOS, stop the Mac from sleeping on mains power while the gate runs, from its next start")
	flags.StringVar(&joining.URL, "api-url", "", "keep the rules and requests on the hub at this `URL`")
	flags.StringVar(&joining.Token, "token", "", "the read `token` of your account on that hub")
	flags.StringVar(&joining.Name, "gate-name", "", "the `name` under which this gate first joins that hub (default: this machine's)")
	flags.BoolVar(&joining.ReportKnocks, "report-knocks", false, "tell that hub who wrote to you (never what), for its pages; =false stops it and erases them")
	flags.Bool("force", false, "changes nothing: init never drops a setting")
	flags.Lookup("force").Hidden = true
	cmd.MarkFlagsMutuallyExclusive("serve", "no-service")
	return cmd
}

// wantsService reports whether this is a Mac whose Messages no service reads yet.
func (s *session) wantsService() bool {
	cfg, err := s.settings()
	if err != nil || !service.OnMac() || cfg.NoService || !app.HasMessages() {
		return false
	}
	svc, err := service.For(s.home)
	return err == nil && !svc.Installed()
}

func (s *session) setUp(ctx context.Context, settings owner.Settings, yes bool) (done initialised, err error) {
	home, err := s.findHome()
	if err != nil {
		return done, err
	}
	cfg, err := home.Load()
	if err != nil && !notSetUp(err) {
		return done, err
	}
	hasOwner, err := app.HasOwner(ctx, home)
	switch {
	case err != nil:
	case !hasOwner && (cfg == nil || cfg.Remote.Socket == ""):
		done.Password, done.RecoveryCode, err = s.firstSetUp(ctx, settings, yes)
	case cfg == nil:
		// The rules outlived the settings, so the password still guards them.
		err = home.Update(func(*config.Config) error { return nil })
	}
	if err != nil {
		return done, err
	}
	if done.Configured, err = callOwner(ctx, s, api.Configure, settings); err != nil && done.RecoveryCode != "" {
		// The secrets are shown once, whatever else went wrong.
		done.OK, done.ConfigPath, done.Warnings = true, home.ConfigPath(), []string{err.Error()}
	} else if err != nil {
		return done, err
	}
	done.Role = gateRole
	return done, nil
}

func (s *session) firstSetUp(ctx context.Context, settings owner.Settings, yes bool) (madeUp, recovery string, err error) {
	switch {
	case s.passwordStdin, s.interactive() && !yes:
		s.password, err = s.newPassword()
	case yes:
		madeUp = strings.ToLower(rand.Text())
		s.password = madeUp
	default:
		err = fault.Invalid.Errorf("there is no terminal to ask for a password on; add --password-stdin, or --yes to have one made")
	}
	if err != nil {
		return "", "", err
	}
	recovery, err = app.Init(ctx, s.home, s.password, withDefaults(settings))
	return madeUp, recovery, err
}

// withDefaults fills in what this machine suggests for a new gate.
func withDefaults(settings owner.Settings) owner.Settings {
	if settings.Region == nil {
		settings.Region = localeRegion()
	}
	if len(settings.Channels) == 0 && app.HasMessages() {
		settings.Channels = []string{config.IMessage}
	}
	return settings
}

// localeRegion reads the GB of en_GB.UTF-8.
func localeRegion() *string {
	for _, name := range []string{"LC_ALL", "LC_TELEPHONE", "LANG"} {
		if _, rest, _ := strings.Cut(os.Getenv(name), "_"); len(rest) >= 2 && address.KnownRegion(rest[:2]) {
			return new(rest[:2])
		}
	}
	return nil
}

func nextSteps(done initialised) (steps []string) {
	if len(done.Channels) == 0 {
		steps = append(steps, "Add an account: whogoes channels add imessage")
	}
	if done.Serve == nil {
		steps = append(steps, "Run the gate in the background: whogoes start")
	}
	return append(steps, "Sign your phone in: whogoes pair", "Check everything: whogoes doctor")
}

func (p *page) setUp(done initialised) {
	p.line("Settings are in %s. Numbers without a country code are read as %s.", done.ConfigPath, done.Region)
	if done.APIURL != nil {
		p.line("This gate has joined the hub at %s, as %s.", *done.APIURL, done.Gate)
	}
	if done.ReportKnocks != nil && *done.ReportKnocks {
		p.line("The hub is told who writes to you, and never what. `whogoes init --report-knocks=false` stops that.")
	} else if done.ReportKnocks != nil {
		p.line("The hub is not told who writes to you. To see them on its pages, run `whogoes init --report-knocks`.")
	}
	if done.Password != "" {
		p.line("\nYour password, shown only now:\n\n  %s", done.Password)
	}
	if done.RecoveryCode != "" {
		p.recoveryCode(done.RecoveryCode)
	}
	for _, warning := range done.Warnings {
		p.line("\nWarning: %s", warning)
	}
}

func (p *page) initialised(done initialised) {
	p.setUp(done)
	p.proposeMe(done.ProposedMe)
	if done.Serve != nil {
		p.line("")
		p.started(done.Serve)
	}
	p.line("\nNext:\n  %s", strings.Join(done.NextSteps, "\n  "))
}

func (p *page) recoveryCode(code string) {
	p.line("\nYour recovery code, shown only now. It resets the password, so keep it where no agent can read it:\n\n  %s", code)
}

func (p *page) proposeMe(proposed []address.Address) {
	if len(proposed) > 0 {
		p.line("\nThese look like your own addresses: %s\nTo confirm them, list all of yours in `whogoes init --me A,B`.", strings.Trim(fmt.Sprint(proposed), "[]"))
	}
}
