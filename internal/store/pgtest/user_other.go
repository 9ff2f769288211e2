//go:build !unix

package pgtest

import (
	"os/exec"
	"syscall"
)

const immediateShutdown = syscall.SIGKILL

func unprivileged(*exec.Cmd, ...string) error { return nil }
