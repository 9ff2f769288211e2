package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/connect"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/terminal/codex"
)

// launchers start the agents that must be told at their start to be a terminal.
func (s *session) launchers() []*cobra.Command {
	launcher := func(agent, title, example string) *cobra.Command {
		return s.command(agent+" [-- FLAGS]", "Start "+title+" as a terminal that your texts reach", cobra.ArbitraryArgs,
			func(ctx context.Context, args []string) error { return s.launch(ctx, agent, args) }, "terminal "+agent, "terminal "+agent+" -- "+example)
	}
	return []*cobra.Command{launcher("claude", "Claude Code", "--continue"), launcher("codex", "Codex", "--search")}
}

func (s *session) launch(ctx context.Context, agent string, flags []string) error {
	home, err := os.UserHomeDir()
	if err != nil {
		return err
	}
	args, err := connect.Launch(agent, connect.Setup{Home: home, Getenv: os.Getenv}, flags)
	if err != nil {
		return err
	}
	if agent == "codex" {
		server, stop, err := codex.Serve(ctx, flags)
		if err != nil {
			// Under Codex's shared server, the terminal would outlive its window.
			server, stop = "--no-daemon", func() {}
			fmt.Fprintf(s.stderr, "A text cannot interrupt this Codex: %v.\n", err)
		}
		defer stop()
		args = append([]string{server}, args...)
	}
	cmd := exec.CommandContext(ctx, agent, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = s.stdin, s.stdout, s.stderr
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer close(signals)
	defer signal.Stop(signals)
	if err := cmd.Start(); err != nil {
		return fault.Config.Errorf("cannot start %s: %w; install it, or add it to PATH", agent, err)
	}
	go func() {
		for received := range signals {
			// Ctrl-C reaches the agent by itself.
			if received != os.Interrupt {
				_ = cmd.Process.Signal(received) // it may have ended
			}
		}
	}()
	err = cmd.Wait()
	if exited, ok := errors.AsType[*exec.ExitError](err); ok {
		return exitCode(max(exited.ExitCode(), exitFailure))
	}
	return err
}
