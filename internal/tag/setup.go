package tag

import (
	"context"
	"errors"
	"os"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/runner"
)

func programOf(r config.Runtime) runner.Program {
	return runner.Program{Runtime: runner.Runtime(r.Name), Path: r.Path, Node: r.Node}
}

// RuntimeOf is a program as the settings keep it.
func RuntimeOf(p runner.Program) config.Runtime {
	return config.Runtime{Name: string(p.Runtime), Path: p.Path, Node: p.Node}
}

// Installed lists the runtimes that this process can find.
func (s *Service) Installed() []runner.Program {
	if s.Scripted {
		return nil
	}
	return runner.Find(s.env())
}

// baseTurn is a tag's turn at its highest level, with no chat yet.
func (s *Service) baseTurn(cfg *config.Config, tag config.Tag, owner bool) (runner.Turn, error) {
	protected, err := s.Private()
	self, selfErr := os.Executable()
	protected = append(protected, s.Gate.Home.Socket(), self, cfg.Serve.TLSKey)
	for _, spec := range cfg.Channels {
		protected = append(protected, spec.Osascript)
	}
	for _, spec := range cfg.Capabilities {
		protected = append(protected, spec.Exec)
	}
	for _, other := range config.Put(cfg.Tags, tag) {
		protected = append(protected, other.Runtime.Path, other.Runtime.Node, other.Fallback.Path, other.Fallback.Node)
	}
	return runner.Turn{Level: tag.Level, Folder: tag.Folder, Grants: grantsFor(tag, owner), Protected: protected, Env: s.env(), Timeout: runner.MaxTime},
		errors.Join(err, selfErr)
}

// Accept finds a tag's runtimes and its real folder, and refuses a tag that could never run.
func (s *Service) Accept(cfg *config.Config, tag config.Tag) (config.Tag, error) {
	for _, r := range []*config.Runtime{&tag.Runtime, &tag.Fallback} {
		if r.Name == "" || s.Scripted {
			continue
		}
		found, err := runner.Locate(runner.Runtime(r.Name), r.Path, s.env())
		if err != nil {
			return tag, err
		}
		if r.Path = found.Path; r.Node == "" {
			r.Node = found.Node
		}
	}
	t, err := s.baseTurn(cfg, tag, true)
	for _, r := range tag.Runtimes() {
		t.Program = programOf(r)
		if err == nil {
			err = t.Check()
		}
	}
	if err == nil && tag.Folder != "" {
		tag.Folder, err = runner.CheckFolder(tag.Folder, t.Protected, t.Env)
	}
	return tag, err
}

// Probe runs a real, unattended turn of one of a tag's runtimes, as this process
// would for the owner. It has the chat's tools, and no chat.
func (s *Service) Probe(ctx context.Context, cfg *config.Config, tag config.Tag, r config.Runtime) (err error) {
	if s.Scripted {
		return nil
	}
	t, err := s.baseTurn(cfg, tag, true)
	if err != nil {
		return err
	}
	if t.Folder == "" {
		if t.Folder, err = os.MkdirTemp("", "whogoes-probe-"); err != nil {
			return fault.Unavailable.Errorf("cannot make a folder for the probe: %w; check the disk", err)
		}
		defer func() { err = errors.Join(err, os.RemoveAll(t.Folder)) }()
	}
	ended, end := context.WithCancel(ctx)
	end()
	tools, stop, err := s.offerTools(ctx, s.Gate.Turn(ended, gate.TurnSpec{}, gate.Grounds{}), false)
	if err != nil {
		return err
	}
	defer stop()
	t.Program, t.Tools, t.Timeout = programOf(r), tools, 0
	return runner.Probe(ctx, t)
}
