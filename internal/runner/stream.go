package runner

import (
	"bytes"
	"encoding/json"
	"errors"
)

// Events are read and dropped one by one, so the total costs no memory and can
// be far above what ten minutes of honest work print. One event can hold images.
const (
	maxLine   = 32 << 20
	maxOutput = 1 << 30
	maxNoise  = 64 << 10
	maxStderr = 16 << 10
)

type limits struct{ line, total int }

// progress is what a runtime's events have shown so far.
type progress struct {
	started  bool // the model may have been asked
	ended    bool // the runtime has accounted for the whole turn
	toolUsed bool
	gaps     bool // something may have happened that the events do not show
	failed   bool
	// complaint is the runtime's word on a failure. It is matched, never shown.
	complaint string
	answer    string
}

// An eventReader takes in one line. It returns errNotEvent for a line that it
// cannot read, and any other error to stop the turn.
type eventReader func(p *progress, line []byte) error

var errNotEvent = errors.New("not an event")

// eventType reads the type alone, since the other fields' shapes depend on it.
func eventType(line []byte) string {
	var event struct{ Type string }
	if json.Unmarshal(line, &event) != nil {
		return ""
	}
	return event.Type
}

// stream splits a runtime's standard output into events.
type stream struct {
	progress
	runtime      Runtime
	limits       limits
	read         eventReader
	line         []byte
	total, noise int
}

func (s *stream) Write(p []byte) (int, error) {
	s.total += len(p)
	for piece := range bytes.Lines(p) {
		if s.total > s.limits.total || len(s.line)+len(piece) > s.limits.line {
			s.gaps = true
			return 0, s.runtime.badOutput("printed without end and was stopped")
		}
		s.line = append(s.line, piece...)
		if piece[len(piece)-1] == '\n' {
			if err := s.flush(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

func (s *stream) flush() error {
	line := bytes.TrimSpace(s.line)
	s.line = s.line[:0]
	if len(line) == 0 {
		return nil
	}
	if err := s.read(&s.progress, line); !errors.Is(err, errNotEvent) {
		return err
	}
	// A version manager's banner is harmless, but this could be a damaged event.
	s.gaps = true
	if s.noise += len(line); s.noise > maxNoise {
		return s.runtime.badOutput("printed something other than its events")
	}
	return nil
}

// tail keeps the end of standard error.
type tail struct {
	runtime Runtime
	room    int
	last    []byte
}

func (t *tail) Write(p []byte) (int, error) {
	if t.room -= len(p); t.room < 0 {
		return 0, t.runtime.badOutput("printed without end and was stopped")
	}
	t.last = append(t.last, p...)
	t.last = append(t.last[:0], t.last[max(0, len(t.last)-maxStderr):]...)
	return len(p), nil
}
