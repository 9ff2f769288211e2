//go:build unix

package proc

import (
	"os/exec"
	"syscall"
)

type group struct{ id int }

// startGroup starts a session, so that the program cannot reach our terminal either.
func startGroup(cmd *exec.Cmd) (group, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return group{}, err
	}
	return group{cmd.Process.Pid}, nil
}

// signal reports whether anyone was left to get it.
func (g group) signal(s syscall.Signal) bool { return syscall.Kill(-g.id, s) == nil }

func (g group) terminate() bool { return g.signal(syscall.SIGTERM) }
func (g group) alive() bool     { return g.signal(0) }
func (g group) kill()           { g.signal(syscall.SIGKILL) }
