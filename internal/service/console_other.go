//go:build !windows

package service

// leaveConsole has nothing to do: only Windows gives a service a window.
func leaveConsole() {}
