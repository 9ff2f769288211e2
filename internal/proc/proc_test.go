//go:build unix

package proc_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/proc"
)

type writerFunc func([]byte) error

func (w writerFunc) Write(p []byte) (int, error) { return len(p), w(p) }

func shell(script string) proc.Command {
	return proc.Command{Path: "/bin/sh", Args: []string{"-c", script}}
}

func TestRunsWithOnlyWhatItIsGiven(t *testing.T) {
	t.Setenv("INHERITED", "yes")
	var stdout, stderr strings.Builder
	open, feed := io.Pipe()
	c := shell(`read line; echo "$line$INHERITED"; echo oops >&2; exit 3`)
	c.Stdin, c.Stdout, c.Stderr = io.MultiReader(strings.NewReader("hi\n"), open), &stdout, &stderr
	exit, err := proc.Run(t.Context(), c)
	if exit != (proc.Exit{Code: 3}) || errors.Join(err, feed.Close()) != nil || stdout.String() != "hi\n" || stderr.String() != "oops\n" {
		t.Errorf("got %v, %v, %q, %q", exit, err, &stdout, &stderr)
	}
}

// A surviving child would hold the output open, and so cut it.
func TestChildrenEndWithTheProgram(t *testing.T) {
	if exit, err := proc.Run(t.Context(), shell(`sleep 30 &`)); exit != (proc.Exit{}) || err != nil {
		t.Errorf("got %v, %v", exit, err)
	}
}

func TestStopping(t *testing.T) {
	for name, c := range map[string]struct {
		script, want string
		grace        time.Duration
	}{
		"kill reaches children": {`(echo up; sleep 1; echo survived) & wait`, "up\n", 0},
		"term comes first":      {`trap 'echo bye; exit' TERM; echo up; while :; do sleep 0.01; done`, "up\nbye\n", time.Minute},
		"kill follows term":     {`trap '' TERM; echo up; sleep 5; echo survived`, "up\n", 50 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var got string
			command := shell(c.script)
			command.Grace, command.Stdout = c.grace, writerFunc(func(p []byte) error {
				got += string(p)
				cancel()
				return nil
			})
			if _, err := proc.Run(ctx, command); !errors.Is(err, proc.ErrStopped) || !errors.Is(err, context.Canceled) || got != c.want {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}

func TestAFailingWriterStopsTheProgram(t *testing.T) {
	full := errors.New("full")
	c := shell(`echo up; sleep 600`)
	c.Stdout = writerFunc(func([]byte) error { return full })
	if _, err := proc.Run(t.Context(), c); !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
}

func TestNotStarted(t *testing.T) {
	if _, err := proc.Run(t.Context(), proc.Command{Path: t.TempDir() + "/missing"}); !errors.Is(err, proc.ErrNotStarted) {
		t.Errorf("got %v", err)
	}
}
