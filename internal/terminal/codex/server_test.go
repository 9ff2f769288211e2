//go:build unix

package codex

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/whogoes/whogoes/internal/testenv"
)

// The real Codex is served and interrupted in package integrations.
func TestAWindowThatCannotHaveAServerIsToldWhy(t *testing.T) {
	bin, temporary := t.TempDir(), t.TempDir()
	testenv.Check(t, os.WriteFile(filepath.Join(bin, "codex"), []byte("#!/bin/sh\nexit 2\n"), 0o700))
	t.Setenv("PATH", bin)
	t.Setenv("TMPDIR", temporary)
	for flag, why := range map[string]string{"--add-dir=/srv": "with --add-dir,", "--search": "did not start"} {
		_, _, err := Serve(t.Context(), []string{flag})
		testenv.Has(t, fmt.Sprint(err), why)
	}
	if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
		t.Errorf("it left %v, %v", left, err)
	}
}
