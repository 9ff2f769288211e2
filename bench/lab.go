package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// What bench/generate puts in every database.
const (
	friend   = "+12025550100"
	rareWord = "xylophone"
)

var newestMessage = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)

const password = "a password for the benchmark"

// lab is a benchmark's scratch folder, with the programs and databases that it needs.
type lab struct {
	dir  string
	runs int
}

// build compiles one of the project's programs, once, and returns its path.
func (l *lab) build(pkg string) (string, error) {
	path := filepath.Join(l.dir, filepath.Base(pkg)+".exe")
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	cmd := exec.Command("go", "build", "-o", path, pkg)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	_, err := output(cmd)
	return path, err
}

// database returns a generated chat.db for a schema such as "13-ventura". It is
// kept in the user's cache folder, and takes about 800 MB for a million messages.
func (l *lab) database(schema string, messages int) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(cache, "whogoes-bench", fmt.Sprintf("v1-%s-%d", schema, messages), "chat.db")
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	generate, err := l.build("./bench/generate")
	if err != nil {
		return "", err
	}
	log.Printf("generating %s", path)
	partial := path + ".partial"
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.RemoveAll(partial)); err != nil {
		return "", err
	}
	if _, err := output(exec.Command(generate, "../shared/data/imessage/schema/chat-macos"+schema+".sql", fmt.Sprint(messages), partial)); err != nil {
		return "", err
	}
	return path, os.Rename(partial, path)
}

// gate is a state folder.
type gate struct{ program, home string }

func (l *lab) newEmptyGate(initFlags ...string) (g gate, err error) {
	if g.program, err = l.build("./cmd/whogoes"); err != nil {
		return g, err
	}
	if g.home, err = os.MkdirTemp(l.dir, "home"); err != nil {
		return g, err
	}
	_, err = g.asOwner(append([]string{"init", "--yes", "--no-service", "--region", "US"}, initFlags...)...)
	return g, err
}

// newGate puts a chat.db behind a gate, and allows the friend.
func (l *lab) newGate(db string, initFlags ...string) (g gate, err error) {
	if g, err = l.newEmptyGate(initFlags...); err != nil {
		return g, err
	}
	for _, args := range [][]string{
		{"channels", "add", "imessage", "--type", "imessage", "--db", db},
		{"allow", friend},
	} {
		if _, err := g.asOwner(args...); err != nil {
			return g, err
		}
	}
	return g, nil
}

// command runs whogoes with a home of its own, so that it sees nothing of the user's.
func (g gate) command(args ...string) *exec.Cmd {
	cmd := exec.Command(g.program, args...)
	cmd.Env = []string{"HOME=" + g.home, "WHOGOES_HOME=" + filepath.Join(g.home, ".whogoes"), "WHOGOES_KEYRING=off"}
	return cmd
}

func (g gate) asOwner(args ...string) ([]byte, error) {
	cmd := g.command(append(args, "--password-stdin")...)
	cmd.Stdin = strings.NewReader(password + "\n")
	return output(cmd)
}

func output(cmd *exec.Cmd) ([]byte, error) {
	out, err := cmd.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return out, nil
}
