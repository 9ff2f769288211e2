// Package scratch makes temporary folders for received files, which must not be
// stored: a folder whose process was killed is erased by the next Sweep.
package scratch

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const (
	prefix   = "whogoes-files-"
	lockFile = ".lock"
)

// Folder is private to this user, and locked for as long as its process lives.
type Folder struct {
	Path string
	lock *flock.Flock
}

// New makes an empty folder.
func New() (*Folder, error) {
	path, err := os.MkdirTemp("", prefix)
	if err != nil {
		return nil, err
	}
	f := &Folder{path, flock.New(filepath.Join(path, lockFile))}
	if err := f.lock.Lock(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(path))
	}
	return f, nil
}

// Erase removes the folder, if there is one.
func (f *Folder) Erase() error {
	if f == nil {
		return nil
	}
	// Windows removes no file that is open.
	return errors.Join(f.lock.Close(), os.RemoveAll(f.Path))
}

// Sweep erases what this user's dead processes left. What it cannot erase waits for the next.
func Sweep() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		path := filepath.Join(os.TempDir(), entry.Name())
		// Until it holds more than its lock, its maker may be about to take that.
		if files, _ := os.ReadDir(path); len(files) < 2 {
			continue
		}
		f := &Folder{path, flock.New(filepath.Join(path, lockFile), flock.SetFlag(os.O_RDONLY))}
		if free, _ := f.lock.TryLock(); free {
			_ = f.Erase()
		}
	}
}
