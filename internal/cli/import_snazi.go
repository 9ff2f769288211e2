package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/secret"
	"github.com/whogoes/whogoes/internal/service"
	"github.com/whogoes/whogoes/internal/snazi"
)

// imported is the answer of `import snazi` on a gate's machine.
type imported struct {
	// OK is false if a sender list could not be fetched.
	OK    bool     `json:"ok"`
	Added []string `json:"added"`
	owner.RulesImported
	NextSteps []string `json:"next_steps"`
}

// rulesAtOnce keeps a call well under the API's limit.
const rulesAtOnce = 500

func (s *session) importSnazi() *cobra.Command {
	var from pathFlag
	var restore addressList
	var yes bool
	cmd := s.command("snazi", "Bring over snazi's channels, token and sender list; it is safe to repeat", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		userHome, err := os.UserHomeDir()
		if err != nil && from == "" {
			return fault.Invalid.Errorf("%w; name snazi's folder with --from", err)
		}
		theirs, err := snazi.Read(cmp.Or(string(from), snazi.Dir(userHome)))
		if err != nil {
			return err
		}
		if isGate, err := s.hasGate(ctx); err != nil {
			return err
		} else if !isGate {
			return s.importAgentMachine(ctx, theirs)
		}
		done, err := s.importGate(ctx, theirs, restore, s.interactive() && !yes)
		if err != nil {
			return err
		}
		if err := s.show(done, func(p *page) { p.imported(done) }); err != nil || done.OK {
			return err
		}
		return exitCode(exitFailure)
	}, "import snazi", "import snazi --restore +12025550100,262966", "import snazi --restore all")
	cmd.Flags().Var(&from, "from", "snazi's folder (default ~/.snazi)")
	cmd.Flags().Var(&restore, "restore", "also allow these of the senders that are held back, or all")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "ask nothing but the password")
	return cmd
}

func (s *session) importAgentMachine(ctx context.Context, theirs *snazi.Config) error {
	if theirs.RemoteURL == "" {
		return fault.Config.Errorf("there is no gate here to import into; run `whogoes init` first")
	}
	remote := config.Remote{URL: theirs.RemoteURL, Token: theirs.RemoteToken}
	if cfg, err := s.settings(); err == nil && cfg.Remote.URL != "" {
		// What init-agent set is newer.
		remote = cfg.Remote
	}
	remote, err := s.completeRemote(remote, s.interactive())
	if err != nil {
		return err
	}
	return s.useRemote(ctx, remote)
}

func (s *session) importGate(ctx context.Context, theirs *snazi.Config, restore []string, ask bool) (done imported, _ error) {
	gate, err := callOwner(ctx, s, api.Overview, struct{}{})
	if err != nil {
		return done, err
	}
	chosen, err := parseChoice(restore, gate.Region)
	if err != nil {
		return done, err
	}
	if done, err = s.importSettings(ctx, theirs); err != nil {
		return done, err
	}
	if gate, err = callOwner(ctx, s, api.Overview, struct{}{}); err != nil {
		return done, err
	}
	rules := done.fetchRules(ctx, theirs, gate)
	for _, subject := range chosen {
		if subject != everyone && !slices.ContainsFunc(rules, func(r owner.ForeignRule) bool { return r.Subject == subject }) {
			done.OK, done.Warnings = false, append(done.Warnings, fmt.Sprintf("%s is not among the senders from snazi, so it was not restored.", subject))
		}
	}
	for i, r := range rules {
		rules[i].Restore = slices.Contains(chosen, everyone) || slices.Contains(chosen, r.Subject)
	}
	if err := s.importRules(ctx, rules, &done.RulesImported); err != nil {
		return done, err
	}
	if ask && len(restore) == 0 && len(done.Held) > 0 {
		if err := s.restoreAsked(ctx, rules, &done.RulesImported); err != nil {
			return done, err
		}
	}
	if len(done.Held) > 0 {
		done.NextSteps = append(done.NextSteps, "Restore those held back that you trust: whogoes import snazi --restore A,B (or all)")
	}
	done.NextSteps = append(done.NextSteps, "Free the port: snazi stop", "Run the gate: whogoes restart", "Check what is left of snazi: whogoes doctor")
	return done, nil
}

// everyone is the choice of every sender that is held back. No address is empty.
const everyone address.Address = ""

func parseChoice(typed []string, region string) (chosen []address.Address, _ error) {
	for _, one := range typed {
		if strings.EqualFold(one, "all") {
			chosen = append(chosen, everyone)
		} else if subject, err := address.Parse(one, region); err != nil {
			return nil, err
		} else {
			chosen = append(chosen, subject.Public())
		}
	}
	return chosen, nil
}

func (s *session) importSettings(ctx context.Context, theirs *snazi.Config) (imported, error) {
	// This only checks the password, so that nobody else has the Keychain read.
	if _, err := callOwner(ctx, s, api.ImportSettings, owner.ForeignSettings{}); err != nil {
		return imported{}, err
	}
	schwab, err := secret.Open(s.home.Dir).SnaziSchwab()
	settings, skipped := theirs.Settings(schwab)
	// snazi keeps Schwab's secrets only in macOS's Keychain, and a server often has no keyring to ask.
	if err != nil && !errors.Is(err, secret.ErrNotFound) && service.OnMac() {
		skipped = append(skipped, owner.Skipped{What: config.Schwab, Reason: err.Error()})
	}
	saved, err := callOwner(ctx, s, api.ImportSettings, settings)
	done := imported{OK: true, Added: append([]string{}, saved.Added...)}
	done.Held, done.Warnings = []owner.HeldRule{}, []string{}
	done.Skipped = append(append([]owner.Skipped{}, skipped...), saved.Skipped...)
	if theirs.RemoteURL != "" {
		done.Skipped = append(done.Skipped, owner.Skipped{What: "remoteUrl", Reason: "this machine is a gate itself; to use another, run `whogoes init-agent`"})
	}
	return done, err
}

// fetchRules gets the list of each of snazi's channels that is here too, as the same type.
func (done *imported) fetchRules(ctx context.Context, theirs *snazi.Config, gate owner.Overview) (all []owner.ForeignRule) {
	if theirs.APIURL == "" || theirs.APIKey == "" {
		done.Warnings = append(done.Warnings, "snazi's settings lack apiUrl or apiKey, so its sender list was not fetched.")
		return nil
	}
	for _, ch := range theirs.Channels {
		if !slices.ContainsFunc(gate.Channels, func(c owner.ChannelSource) bool { return c.ID == ch.ID && c.Type == ch.Type }) {
			done.Skipped = append(done.Skipped, owner.Skipped{What: "its senders", Channel: ch.ID, Reason: "there is no channel of this id and type here"})
			continue
		}
		rows, err := theirs.Senders(ctx, ch.ID)
		if err != nil {
			done.OK, done.Warnings = false, append(done.Warnings, fmt.Sprintf("The senders on %s were not imported: %v", ch.ID, err))
		} else if len(rows) == snazi.PageLimit {
			done.Warnings = append(done.Warnings, fmt.Sprintf("snazi gave exactly %d senders on %s, which is its database's usual limit; older ones may be missing.", len(rows), ch.ID))
		}
		rules, skipped := snazi.Rules(rows, gate.Region)
		all, done.Skipped = append(all, rules...), append(done.Skipped, skipped...)
	}
	return all
}

// importRules takes rules that are grouped by channel, and adds the outcome to done.
func (s *session) importRules(ctx context.Context, rules []owner.ForeignRule, done *owner.RulesImported) error {
	for len(rules) > 0 {
		n := 1
		for n < min(len(rules), rulesAtOnce) && rules[n].Channel == rules[0].Channel {
			n++
		}
		part, err := callOwner(ctx, s, api.ImportRules, owner.ForeignRules{Channel: rules[0].Channel, Rules: rules[:n]})
		if err != nil {
			return err
		}
		done.Allowed, done.Blocked, done.Unchanged = done.Allowed+part.Allowed, done.Blocked+part.Blocked, done.Unchanged+part.Unchanged
		done.Held, done.Skipped = append(done.Held, part.Held...), append(done.Skipped, part.Skipped...)
		done.Warnings, rules = slices.Compact(append(done.Warnings, part.Warnings...)), rules[n:]
	}
	return nil
}

// restoreAsked lets the owner pick among the held senders by number.
func (s *session) restoreAsked(ctx context.Context, rules []owner.ForeignRule, done *owner.RulesImported) error {
	if err := writePage(s.stderr, func(p *page) { p.heldRules(done.Held) }); err != nil {
		return err
	}
	picked, err := s.pickNumbers("Allow which? Give their numbers, or all [none]: ", len(done.Held))
	if err != nil {
		return err
	}
	var restored []owner.ForeignRule
	left := []owner.HeldRule{}
	for i, held := range done.Held {
		if !picked[i+1] {
			left = append(left, held)
			continue
		}
		rule := rules[slices.IndexFunc(rules, func(r owner.ForeignRule) bool { return r.Channel == held.Channel && r.Subject == held.Subject })]
		rule.Restore = true
		restored = append(restored, rule)
	}
	done.Held = left
	return s.importRules(ctx, restored, done)
}

func (s *session) pickNumbers(question string, most int) (map[int]bool, error) {
	answer, err := s.prompt(question)
	picked := map[int]bool{}
	for word := range strings.FieldsSeq(strings.ToLower(strings.ReplaceAll(answer, ",", " "))) {
		switch n, _ := strconv.Atoi(word); {
		case word == "all":
			for n := range most {
				picked[n+1] = true
			}
		case n >= 1 && n <= most:
			picked[n] = true
		case word != "none":
			return s.pickNumbers(question, most)
		}
	}
	return picked, err
}

func (p *page) heldRules(all []owner.HeldRule) {
	p.line("\nHeld back, for you to choose:")
	for i, held := range all {
		p.row(i+1, held.Channel, held.Subject, held.Label, held.Reason)
	}
}

func (p *page) imported(done imported) {
	p.line("Added: %s.", cmp.Or(strings.Join(done.Added, ", "), "no setting"))
	p.line("Senders: %d allowed, %d blocked, %d here already.", done.Allowed, done.Blocked, done.Unchanged)
	if len(done.Held) > 0 {
		p.heldRules(done.Held)
	}
	if len(done.Skipped) > 0 {
		p.line("\nLeft out:")
	}
	for _, skipped := range done.Skipped {
		p.row(skipped.Channel, skipped.What, skipped.Reason)
	}
	for _, warning := range done.Warnings {
		p.line("\nWarning: %s", warning)
	}
	p.line("\nNext:\n  %s", strings.Join(done.NextSteps, "\n  "))
}
