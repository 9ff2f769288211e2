//go:build unix

package proc

import (
	"os/exec"
	"strconv"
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

// tether starts a shell that ends the group when its input closes, as it does
// with this process. Linux's parent-death signal would reach only the leader,
// and macOS has none. With no shell, the program runs untethered.
func (g group) tether() (release func()) {
	guard := exec.Command("/bin/sh", "-c", `read -r _; kill -s TERM -- "$0" && sleep 2 && kill -s KILL -- "$0"`, strconv.Itoa(-g.id))
	guard.Dir, guard.Env = "/", []string{"PATH=/usr/bin:/bin"}
	if _, err := guard.StdinPipe(); err != nil {
		return func() {}
	}
	own, err := startGroup(guard)
	if err != nil {
		return func() {}
	}
	return func() {
		own.kill()
		_ = guard.Wait() // it reports the kill, and closes the pipe
	}
}
