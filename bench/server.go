package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const connections = 8

// server is a running program that has said where it listens.
type server struct {
	URL    string `json:"reachable_on"`
	token  string
	cmd    *exec.Cmd
	client http.Client
}

// startService serves a million messages to an agent with a token.
func (l *lab) startService() (db string, s *server, err error) {
	if db, err = l.database("26-tahoe", 1_000_000); err != nil {
		return "", nil, err
	}
	g, err := l.newGate(db)
	if err != nil {
		return "", nil, err
	}
	s, err = g.serve()
	return db, s, err
}

// serve starts the service, for an agent with a token.
func (g gate) serve() (s *server, err error) {
	var agent struct{ Token string }
	out, err := g.asOwner("agents", "add", "bench")
	if err = errors.Join(err, json.Unmarshal(out, &agent)); err != nil {
		return nil, err
	}
	if s, err = startServer(g.command("serve", "--bind", "127.0.0.1", "--port", "0")); err == nil {
		s.token = agent.Token
	}
	return s, err
}

func startServer(cmd *exec.Cmd) (*server, error) {
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	s := &server{cmd: cmd, client: http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: connections}}}
	line, err := bufio.NewReader(stderr).ReadBytes('\n')
	if err != nil || json.Unmarshal(line, s) != nil {
		return nil, errors.Join(fmt.Errorf("%s did not start: %s", cmd, line), s.stop())
	}
	return s, nil
}

func (s *server) stop() error {
	err := s.cmd.Process.Kill()
	// All that it reports is the signal.
	_ = s.cmd.Wait()
	return err
}

func (s *server) residentMB() (float64, error) {
	out, err := output(exec.Command("ps", "-o", "rss=", "-p", fmt.Sprint(s.cmd.Process.Pid)))
	if err != nil {
		return 0, err
	}
	kibibytes, err := strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
	return kibibytes * 1024 / 1e6, err
}

// exchange is a request whose answer must hold want so many times, so that a
// quick refusal cannot pass for speed.
type exchange struct {
	path, body, want string
	times            int
	// token, if set, stands in for the server's, and gate is a gate's key.
	token, gate string
}

// load makes so many calls over all the connections, taking the exchanges in turn.
func (s *server) load(calls int, mix ...exchange) error {
	var group errgroup.Group
	var made atomic.Int64
	for range connections {
		group.Go(func() (err error) {
			for n := int(made.Add(1)); n <= calls && err == nil; n = int(made.Add(1)) {
				err = s.call(mix[n%len(mix)])
			}
			return err
		})
	}
	return group.Wait()
}

func (s *server) call(e exchange) error {
	method := http.MethodGet
	if e.body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequest(method, s.URL+e.path, strings.NewReader(e.body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + s.token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	if e.token != "" {
		request.Header.Set("X-Api-Key", e.token)
		request.Header.Set("Whogoes-Gate", e.gate)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && bytes.Count(answer, []byte(e.want)) != e.times {
		err = fmt.Errorf("%s did not give %s %d times:\n%.500s", e.path, e.want, e.times, answer)
	}
	return err
}
