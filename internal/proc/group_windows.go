package proc

import (
	"os/exec"
	"unsafe"

	"golang.org/x/sys/windows"
)

type group struct{ job windows.Handle }

func startGroup(cmd *exec.Cmd) (group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return group{}, err
	}
	g := group{job}
	if err := cmd.Start(); err != nil {
		g.kill()
		return group{}, err
	}
	// The program has begun, so failing to join is not a failure to start. It
	// usually means that it has already exited; Run still kills the program itself.
	_ = cmd.Process.WithHandle(func(handle uintptr) { _ = windows.AssignProcessToJobObject(job, windows.Handle(handle)) })
	return g, nil
}

// Windows has no TERM, so there is no grace to give.
func (group) terminate() bool { return false }
func (group) alive() bool     { return false }

func (g group) kill() {
	// Both fail only on a bad handle.
	_ = windows.TerminateJobObject(g.job, 1)
	_ = windows.CloseHandle(g.job)
}

// tether ends the job with its last handle, which closes with this process.
func (g group) tether() (release func()) {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	// It fails only on a bad handle.
	_, _ = windows.SetInformationJobObject(g.job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return func() {}
}
