package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
)

// Run makes this process a folder's service: it takes the environment that
// Install saved, and calls serve with the log. A failure is kept for Start to report.
func Run(ctx context.Context, home *config.Home, serve func(log io.Writer) error) (err error) {
	leaveConsole()
	log, err := openLog(home.Path(logFile))
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			fmt.Fprintf(log, "time=%s level=ERROR msg=%q\n", time.Now().Format(time.RFC3339), err.Error())
			err = errors.Join(err, config.WriteFile(home.Path(failureFile), []byte(err.Error()), 0o600))
		}
		err = errors.Join(err, log.Close())
	}()

	// It waits a little, since Running takes the lock for a moment.
	locking, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	lock := flock.New(home.Path(lockFile))
	if _, err := lock.TryLockContext(locking, 10*time.Millisecond); err != nil {
		return fault.Conflict.Errorf("the service of %s runs already, or its lock cannot be taken: %w", home.Dir, err)
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()

	if err := errors.Join(restoreEnvironment(home), remove(home.Path(failureFile))); err != nil {
		return err
	}
	return serve(log)
}

func restoreEnvironment(home *config.Home) error {
	saved := map[string]string{}
	raw, err := os.ReadFile(home.Path(environmentFile))
	if err == nil {
		err = config.DecodeJSON(raw, &saved)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fault.Config.Errorf("%s: %w; write it anew with `whogoes restart --reinstall`", home.Path(environmentFile), err)
	}
	err = os.Setenv("WHOGOES_HOME", home.Dir)
	for name, value := range saved {
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
}

// Running reports whether the service's process lives. A `serve` in a terminal is not it.
func (s *Service) Running() bool {
	lock := flock.New(s.Home.Path(lockFile), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if free {
		// Closing the file releases it, whatever this returns.
		_ = lock.Unlock()
	}
	return err == nil && !free
}
