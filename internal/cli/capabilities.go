package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/owner"
)

const aCapability = "the capability's name"

func (s *session) do() *cobra.Command {
	var doing gate.Doing
	var payload, payloadFile string
	cmd := s.command("do [OPERATION]", "Use a capability's read, or propose its action; alone, list them", cobra.MaximumNArgs(1), func(ctx context.Context, args []string) (err error) {
		if len(args) == 0 {
			return relay(ctx, s, api.Operations, struct{}{})
		}
		if err := s.readText(payloadFile, &payload); err != nil {
			return err
		}
		doing.Name = args[0]
		if doing.Payload, err = rawJSON("the payload", payload); err != nil {
			return err
		}
		return relay(ctx, s, api.Do, doing)
	}, "do schwab.accounts",
		`do schwab.order --payload '{"account":"1234","side":"BUY","symbol":"VTI","quantity":1,"type":"LIMIT","price":"250.00"}' --why "Monthly saving"`)
	cmd.Flags().StringVar(&payload, "payload", "", "the operation's input, as `JSON`")
	cmd.Flags().StringVar(&payloadFile, "payload-file", "", "take it from this `file`, or with - from stdin")
	cmd.MarkFlagsMutuallyExclusive("payload", "payload-file")
	intentFlags(cmd, &doing.Intent)
	return cmd
}

// rawJSON checks typed JSON and keeps its bytes, so that no number is rounded.
func rawJSON(what, typed string) (raw json.RawMessage, _ error) {
	if typed == "" {
		return nil, nil
	}
	typed = strings.TrimPrefix(typed, "\ufeff") // from "$(cat FILE)"
	// An editor may have curled the quotes. Those inside valid JSON are text, and stay.
	if straight := strings.NewReplacer("“", `"`, "”", `"`).Replace(typed); !json.Valid([]byte(typed)) && json.Valid([]byte(straight)) {
		typed = straight
	}
	if err := json.Unmarshal([]byte(typed), &raw); err != nil {
		return nil, fault.Invalid.Errorf("%s is not valid JSON: %w", what, err)
	}
	return raw, nil
}

func (s *session) capabilities() *cobra.Command {
	list := s.command("list", "List the capabilities, and whether each can be used", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		return tell(ctx, s, api.Capabilities, struct{}{}, func(p *page, all owner.Capabilities) { p.capabilities(all.Capabilities...) })
	}, "capabilities list")

	var credentials credentialFlags
	login := s.command("login NAME", "Sign in to Schwab, in the browser; a login lasts seven days", one(aCapability), func(ctx context.Context, args []string) error {
		secrets, err := credentials.read(s)
		if err != nil {
			return err
		}
		return s.login(ctx, owner.Login{Capability: args[0], Secrets: secrets})
	}, "capabilities login schwab")
	credentials.add(login, "a `file` that holds the app's secret")

	remove := s.command("remove NAME", "Remove a capability with its secrets, grants and requests", one(aCapability), func(ctx context.Context, args []string) error {
		return tell(ctx, s, api.RemoveCapability, owner.Named{Name: args[0]}, func(p *page, _ owner.Done) { p.line("Removed %s.", args[0]) })
	}, "capabilities remove deploy")

	return family("capabilities", "Manage what agents may ask to have done", list, s.addCapability(), login, remove)
}

func (s *session) addCapability() *cobra.Command {
	// Each of these flags is named for the key of config.Capability that it sets.
	keys := pflag.NewFlagSet("", pflag.ContinueOnError)
	keys.Var(new(pathFlag), "exec", "the program, which gets the payload on stdin")
	keys.String("summary", "", "what it does, in a few `words`, for agents and for your card")
	keys.String("timeout", "", "how long it may run (default 1m)")
	keys.Bool("money", false, "approving it takes a passkey or the password")
	keys.String("cost-field", "", "the payload's `field` that a grant's money limit counts; implies --money")
	keys.String("callback-url", "", "schwab: the `URL` that your app is registered with (default https://127.0.0.1:8182)")
	keys.String("api-url", "", "schwab: replace the API's `URL`")
	var credentials credentialFlags
	var schemaFile string
	var secrets []string

	cmd := s.command("add NAME", "Add Schwab or a program of your own; adding it again accepts a changed program", one(aCapability), func(ctx context.Context, args []string) (err error) {
		change := owner.CapabilityChange{Name: args[0], Env: map[string]string{}}
		set := changedKeys(keys)
		if schemaFile != "" {
			var schema string
			if err := s.readText(schemaFile, &schema); err != nil {
				return err
			}
			if set["schema"], err = rawJSON(schemaFile, cmp.Or(schema, " ")); err != nil {
				return err
			}
		}
		if change.Set, err = json.Marshal(set); err != nil {
			return err
		}
		for _, pair := range secrets {
			variable, file, ok := strings.Cut(pair, "=")
			if !ok || file == "" {
				return fault.Invalid.Errorf("--secret takes NAME=FILE: a variable's name, and the file that holds its value")
			}
			if change.Env[variable], err = s.readSecret(file); err != nil {
				// The error would echo what followed the =, which may be the secret itself.
				return fault.Invalid.Errorf("--secret %s: what follows the = must be a readable file that holds the value", variable)
			}
		}
		if change.Secrets, err = credentials.read(s); err != nil {
			return err
		}
		return tell(ctx, s, api.SaveCapability, change, func(p *page, saved owner.CapabilitySaved) { p.capabilities(saved.Capability) })
	}, "capabilities add deploy --exec ./deploy.sh --schema deploy.schema.json --secret API_TOKEN=token.txt",
		"capabilities add schwab --client-id APP_KEY --secret-file app-secret.txt")
	cmd.Flags().AddFlagSet(keys)
	cmd.Flags().StringVar(&schemaFile, "schema", "", "a `file` with the JSON Schema that payloads must fit")
	cmd.Flags().StringArrayVar(&secrets, "secret", nil, "`NAME=FILE`: give the program this environment variable; repeat for more")
	credentials.add(cmd, "schwab: a `file` that holds the app's secret")
	return cmd
}

func (p *page) capabilities(all ...owner.CapabilityInfo) {
	if len(all) == 0 {
		p.line("No capabilities yet; see `whogoes capabilities add --help`.")
		return
	}
	p.row("NAME", "PROGRAM", "STATE")
	for _, c := range all {
		p.row(c.Name, cmp.Or(c.Exec, "built in"), cmp.Or(c.Reason, "ready"+prefixed("; ", c.Warning)))
	}
}

func (s *session) grants() *cobra.Command {
	list := s.command("list", "List the standing grants, and how much of each is used", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		return tell(ctx, s, api.Grants, struct{}{}, func(p *page, all owner.Grants) {
			p.row("ID", "AGENT", "ACTION", "TIMES", "SPENT", "EXPIRES")
			for _, g := range all.Grants {
				times, spent := fmt.Sprint(g.Used), g.Spent.StringFixed(2)
				if g.Count > 0 {
					times += fmt.Sprint(" of ", g.Count)
				}
				if g.Money != nil {
					spent += " of " + g.Money.StringFixed(2)
				}
				p.row(g.ID, g.Agent, g.Action, times, spent, when(g.Expires))
			}
		})
	}, "grants list")
	revoke := s.command("revoke ID", "End a standing grant", one("the grant's id"), func(ctx context.Context, args []string) error {
		return tell(ctx, s, api.RevokeGrant, owner.Named{Name: args[0]}, func(p *page, _ owner.Done) { p.line("Revoked.") })
	}, "grants revoke k3v7q2m5x4ab")
	return family("grants", "Manage what agents may repeat without asking", list, revoke)
}
