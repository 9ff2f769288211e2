package owner

import (
	"context"
	"errors"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/runner"
)

// ForeignTags is another tool's tags, which share their runtimes and their folder.
type ForeignTags struct {
	Names    []string       `json:"names"`
	Runtime  config.Runtime `json:"runtime"`
	Fallback config.Runtime `json:"fallback,omitzero"`
	Folder   string         `json:"folder,omitempty"`
}

// TagsImported is what became of ForeignTags.
type TagsImported struct {
	SettingsImported
	Warnings []string `json:"warnings"`
}

// ImportTags adds tags at the default level. It changes none that is here, and
// brings back none that the owner has removed.
func (c *Console) ImportTags(ctx context.Context, by hub.Owner, f ForeignTags) (TagsImported, error) {
	done := TagsImported{SettingsImported{[]string{}, []Skipped{}}, []string{}}
	if err := by.Require(hub.Fresh, "importing"); err != nil {
		return done, err
	}
	by.Via = importDoor
	before, err := c.history(ctx, by)
	if err != nil {
		return done, err
	}
	for _, typed := range f.Names {
		cfg, err := c.Home.Load()
		if err != nil {
			return done, err
		}
		name := config.TagName(typed)
		change := TagChange{Name: name, Runtime: &f.Runtime, Fallback: &f.Fallback, Folder: &f.Folder, NoProbe: true}
		if _, exists := config.Find(cfg.Tags, name); exists {
			err = fault.Conflict.Errorf("it is here already")
		} else if before.has("tags remove", name) {
			err = errRemovedHere
		} else if _, err = c.SaveTag(ctx, by, change); errors.Is(err, runner.ErrFolder) {
			done.Skipped, f.Folder = append(done.Skipped, Skipped{What: "the working folder", Reason: err.Error()}), ""
			_, err = c.SaveTag(ctx, by, change)
		}
		switch kind := fault.KindOf(err); kind {
		case "":
			done.Added = append(done.Added, "@"+name)
		case fault.Invalid, fault.Conflict:
			done.Skipped = append(done.Skipped, Skipped{What: "@" + name, Reason: err.Error()})
		default:
			return done, err
		}
		done.Warnings = append([]string{}, tagWarnings(ctx, cfg)...)
	}
	return done, nil
}
