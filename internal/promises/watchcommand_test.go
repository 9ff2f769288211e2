//go:build unix

package promises

import (
	"bufio"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/policy"
)

func TestTheWatchCommandOutlastsRestartsStoresNothingAndObeysAPause(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	g.Allow(imessage, friend, policy.Plain)
	must(t, g.Hub.Close())
	say := func(text string) { g.Messages.Add(sim.Message{From: friend, Text: "received " + text}) }
	start := func() (expect func(...string), exit func(os.Signal) int) {
		cmd := g.Command("watch", "--cursor", "inbox")
		out, err := cmd.StdoutPipe()
		must(t, err)
		must(t, cmd.Start())
		must(t, out.(*os.File).SetReadDeadline(time.Now().Add(2*time.Minute)))
		lines := bufio.NewScanner(out)
		expect = func(wanted ...string) {
			t.Helper()
			for _, want := range wanted {
				if lines.Scan(); !strings.Contains(lines.Text(), want) {
					t.Fatalf("got %q, want %s", lines.Text(), want)
				}
			}
		}
		return expect, func(signal os.Signal) int {
			if signal != nil {
				must(t, cmd.Process.Signal(signal))
			}
			_ = cmd.Wait() // the code says it all
			return cmd.ProcessState.ExitCode()
		}
	}
	const ready = `{"event":"ready"}`

	service := g.StartService()
	expect, exit := start()
	expect(ready)
	say("one")
	expect("received one")
	service.Kill()
	say("two")
	service = g.StartService()
	expect(ready, "received two")
	if code := exit(os.Interrupt); code != 0 {
		t.Errorf("an interrupt gave exit %d", code)
	}

	service.Kill()
	say("three")
	expect, exit = start()
	expect(ready, "received three")
	run(t, g, 0, "pause")
	expect(`{"event":"error","error":"the owner has paused`)
	if code := exit(nil); code != 1 {
		t.Errorf("a pause gave exit %d", code)
	}
	if file := stored(t, g.Home.Dir, "received t"); file != "" {
		t.Errorf("%s holds a message", file)
	}
}
