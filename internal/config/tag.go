package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/whogoes/whogoes/internal/policy"
)

const (
	maxTagName = 32
	// MaxInstructions is the most characters of a tag's instructions.
	MaxInstructions = 8000
)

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

// TagName is the one spelling of a tag as it was typed.
func TagName(typed string) string {
	return strings.ToLower(strings.TrimPrefix(strings.TrimSpace(typed), "@"))
}

func (t Tag) name() string { return t.Name }

// Runtimes lists the runtime, and then any fallback.
func (t Tag) Runtimes() []Runtime {
	if t.Fallback.Name == "" {
		return []Runtime{t.Runtime}
	}
	return []Runtime{t.Runtime, t.Fallback}
}

func (t Tag) validate() error {
	const allowed = "abcdefghijklmnopqrstuvwxyz0123456789_-"
	runtimes := []string{"claude", "codex", "pi"}
	switch {
	case t.Name == "" || len(t.Name) > maxTagName || strings.Trim(t.Name, allowed) != "":
		return fmt.Errorf("name: %.64q is not 1 to %d letters, digits, _ or -", t.Name, maxTagName)
	case !slices.Contains(runtimes, t.Runtime.Name):
		return fmt.Errorf("runtime: %.64q is not claude, codex or pi", t.Runtime.Name)
	case t.Fallback != Runtime{} && !slices.Contains(runtimes, t.Fallback.Name):
		return fmt.Errorf("fallback: %.64q is not claude, codex or pi", t.Fallback.Name)
	case t.Fallback.Name == t.Runtime.Name:
		return errors.New("fallback: it must be another runtime than the tag's own")
	case !slices.Contains(policy.Levels, t.Level):
		return fmt.Errorf("level: %.64q is not chat, read, edit or full", t.Level)
	case utf8.RuneCountInString(t.Instructions) > MaxInstructions:
		return fmt.Errorf("instructions: they have more than %d characters", MaxInstructions)
	}
	return nil
}

func (c *Config) normalizeTags() error {
	for i := range c.Tags {
		c.Tags[i].Name = TagName(c.Tags[i].Name)
	}
	return each("tags", c.Tags)
}
