// Package cli is the command line. It parses, calls the API and prints.
//
// The agent's commands always print JSON on stdout, errors too. The owner's
// print for a person on a terminal, and JSON otherwise.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/app"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/version"
)

// The exit codes.
const (
	exitFailure = 1
	exitUsage   = 2
	exitHeld    = 3
)

// The groups of commands in the help.
const (
	forAgents = "agent"
	forOwner  = "owner"
	forSetUp  = "setup"
)

// exitCode ends a command that has printed its own answer.
type exitCode int

func (e exitCode) Error() string { return fmt.Sprintf("exit %d", int(e)) }

// Exec runs this process's command line, and exits.
func Exec() {
	s := &session{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	os.Exit(s.run(os.Args[1:], (*app.App).Leave))
}

// Main runs one command line and returns its exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	s := &session{stdin: stdin, stdout: stdout, stderr: stderr}
	return s.run(args, (*app.App).Close)
}

func (s *session) run(args []string, end func(*app.App) error) int {
	root := s.root(args)
	root.SetArgs(commandFirst(root, args))
	cmd, err := root.ExecuteContextC(context.Background())
	if s.app != nil {
		if err := end(s.app); err != nil {
			fmt.Fprintln(s.stderr, "whogoes:", err)
		}
	}
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if !s.started {
		err = fault.Invalid.Errorf("%s; see `%s --help`", plainUsage(err), cmd.CommandPath())
	}
	return s.fail(cmd, err)
}

// Commands returns the tree of commands, for making manuals and completions.
func Commands() *cobra.Command { return new(session).root(nil) }

// root makes the commands, as far as the group of the one that args start with.
func (s *session) root(args []string) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "whogoes",
		Short: "A gate between your messages and accounts and your AI agents",
		Long: `whogoes stands between your messages and accounts and your AI agents.
An agent learns who wrote, reads what only from people you allowed, and does
anything risky only after your tap.

Exit codes: 0 success, 1 refusal or failure, 2 usage error, 3 held for the owner.`,
		Example:       "  whogoes demo\n  whogoes init\n  whogoes list-new --since 2h",
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(s.stdin)
	root.SetOut(s.stdout)
	root.SetErr(s.stderr)
	root.SetVersionTemplate("whogoes {{.Version}}\n")
	root.PersistentFlags().BoolVar(&s.passwordStdin, "password-stdin", false, "read the owner's password from the first line of stdin")
	root.PersistentFlags().BoolVar(&s.forceJSON, "json", false, "print JSON even on a terminal")
	root.PersistentFlags().Bool("fresh", false, "changes nothing: approvals are never cached")
	root.PersistentFlags().Lookup("fresh").Hidden = true

	for _, group := range []struct {
		id, title string
		commands  func() []*cobra.Command
	}{
		{forAgents, "The agent's commands:", s.agentCommands},
		{forOwner, "The owner's commands:", s.ownerCommands},
		{forSetUp, "Setting up and running:", s.setUpCommands},
	} {
		root.AddGroup(&cobra.Group{ID: group.id, Title: group.title})
		if len(args) > 0 && slices.ContainsFunc(root.Commands(), func(c *cobra.Command) bool { return c.Name() == args[0] }) {
			continue
		}
		for _, cmd := range group.commands() {
			cmd.GroupID = group.id
			root.AddCommand(cmd)
		}
	}
	root.SetHelpCommandGroupID(forSetUp)
	root.SetCompletionCommandGroupID(forSetUp)
	return root
}

// action is a command's work.
type action func(ctx context.Context, args []string) error

// command makes a command. An example line is given without "whogoes".
func (s *session) command(use, short string, args cobra.PositionalArgs, run action, examples ...string) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: args,
		Example: "  whogoes " + strings.Join(examples, "\n  whogoes "),
		RunE: func(cmd *cobra.Command, args []string) error {
			s.started = true
			return run(cmd.Context(), args)
		},
	}
}

// family makes a command that by itself does what its first subcommand does.
func family(use, short string, subcommands ...*cobra.Command) *cobra.Command {
	first := subcommands[0]
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: first.RunE}
	cmd.Flags().AddFlagSet(first.Flags())
	var examples []string
	for _, sub := range subcommands {
		example, _, _ := strings.Cut(sub.Example, "\n")
		examples = append(examples, example)
		cmd.AddCommand(sub)
	}
	cmd.Example = strings.Join(examples, "\n")
	return cmd
}

// one takes exactly one argument, and knows the usual reason for there being more.
func one(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) == 0:
			return fmt.Errorf("give %s", what)
		case len(args) > 1:
			return fmt.Errorf("give only %s, in quotes if it has spaces", what)
		}
		return nil
	}
}

// some takes one argument or more.
func some(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("give %s", what)
		}
		return nil
	}
}

// plainUsage words the parser's complaint for people, on one line.
func plainUsage(err error) string {
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok && errors.As(err, new(*strconv.NumError)) {
		wanted := "a whole number"
		if bad.GetFlag().Value.Type() == "bool" {
			wanted = "true or false"
		}
		return fmt.Sprintf("--%s takes %s, not %q", bad.GetFlag().Name, wanted, bad.GetValue())
	}
	if cause, similar, ok := strings.Cut(err.Error(), "\n\nDid you mean this?"); ok {
		return fmt.Sprintf("%s (did you mean %s?)", cause, strings.Join(strings.Fields(similar), " or "))
	}
	return err.Error()
}

// commandFirst moves leading flags behind the command's name. Cobra would take
// the name for the value of a switch that only the command knows.
func commandFirst(parent *cobra.Command, args []string) []string {
	for i, arg := range args {
		at := slices.IndexFunc(parent.Commands(), func(c *cobra.Command) bool { return c.Name() == arg })
		if at >= 0 && (i == 0 || !takesValue(parent.Root(), args[i-1])) {
			return append([]string{arg}, commandFirst(parent.Commands()[at], slices.Concat(args[:i], args[i+1:]))...)
		}
		if arg == "--" || !strings.HasPrefix(arg, "-") && (i == 0 || !takesValue(parent.Root(), args[i-1])) {
			break
		}
	}
	return append([]string{}, args...)
}

func takesValue(cmd *cobra.Command, arg string) bool {
	if name, ok := strings.CutPrefix(arg, "--"); ok {
		if flag := cmd.Flags().Lookup(name); flag != nil {
			return flag.NoOptDefVal == ""
		}
		return slices.ContainsFunc(cmd.Commands(), func(sub *cobra.Command) bool { return takesValue(sub, arg) })
	}
	return false
}

// fail prints an error and returns its exit code.
func (s *session) fail(cmd *cobra.Command, err error) int {
	problem := api.ProblemOf(err)
	for cmd.HasParent() && cmd.GroupID == "" {
		cmd = cmd.Parent()
	}
	if s.forPerson() && cmd.GroupID != forAgents || s.printJSON(problem) != nil {
		fmt.Fprintln(s.stderr, "whogoes:", hub.Visible(problem.Message))
	}
	switch {
	case problem.Held():
		return exitHeld
	case problem.Request == nil && (problem.Code == fault.Invalid || problem.Code == fault.Config):
		return exitUsage
	}
	return exitFailure
}
