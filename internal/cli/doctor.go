package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/doctor"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/version"
)

// diagnosis is doctor's answer, with snazi's fields.
type diagnosis struct {
	OK       bool    `json:"ok"`
	Platform string  `json:"platform"`
	Node     *string `json:"node"`
	NodeOK   bool    `json:"node_ok"`
	Version  string  `json:"version"`
	Config   struct {
		Path         string  `json:"path"`
		Present      bool    `json:"present"`
		Valid        bool    `json:"valid"`
		APIURL       *string `json:"apiUrl"`
		TokenPresent bool    `json:"token_present"`
	} `json:"config"`
	ServerReachable bool             `json:"server_reachable"`
	Channels        []channelHealth  `json:"channels"`
	Adapters        []adapter        `json:"adapters"`
	Problems        []string         `json:"problems"`
	Warnings        []string         `json:"warnings"`
	Checks          []doctor.Finding `json:"checks"`
}

type channelHealth struct {
	ID    string `json:"id"`
	Type  string `json:"type"`
	Known bool   `json:"known"`
	// Available is null on an agent's machine, which cannot tell.
	Available *bool   `json:"available"`
	Reason    *string `json:"reason"`
	Detail    *string `json:"detail"`
	// SendAvailable is there only for iMessage, where it is known without sending.
	SendAvailable *bool  `json:"send_available,omitempty"`
	SendReason    string `json:"send_reason,omitempty"`
}

type adapter struct {
	ID          string   `json:"id"`
	DisplayName string   `json:"display_name"`
	Platforms   []string `json:"platforms"`
}

func (s *session) doctor() *cobra.Command {
	var noTurns bool
	cmd := s.command("doctor", "Check the set-up, and every way round the gate from here; run it where your agent runs", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		scene, err := s.survey(ctx)
		if err != nil {
			return err
		}
		if scene.Gate != nil {
			scene.Probes, scene.GateErr = callOwner(ctx, s, api.Probes, struct{}{})
		}
		if scene.Gate != nil && scene.GateErr == nil && !noTurns {
			scene.Tags, scene.GateErr = callOwner(ctx, s, api.ProbeTags, struct{}{})
		}
		// Opening a database as a plain file would drop SQLite's locks on it.
		if err := s.close(); err != nil {
			return err
		}
		found := diagnose(ctx, scene)
		if err := s.show(found, func(p *page) { p.findings(found.Checks) }); err != nil || found.OK {
			return err
		}
		return exitCode(exitFailure)
	}, "doctor")
	cmd.Flags().BoolVar(&noTurns, "no-probe", false, "leave out each tag's test turn, which takes a while and calls its model")
	return cmd
}

func diagnose(ctx context.Context, scene *doctor.Scene) diagnosis {
	d := diagnosis{Platform: platformName(), NodeOK: true, Version: version.String(), ServerReachable: scene.Reachable(),
		Channels: []channelHealth{}, Problems: []string{}, Warnings: []string{}, Checks: doctor.Examine(ctx, scene)}
	d.Config.Path, d.Config.TokenPresent = scene.Home.ConfigPath(), scene.Remote.Token != ""
	if d.Config.Valid = scene.Config != nil; d.Config.Valid && scene.Config.Hub.Joined() {
		d.Config.APIURL = &scene.Config.Hub.URL
	}
	if g := scene.Gate; g != nil && g.Hub != nil {
		d.Config.APIURL, d.Config.TokenPresent = &g.Hub.URL, true
	}
	d.Config.Present = d.Config.Valid || scene.ConfigErr != nil && !notSetUp(scene.ConfigErr)
	for _, c := range scene.Channels() {
		health := channelHealth{ID: c.ID, Type: c.Type, Known: true}
		if i := slices.IndexFunc(scene.Probes.Channels, func(p owner.Probe) bool { return p.Name == c.ID }); i >= 0 {
			failure := scene.Probes.Channels[i].Failure
			if health.Available = new(failure == ""); failure != "" {
				health.Reason = &failure
			}
			if health.SendReason = scene.Probes.Channels[i].Warning; c.Type == config.IMessage {
				health.SendAvailable = new(health.SendReason == "")
			}
		}
		d.Channels = append(d.Channels, health)
	}
	for _, t := range owner.NoChannels().Types {
		d.Adapters = append(d.Adapters, adapter{t.Type, t.DisplayName, t.Platforms})
	}
	for _, f := range d.Checks {
		if text := strings.TrimSpace(f.Detail + " " + f.Fix); f.Status == doctor.Problem {
			d.Problems = append(d.Problems, text)
		} else if f.Status != doctor.OK {
			d.Warnings = append(d.Warnings, text)
		}
	}
	d.OK = len(d.Problems) == 0
	return d
}

func (p *page) findings(all []doctor.Finding) {
	for _, f := range all {
		p.line("%-8s %s", f.Status, f.Detail)
		for line := range strings.Lines(f.Fix) {
			p.line("%-8s %s", "", strings.TrimSpace(line))
		}
	}
	if slices.ContainsFunc(all, func(f doctor.Finding) bool { return f.Status == doctor.Open }) {
		p.line("\n\"open\" is a way round the gate for an agent that has this shell.")
	}
}
