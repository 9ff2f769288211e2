// Package service keeps the gate running in the background, under launchd,
// systemd or Windows' Task Scheduler.
//
// A service runs a copy of whogoes at a path that never changes, because macOS
// ties Full Disk Access to that path. Only Install decides what runs and in what
// environment, so its caller must have the owner's password. Start and Stop take
// nothing from their caller that reaches the service.
package service

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
)

// platform is a variable so that every manager is tested on every OS.
var platform = runtime.GOOS

// OnMac reports whether the service is the default here.
func OnMac() bool { return platform == "darwin" }

// patience is how long a service may take to come up or to go.
const patience = 20 * time.Second

// Service is one state folder's background service, installed or not.
type Service struct {
	Home *config.Home
	// Program is the copy of whogoes that it runs.
	Program string

	manager manager
}

// manager is an OS's keeper of background programs.
type manager interface {
	names() Names
	// files defines a service that runs a command.
	files(command []string) ([]file, error)
	// start runs what the files define, now and at each login. If it runs, it is left alone.
	start(ctx context.Context) error
	// stop undoes start. What is not there is no error.
	stop(ctx context.Context) error
	// state is the manager's own word for how the service is.
	state(ctx context.Context) string
	// advice is what the owner has still to do for the service to be of use.
	advice(ctx context.Context, program string) []string
}

type file struct {
	path    string
	content []byte
}

// Names is what the manager calls a service, in snazi's fields.
type Names struct {
	Manager  string `json:"manager"`
	Label    string `json:"label,omitempty"`
	Plist    string `json:"plist,omitempty"`
	Unit     string `json:"unit,omitempty"`
	Task     string `json:"task,omitempty"`
	Launcher string `json:"launcher,omitempty"`
	TaskXML  string `json:"task_xml,omitempty"`
}

// For returns the service that runs a state folder as the current user.
func For(home *config.Home) (*Service, error) {
	userHome, err := os.UserHomeDir()
	if err != nil {
		return nil, fault.Config.Errorf("cannot find your home folder, where a service is registered: %w", err)
	}
	// Each state folder has a service of its own, so that a trial cannot displace the real one.
	name := "whogoes"
	if home.Dir != filepath.Join(userHome, ".whogoes") {
		sum := sha256.Sum256([]byte(home.Dir))
		name = fmt.Sprintf("whogoes-%x", sum[:4])
	}
	s := &Service{Home: home, Program: home.Path("bin", "whogoes")}
	switch platform {
	case "darwin":
		s.manager = launchd{label: "dev.whogoes." + name, dir: filepath.Join(userHome, "Library", "LaunchAgents")}
	case "linux":
		s.manager = systemd{name: name, dir: filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(userHome, ".config")), "systemd", "user")}
	case "windows":
		s.Program += ".exe"
		s.manager = scheduler{task: name, xml: home.Path(taskFile), program: s.Program, user: os.Getenv("USERDOMAIN") + `\` + os.Getenv("USERNAME")}
	default:
		return nil, fault.Config.Errorf("whogoes knows no service manager on %s; have yours run `whogoes serve`", platform)
	}
	return s, nil
}

// Names returns what the manager calls the service.
func (s *Service) Names() Names { return s.manager.names() }

// State returns the manager's word for how the service is.
func (s *Service) State(ctx context.Context) string { return s.manager.state(ctx) }

// Advice returns what the owner has still to do on this OS.
func (s *Service) Advice(ctx context.Context) []string { return s.manager.advice(ctx, s.Program) }

func (s *Service) files() ([]file, error) {
	if !utf8.ValidString(s.Home.Dir) || strings.ContainsFunc(s.Home.Dir, unicode.IsControl) {
		return nil, fault.Config.Errorf("a service cannot name the folder %q; choose a WHOGOES_HOME without control characters", s.Home.Dir)
	}
	return s.manager.files([]string{s.Program, "serve", "--service", s.Home.Dir})
}

// Define writes the manager's files, and starts nothing.
func (s *Service) Define() error {
	files, err := s.files()
	if err != nil {
		return err
	}
	for _, f := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(f.path), 0o755), config.WriteFile(f.path, f.content, 0o644)); err != nil {
			return fault.Config.Errorf("cannot register the service: %w", err)
		}
	}
	return nil
}

// Start runs the installed copy, now and at each login, and waits until it answers.
func (s *Service) Start(ctx context.Context) error {
	if err := errors.Join(s.Define(), remove(s.Home.Path(failureFile))); err != nil {
		return err
	}
	if err := s.manager.start(ctx); err != nil {
		return err
	}
	var cause []byte
	if !await(ctx, func() bool {
		cause, _ = os.ReadFile(s.Home.Path(failureFile))
		return len(cause) > 0 || s.healthy(ctx)
	}) {
		return fault.Unavailable.Errorf("the service was started but did not answer within %s; see `whogoes logs`", patience)
	}
	if len(cause) > 0 {
		return fault.Unavailable.Errorf("the service cannot run: %s", cause)
	}
	return nil
}

// healthy asks by the socket, which opens last: another program, such as snazi,
// could answer on the port.
func (s *Service) healthy(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, err := api.Health.Call(ctx, api.Socket(s.Home.Socket()), struct{}{})
	return err == nil
}

// Stop ends the service and its start at login. The installed copy stays.
func (s *Service) Stop(ctx context.Context) error {
	files, err := s.files()
	if err != nil {
		return err
	}
	if err := s.manager.stop(ctx); err != nil {
		return err
	}
	for _, f := range files {
		err = errors.Join(err, remove(f.path))
	}
	if !await(ctx, func() bool { return !s.Running() }) {
		return fault.Unavailable.Errorf("the service is still finishing a request; run this again in a minute")
	}
	return err
}

func await(ctx context.Context, done func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for !done() {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(25 * time.Millisecond):
		}
	}
	return true
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// run runs one of the OS's own programs, and returns its stdout even if it fails.
func run(ctx context.Context, command ...string) (string, error) {
	out, err := exec.CommandContext(ctx, command[0], command[1:]...).Output()
	text := strings.TrimSpace(string(out))
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return text, fault.Unavailable.Errorf("`%s` failed: %s", strings.Join(command, " "), cmp.Or(strings.TrimSpace(string(exit.Stderr)), text, exit.Error()))
	} else if err != nil {
		return text, fault.Config.Errorf("cannot run %s (%w); without a service manager, run `whogoes serve` yourself", command[0], err)
	}
	return text, nil
}
