// Package integrations holds the files that whogoes installs into agents.
package integrations

import _ "embed"

// Skill teaches an agent to use the gate. It is in the Agent Skills format.
//
//go:embed skills/whogoes/SKILL.md
var Skill string
