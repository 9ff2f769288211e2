package cli

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/demo"
)

func (s *session) demo() *cobra.Command {
	var o demo.Options
	cmd := s.command("demo", "Try the real gate on a sample inbox; nothing of yours is touched", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		// Piped into head, it must still live to remove its folder.
		signal.Ignore(syscall.SIGPIPE)
		o.Out, o.Log = s.stdout, slog.New(slog.NewTextHandler(s.stderr, &slog.HandlerOptions{Level: slog.LevelError}))
		return demo.Run(ctx, o)
	}, "demo", "demo --once")
	cmd.Flags().BoolVar(&o.Once, "once", false, "play the owner's part too, print what the agent sees, and exit")
	cmd.Flags().IntVar(&o.Port, "port", 0, "the port to listen on (default: any free one)")
	return cmd
}
