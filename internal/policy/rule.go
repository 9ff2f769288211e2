// Package policy decides what an agent may read and whom it may write to.
//
// It does no I/O, looks only at envelopes, and says no unless a rule says yes.
package policy

import (
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
)

// Status is the owner's decision about a subject.
type Status string

// The statuses. Unknown means that no rule applies.
const (
	Approved Status = "approved"
	Denied   Status = "denied"
	Unknown  Status = "unknown"
)

// Level is how much a summoned agent may do. The empty level summons nothing.
type Level string

// The levels, from least to most.
const (
	Chat Level = "chat"
	Read Level = "read"
	Edit Level = "edit"
	Full Level = "full"
)

// Levels lists the levels from least to most.
var Levels = []Level{Chat, Read, Edit, Full}

// Exceeds reports whether l allows more than other.
func (l Level) Exceeds(other Level) bool {
	return slices.Index(Levels, l) > slices.Index(Levels, other)
}

// Rights are what an approved subject is trusted with.
type Rights struct {
	Read       bool  `json:"read"`
	Write      bool  `json:"write"`
	Unverified bool  `json:"unverified"`
	Codes      bool  `json:"codes"`
	Everyone   bool  `json:"everyone"`
	Command    Level `json:"command,omitempty"`
}

// Plain is what a plain Allow gives.
var Plain = Rights{Read: true, Write: true}

// Union returns the rights that either r or other gives.
func (r Rights) Union(other Rights) Rights {
	if other.Command.Exceeds(r.Command) {
		r.Command = other.Command
	}
	return Rights{r.Read || other.Read, r.Write || other.Write, r.Unverified || other.Unverified,
		r.Codes || other.Codes, r.Everyone || other.Everyone, r.Command}
}

// Names lists the rights that r gives.
func (r Rights) Names() []string {
	var names []string
	for _, right := range []struct {
		name string
		held bool
	}{{"read", r.Read}, {"write", r.Write}, {"unverified", r.Unverified}, {"codes", r.Codes}, {"everyone", r.Everyone}, {"command " + string(r.Command), r.Command != ""}} {
		if right.held {
			names = append(names, right.name)
		}
	}
	return names
}

// Rule is the owner's decision about a subject on a channel.
type Rule struct {
	Channel string          `json:"channel"`
	Subject address.Address `json:"subject"`
	Status  Status          `json:"status"`
	Rights  Rights          `json:"rights"`
	// Label is the owner's name for the subject. AgentLabel is an agent's, and
	// is never shown to the owner as their own.
	Label      string    `json:"label,omitempty"`
	AgentLabel string    `json:"agent_label,omitempty"`
	Expires    time.Time `json:"expires_at,omitzero"`
	DecidedAt  time.Time `json:"decided_at,omitzero"`
	DecidedBy  string    `json:"decided_by,omitempty"`
}

// Live reports whether the rule is in force at a time.
func (r Rule) Live(at time.Time) bool { return live(r.Expires, at) }

func live(expires, at time.Time) bool { return expires.IsZero() || at.Before(expires) }

// Validate refuses a rule that makes no sense, or that would let in the public.
func (r Rule) Validate() error {
	switch kind := r.Subject.Kind(); {
	case r.Status != Approved && r.Status != Denied:
		return fault.Invalid.Errorf("a rule is approved or denied, not %q", r.Status)
	case r.Status == Approved && kind == address.Domain && r.Subject.Shared():
		return fault.Invalid.Errorf("anybody can get an address under %s, so it cannot be allowed as a whole; allow each person's address", r.Subject.Host())
	case r.Rights.Everyone && kind != address.Group:
		return fault.Invalid.Errorf("\"everyone\" is for groups, and %s is not one; `whogoes list-new` shows groups as group:ID", r.Subject)
	case r.Rights.Command != "" && !slices.Contains(Levels, r.Rights.Command):
		return fault.Invalid.Errorf("%q is not a level; choose chat, read, edit or full", r.Rights.Command)
	}
	return nil
}

// Pass is an exception that makes no rule: leave to write to a subject, or with
// Message, to read that one message. A pass never beats a block.
type Pass struct {
	Channel string          `json:"channel"`
	Subject address.Address `json:"subject"`
	Message string          `json:"message,omitempty"`
	// Digest pins a message to the words that the owner saw, since it can be edited.
	Digest  string    `json:"digest,omitempty"`
	Expires time.Time `json:"expires_at,omitzero"`
}
