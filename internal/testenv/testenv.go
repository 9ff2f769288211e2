// Package testenv holds the checks that all tests share, and finds what they need
// from outside the project. What is missing skips the test on a user's machine,
// and fails it under .ci/run.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing skips or fails a test that lacks something.
func Missing(tb testing.TB, what string) {
	tb.Helper()
	if os.Getenv("WHOGOES_TEST_STRICT") != "" {
		tb.Fatalf("%s is missing", what)
	}
	tb.Skipf("skipped: %s is missing; .ci/run shows how to provide it", what)
}

// Root returns the project's top folder.
func Root(tb testing.TB) string {
	tb.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	tb.Fatalf("no go.mod above the test's folder: %v", err)
	return ""
}

// Shared returns a path in the folder of real samples beside the project.
func Shared(tb testing.TB, path string) string {
	tb.Helper()
	return existing(tb, filepath.Join(Root(tb), "..", "shared", path), "../shared/"+path)
}

// Program returns the first of the named programs that is on PATH.
func Program(tb testing.TB, names ...string) string {
	tb.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Missing(tb, "the program "+names[0])
	return ""
}

// Tool returns a path in the scratch folder where .ci/run installs pinned
// copies of outside programs. It never looks on PATH.
func Tool(tb testing.TB, path string) string {
	tb.Helper()
	dir := os.Getenv("WHOGOES_TEST_TOOLS")
	if dir == "" {
		Missing(tb, "$WHOGOES_TEST_TOOLS/"+path)
	}
	return existing(tb, filepath.Join(dir, path), "$WHOGOES_TEST_TOOLS/"+path)
}

func existing(tb testing.TB, path, name string) string {
	tb.Helper()
	if _, err := os.Stat(path); err != nil {
		Missing(tb, name)
	}
	return path
}
