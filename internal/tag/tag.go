// Package tag answers a message that names a tag with one bounded turn of an agent.
//
// The router says who may summon, the gate releases all that a turn sees and sends
// its reply, and package runner confines it. This package guarantees the rest:
//
//   - A message starts at most one turn, across restarts. What may have acted or
//     been sent is parked, and the owner is told. The journal holds no words.
//   - Chats run side by side, each in order.
//   - Memory is bounded, is saved only once its reply is delivered, and never
//     reaches a turn that could not have learnt it.
//   - When a rule that a chat's turns rested on narrows or expires, its memory is
//     erased from the disk and its running turn ends unsent.
//   - Other people get the agent's answer or one fixed line, never a cause or a path.
package tag

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/router"
	"github.com/whogoes/whogoes/internal/runner"
	"github.com/whogoes/whogoes/internal/scratch"
)

// Service is one gate's tags, as a responder. Set its exported fields before the first call.
type Service struct {
	Gate   *gate.Gate
	Router *router.Router
	// ServeTools speaks MCP for one turn.
	ServeTools func(ctx context.Context, turn *gate.Turn, permissionTool string, in io.Reader, out io.Writer) error
	// Private lists the paths that hold the gate's state and people's messages.
	Private func() ([]string, error)
	// Respond runs a turn: runner.Run, or a scripted stand-in.
	Respond func(context.Context, runner.Turn) (runner.Result, error)
	// Scripted means that Respond needs no runtime, so none is looked for or probed.
	Scripted bool
	// Env is the runtimes' environment, or if nil, this process's.
	Env []string

	opening    sync.Mutex
	db         *sql.DB
	unscrubbed atomic.Bool
	// keeping makes the saving of a memory and its erasing take turns.
	keeping sync.Mutex

	queues queues
}

var (
	_ router.Doorkeeper = (*Service)(nil)
	_ router.Follower   = (*Service)(nil)
)

// Close releases the journal.
func (s *Service) Close() error {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.db == nil {
		return nil
	}
	return s.db.Close()
}

// Names lists the tags as the settings have them now.
func (s *Service) Names() (names []string) {
	cfg, err := s.Gate.Home.Load()
	if err != nil {
		return nil
	}
	for _, tag := range cfg.Tags {
		names = append(names, tag.Name)
	}
	return names
}

// Run takes up what the last run left, and then runs turns until ctx ends.
func (s *Service) Run(ctx context.Context) {
	if s.used() {
		scratch.Sweep() // it may have been killed while converting a picture
		s.logFailure("cannot take up the turns of the last run", s.resume(ctx))
	}
	s.open()
	var work sync.WaitGroup
	work.Go(func() { s.Gate.WatchGrounds(ctx, func() error { return s.obey(ctx) }) })
	s.Gate.OnChange(ctx, func() {
		// It is logged, and tried again at the next change.
		_ = s.tend(ctx, "cannot run a tag that waited for the owner", s.admitGuests)
	})
	s.shut()
	work.Wait()
}

// Obey ends the turns, and erases the memories, that the rules and settings no
// longer allow. Run does so too, but only while it runs, and a moment later.
func (s *Service) Obey(ctx context.Context) {
	_ = s.obey(ctx) // it is logged, and no such memory is ever used
}

func (s *Service) obey(ctx context.Context) error {
	s.checkRunning(ctx)
	return s.tend(ctx, "cannot erase a tag's memory", s.sweep)
}

func (s *Service) tend(ctx context.Context, failure string, chore func(context.Context) error) error {
	if !s.used() {
		return nil
	}
	err := chore(ctx)
	if ctx.Err() == nil {
		s.logFailure(failure, err)
	}
	return err
}

// used reports whether there is a journal, so that a gate without tags makes none.
func (s *Service) used() bool {
	_, err := os.Stat(s.Gate.Home.Path(config.TagsFile))
	return !errors.Is(err, os.ErrNotExist)
}

func (s *Service) env() []string {
	if s.Env == nil {
		return os.Environ()
	}
	return s.Env
}

func (s *Service) logFailure(what string, err error) {
	if err != nil {
		s.Gate.Log.Error(what, "error", err)
	}
}
