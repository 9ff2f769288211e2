package gatetest

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/cli"
	"github.com/whogoes/whogoes/internal/tag"
)

// asWhogoes makes a test binary play the whogoes command.
const asWhogoes = "WHOGOES_TEST_AS_COMMAND"

// Main is the TestMain of a package that sends messages or runs commands, for
// which the test binary plays osascript and whogoes.
func Main(m *testing.M) {
	sim.Main()
	if os.Getenv(asWhogoes) != "" || os.Getenv(tag.TokenVariable) != "" {
		cli.Exec()
	}
	if err := os.Setenv("WHOGOES_KEYRING", "off"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// Command returns a whogoes process on the gate's state folder, with a scratch
// home and nothing of the test's own environment.
func (g *Gate) Command(args ...string) *exec.Cmd {
	g.tb.Helper()
	self, err := os.Executable()
	g.must(err)
	cmd := exec.CommandContext(g.tb.Context(), self, args...)
	cmd.Env, cmd.Dir = Environment(g.Dir, g.Home.Dir), g.Dir
	return cmd
}

// Environment makes the test binary play whogoes, for a user's home and a state folder.
func Environment(home, state string) []string {
	// The race detector would otherwise sleep for a second at every exit.
	return []string{asWhogoes + "=1", "WHOGOES_HOME=" + state, "HOME=" + home, "WHOGOES_KEYRING=off", "GORACE=atexit_sleep_ms=0"}
}

// Run runs a command as its own process, and returns its stdout and exit code.
// With --password-stdin among its arguments, it is given the password.
func (g *Gate) Run(args ...string) (stdout string, code int) {
	g.tb.Helper()
	var out bytes.Buffer
	cmd := g.Command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(Password+"\n"), &out, g.tb.Output()
	if err := cmd.Run(); err != nil {
		if _, exited := errors.AsType[*exec.ExitError](err); !exited {
			g.tb.Error(err)
		}
	}
	return out.String(), cmd.ProcessState.ExitCode()
}
