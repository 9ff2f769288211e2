package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// peakFlag makes this program the parent of another, to report its peak memory.
const peakFlag = "-peak-of"

// peak runs a command and returns its largest resident size, in MB. A fresh
// parent starts it, because Linux counts a parent's peak in its children's.
func (l *lab) peak(cmd *exec.Cmd) (out []byte, mb float64, _ error) {
	self, err := os.Executable()
	if err != nil {
		return nil, 0, err
	}
	report := filepath.Join(l.dir, "peak")
	parent := exec.Command(self, append([]string{peakFlag, report}, cmd.Args...)...)
	parent.Env = cmd.Env
	if out, err = output(parent); err != nil {
		return nil, 0, err
	}
	text, errRead := os.ReadFile(report)
	mb, err = strconv.ParseFloat(string(text), 64)
	return out, mb, errors.Join(errRead, err)
}

func reportPeak(report string, args []string) error {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return err
	}
	return os.WriteFile(report, fmt.Append(nil, peakMB(cmd.ProcessState)), 0o600)
}
