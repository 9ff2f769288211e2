package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/policy"
)

// piAccess is pi-imessage's access.json. Keys that mean nothing here are passed over.
type piAccess struct {
	DMPolicy  string   `json:"dmPolicy"`
	AllowFrom []string `json:"allowFrom"`
	Groups    map[string]struct {
		RequireMention *bool    `json:"requireMention"`
		AllowFrom      []string `json:"allowFrom"`
	} `json:"groups"`
	Pending         map[string]json.RawMessage `json:"pending"`
	MentionPatterns []string                   `json:"mentionPatterns"`
}

type piImported struct {
	OK bool `json:"ok"`
	owner.AccessImported
	Warnings  []string `json:"warnings"`
	NextSteps []string `json:"next_steps"`
}

func (s *session) importPi() *cobra.Command {
	var from pathFlag
	var channel, consent string
	cmd := s.command("pi-imessage", "Bring over pi-imessage's access.json and IMESSAGE_* settings; it is safe to repeat", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		theirs, err := readPiAccess(cmp.Or(string(from), os.Getenv("IMESSAGE_STATE_DIR")))
		if err == nil && consent == "" && len(theirs.AllowFrom) > 0 && s.interactive() {
			consent, err = s.prompt(fmt.Sprintf("pi-imessage let in %s.\n%s\nFor that, type %q. For your tags only, press Enter: ",
				hub.Visible(strings.Join(theirs.AllowFrom, ", ")), hub.FullMeans, hub.ConsentFull))
		}
		if err != nil {
			return err
		}
		ours, warnings := theirs.translate(strings.TrimSpace(consent))
		ours.Channel = channel
		done := piImported{OK: true, Warnings: warnings, NextSteps: []string{
			"Remove the old extension: pi remove npm:@treentity/pi-imessage", "Connect Pi: whogoes connect pi --terminal", "Check the result: whogoes access",
		}}
		if done.AccessImported, err = callOwner(ctx, s, api.ImportAccess, ours); err != nil {
			return err
		}
		return s.show(done, func(p *page) {
			p.line("Rules: %d saved, %d unchanged.", len(done.Rules), done.Unchanged)
			for _, skipped := range done.Skipped {
				p.line("Left out %s: %s.", skipped.What, skipped.Reason)
			}
			p.access(done.Access)
			p.line("\n%s", strings.Join(slices.Concat(done.Warnings, done.NextSteps), "\n"))
		})
	}, "import pi-imessage", `import pi-imessage --consent "full access"`)
	cmd.Flags().Var(&from, "from", "pi-imessage's folder (default $IMESSAGE_STATE_DIR, or ~/.pi/agent/imessage)")
	channelFlag(cmd, &channel)
	consentFlag(cmd, &consent)
	return cmd
}

func readPiAccess(dir string) (theirs piAccess, _ error) {
	if dir == "" {
		userHome, err := os.UserHomeDir()
		if err != nil {
			return theirs, fault.Invalid.Errorf("%w; name pi-imessage's folder with --from", err)
		}
		dir = filepath.Join(userHome, ".pi", "agent", "imessage")
	}
	if _, err := os.Stat(dir); err != nil {
		return theirs, fault.NotFound.Errorf("%w; name pi-imessage's folder with --from", err)
	}
	path := filepath.Join(dir, "access.json")
	raw, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return theirs, nil // nobody was ever let in
	}
	if err == nil {
		raw, err = config.Text(raw)
	}
	if err == nil {
		err = json.Unmarshal(raw, &theirs)
	}
	if err != nil {
		return theirs, fault.Invalid.Errorf("cannot read %s, so nothing was imported: %w; correct it, or name another folder with --from", path, err)
	}
	return theirs, nil
}

// translate says what does not carry over as it was.
func (theirs piAccess) translate(consent string) (ours owner.ForeignAccess, warnings []string) {
	is := func(variable, value string) bool {
		return strings.EqualFold(strings.TrimSpace(os.Getenv(variable)), value)
	}
	warnings = []string{}
	warn := func(when bool, format string, args ...any) {
		if when {
			warnings = append(warnings, fmt.Sprintf(format, args...))
		}
	}
	dm := strings.ToLower(strings.TrimSpace(theirs.DMPolicy))
	ours = owner.ForeignAccess{Pairing: dm == "pairing", Static: is("IMESSAGE_ACCESS_MODE", "static"), Signature: !is("IMESSAGE_APPEND_SIGNATURE", "false"), Consent: consent}
	warn(dm != "" && dm != "pairing" && dm != "allowlist", "The policy %.32q became allowlist. To let anyone summon a tag: whogoes access set --policy open", theirs.DMPolicy)

	person := policy.Rights{Read: true, Write: true, Unverified: is("IMESSAGE_ALLOW_SMS", "true"), Command: policy.Chat}
	if consent != "" {
		person.Command = policy.Full
	}
	for _, handle := range theirs.AllowFrom {
		ours.Guests = append(ours.Guests, owner.ForeignGuest{Subject: handle, Rights: person})
	}
	warn(person.Unverified, "Agents may read these people's SMS, but an SMS never summons an agent.")
	warn(consent == "" && len(theirs.AllowFrom) > 0, "These people can summon tags only. To let them reach your terminals, run this again with --consent %q.", hub.ConsentFull)

	for _, guid := range slices.Sorted(maps.Keys(theirs.Groups)) {
		group, rights := theirs.Groups[guid], policy.Plain
		if len(group.AllowFrom) == 0 {
			rights.Everyone, rights.Command = true, policy.Chat
		}
		ours.Guests = append(ours.Guests, owner.ForeignGuest{Subject: "group:" + guid, Rights: rights})
		warn(len(group.AllowFrom) > 0, "In group %s, only members with a command right of their own can summon an agent; it listed %s.", guid, strings.Join(group.AllowFrom, ", "))
		warn(group.RequireMention != nil && !*group.RequireMention, "In group %s, a message must now name the agent.", guid)
	}
	warn(len(theirs.MentionPatterns) > 0, "Mention patterns were left out: an agent is summoned by its @name.")
	warn(len(theirs.Pending) > 0, "Waiting pairing codes were left out; those people get a new one when they write again.")
	return ours, warnings
}
