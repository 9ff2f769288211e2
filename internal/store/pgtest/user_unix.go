//go:build unix

package pgtest

import (
	"os"
	"os/exec"
	"syscall"
)

const (
	immediateShutdown = syscall.SIGQUIT
	nobody            = 65534
)

// unprivileged has root's command run as nobody, who gets the files, since PostgreSQL refuses root.
func unprivileged(cmd *exec.Cmd, files ...string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	for _, file := range files {
		if err := os.Chown(file, nobody, nobody); err != nil {
			return err
		}
	}
	return nil
}
