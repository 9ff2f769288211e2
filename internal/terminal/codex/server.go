// Package codex interrupts a Codex terminal, by Codex's app-server protocol.
//
// A Codex window can be reached only if its server listens on a socket. Codex's
// shared one would outlast the window, so each terminal gets a server of its own.
package codex

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/proc"
	"github.com/whogoes/whogoes/internal/scratch"
)

// SocketVariable tells `whogoes mcp` where the server that started it listens.
const SocketVariable = "WHOGOES_CODEX_SOCKET"

const (
	startTime = time.Minute
	// grace lets the terminal detach, and erase its files.
	grace = 5 * time.Second
)

// localFlags are those that a window refuses, or that only its own server would obey.
var localFlags = []string{"--add-dir", "--worktree", "--oss", "--local-provider", "--profile", "-p", "--remote", "--no-daemon", "--cloud"}

// Serve starts a server for a window that is to have these flags. It returns the
// flag that joins the window to it, and what ends it.
func Serve(ctx context.Context, flags []string) (join string, stop func(), _ error) {
	for _, flag := range flags {
		if name, _, _ := strings.Cut(flag, "="); slices.Contains(localFlags, name) {
			return "", nil, fmt.Errorf("with %s, Codex cannot use a server of its own", name)
		}
	}
	program, err := exec.LookPath("codex")
	if err != nil {
		return "", nil, err
	}
	folder, err := scratch.New()
	if err != nil {
		return "", nil, err
	}
	socket := filepath.Join(folder.Path, "s")
	quoted, _ := json.Marshal(socket) // a string always encodes, and TOML reads it
	serving, cancel := context.WithCancel(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		// The window says so if its server ends.
		_, _ = proc.Run(serving, proc.Command{Path: program, Env: os.Environ(), Grace: grace, Tethered: true,
			Args: []string{"app-server", "--listen", "unix://" + socket, "-c", "mcp_servers.whogoes.env." + SocketVariable + "=" + string(quoted)}})
	}()
	stop = func() {
		cancel()
		<-ended
		_ = folder.Erase() // or the next terminal sweeps it up
	}
	for late := time.After(startTime); ; {
		if conn, err := dial(ctx, socket); err == nil {
			conn.hangUp()
			return "--remote=unix://" + socket, stop, nil
		}
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-ended:
		case <-late:
		}
		stop()
		return "", nil, errors.New("`codex app-server` did not start")
	}
}
