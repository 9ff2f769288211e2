package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/mcp"
)

func (s *session) mcpCommands() []*cobra.Command {
	var delivery string
	cmd := s.command("mcp", "Offer the agent's commands as MCP tools, on stdio", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		if isTerminal(s.stdin) {
			fmt.Fprintln(s.stderr, "This is an MCP server, for an agent to start; `whogoes connect` sets that up. Ctrl-C stops it.")
		}
		if err := s.serveMCP(ctx, delivery); err != nil {
			// Stdout carries only the protocol.
			fmt.Fprintln(s.stderr, "whogoes:", err)
			return exitCode(exitFailure)
		}
		return nil
	}, "mcp", "mcp --terminal off")
	cmd.Flags().StringVar(&delivery, "terminal", string(mcp.ByWaiting), "how texts reach the client once it is a terminal: wait, claude, codex or off")
	return []*cobra.Command{cmd}
}

func (s *session) serveMCP(ctx context.Context, terminal string) error {
	delivery, err := mcp.ParseDelivery(terminal)
	if err != nil {
		return err
	}
	home, err := s.findHome()
	if err != nil {
		return err
	}
	var dialing sync.Mutex
	server := &mcp.Server{
		Log: slog.New(slog.NewTextHandler(s.stderr, nil)),
		Dial: func(ctx context.Context) (*api.Client, error) {
			dialing.Lock()
			defer dialing.Unlock()
			return s.agentClient(ctx)
		},
		Private: func() ([]string, error) {
			folders, files, err := app.Private(home)
			return append(folders, files...), err
		},
	}
	host := &terminalHost{session: s}
	defer host.close()
	// Without a folder, the terminal only gets a plainer name.
	folder, _ := os.Getwd()
	server.Terminal = &mcp.Terminal{Delivery: delivery, Folder: folder, Dial: func(ctx context.Context) (*api.Client, error) {
		dialing.Lock()
		defer dialing.Unlock()
		return host.dial(ctx)
	}}
	// Once the client has gone, a write must fail and not kill: a terminal has files to erase.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A second signal then ends it at once, even if a send is under way.
	context.AfterFunc(ctx, stop)
	return server.Serve(ctx, s.stdin, s.stdout)
}
