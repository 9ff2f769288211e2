package testenv

import (
	"net"
	"testing"
)

// FreePort returns a loopback port that was free a moment ago, for a program that cannot be given port 0.
func FreePort(tb testing.TB) int {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Check(tb, err)
	Check(tb, listener.Close())
	return listener.Addr().(*net.TCPAddr).Port
}
