package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mention"
	"github.com/whogoes/whogoes/internal/policy"
)

const maxInstructions = 8000

// Tag is a name that summons one bounded turn of an agent.
type Tag struct {
	// Name is in lower case, without its @.
	Name     string  `json:"name"`
	Runtime  Runtime `json:"runtime"`
	Fallback Runtime `json:"fallback,omitzero"`
	// Folder is where each chat starts. With none, each gets an empty one of its own.
	Folder string `json:"folder,omitempty"`
	// Level is the highest that any turn gets.
	Level        policy.Level `json:"level"`
	Instructions string       `json:"instructions,omitempty"`
	Grants       TagGrants    `json:"grants,omitzero"`
}

// Runtime is an installed agent. A service's PATH is too bare to find it again.
type Runtime struct {
	Name string `json:"name"`
	Path string `json:"path,omitempty"`
	Node string `json:"node,omitempty"`
}

// TagGrants add to a turn's level.
type TagGrants struct {
	WebSearch bool `json:"web_search,omitempty"`
	// Servers are MCP servers in the runtime's own settings.
	Servers            []string `json:"mcp_servers,omitempty"`
	FolderInstructions bool     `json:"folder_instructions,omitempty"`
	// Guests gives these to other people's turns too.
	Guests bool `json:"guests,omitempty"`
}

func (g TagGrants) String() string {
	var words []string
	if g.WebSearch {
		words = append(words, "web search")
	}
	for _, server := range g.Servers {
		words = append(words, "MCP server "+server)
	}
	if g.FolderInstructions {
		words = append(words, "the folder's instructions")
	}
	if g.Guests && len(words) > 0 {
		words = append(words, "for guests too")
	}
	return strings.Join(words, ", ")
}

// TagName is the one spelling of a tag as it was typed. What is no name stays as it is.
func TagName(typed string) string {
	if name, ok := mention.Name(typed); ok {
		return name
	}
	return typed
}

func (t Tag) name() string { return t.Name }

// Runtimes lists the runtime, and then any fallback.
func (t Tag) Runtimes() []Runtime {
	if t.Fallback.Name == "" {
		return []Runtime{t.Runtime}
	}
	return []Runtime{t.Runtime, t.Fallback}
}

// Check refuses a tag that could not be saved.
func (t Tag) Check() error {
	if err := t.validate(); err != nil {
		return fault.Invalid.Errorf("the tag's %w", err)
	}
	return nil
}

func (t Tag) validate() error {
	_, named := mention.Name(t.Name)
	runtimes := []string{"claude", "codex", "pi"}
	switch {
	case !named || t.Name != TagName(t.Name):
		return fmt.Errorf("name: %.64q is not 1 to %d letters, digits, _ or -", t.Name, mention.MaxName)
	case !slices.Contains(runtimes, t.Runtime.Name):
		return fmt.Errorf("runtime: %.64q is not claude, codex or pi", t.Runtime.Name)
	case t.Fallback != Runtime{} && !slices.Contains(runtimes, t.Fallback.Name):
		return fmt.Errorf("fallback: %.64q is not claude, codex or pi", t.Fallback.Name)
	case t.Fallback.Name == t.Runtime.Name:
		return errors.New("fallback: it must be another runtime than the tag's own")
	case !slices.Contains(policy.Levels, t.Level):
		return fmt.Errorf("level: %.64q is not chat, read, edit or full", t.Level)
	case utf8.RuneCountInString(t.Instructions) > maxInstructions:
		return fmt.Errorf("instructions: they have more than %d characters", maxInstructions)
	}
	return nil
}

func (c *Config) normalizeTags() error {
	for i := range c.Tags {
		c.Tags[i].Name = TagName(c.Tags[i].Name)
	}
	return each("tags", c.Tags)
}
