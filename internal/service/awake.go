package service

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// KeepAwake stops a Mac from sleeping while this process lives and the Mac is on mains power.
func KeepAwake() error {
	if !OnMac() {
		return nil
	}
	// By its full path, since whatever the service runs shares its Full Disk Access.
	cmd := exec.Command(filepath.Join(systemRoot, "usr/bin/caffeinate"), "-s", "-w", strconv.Itoa(os.Getpid()))
	if err := cmd.Start(); err != nil {
		return err
	}
	return cmd.Process.Release()
}
