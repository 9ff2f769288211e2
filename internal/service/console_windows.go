package service

import "syscall"

// leaveConsole closes the window that the Task Scheduler opens for a console program.
func leaveConsole() {
	// It fails only if there is no console to leave.
	_, _, _ = syscall.NewLazyDLL("kernel32.dll").NewProc("FreeConsole").Call()
}
