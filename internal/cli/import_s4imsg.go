package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/owner"
)

// s4imsgConfig is what we take of s4imsg's config.json. Its first release had one tag.
type s4imsgConfig struct {
	Tag                                  string
	Tags                                 []string
	PrimaryRuntime, PrimaryRuntimePath   string
	FallbackRuntime, FallbackRuntimePath string
	WorkingDirectory                     string
}

// tagsImported is the answer of `import s4imsg`.
type tagsImported struct {
	OK bool `json:"ok"`
	owner.TagsImported
	NextSteps []string `json:"next_steps"`
}

func (s *session) importS4imsg() *cobra.Command {
	var from pathFlag
	cmd := s.command("s4imsg", "Bring over s4imsg's tags, runtimes and folder, at our default levels; it is safe to repeat", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		userHome, err := os.UserHomeDir()
		if err != nil && from == "" {
			return fault.Invalid.Errorf("%w; name s4imsg's folder with --from", err)
		}
		theirs, err := readS4imsg(cmp.Or(string(from), filepath.Join(userHome, "Library", "Application Support", "s4imsg")))
		if err != nil {
			return err
		}
		foreign, skipped, err := theirs.translate()
		if err != nil {
			return err
		}
		saved, err := callOwner(ctx, s, api.ImportTags, foreign)
		if err != nil {
			return err
		}
		saved.Skipped = append(saved.Skipped, skipped...)
		done := tagsImported{true, saved, []string{
			"Stop s4imsg, or both will answer: s4imsg stop", "Try each runtime: whogoes doctor",
			"Only you can summon a tag now. Let someone else: whogoes allow ADDRESS --command chat",
		}}
		return s.show(done, func(p *page) {
			p.line("Added: %s.", cmp.Or(strings.Join(done.Added, ", "), "no tag"))
			for _, skipped := range done.Skipped {
				p.row("Left out:", skipped.What, skipped.Reason)
			}
			for _, warning := range done.Warnings {
				p.line("\nWarning: %s", warning)
			}
			p.line("\nNext:\n  %s", strings.Join(done.NextSteps, "\n  "))
		})
	}, "import s4imsg")
	cmd.Flags().Var(&from, "from", "s4imsg's folder, or its config.json (default ~/Library/Application Support/s4imsg)")
	return cmd
}

func readS4imsg(path string) (theirs s4imsgConfig, _ error) {
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		path = filepath.Join(path, "config.json")
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		return theirs, fault.Invalid.Errorf("cannot read s4imsg's settings: %w; name its folder with --from", err)
	}
	if raw, err = config.Text(raw); err == nil {
		err = json.Unmarshal(raw, &theirs)
	}
	if err != nil {
		return theirs, fault.Invalid.Errorf("%s is not valid: %w; correct it, or use `whogoes tags add`", path, err)
	}
	if theirs.Tag != "" && !slices.Contains(theirs.Tags, theirs.Tag) {
		theirs.Tags = append(theirs.Tags, theirs.Tag)
	}
	if len(theirs.Tags) == 0 || theirs.PrimaryRuntime == "" {
		return theirs, fault.Invalid.Errorf("%s names no tag or no primaryRuntime; use `whogoes tags add`", path)
	}
	return theirs, nil
}

// translate looks anew for a runtime that has moved, and does without a fallback that is gone.
func (c s4imsgConfig) translate() (f owner.ForeignTags, skipped []owner.Skipped, _ error) {
	locate := func(name, path string) (*config.Runtime, error) {
		if _, err := os.Stat(path); err != nil {
			path = ""
		}
		return locateRuntime(name, path, config.Runtime{})
	}
	runtime, err := locate(c.PrimaryRuntime, c.PrimaryRuntimePath)
	if err != nil {
		return f, nil, err
	}
	f = owner.ForeignTags{Names: c.Tags, Runtime: *runtime, Folder: c.WorkingDirectory}
	if fallback, err := locate(c.FallbackRuntime, c.FallbackRuntimePath); err != nil {
		skipped = append(skipped, owner.Skipped{What: "the fallback", Reason: err.Error()})
	} else if fallback != nil {
		f.Fallback = *fallback
	}
	return f, skipped, nil
}
