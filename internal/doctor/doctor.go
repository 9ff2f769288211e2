// Package doctor says whether a gate works, and which ways round it are open.
//
// What the gate can reach is asked of the gate, since the service's access is not
// the terminal's. What an agent can reach is tried by this process itself. No
// check reads a message, changes a setting or raises a permission prompt.
package doctor

import (
	"context"
	"fmt"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/service"
)

// Scene is what the checks look at.
type Scene struct {
	Home     *config.Home
	UserHome string
	// Config is nil if there are no settings, or wrong ones.
	Config    *config.Config
	ConfigErr error
	// GateErr is why the gate, here or elsewhere, did not answer.
	GateErr error

	// These are set on the gate's machine.
	Gate    *owner.Overview
	Probes  owner.Probes
	Tags    []owner.Probe
	Service *service.Service
	// System means that the gate runs as a user of its own.
	System bool

	// These are set on an agent's machine.
	Remote       config.Remote
	RemoteHealth api.Healthy
	Self         gate.Self
}

// Reachable reports whether a gate answered.
func (s *Scene) Reachable() bool { return s.Gate != nil || s.RemoteHealth.OK }

// Channels returns the gate's channels, as far as they are known here.
func (s *Scene) Channels() []gate.SelfChannel {
	channels := append([]gate.SelfChannel{}, s.Self.Channels...)
	for _, c := range s.sources() {
		channels = append(channels, gate.SelfChannel{ID: c.ID, Type: c.Type})
	}
	return channels
}

func (s *Scene) sources() []owner.ChannelSource {
	if s.Gate == nil {
		return nil
	}
	return s.Gate.Channels
}

// Status is how a check came out.
type Status string

// The statuses. As in snazi, only a Problem fails the command.
const (
	OK      Status = "ok"
	Warning Status = "warning" // a part does not work
	Open    Status = "open"    // a way round the gate
	Problem Status = "problem" // nothing works
)

// Finding is one thing that a check found. Unless it is OK, Fix or else Detail gives the next step.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

func (s Status) because(format string, args ...any) Finding {
	return Finding{Status: s, Detail: fmt.Sprintf(format, args...)}
}

func (f Finding) fix(format string, args ...any) Finding {
	f.Fix = fmt.Sprintf(format, args...)
	return f
}

// A check finds nothing where it does not apply.
type check struct {
	name string
	run  func(context.Context, *Scene) []Finding
}

// checks is every check, in the order shown. To add one, add its line.
func checks() []check {
	return []check{
		{"config", settings},
		{"gate", gateAnswers},
		{"hub", hubKnowsGate},
		{"modes", modes},
		{"service", serviceRuns},
		{"channel", channels},
		{"capability", capabilities},
		{"tag", tags},
		{"pages", phoneReaches},
		{"notices", notices},

		{"messages", messagesReadable},
		{"contacts", contactsReadable},
		{"osascript", osascriptRuns},
		{"state", stateReachable},
		{"program", programReplaceable},
		{"sudo", sudoIsFree},
		{"open-channel", openChannels},
		{"snazi", snaziRemains},
	}
}

// Examine runs every check.
func Examine(ctx context.Context, scene *Scene) (all []Finding) {
	for _, c := range checks() {
		for _, f := range c.run(ctx, scene) {
			f.Check = c.name
			all = append(all, f)
		}
	}
	return all
}

func only(f Finding) []Finding { return []Finding{f} }
