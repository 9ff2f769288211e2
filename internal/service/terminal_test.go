//go:build unix

package service_test

import (
	"bufio"
	"os"
	"strings"
	"testing"
)

func TestATerminalStartsTheServiceOnceAndNeverTakesItsPlace(t *testing.T) {
	m := newMachine(t, "linux", os.Getuid())
	m.setUp()
	m.want(0, "agents set local --scopes terminal --password-stdin")
	m.want(0, "serve --install-daemon --password-stdin")
	terminal := m.command(m.uid, "terminal")
	terminal.Stdin = nil
	in, err := terminal.StdinPipe()
	must(t, err)
	out, err := terminal.StdoutPipe()
	must(t, err)
	must(t, terminal.Start())
	defer func() {
		must(t, in.Close())
		must(t, terminal.Wait())
	}()
	lines := bufio.NewScanner(out)
	expect := func(event string, running bool) {
		t.Helper()
		if !lines.Scan() || !strings.Contains(lines.Text(), event) || running != (m.pid() != 0) {
			t.Fatalf("got %s, want %s; the service's process is %d", lines.Text(), event, m.pid())
		}
	}
	expect(`"registered"`, true)
	m.want(0, "stop")
	expect(`"offline"`, false)
}
