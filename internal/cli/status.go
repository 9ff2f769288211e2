package cli

import (
	"cmp"
	"context"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/doctor"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/tag"
	"github.com/whogoes/whogoes/internal/version"
)

// survey looks at this machine and asks its gate, wherever that is. What fails is part of the scene.
func (s *session) survey(ctx context.Context) (*doctor.Scene, error) {
	home, err := s.findHome()
	if err != nil {
		return nil, err
	}
	scene := &doctor.Scene{Home: home}
	// Without a home folder there is nothing in it to look for.
	scene.UserHome, _ = os.UserHomeDir()
	scene.Config, scene.ConfigErr = home.Load()
	if scene.Remote, err = s.remote(); err != nil {
		return scene, nil // it is ConfigErr
	}
	if scene.Remote.URL != "" {
		if notSetUp(scene.ConfigErr) {
			scene.ConfigErr = nil
		}
		ctx, cancel := context.WithTimeout(ctx, greeting)
		defer cancel()
		client := api.Remote(scene.Remote.URL).As(scene.Remote.Token)
		if scene.RemoteHealth, scene.GateErr = api.Health.Call(ctx, client, struct{}{}); scene.GateErr == nil {
			scene.Self, scene.GateErr = api.Self.Call(ctx, client, struct{}{})
		}
		return scene, nil
	}
	// Long enough for a service to start on demand.
	ctx, cancel := context.WithTimeout(ctx, 6*greeting)
	defer cancel()
	if overview, err := callOwner(ctx, s, api.Overview, struct{}{}); err != nil {
		scene.GateErr = err
	} else {
		scene.Gate = &overview
	}
	// Where there is no manager, there is no service.
	scene.Service, scene.System, _ = s.service()
	return scene, nil
}

// standing is status's answer, with snazi's fields.
type standing struct {
	ConfigPath      string             `json:"config_path"`
	Platform        string             `json:"platform"`
	Node            *string            `json:"node"`
	Version         string             `json:"version"`
	Role            string             `json:"role"`
	APIURL          *string            `json:"apiUrl"`
	APIKey          *string            `json:"apiKey"`
	Gate            string             `json:"gate,omitempty"`
	RemoteURL       string             `json:"remoteUrl,omitempty"`
	Agent           string             `json:"agent,omitempty"`
	Channels        []gate.SelfChannel `json:"channels"`
	ServerReachable bool               `json:"server_reachable"`
	Error           string             `json:"error,omitempty"`
	Paused          *bool              `json:"paused,omitempty"`
	Counts          *owner.Counts      `json:"counts,omitempty"`
	ByText          *bool              `json:"by_text,omitempty"`
	answering       string
	tag.Status
	Service struct {
		Manager   string  `json:"manager"`
		Installed bool    `json:"installed"`
		State     string  `json:"state"`
		Bind      string  `json:"bind"`
		Port      int     `json:"port"`
		URL       string  `json:"url,omitempty"`
		Healthy   bool    `json:"healthy"`
		Version   *string `json:"version"`
	} `json:"service"`
}

// platformName is Node's name for this OS, which snazi prints.
func platformName() string { return strings.Replace(runtime.GOOS, "windows", "win32", 1) }

func (s *session) status() *cobra.Command {
	var chats bool
	cmd := s.command("status", "Show the gate, its channels, its tags and its service", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		s.leaveService = true
		scene, err := s.survey(ctx)
		if err != nil {
			return err
		}
		if scene.ConfigErr != nil && !notSetUp(scene.ConfigErr) {
			return scene.ConfigErr
		}
		now := standingOf(ctx, scene)
		if scene.Gate != nil {
			if now.Status, err = callOwner(ctx, s, api.TagStatus, struct{}{}); err != nil {
				scene.GateErr, now.Error = err, err.Error()
			}
		}
		if !chats {
			now.Chats = nil
		}
		if err := s.show(now, func(p *page) { p.standing(now) }); err != nil || scene.GateErr == nil {
			return err
		}
		return exitCode(exitFailure)
	}, "status", "status --chats")
	cmd.Flags().BoolVar(&chats, "chats", false, "also list the chats in which tags have run, by the keys that forget takes")
	return cmd
}

func standingOf(ctx context.Context, scene *doctor.Scene) standing {
	now := standing{ConfigPath: scene.Home.ConfigPath(), Platform: platformName(), Version: version.String(), Role: gateRole,
		RemoteURL: scene.Remote.URL, Agent: scene.Self.Agent, Channels: scene.Channels(), ServerReachable: scene.Reachable()}
	if err := cmp.Or(scene.ConfigErr, scene.GateErr); err != nil {
		now.Error = err.Error()
	}
	if scene.ConfigErr != nil {
		now.Role = "not set up"
	} else if scene.Remote.URL != "" {
		now.Role = agentRole
	}
	if scene.Config != nil && scene.Config.Hub.Joined() {
		now.APIURL = &scene.Config.Hub.URL
	}
	if g := scene.Gate; g != nil && g.Hub != nil {
		now.APIURL, now.APIKey, now.Gate = &g.Hub.URL, &g.Hub.Token, g.Hub.Gate
	}
	svc := &now.Service
	if svc.State = "not installed"; scene.Service != nil {
		if svc.Manager, svc.Installed = scene.Service.Names().Manager, scene.Service.Installed(); svc.Installed {
			svc.State = scene.Service.State(ctx)
		}
	}
	if g := scene.Gate; g != nil {
		now.Paused, now.Counts = &g.Paused, &g.Counts
		now.ByText, now.answering = &g.ByText, g.Answering()
		if bind, err := app.Bind(g.Serve.Bind); err == nil {
			svc.Bind = bind.String()
		}
		if svc.Port = cmp.Or(g.Serve.Port, config.DefaultPort); g.Serving != nil {
			svc.Bind, svc.Port, svc.URL, svc.Healthy, svc.Version = g.Serving.Bind, g.Serving.Port, g.Serving.Own(g.Hub), true, &g.Version
		}
	}
	return now
}

func (p *page) standing(now standing) {
	p.row("Settings", now.ConfigPath)
	if now.APIURL != nil {
		p.row("Hub", *now.APIURL+prefixed(", as ", now.Gate))
	}
	if now.RemoteURL != "" {
		p.row("Gate", now.RemoteURL)
		p.row("Agent", now.Agent)
	} else if svc := now.Service; svc.Healthy {
		p.row("Service", "version "+*svc.Version+" answers at "+svc.URL)
	} else {
		p.row("Service", "not running ("+svc.State+")")
	}
	for _, c := range now.Channels {
		p.row("Channel", c.ID+" ("+c.Type+")")
	}
	if c := now.Counts; c != nil {
		p.line("\nAllowed: %d. Blocked: %d. Requests waiting: %d. Agents with tokens: %d.", c.Allowed, c.Blocked, c.Pending, c.Agents)
		p.line("%s", now.answering)
		if *now.Paused {
			p.line("Every agent is paused, until `whogoes resume`.")
		}
	}
	p.tagStatus(now.Status)
	if now.Error != "" {
		p.line("\n%s", now.Error)
	}
}
