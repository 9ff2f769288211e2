//go:build unix

package proc_test

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/proc"
)

func TestATetheredProgramEndsWhenItsCallerIsKilled(t *testing.T) {
	if fifo := os.Getenv("TETHER_FIFO"); fifo != "" {
		// Its input comes once it is tethered.
		c := shell(`trap '' TERM; exec >"$0"; cat; echo up; sleep 120 & wait`)
		c.Args, c.Tethered = append(c.Args, fifo), true
		_, err := proc.Run(t.Context(), c)
		t.Fatal("the program ended by itself: ", err)
	}
	t.Parallel()
	fifo := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	caller := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	caller.Env = []string{"TETHER_FIFO=" + fifo}
	if err := caller.Start(); err != nil {
		t.Fatal(err)
	}
	held, err := os.Open(fifo)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = held.Close() })
	lines := bufio.NewScanner(held)
	if !lines.Scan() {
		t.Fatal("the program did not start")
	}
	_, _ = caller.Process.Kill(), caller.Wait()
	ended := make(chan bool, 1)
	go func() { ended <- lines.Scan() }() // once nobody in the group holds it open
	select {
	case <-ended:
	case <-time.After(time.Minute):
		t.Error("the group outlived its caller")
	}
}
