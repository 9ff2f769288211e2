package tag

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/runner"
)

// A runtime starts its MCP servers itself, so a turn's is a relay: a whogoes
// process that joins its stdio to a socket of this turn's own. That socket serves
// one chat's tools to the holder of one token, and is gone when the turn ends.
// The relay never opens the state folder or the gate's socket.
const (
	// RelayCommand is the hidden command that runs Relay.
	RelayCommand = "tag-tools"
	// TokenVariable is in the environment of a relay, and of nothing else.
	TokenVariable  = "WHOGOES_TURN_TOKEN"
	socketVariable = "WHOGOES_TURN_SOCKET"

	permissionTool = "permission"
	greetingTime   = 10 * time.Second
	// maxSocketPath is what fits in a socket address on macOS.
	maxSocketPath = 103
)

// Relay joins in and out to the turn that started this process, until either ends.
func Relay(in io.Reader, out io.Writer) error {
	socket, token := os.Getenv(socketVariable), os.Getenv(TokenVariable)
	if socket == "" || token == "" {
		return fault.Invalid.Errorf("only a tag's turn starts this command; for an agent of your own, use `whogoes mcp`")
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		return gate.ErrTurnEnded
	}
	go func() {
		// A failure to write shows below, as the end of the answers.
		if _, err := io.WriteString(conn, token); err == nil {
			_, _ = io.Copy(conn, in)
		}
		_ = conn.CloseWrite()
	}()
	if n, _ := io.Copy(out, conn); n == 0 {
		err = gate.ErrTurnEnded
	}
	return errors.Join(err, conn.Close())
}

// offerTools serves a turn's tools until stop is called.
func (s *Service) offerTools(ctx context.Context, turn *gate.Turn, asks bool) (_ *runner.Server, stop func(), _ error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	listener, dir, err := listenPrivately()
	if err != nil {
		return nil, nil, fault.Unavailable.Errorf("cannot offer the chat's tools: %w; check the temporary folder", err)
	}
	token := rand.Text() + rand.Text()
	server := &runner.Server{Command: self, Args: []string{RelayCommand}, Env: map[string]string{TokenVariable: token, socketVariable: listener.Addr().String()}}
	if asks {
		server.PermissionTool = permissionTool
	}

	ctx, cancel := context.WithCancel(ctx)
	var work sync.WaitGroup
	work.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			work.Go(func() {
				// Closing loses nothing: whoever is left has no turn to tell.
				hangUp := func() { _ = conn.Close() }
				defer hangUp()
				defer context.AfterFunc(ctx, hangUp)()
				if presents(conn, token) {
					// Its only errors are those of a runtime that has gone.
					_ = s.ServeTools(ctx, turn, server.PermissionTool, conn, conn)
				}
			})
		}
	})
	return server, func() {
		cancel()
		s.logFailure("cannot remove a turn's socket", errors.Join(listener.Close(), os.RemoveAll(dir)))
		work.Wait()
	}, nil
}

func listenPrivately() (_ net.Listener, dir string, err error) {
	const pattern, name = "whogoes-tools-", "s"
	parent := os.TempDir()
	if len(filepath.Join(parent, pattern+"4294967295", name)) > maxSocketPath {
		parent = "/tmp"
	}
	if dir, err = os.MkdirTemp(parent, pattern); err != nil {
		return nil, "", err
	}
	listener, err := net.Listen("unix", filepath.Join(dir, name))
	if err != nil {
		return nil, "", errors.Join(err, os.Remove(dir))
	}
	return listener, dir, nil
}

func presents(conn net.Conn, token string) bool {
	given := make([]byte, len(token))
	err := conn.SetReadDeadline(time.Now().Add(greetingTime))
	if err == nil {
		_, err = io.ReadFull(conn, given)
	}
	return err == nil && subtle.ConstantTimeCompare(given, []byte(token)) == 1 && conn.SetReadDeadline(time.Time{}) == nil
}
