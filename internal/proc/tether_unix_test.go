//go:build unix

package proc_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/whogoes/whogoes/internal/proc"
	"github.com/whogoes/whogoes/internal/testenv"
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
	caller := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	caller.Env = []string{"TETHER_FIFO=" + fifo}
	testenv.LeavesNoOrphan(t, caller, fifo)
}
