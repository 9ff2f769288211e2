package testenv

import (
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"testing"
)

// FreePort returns a loopback port for a program that cannot be given port 0, or
// that must find the same port free again. No other test gets it until this one ends.
func FreePort(tb testing.TB) int {
	tb.Helper()
	port, claim, err := ReservePort()
	Check(tb, err)
	tb.Cleanup(func() { Check(tb, claim.Close()) })
	return port
}

// ReservePort is FreePort, until claim is closed. The port is below those that a
// system hands out by itself, and the claim is the UDP port of the same number,
// which tests in other processes respect too.
func ReservePort() (port int, claim io.Closer, err error) {
	for range 1000 {
		port = 20_000 + rand.IntN(10_000) //nolint:gosec // it is no secret
		loopback := net.IPv4(127, 0, 0, 1)
		if claim, err = net.ListenUDP("udp", &net.UDPAddr{IP: loopback, Port: port}); err != nil {
			continue
		}
		if err = tryListening(&net.TCPAddr{IP: loopback, Port: port}); err == nil {
			return port, claim, nil
		}
		err = errors.Join(err, claim.Close())
	}
	return 0, nil, err
}

func tryListening(at *net.TCPAddr) error {
	listener, err := net.ListenTCP("tcp", at)
	if err != nil {
		return err
	}
	return listener.Close()
}
