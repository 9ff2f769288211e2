package gatetest

import "golang.org/x/sys/unix"

// PID is its process id.
func (s *Service) PID() int { return s.cmd.Process.Pid }

// Limit has the kernel hold it to so much of a resource, such as unix.RLIMIT_FSIZE.
// What it starts from now on inherits the limit. A later call may raise it again.
func (s *Service) Limit(resource int, most uint64) {
	s.g.tb.Helper()
	var limit unix.Rlimit
	s.g.must(unix.Prlimit(s.PID(), resource, nil, &limit))
	limit.Cur = min(most, limit.Max)
	s.g.must(unix.Prlimit(s.PID(), resource, &limit, nil))
}
