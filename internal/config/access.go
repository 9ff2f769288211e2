package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/mention"
)

// Admission is what happens to a direct message from someone with no rule.
type Admission string

// The direct-message policies.
const (
	Allowlist Admission = "allowlist" // silence
	Pairing   Admission = "pairing"   // they get a code to give to the owner
	OpenToAll Admission = "open"      // they may summon a tag, at level chat
)

// Admissions lists the direct-message policies.
var Admissions = []Admission{Allowlist, Pairing, OpenToAll}

// ParseAdmission reads a typed policy.
func ParseAdmission(typed string) (Admission, error) {
	a := Admission(strings.ToLower(strings.TrimSpace(typed)))
	if a == "disabled" {
		return "", fault.Invalid.Errorf("\"disabled\" lets everybody in with some tools and nobody with others; say open or allowlist")
	} else if !slices.Contains(Admissions, a) {
		return "", fault.Invalid.Errorf("%.32q is not a policy; choose allowlist, pairing or open", typed)
	}
	return a, nil
}

// Meaning says what the owner agrees to by choosing a policy.
func (a Admission) Meaning() string {
	switch a {
	case Pairing:
		return "Everyone with no rule who sends you an iMessage gets an automatic reply with a code, friends included."
	case OpenToAll:
		return "Everyone with no rule who sends you an iMessage can summon your tags, at level chat, and at your cost."
	default:
		return "Only those whom you let in can summon an agent. Others get no answer."
	}
}

// Access is who may reach an agent by text, beyond what the rules say.
type Access struct {
	// Static stops pairing, and every change of access from a terminal.
	Static bool `json:"static,omitempty"`
	// Signature ends a terminal's replies with a line that says an agent sent them.
	Signature bool   `json:"signature,omitempty"`
	Doors     []Door `json:"channels,omitempty"`
}

// Door is one channel's direct-message policy.
type Door struct {
	Channel string    `json:"channel"`
	Policy  Admission `json:"policy"`
	// DefaultTag answers a guest's direct message that names nobody.
	DefaultTag string `json:"default_tag,omitempty"`
}

func (d Door) name() string { return d.Channel }

func (d Door) validate() error {
	if !slices.Contains(Admissions, d.Policy) {
		return fmt.Errorf("policy: %.64q is not allowlist, pairing or open", d.Policy)
	}
	if name, _ := mention.Name(d.DefaultTag); name != d.DefaultTag {
		return fmt.Errorf("default_tag: %.64q is not a tag's name, in lower case and without the @", d.DefaultTag)
	}
	return nil
}

// Door returns a channel's direct-message policy.
func (c *Config) Door(channel string) Door {
	if door, ok := Find(c.Access.Doors, channel); ok {
		return door
	}
	return Door{Channel: channel, Policy: Allowlist}
}
