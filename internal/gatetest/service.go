package gatetest

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"

	"github.com/whogoes/whogoes/internal/testenv"
)

// Service is `whogoes serve` as a process of its own.
type Service struct {
	// URL is where it listens.
	URL string

	g      *Gate
	cmd    *exec.Cmd
	ended  chan struct{}
	stderr testenv.Output
}

// ServeCommand is `whogoes serve` on a free loopback port.
func (g *Gate) ServeCommand() *exec.Cmd {
	return g.Command("serve", "--bind", "127.0.0.1", "--port", "0")
}

// StartService starts ServeCommand.
func (g *Gate) StartService() *Service {
	g.tb.Helper()
	return g.Start(g.ServeCommand())
}

// Start starts a command that serves, and waits until it says where. It is killed when the test ends.
func (g *Gate) Start(cmd *exec.Cmd) *Service {
	g.tb.Helper()
	s := &Service{g: g, cmd: cmd, ended: make(chan struct{})}
	pipe, err := cmd.StderrPipe()
	g.must(err)
	g.must(cmd.Start())
	lines := bufio.NewReader(pipe)
	for s.URL == "" {
		line, err := lines.ReadBytes('\n')
		var announced struct {
			URL string `json:"reachable_on"`
		}
		if json.Unmarshal(line, &announced) != nil || announced.URL == "" {
			_, _ = s.stderr.Write(line)
		}
		if s.URL = announced.URL; err != nil {
			g.tb.Fatalf("the service ended at once (%v): %s", cmd.Wait(), s.Log())
		}
	}
	go func() {
		defer close(s.ended)
		_, _ = io.Copy(&s.stderr, lines)
		_ = cmd.Wait()
	}()
	g.tb.Cleanup(s.Kill)
	return s
}

// Log returns what it has logged so far.
func (s *Service) Log() string { return s.stderr.String() }

// Ended reports whether the process is gone.
func (s *Service) Ended() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

// Kill ends it as a crash would.
func (s *Service) Kill() {
	_ = s.cmd.Process.Kill()
	<-s.ended
}

// Stop lets a notice that is under way finish, which a kill would leave writing.
func (s *Service) Stop() {
	s.g.tb.Helper()
	s.g.must(s.cmd.Process.Signal(os.Interrupt))
	<-s.ended
}
