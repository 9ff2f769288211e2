package service

import (
	"errors"
	"io/fs"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/whogoes/whogoes/internal/fault"
)

// maxLog is the size at which the log is set aside. One earlier log is kept.
const (
	maxLog     = 1 << 20
	earlierLog = ".1"
)

// boundedLog also takes the trace of a crash.
type boundedLog struct {
	path string

	mu   sync.Mutex
	file *os.File
	size int64
}

func openLog(path string) (*boundedLog, error) {
	l := &boundedLog{path: path}
	return l, l.open()
}

func (l *boundedLog) open() (err error) {
	if l.file, err = os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
		return fault.Config.Errorf("cannot open the service's log: %w", err)
	}
	info, err := l.file.Stat()
	if err != nil {
		return err
	}
	l.size = info.Size()
	return debug.SetCrashOutput(l.file, debug.CrashOptions{})
}

func (l *boundedLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var rotating error
	if l.size+int64(len(line)) > maxLog {
		// Closed first, for Windows. If it cannot be set aside, the next line tries again.
		rotating = errors.Join(l.Close(), os.Rename(l.path, l.path+earlierLog), l.open())
	}
	n, err := l.file.Write(line)
	l.size += int64(n)
	return n, errors.Join(rotating, err)
}

func (l *boundedLog) Close() error {
	return errors.Join(debug.SetCrashOutput(nil, debug.CrashOptions{}), l.file.Close())
}

// Log is the end of the service's log.
type Log struct {
	Path  string   `json:"path"`
	Lines []string `json:"lines"`
	// Truncated means that there are earlier lines.
	Truncated bool `json:"truncated"`
}

// Log returns up to n of the latest lines.
func (s *Service) Log(n int) (Log, error) {
	log := Log{Path: s.Home.Path(logFile), Lines: []string{}}
	for _, path := range []string{log.Path + earlierLog, log.Path} {
		text, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return log, fault.Config.Errorf("cannot read the service's log: %w", err)
		}
		log.Lines = slices.AppendSeq(log.Lines, strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == '\n' }))
	}
	log.Lines, log.Truncated = log.Lines[max(0, len(log.Lines)-n):], len(log.Lines) > n
	return log, nil
}
