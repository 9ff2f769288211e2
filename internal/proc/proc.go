// Package proc runs a program so that nothing of it outlives the call.
//
// The program gets no shell and only the environment that it is given. It runs
// in a process group of its own (on Windows, a job), which is ended when the
// program exits or the context does. A process that leaves the group on
// purpose, as a daemon does, is not pursued.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// drainTime is how long output may keep coming once the group has ended.
const drainTime = 2 * time.Second

var (
	// ErrNotStarted means that the program did not run at all.
	ErrNotStarted = errors.New("the program did not start")
	// ErrStopped means that the context ended first. Its cause is wrapped too.
	ErrStopped = errors.New("the program was stopped")
)

// Command is a program to run.
type Command struct {
	Path string
	Args []string
	Dir  string
	// Env is the whole environment. Nil means an empty one.
	Env []string
	// Stdin may stay open, for a conversation; Run does not wait for its end.
	Stdin io.Reader
	// Stdout and Stderr get output as it comes, each from its own goroutine,
	// and never after Run returns. If one fails, the program is stopped.
	Stdout, Stderr io.Writer
	// Grace is the time between TERM and KILL. With none, it is KILL at once.
	Grace time.Duration
	// Tethered ends the group even if this process is killed outright.
	// The program gets its input only after that is arranged.
	Tethered bool
}

// Exit is how a program ended by itself.
type Exit struct {
	// Code is -1 if a signal ended it.
	Code int
	// OutputCut means that output was still open, or unread, two seconds later.
	OutputCut bool
}

// Run runs a program to its end. An exit code other than 0 is not an error.
func Run(ctx context.Context, c Command) (Exit, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	streams, err := openStreams(c, stop)
	if err != nil {
		return Exit{}, fmt.Errorf("%w: %w", ErrNotStarted, err)
	}
	cmd, group, err := start(ctx, c, streams)
	streams.handedOver()
	if err != nil {
		_, _ = streams.drain() // nothing was written
		return Exit{}, fmt.Errorf("%w: %w", ErrNotStarted, err)
	}

	if c.Tethered {
		defer group.tether()()
	}
	go streams.feed(c.Stdin)

	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	stopped := false
	select {
	case err = <-exited:
		group.kill()
	case <-ctx.Done():
		stopped = true
		if c.Grace > 0 && group.terminate() {
			for end := time.Now().Add(c.Grace); group.alive() && time.Now().Before(end); {
				time.Sleep(10 * time.Millisecond)
			}
		}
		group.kill()
		_ = cmd.Process.Kill() // in case it left its group; it is usually dead already
		err = <-exited
	}
	cut, outputErr := streams.drain()
	if stopped {
		outputErr = context.Cause(ctx)
	}
	if outputErr != nil {
		return Exit{Code: -1}, fmt.Errorf("%w: %w", ErrStopped, outputErr)
	}
	if cmd.ProcessState == nil {
		return Exit{Code: -1}, err
	}
	return Exit{Code: cmd.ProcessState.ExitCode(), OutputCut: cut}, nil
}

func start(ctx context.Context, c Command, s *streams) (*exec.Cmd, group, error) {
	for attempt := 0; ; attempt++ {
		if err := context.Cause(ctx); err != nil {
			return nil, group{}, err
		}
		cmd := exec.Command(c.Path, c.Args...)
		cmd.Dir, cmd.Env = c.Dir, append([]string{}, c.Env...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = s.theirs[0], s.theirs[1], s.theirs[2]
		g, err := startGroup(cmd)
		// A file just written stays busy while another goroutine's fork holds it open.
		if !errors.Is(err, syscall.ETXTBSY) || attempt == 100 {
			return cmd, g, err
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// streams are pipes of our own, because with those of os/exec, waiting for the
// program also waits for whoever inherited its output.
type streams struct {
	ours, theirs [3]*os.File
	copied       chan error
}

func openStreams(c Command, stop context.CancelCauseFunc) (*streams, error) {
	s := &streams{copied: make(chan error, 2)}
	for i := range 3 {
		var err error
		if s.ours[i], s.theirs[i], err = os.Pipe(); err != nil {
			closeAll(s.ours)
			closeAll(s.theirs)
			return nil, err
		}
	}
	s.ours[0], s.theirs[0] = s.theirs[0], s.ours[0]
	for i, w := range []io.Writer{c.Stdout, c.Stderr} {
		if w == nil {
			w = io.Discard
		}
		go func() {
			_, err := io.Copy(w, s.ours[i+1])
			if errors.Is(err, os.ErrClosed) {
				err = nil
			} else if err != nil {
				stop(err)
			}
			s.copied <- err
		}()
	}
	return s, nil
}

func (s *streams) feed(input io.Reader) {
	if input != nil {
		_, _ = io.Copy(s.ours[0], input) // a program need not read its input
	}
	_ = s.ours[0].Close() // drain may have closed it
}

func (s *streams) handedOver() { closeAll(s.theirs) }

func (s *streams) drain() (cut bool, err error) {
	timer := time.AfterFunc(drainTime, func() { closeAll(s.ours) })
	err = errors.Join(<-s.copied, <-s.copied)
	closeAll(s.ours)
	return !timer.Stop(), err
}

func closeAll(files [3]*os.File) {
	for _, f := range files {
		_ = f.Close() // closing a pipe loses nothing, even twice
	}
}
