package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/connect"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/runner"
	"github.com/whogoes/whogoes/internal/service"
)

const diskAccessPane = "x-apple.systempreferences:com.apple.preference.security?Privacy_AllFiles"

// guide takes a person at a terminal from a new password to a request that they have answered.
type guide struct {
	*session
	settings owner.Configured
	// running is nil while there is no service.
	running *started
	// left is the commands for what was skipped or failed.
	left []string
}

// guideStep is a question or two. Later is the command that does the same.
type guideStep struct {
	title, later string
	run          func(context.Context) (done bool, _ error)
}

func (s *session) guide(ctx context.Context, first initialised, withService bool) error {
	g := &guide{session: s, settings: first.Configured}
	g.say(func(p *page) { p.setUp(first) })
	var steps []guideStep
	if withService {
		steps = append(steps, guideStep{"The background service", "whogoes start", g.runService})
	}
	steps = append(steps, guideStep{"Your messages", "whogoes doctor", g.reachMessages}, guideStep{"Your own addresses", "whogoes init --me ADDRESS", g.confirmMe})
	if withService {
		steps = append(steps, guideStep{"Your phone", "whogoes pair", g.pairPhone})
	}
	steps = append(steps, guideStep{"Your agents", "whogoes connect " + strings.Join(connect.Agents(), "|"), g.connectAgents},
		guideStep{"A test request", "whogoes init", g.rehearse})

	for i, step := range steps {
		g.tell("\n[%d/%d] %s\n", i+1, len(steps), step.title)
		done, err := step.run(ctx)
		if err != nil {
			g.tell("That did not work: %v", err)
		}
		if !done || err != nil {
			g.left = append(g.left, fmt.Sprintf("  %s\t%s", step.title, step.later))
		}
	}
	if len(g.left) > 0 {
		g.tell("\nLeft for later:\n%s", strings.Join(g.left, "\n"))
	} else {
		g.tell("\nAll set. Ask your agent what you missed; it will ask you before it reads anyone.")
	}
	g.tell("\n`whogoes doctor`, run where your agent runs, checks for ways round the gate.")
	return nil
}

func (g *guide) say(write func(*page)) {
	// A terminal that cannot be written to fails the next question.
	_ = writePage(g.stdout, write)
}

func (g *guide) tell(format string, args ...any) { g.say(func(p *page) { p.line(format, args...) }) }

// proceed waits for Enter, and is false if the person would rather skip.
func (g *guide) proceed(when string) (bool, error) {
	answer, err := g.prompt("Press Enter " + when + ", or type s to skip: ")
	return err == nil && strings.TrimSpace(answer) == "", err
}

func (g *guide) configure(ctx context.Context, change owner.Settings) error {
	now, err := callOwner(ctx, g.session, api.Configure, change)
	if err == nil {
		g.settings = now
	}
	return err
}

func (g *guide) runService(ctx context.Context) (_ bool, err error) {
	if yes, err := g.confirm("Run whogoes in the background, now and at each login? It serves your pages and runs what you approve.", true); !yes {
		g.leaveService = true
		return false, err
	}
	how := starting{action: "start"}
	if service.OnMac() {
		cfg, err := g.session.settings()
		if err != nil {
			return false, err
		}
		awake, err := g.confirm("A sleeping Mac answers nobody. Keep it awake while it is on mains power?", cfg.KeepAwake)
		if err == nil && awake != cfg.KeepAwake {
			how.action, err = "restart", g.configure(ctx, owner.Settings{KeepAwake: &awake})
		}
		if err != nil {
			return false, err
		}
	}
	if g.running, err = g.startService(ctx, how); err != nil {
		return false, err
	}
	if service.OnMac() {
		g.running.Notes = nil // the next step walks through them
	}
	g.say(func(p *page) { p.started(g.running) })
	return true, nil
}

func (g *guide) reachMessages(ctx context.Context) (bool, error) {
	if len(g.settings.Channels) == 0 {
		g.tell("There is no Messages database on this machine. To add a mailbox or a copy of one, see `whogoes channels add --help`.")
		return true, nil
	}
	for tries := 0; ; tries++ {
		probes, err := callOwner(ctx, g.session, api.Probes, struct{}{})
		if err != nil {
			return false, err
		}
		if g.running == nil || !service.OnMac() || !g.lacksDiskAccess(ctx) {
			return g.report(probes.Channels), nil
		}
		if tries > 0 {
			g.report(probes.Channels)
		} else {
			g.tell("%s", strings.Join(service.DiskAccessSteps(g.running.Program), "\n"))
			// If the pane does not open, the first step says where it is.
			_ = exec.CommandContext(ctx, "open", diskAccessPane).Run()
		}
		if again, err := g.proceed("once it is switched on"); !again {
			return false, err
		}
		if g.running, err = g.startService(ctx, starting{action: "restart"}); err != nil {
			return false, err
		}
	}
}

func (g *guide) report(channels []owner.Probe) (allWork bool) {
	allWork = true
	for _, c := range channels {
		if c.Failure == "" {
			g.tell("whogoes can read %s. No agent can, until you allow someone.", c.Name)
		} else {
			g.tell("whogoes cannot read %s: %s", c.Name, c.Failure)
			allWork = false
		}
	}
	return allWork
}

// confirmMe asks about each address that Messages has sent from, or else for one.
func (g *guide) confirmMe(ctx context.Context) (bool, error) {
	// Messages may only just have become readable.
	if err := g.configure(ctx, owner.Settings{}); err != nil {
		return false, err
	}
	g.tell("Notices go to your own address, and agents may always write to it.")
	var mine []string
	for _, a := range g.settings.Me {
		mine = append(mine, string(a))
	}
	for _, a := range g.settings.ProposedMe {
		if yes, err := g.confirm(fmt.Sprintf("Is %s yours?", a), true); err != nil {
			return false, err
		} else if yes {
			mine = append(mine, string(a))
		}
	}
	for {
		if len(mine) == 0 {
			typed, err := g.prompt("Type your phone number or email address, or press Enter to skip: ")
			if strings.TrimSpace(typed) == "" {
				return false, err
			}
			mine = strings.Split(typed, ",")
		}
		err := g.configure(ctx, owner.Settings{Me: &mine})
		if err == nil {
			g.tell("You are %s.", strings.Trim(fmt.Sprint(g.settings.Me), "[]"))
		}
		if fault.KindOf(err) != fault.Invalid {
			return true, err
		}
		g.tell("Not that one: %v", err)
		mine = nil
	}
}

func (g *guide) connectAgents(context.Context) (connected bool, _ error) {
	found := runner.Find(os.Environ())
	if len(found) == 0 {
		g.tell("Claude Code, Codex and Pi are not installed here. Any MCP client can run `whogoes mcp`.")
	}
	setup, err := g.connectSetup(false)
	if err != nil {
		return false, err
	}
	for _, program := range found {
		if yes, err := g.confirm("Connect "+program.Runtime.Title()+"?", true); err != nil {
			return connected, err
		} else if !yes {
			continue
		}
		result, err := connect.Connect(string(program.Runtime), setup)
		if err != nil {
			g.tell("%s is not connected: %v", program.Runtime.Title(), err)
			continue
		}
		connected = true
		g.say(func(p *page) { p.connected(result) })
	}
	return connected, nil
}
