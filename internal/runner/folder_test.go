//go:build unix

package runner_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/whogoes/whogoes/internal/runner"
	"github.com/whogoes/whogoes/internal/runner/runnertest"
)

func TestCheckFolder(t *testing.T) {
	home := shortDir(t)
	at := func(name string) string { return filepath.Join(home, name) }
	for _, dir := range []string{"Library/Messages", "Library2", ".ssh/keys", "dotfiles/aws", "code/site/.git", "gate/state/files", "gate/state2", "bin", "hop", "opt/tool", "codex"} {
		runnertest.Write(t, at(dir+"/file"), "")
	}
	for link, target := range map[string]string{".aws": "dotfiles/aws", "messages": "Library/Messages", "site": "code/site",
		"bin/tool": "../hop/tool", "hop/tool": "../opt/tool/file", "loop": "loop"} {
		must(t, os.Symlink(target, at(link)))
	}
	protected := []string{at("gate/state"), at("bin/tool"), at("loop/socket")}
	env := []string{"HOME=" + home, "CODEX_HOME=" + at("codex")}

	for folder, want := range map[string]string{"~/code": "code", "~/site/": "code/site", at("Library2"): "Library2", at("gate/state2"): "gate/state2"} {
		if got, err := runner.CheckFolder(folder, protected, env); got != at(want) {
			t.Errorf("%s: got %q, %v", folder, got, err)
		}
	}
	for _, folder := range []string{"/", "~", filepath.Dir(home), "~/Library", "~/Library/Messages", "~/messages", "~/code/../.ssh", "~/.ssh/keys",
		"~/dotfiles", "~/dotfiles/aws", "~/gate", "~/gate/state/files", "~/bin", "~/hop", "~/opt", "~/codex", "~/absent", "~/loop", "~/bin/file", "code", ""} {
		if got, err := runner.CheckFolder(folder, protected, env); !errors.Is(err, runner.ErrFolder) {
			t.Errorf("%q: got %q, %v", folder, got, err)
		}
	}
}
