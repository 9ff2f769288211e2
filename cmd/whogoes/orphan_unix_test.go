//go:build unix

package main

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/gatetest"
)

func TestTheOwnersProgramEndsWithAKilledGate(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	fifo := filepath.Join(u.Dir, "alive")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	u.owner("capabilities", "add", "slow", "--timeout", "15m", "--exec", u.file("slow.sh", "#!/bin/sh\nexec >alive\ncat\nsleep 120\n"))
	propose := []string{"do", "slow", "--key", "k"}
	approve := u.Command("approve", u.run(3, propose...).request(), "--password-stdin")
	approve.Stdin = strings.NewReader(gatetest.Password)
	if err := approve.Start(); err != nil {
		t.Fatal(err)
	}
	held, err := os.Open(fifo)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = held.Close() })
	lines := bufio.NewScanner(held)
	if !lines.Scan() {
		t.Fatal("the program got no payload")
	}
	_, _ = approve.Process.Kill(), approve.Wait()
	ended := make(chan bool, 1)
	go func() { ended <- lines.Scan() }() // once nothing of the program holds it open
	select {
	case <-ended:
	case <-time.After(time.Minute):
		t.Error("the program outlived the gate")
	}
	u.run(1, propose...).has(`"status": "unknown"`)
}
