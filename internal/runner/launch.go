package runner

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/proc"
)

// launch is a turn on its way to a command line. Its Folder has no symlinks,
// and its Instructions are complete.
type launch struct {
	Turn
	scratch string
	env     environment
	args    []string
	read    eventReader
	limits  limits
}

func prepare(t Turn, scratch string) (*launch, error) {
	l := &launch{Turn: t, scratch: scratch, env: newEnvironment(t.Env), limits: limits{maxLine, maxOutput}}
	if l.env.home() == "" {
		return nil, fault.Config.Errorf("the home folder is not known, so neither is %s's login; set HOME", t.Runtime.Title())
	}
	var err error
	if l.Program, err = l.env.locate(t.Program); err != nil {
		return nil, err
	}
	if err := l.settleFolder(); err != nil {
		return nil, err
	}
	l.settlePath()
	l.Prompt = preamble + l.Prompt
	l.Instructions = strings.TrimSpace(l.Instructions + "\n\n" + answerInstructions)
	switch t.Runtime {
	case Claude:
		return l, l.claude()
	case Codex:
		return l, l.codex()
	default:
		return l, l.pi()
	}
}

func (l *launch) confined() bool { return l.Level != policy.Full }

func (l *launch) add(args ...string) { l.args = append(l.args, args...) }

// addFile writes a file that only this turn sees, and passes it after a flag.
func (l *launch) addFile(flag, name string, content []byte) error {
	l.add(flag, filepath.Join(l.scratch, name))
	return l.write(name, content)
}

func (l *launch) write(name string, content []byte) error {
	if err := os.WriteFile(filepath.Join(l.scratch, name), content, 0o600); err != nil {
		return fault.Unavailable.Errorf("cannot write the turn's settings: %w; check the disk", err)
	}
	return nil
}

func (l *launch) run(ctx context.Context) (Result, error) {
	timeout := cmp.Or(l.Timeout, MaxTime)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout,
		failure(ErrDeadline, "%s did not finish within %v and was stopped; ask for less at once, or check its connection", l.Runtime.Title(), timeout))
	defer cancel()
	out := &stream{runtime: l.Runtime, limits: l.limits, read: l.read}
	stderr := &tail{runtime: l.Runtime, room: l.limits.total}
	exit, err := proc.Run(ctx, proc.Command{
		Path: l.Path, Args: l.args, Dir: l.Folder, Env: l.env.list(),
		Stdin: strings.NewReader(l.Prompt), Stdout: out, Stderr: stderr, Grace: grace, Tethered: true,
	})
	if err == nil {
		err = out.flush()
	}
	seen := out.progress
	quiet := !seen.toolUsed && !seen.gaps && !exit.OutputCut
	// A process that was killed may have acted on an event that it had yet to print.
	result := Result{NoToolActed: quiet && (seen.ended || !seen.started && err == nil && exit.Code > 0)}

	own, _ := errors.AsType[*fault.Error](err)
	switch {
	case err != nil && ctx.Err() != nil:
		return Result{NoToolActed: errors.Is(err, proc.ErrNotStarted)}, context.Cause(ctx)
	case own != nil:
		return result, own
	case errors.Is(err, proc.ErrNotStarted):
		return Result{NoToolActed: true}, failure(ErrMissing, "cannot run %s: %v; %s", l.Runtime.Title(), err, l.Runtime.reinstall())
	case err != nil:
		return result, failure(ErrFailed, "lost track of %s: %v; try again", l.Runtime.Title(), err)
	case seen.failed:
		return result, l.Runtime.reported(seen.complaint)
	case exit.Code != 0:
		return result, l.Runtime.exited(exit.Code, seen.started, string(stderr.last))
	case !seen.ended:
		return result, l.Runtime.badOutput("ended without an answer")
	}
	answer, ok := readAnswer(seen.answer)
	if !ok {
		return result, l.Runtime.badOutput("gave an empty or malformed answer")
	}
	answer.NoToolActed = result.NoToolActed
	return answer, nil
}
