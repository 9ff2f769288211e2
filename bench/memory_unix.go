//go:build unix

package main

import (
	"os"
	"runtime"
	"syscall"
)

// peakMB is a finished process's largest resident size.
func peakMB(p *os.ProcessState) float64 {
	peak := float64(p.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" { // which alone counts bytes
		peak *= 1024
	}
	return peak / 1e6
}
