//go:build unix

package testenv

import (
	"bufio"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

// LeavesNoOrphan makes a named pipe and starts a caller, whose child must open the
// pipe and write one line. It then kills the caller, and fails the test if the child lives on.
func LeavesNoOrphan(tb testing.TB, caller *exec.Cmd, fifo string) {
	tb.Helper()
	Check(tb, syscall.Mkfifo(fifo, 0o600))
	Check(tb, caller.Start())
	held, err := os.Open(fifo)
	Check(tb, err)
	tb.Cleanup(func() { _ = held.Close() })
	lines := bufio.NewScanner(held)
	if !lines.Scan() {
		tb.Fatal("the child wrote no line")
	}
	_, _ = caller.Process.Kill(), caller.Wait()
	ended := make(chan bool, 1)
	go func() { ended <- lines.Scan() }() // once nothing holds the pipe open
	select {
	case <-ended:
	case <-time.After(time.Minute):
		tb.Error("the child outlived its caller")
	}
}
