package owner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/tag"
)

// TagChange adds or changes a tag. What is nil stays as it is, or for a new tag,
// takes its default.
type TagChange struct {
	Name string `json:"name"`
	// A runtime with no path keeps the one that it has, or is looked for.
	Runtime *config.Runtime `json:"runtime,omitempty"`
	// Fallback is removed by an empty name.
	Fallback           *config.Runtime `json:"fallback,omitempty"`
	Folder             *string         `json:"folder,omitempty"`
	Level              *policy.Level   `json:"level,omitempty"`
	Instructions       *string         `json:"instructions,omitempty"`
	WebSearch          *bool           `json:"web_search,omitempty"`
	Servers            *[]string       `json:"mcp_servers,omitempty"`
	FolderInstructions *bool           `json:"folder_instructions,omitempty"`
	Guests             *bool           `json:"guests,omitempty"`
	// Consent is what the owner typed to raise it to the level full.
	Consent string `json:"consent,omitempty"`
	NoProbe bool   `json:"no_probe,omitempty"`
}

// FullTagMeans is what the owner must know before a tag gets the level full.
const FullTagMeans = "At level full a turn can do all that your account can, with no sandbox and no approval, and can read all of Messages if the service can. Words in a chat can steer it."

func (change TagChange) apply(t config.Tag) config.Tag {
	known := t.Runtimes()
	set(&t.Runtime, change.Runtime)
	set(&t.Fallback, change.Fallback)
	for _, r := range []*config.Runtime{&t.Runtime, &t.Fallback} {
		r.Name = strings.ToLower(strings.TrimSpace(r.Name))
		if i := slices.IndexFunc(known, func(k config.Runtime) bool { return k.Name == r.Name }); i >= 0 && r.Path == "" {
			*r = known[i]
		}
	}
	set(&t.Folder, change.Folder)
	set(&t.Level, change.Level)
	set(&t.Instructions, change.Instructions)
	set(&t.Grants.WebSearch, change.WebSearch)
	set(&t.Grants.Servers, change.Servers)
	set(&t.Grants.FolderInstructions, change.FolderInstructions)
	set(&t.Grants.Guests, change.Guests)
	t.Level = policy.Level(strings.ToLower(strings.TrimSpace(string(t.Level))))
	t.Folder, t.Instructions = strings.TrimSpace(t.Folder), strings.TrimSpace(strings.ReplaceAll(t.Instructions, "\r\n", "\n"))
	if len(t.Grants.Servers) == 0 {
		t.Grants.Servers = nil
	}
	return t
}

// TagSaved is a tag as it now stands.
type TagSaved struct {
	OK       bool       `json:"ok"`
	Tag      config.Tag `json:"tag"`
	Probed   bool       `json:"probed"`
	Warnings []string   `json:"warnings,omitempty"`
}

// SaveTag saves nothing unless each of the tag's runtimes completes a real turn.
func (c *Console) SaveTag(ctx context.Context, by hub.Owner, change TagChange) (TagSaved, error) {
	if err := by.Require(hub.Fresh, "changing the settings"); err != nil {
		return TagSaved{}, err
	}
	cfg, err := c.Home.Load()
	if err != nil {
		return TagSaved{}, err
	}
	t, err := c.draftTag(cfg, change)
	if err != nil {
		return TagSaved{}, err
	}
	for _, r := range t.Runtimes() {
		if change.NoProbe {
			break
		}
		if err := c.Tagging.Probe(ctx, cfg, t, r); err != nil {
			return TagSaved{}, fmt.Errorf("@%s was not saved, because its test turn failed: %w", t.Name, err)
		}
	}
	cfg, err = c.configure(ctx, by, hub.Entry{Action: "tags add", Detail: "@" + t.Name + ", up to level " + string(t.Level)}, func(cfg *config.Config) error {
		cfg.Tags = config.Put(cfg.Tags, t)
		return nil
	})
	if err != nil {
		return TagSaved{}, err
	}
	return TagSaved{true, t, !change.NoProbe, tagWarnings(ctx, cfg)}, nil
}

func (c *Console) draftTag(cfg *config.Config, change TagChange) (config.Tag, error) {
	name := config.TagName(change.Name)
	old, exists := config.Find(cfg.Tags, name)
	if !exists {
		if slices.Contains(c.Tagging.Router.Names(), name) {
			return old, fault.Conflict.Errorf("a terminal is called @%s; choose another name, or rename it", name)
		}
		old = config.Tag{Name: name, Level: policy.Edit}
	}
	t := change.apply(old)
	if t.Runtime.Name == "" {
		return t, fault.Invalid.Errorf("choose the tag's runtime: claude, codex or pi")
	}
	if err := t.Check(); err != nil {
		return t, err
	}
	if err := hub.CheckConsent(change.Consent, hub.ConsentFull); err != nil && t.Level == policy.Full && old.Level != policy.Full {
		return t, fmt.Errorf("%w. %s", err, FullTagMeans)
	}
	return c.Tagging.Accept(cfg, t)
}

// tagWarnings says what else a tag needs before it can answer.
func tagWarnings(ctx context.Context, cfg *config.Config) (warnings []string) {
	if !slices.ContainsFunc(cfg.Channels, func(spec config.Channel) bool { return !spec.IsMail() }) {
		warnings = append(warnings, "Tags answer in Messages, and there is no such channel. Add it with `whogoes channels add imessage`.")
	}
	if len(cfg.Me) == 0 {
		warnings = append(warnings, "None of your own addresses is known, so a tag cannot tell you when it fails. Add one with `whogoes init --me ADDRESS`.")
	}
	if ctx.Value(servingKey{}) == nil {
		warnings = append(warnings, "Tags answer only while the service runs. Start it with `whogoes start`.")
	}
	return warnings
}

// Tags is every tag.
type Tags struct {
	Tags []config.Tag `json:"tags"`
}

// Tags lists the tags. Their instructions are shown only to the owner.
func (c *Console) Tags(_ context.Context, by hub.Owner, _ struct{}) (Tags, error) {
	cfg, err := c.Home.Load()
	if err != nil {
		return Tags{}, err
	}
	list := Tags{append([]config.Tag{}, cfg.Tags...)}
	for i, t := range list.Tags {
		if by.Proof == hub.Unproven && t.Instructions != "" {
			list.Tags[i].Instructions = "(shown with the password)"
		}
	}
	return list, nil
}

// RemoveTag ends a tag's turns, and erases what it remembers.
func (c *Console) RemoveTag(ctx context.Context, by hub.Owner, n Named) (Done, error) {
	name := config.TagName(n.Name)
	_, err := c.configure(ctx, by, hub.Entry{Action: "tags remove", Detail: name}, func(cfg *config.Config) error {
		if _, exists := config.Find(cfg.Tags, name); !exists {
			return fault.NotFound.Errorf("there is no tag %.64q; `whogoes tags list` shows them", name)
		}
		for _, door := range cfg.Access.Doors {
			if door.DefaultTag == name {
				return fault.Conflict.Errorf("@%s is the default tag of channel %s; choose another, or none, with `whogoes access set --default-tag`", name, door.Channel)
			}
		}
		cfg.Tags = config.Drop(cfg.Tags, name)
		return nil
	})
	if err != nil {
		return Done{}, err
	}
	c.Tagging.Obey(ctx)
	return Done{true}, c.denyAll(ctx, by, func(r hub.Request) bool { return r.Agent == "@"+name })
}

// TagStatus counts the tags' turns. It names nobody, so it needs no password.
func (c *Console) TagStatus(ctx context.Context, _ hub.Owner, _ struct{}) (tag.Status, error) {
	return c.Tagging.Status(ctx)
}

// Forget erases what the tags remember of a chat. It only narrows, so it needs no password.
func (c *Console) Forget(ctx context.Context, by hub.Owner, n Named) (Done, error) {
	key := strings.ToLower(strings.TrimSpace(n.Name))
	err := c.Tagging.Forget(ctx, key, func() error {
		return c.Account.RecordOwner(ctx, by, hub.Entry{Action: "forget", Detail: key, Outcome: hub.OK})
	})
	return Done{err == nil}, err
}

// ProbeTags runs a real turn with each runtime of each tag, in the gate's own process.
func (c *Console) ProbeTags(ctx context.Context, _ hub.Owner, _ struct{}) ([]Probe, error) {
	cfg, err := c.Home.Load()
	if err != nil {
		return nil, err
	}
	// A runtime takes some hundreds of megabytes.
	const atOnce = 4
	var probing sync.WaitGroup
	room, each := make(chan struct{}, atOnce), make([][]Probe, len(cfg.Tags))
	for i, t := range cfg.Tags {
		room <- struct{}{}
		probing.Go(func() {
			for _, r := range t.Runtimes() {
				each[i] = append(each[i], probeOf("@"+t.Name+" with "+r.Name, "", c.Tagging.Probe(ctx, cfg, t, r)))
			}
			<-room
		})
	}
	probing.Wait()
	return slices.Concat(each...), nil
}
