// Package integrations holds the files that whogoes installs into agents.
package integrations

import "embed"

// Skill teaches an agent to use the gate. It is in the Agent Skills format.
//
//go:embed skills/whogoes/SKILL.md
var Skill string

// Pi is the package that makes Pi a terminal, under pi/.
//
//go:embed pi/package.json pi/*.ts
var Pi embed.FS

// ClaudePlugin is the manifest, and so the whole, of the plugin that makes Claude Code a terminal.
//
//go:embed claude/.claude-plugin/plugin.json
var ClaudePlugin string
