package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"testing/fstest"
	"time"
)

// tree is files' contents by their paths.
type tree map[string][]byte

func (t tree) names() []string { return slices.Sorted(maps.Keys(t)) }

func (t tree) under(folder string) tree {
	moved := tree{}
	for name, data := range t {
		moved[path.Join(folder, name)] = data
	}
	return moved
}

// dated gives every file and folder the same time and a fixed mode.
func (t tree) dated(at time.Time) fs.FS {
	files := fstest.MapFS{}
	for name, data := range t {
		files[name] = &fstest.MapFile{Data: data, Mode: 0o644, ModTime: at}
		if path.Base(path.Dir(name)) == "bin" {
			files[name].Mode = 0o755
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			files[dir] = &fstest.MapFile{Mode: fs.ModeDir | 0o755, ModTime: at}
		}
	}
	return files
}

func (t tree) tarball(at time.Time) ([]byte, error) {
	var out bytes.Buffer
	squeezed := gzip.NewWriter(&out)
	archive := tar.NewWriter(squeezed)
	err := errors.Join(archive.AddFS(t.dated(at)), archive.Close(), squeezed.Close())
	return out.Bytes(), err
}

func (t tree) zip(at time.Time) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	err := errors.Join(archive.AddFS(t.dated(at)), archive.Close())
	return out.Bytes(), err
}
