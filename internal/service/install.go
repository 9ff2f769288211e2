package service

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
)

// The service's files in the state folder.
const (
	environmentFile = "service.json"
	failureFile     = "service.failure"
	lockFile        = "service.lock"
	logFile         = "service.log"
	taskFile        = "service.xml"
)

// Installed reports whether there is a copy to run.
func (s *Service) Installed() bool { return exists(s.Program) }

// Current reports whether the installed copy is this very program.
func (s *Service) Current() bool {
	self, err := thisProgram()
	if err != nil {
		return false
	}
	installed, err := os.ReadFile(s.Program)
	return err == nil && bytes.Equal(self, installed)
}

func thisProgram() ([]byte, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// Install makes the service run this program, with this process's PATH, from its
// next start. Whatever it installs gets the service's access to Messages.
func (s *Service) Install() error {
	if _, err := s.files(); err != nil {
		return err
	}
	saved, err := json.MarshalIndent(environment(), "", "  ")
	if err != nil {
		return err
	}
	if err := config.WriteFile(s.Home.Path(environmentFile), saved, 0o600); err != nil {
		return fault.Config.Errorf("cannot save the service's environment: %w", err)
	}
	return s.copyProgram(0o700)
}

// copyProgram leaves an equal copy alone, and so its Full Disk Access.
func (s *Service) copyProgram(mode os.FileMode) error {
	if s.Current() {
		return nil
	}
	self, err := thisProgram()
	if err == nil {
		err = errors.Join(os.MkdirAll(filepath.Dir(s.Program), mode), config.WriteFile(s.Program, self, mode))
	}
	if err != nil {
		return fault.Config.Errorf("cannot copy whogoes to %s: %w", s.Program, err)
	}
	return nil
}

// environment is what a manager would not give the service. A relative folder
// in PATH would mean something else there.
func environment() map[string]string {
	folders := filepath.SplitList(os.Getenv("PATH"))
	if platform != "windows" {
		folders = append(folders, "/usr/local/bin", "/usr/bin", "/bin")
	}
	var path []string
	for _, folder := range folders {
		if filepath.IsAbs(folder) && !slices.Contains(path, folder) {
			path = append(path, folder)
		}
	}
	kept := map[string]string{"PATH": strings.Join(path, string(filepath.ListSeparator))}
	if keyring := os.Getenv("WHOGOES_KEYRING"); keyring != "" {
		kept["WHOGOES_KEYRING"] = keyring
	}
	return kept
}

// Uninstall stops the service and removes its copy of whogoes. The state stays.
func (s *Service) Uninstall(ctx context.Context) error {
	if err := s.Stop(ctx); err != nil {
		return err
	}
	return errors.Join(remove(s.Program), remove(s.Home.Path(environmentFile)), removeIfEmpty(filepath.Dir(s.Program)))
}

func removeIfEmpty(dir string) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return nil
	}
	return remove(dir)
}
