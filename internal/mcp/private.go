package mcp

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
)

var errPrivate = fault.Refused.Errorf("the gate's state, Messages and Contacts cannot be attached; get a readable message's file with the attachment tool")

// OpenOutside opens a file that is not one of the private paths, or under one.
// An agent's own deny rules do not bind its MCP servers, so this stands in for them.
func OpenOutside(path string, private []string) (*os.File, error) {
	if !filepath.IsAbs(path) {
		return nil, fault.Invalid.Errorf("%.200q is not an absolute path; give the whole path, without ~", path)
	}
	path, shut := filepath.Clean(path), identities(private)
	// First, so that no error says which files exist in there.
	if shut.holds(path) {
		return nil, errPrivate
	}
	checked, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, fault.Invalid.Errorf("cannot attach it: %w", err)
	case !checked.Mode().IsRegular():
		return nil, fault.Invalid.Errorf("cannot attach %s: it is not a file", path)
	case checked.Size() > gate.MaxUpload:
		return nil, gate.ErrUploadTooLarge
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.Invalid.Errorf("cannot attach it: %w", err)
	}
	// Again, since a link may have been turned meanwhile.
	if opened, err := file.Stat(); err != nil || !os.SameFile(opened, checked) || shut.holds(path) {
		return nil, errors.Join(errPrivate, file.Close())
	}
	return file, nil
}

// places are files and folders by identity, which no link or change of case disguises.
type places []fs.FileInfo

// identities includes what lies directly in each folder, to know a hard link to a database.
func identities(paths []string) (all places) {
	add := func(path string) {
		// What this process cannot see, it cannot open either.
		if info, err := os.Stat(path); err == nil {
			all = append(all, info)
		}
	}
	for _, path := range paths {
		add(path)
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			add(filepath.Join(path, entry.Name()))
		}
	}
	return all
}

// holds reports whether a path, or as much of it as exists, leads into one of the places.
func (p places) holds(path string) bool {
	for {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		}
		if info, err := os.Stat(path); err == nil && slices.ContainsFunc(p, func(place fs.FileInfo) bool { return os.SameFile(place, info) }) {
			return true
		}
		if path == filepath.Dir(path) {
			return false
		}
		path = filepath.Dir(path)
	}
}
