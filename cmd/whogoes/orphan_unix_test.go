//go:build unix

package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/testenv"
)

func TestTheOwnersProgramEndsWithAKilledGate(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	fifo := filepath.Join(u.Dir, "alive")
	u.owner("capabilities", "add", "slow", "--timeout", "15m", "--exec", u.file("slow.sh", "#!/bin/sh\nexec >alive\ncat\nsleep 120\n"))
	propose := []string{"do", "slow", "--key", "k"}
	approve := u.Command("approve", u.run(3, propose...).request(), "--password-stdin")
	approve.Stdin = strings.NewReader(gatetest.Password)
	testenv.LeavesNoOrphan(t, approve, fifo)
	u.run(1, propose...).has(`"status": "unknown"`)
}
