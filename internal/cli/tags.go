package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/runner"
	"github.com/whogoes/whogoes/internal/tag"
)

const aTag = "the tag's name"

func (s *session) tagCommands() []*cobra.Command {
	list := s.command("list", "List the tags", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		return tell(ctx, s, api.Tags, struct{}{}, func(p *page, all owner.Tags) { p.tags(all.Tags...) })
	}, "tags list")
	remove := s.command("remove @NAME", "Remove a tag, and erase what it remembers", one(aTag), func(ctx context.Context, args []string) error {
		return tell(ctx, s, api.RemoveTag, owner.Named{Name: args[0]}, func(p *page, _ owner.Done) { p.line("@%s is removed.", config.TagName(args[0])) })
	}, "tags remove @helper")
	forget := s.command("forget KEY", "Erase what the tags remember of a chat; `status --chats` lists the keys", one("a chat's key"), func(ctx context.Context, args []string) error {
		return tell(ctx, s, api.Forget, owner.Named{Name: args[0]}, func(p *page, _ owner.Done) { p.line("That chat is forgotten. The files in its folder stay.") })
	}, "forget c_k3v7q2m5x4abk3v7")
	relay := s.command(tag.RelayCommand, "Serve one chat's tools to the turn that started this", cobra.NoArgs, func(context.Context, []string) error {
		if err := tag.Relay(s.stdin, s.stdout); err != nil {
			// Stdout carries only the protocol.
			fmt.Fprintln(s.stderr, "whogoes:", err)
			return exitCode(exitFailure)
		}
		return nil
	}, tag.RelayCommand)
	relay.Hidden = true
	return []*cobra.Command{family("tags", "Manage the names that summon an agent by text", list, s.addTag(), remove), forget, relay}
}

func (s *session) addTag() *cobra.Command {
	var runtime, fallback, level, instructions string
	var runtimePath, fallbackPath, folder pathFlag
	var grants config.TagGrants
	var change owner.TagChange
	var cmd *cobra.Command
	cmd = s.command("add @NAME", "Add a tag after a test turn; adding it again changes only what you give", one(aTag), func(ctx context.Context, args []string) error {
		all, err := callOwner(ctx, s, api.Tags, struct{}{})
		if err != nil {
			return err
		}
		old, exists := config.Find(all.Tags, config.TagName(args[0]))
		change.Name, change.Folder, change.Instructions = args[0], given(cmd, "folder", string(folder)), given(cmd, "instructions", instructions)
		change.Level = given(cmd, "level", policy.Level(strings.ToLower(strings.TrimSpace(level))))
		change.WebSearch, change.Servers = given(cmd, "web-search", grants.WebSearch), given(cmd, "mcp", append([]string{}, grants.Servers...))
		change.FolderInstructions, change.Guests = given(cmd, "folder-instructions", grants.FolderInstructions), given(cmd, "guests-too", grants.Guests)
		if !exists && runtime == "" {
			if runtime, err = s.chooseRuntime(runtimePath != ""); err != nil {
				return err
			}
		}
		if change.Runtime, err = locateRuntime(runtime, string(runtimePath), old.Runtime); err != nil {
			return err
		}
		if strings.EqualFold(fallback, "none") || cmd.Flags().Changed("fallback") && fallback == "" {
			change.Fallback = &config.Runtime{}
		} else if change.Fallback, err = locateRuntime(fallback, string(fallbackPath), old.Fallback); err != nil {
			return err
		}
		if change.Level != nil && *change.Level == policy.Full && old.Level != policy.Full {
			if err := s.askConsent(&change.Consent, owner.FullTagMeans, hub.ConsentFull); err != nil {
				return err
			}
		}
		return tell(ctx, s, api.SaveTag, change, func(p *page, saved owner.TagSaved) {
			if p.tags(saved.Tag); saved.Probed {
				p.line("\nIts test turn worked. Text \"@%s hello\" to yourself.", saved.Tag.Name)
			}
			for _, warning := range saved.Warnings {
				p.line("\n%s", warning)
			}
		})
	}, "tags add @helper --runtime claude", `tags add @site --runtime codex --fallback claude --folder ~/site --instructions "Answer in German"`,
		"tags add @helper --web-search --mcp notes")
	flags := cmd.Flags()
	flags.StringVar(&runtime, "runtime", "", "claude, codex or pi (default: the one that is installed)")
	flags.Var(&runtimePath, "runtime-path", "the runtime's program, if it is not on PATH")
	flags.StringVar(&fallback, "fallback", "", "the `runtime` to try if the first fails before using any tool, or none")
	flags.Var(&fallbackPath, "fallback-path", "the fallback's program, if it is not on PATH")
	flags.Var(&folder, "folder", "where every chat starts (default: an empty folder for each chat)")
	flags.StringVar(&level, "level", "", "the highest `level` of any turn: chat, read, edit or full (default edit)")
	flags.StringVar(&change.Consent, "consent", "", fmt.Sprintf("for level full without a terminal: the `words` %q", hub.ConsentFull))
	flags.StringVar(&instructions, "instructions", "", "what the agent is told in every turn")
	flags.BoolVar(&grants.WebSearch, "web-search", false, "let your own turns search the web")
	flags.StringSliceVar(&grants.Servers, "mcp", nil, "let your own turns use these MCP `servers` from the runtime's settings; they run unconfined")
	flags.BoolVar(&grants.FolderInstructions, "folder-instructions", false, "give your own turns the folder's AGENTS.md or CLAUDE.md")
	flags.BoolVar(&grants.Guests, "guests-too", false, "give those three to other people's turns too")
	flags.BoolVar(&change.NoProbe, "no-probe", false, "save it without a test turn")
	return cmd
}

// chooseRuntime takes the only one that is installed, or asks.
func (s *session) chooseRuntime(hasPath bool) (string, error) {
	if hasPath {
		return "", fault.Invalid.Errorf("say which runtime that path is, with --runtime claude, codex or pi")
	}
	var names []string
	for _, p := range runner.Find(os.Environ()) {
		names = append(names, string(p.Runtime))
	}
	switch {
	case len(names) == 0:
		return "", fault.Config.Errorf("none of Claude Code, Codex and Pi is installed; install one and sign in, or give --runtime and --runtime-path")
	case len(names) == 1:
		return names[0], nil
	case !s.interactive():
		return "", fault.Invalid.Errorf("%s are installed; choose one with --runtime", strings.Join(names, " and "))
	}
	answer, err := s.prompt(fmt.Sprintf("Which runtime: %s? [%s] ", strings.Join(names, ", "), names[0]))
	return cmp.Or(strings.TrimSpace(answer), names[0]), err
}

// locateRuntime looks here, since the terminal's PATH knows more than the service's.
// It returns nil if nothing is to change.
func locateRuntime(name, path string, old config.Runtime) (*config.Runtime, error) {
	if name == "" && path == "" {
		return nil, nil
	}
	r := runner.Runtime(strings.ToLower(strings.TrimSpace(cmp.Or(name, old.Name))))
	if !slices.Contains(runner.Runtimes, r) {
		return nil, fault.Invalid.Errorf("%.32q is not a runtime; choose claude, codex or pi", name)
	}
	if path == "" && string(r) == old.Name {
		if _, err := os.Stat(old.Path); err == nil {
			return &old, nil
		}
	}
	found, err := runner.Locate(r, path, os.Environ())
	return new(tag.RuntimeOf(found)), err
}

func (p *page) tags(all ...config.Tag) {
	if len(all) == 0 {
		p.line("There are no tags. Add one with `whogoes tags add @helper`.")
		return
	}
	p.row("TAG", "RUNTIME", "UP TO", "FOLDER", "ALSO")
	for _, t := range all {
		p.row("@"+t.Name, t.Runtime.Name+prefixed(", then ", t.Fallback.Name), t.Level, cmp.Or(t.Folder, "one for each chat"), t.Grants)
	}
}

func (p *page) tagStatus(status tag.Status) {
	trouble := func(t tag.Tally) string { return prefixed("Latest: ", t.Trouble) }
	if len(status.Tags) > 0 {
		p.line("\nTurns in the last eight days:")
	}
	for _, t := range status.Tags {
		p.row("@"+t.Name, t.Tally, trouble(t.Tally))
	}
	if len(status.Chats) > 0 {
		p.line("")
		p.row("CHAT", "LATEST", "MEMORY", "TURNS", "")
	}
	for _, c := range status.Chats {
		p.row(c.Key, when(c.LatestAt), map[bool]string{true: "kept", false: "none"}[c.Remembered], c.Tally, trouble(c.Tally))
	}
}
