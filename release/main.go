// Release builds whogoes's archives, Debian packages and their checksums.
//
//	go run ./release [-out dist] [OS/ARCH...]
//
// Run it from the top of a git checkout. The same commit and Go version give the same bytes.
package main

import (
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"
)

var everyTarget = []string{"darwin/arm64", "darwin/amd64", "linux/amd64", "linux/arm64", "windows/amd64"}

func main() {
	log.SetFlags(0)
	out := flag.String("out", "dist", "the `folder` to write to")
	flag.Parse()
	targets := flag.Args()
	if len(targets) == 0 {
		targets = everyTarget
	}
	if err := release(*out, targets); err != nil {
		log.Fatal(err)
	}
}

func release(out string, targets []string) error {
	for _, target := range targets {
		if !slices.Contains(everyTarget, target) {
			return fmt.Errorf("there is no target %q; choose from %v", target, everyTarget)
		}
	}
	made := tree{}
	for _, target := range targets {
		p, err := build(target)
		if err != nil {
			return fmt.Errorf("building for %s: %w", target, err)
		}
		packages, err := p.packages()
		if err != nil {
			return fmt.Errorf("packing for %s: %w", target, err)
		}
		maps.Copy(made, packages)
	}
	var sums bytes.Buffer
	for _, name := range made.names() {
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(made[name]), name)
	}
	made["SHA256SUMS"] = sums.Bytes()
	err := os.MkdirAll(out, 0o755)
	for name, data := range made {
		err = errors.Join(err, os.WriteFile(filepath.Join(out, name), data, 0o644))
	}
	fmt.Print(&sums)
	return err
}

// program is whogoes, built for one target.
type program struct {
	os, arch string
	binary   []byte
	// version and committed are as Go recorded them in the binary.
	version   string
	committed time.Time
}

func build(target string) (p program, err error) {
	p.os, p.arch, _ = strings.Cut(target, "/")
	dir, err := os.MkdirTemp("", "whogoes-release-")
	if err != nil {
		return p, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	path := filepath.Join(dir, "whogoes")
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=true", "-ldflags=-s -w", "-o", path, "./cmd/whogoes")
	// The builder's own settings must not reach the binary.
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+p.os, "GOARCH="+p.arch, "GOAMD64=v1", "GOARM64=v8.0", "GOFLAGS=-mod=readonly")
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return p, err
	}
	if p.binary, err = os.ReadFile(path); err != nil {
		return p, err
	}
	info, err := buildinfo.Read(bytes.NewReader(p.binary))
	if err != nil {
		return p, err
	}
	at := slices.IndexFunc(info.Settings, func(s debug.BuildSetting) bool { return s.Key == "vcs.time" })
	if at < 0 {
		return p, errors.New("the version comes from git, so build in a clone")
	}
	p.version = strings.TrimPrefix(info.Main.Version, "v")
	p.committed, err = time.Parse(time.RFC3339, info.Settings[at].Value)
	return p, err
}
