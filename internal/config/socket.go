package config

import (
	"os"
	"path/filepath"

	"github.com/whogoes/whogoes/internal/fault"
)

// maxSocketPath is what fits in a socket address on macOS; other systems take more.
const maxSocketPath = 103

// Socket returns the path of the service's Unix socket.
func (h *Home) Socket() string {
	if dir, err := os.Readlink(h.Path(socketLink)); err == nil {
		return filepath.Join(dir, socketFile)
	}
	return h.Path(socketFile)
}

// PlaceSocket clears the way for a new socket, and returns its path. The caller
// must be the folder's only server.
func (h *Home) PlaceSocket() (string, error) {
	err := h.RemoveSocket()
	if err == nil && len(h.Path(socketFile)) > maxSocketPath {
		var dir string
		if dir, err = os.MkdirTemp("/tmp", "whogoes-"); err == nil {
			err = os.Symlink(dir, h.Path(socketLink))
		}
	}
	if err != nil {
		return "", fault.Config.Errorf("cannot place the service's socket: %w", err)
	}
	return h.Socket(), nil
}

// RemoveSocket removes the socket, and its own folder if it has one.
func (h *Home) RemoveSocket() error {
	dir, err := os.Readlink(h.Path(socketLink))
	if err != nil {
		return os.RemoveAll(h.Path(socketFile))
	}
	// After a restart of the machine they are gone, or someone else's.
	_, _ = os.Remove(filepath.Join(dir, socketFile)), os.Remove(dir)
	return os.Remove(h.Path(socketLink))
}
