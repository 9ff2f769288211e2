package runner

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/policy"
)

const maxFolderInstructions = 32 << 10

// toolSettings are the names in a folder that make some program run code later,
// unconfined. A turn at the level edit may read them but not change them.
var toolSettings = []string{".git", ".claude", ".codex", ".pi", ".agents", ".mcp.json", ".vscode", ".aws"}

// CheckFolder returns a folder's real path if turns may work in it. It may not
// hold, or lie within, ~/Library, a dot-folder of env's home, a runtime's settings
// or a protected path: the gate's state and socket, and the programs that it runs.
// A leading ~ is the home.
func CheckFolder(folder string, protected, env []string) (string, error) {
	return newEnvironment(env).checkFolder(folder, protected)
}

func (e environment) checkFolder(folder string, protected []string) (string, error) {
	if !filepath.IsAbs(e.home()) {
		return "", fault.Config.Errorf("the home folder is not known, so no folder can be checked; set HOME")
	}
	if !filepath.IsAbs(e.expand(folder)) {
		return "", failure(ErrFolder, "the folder %q is not a full path; start it with / or ~/", folder)
	}
	dir, err := filepath.EvalSymlinks(e.expand(folder))
	if err != nil {
		return "", failure(ErrFolder, "the folder %s is gone or cannot be opened; create it, or choose another", folder)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", failure(ErrFolder, "%s is not a folder; choose one that is", folder)
	}
	private, err := e.privatePaths()
	if err != nil {
		return "", err
	}
	for _, path := range slices.Concat(protected, private) {
		for _, place := range places(path) {
			if contains(dir, place) || contains(place, dir) {
				return "", failure(ErrFolder, "the folder %s overlaps %s, which agents must not reach; choose a folder apart from it", folder, path)
			}
		}
	}
	if contains(dir, resolve(os.TempDir())) {
		return "", failure(ErrFolder, "the folder %s holds every program's temporary files; choose a folder of its own", folder)
	}
	return dir, nil
}

func (e environment) expand(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return e.home() + path[1:]
	}
	return path
}

// privatePaths lists the home's dot-names one by one, because any of them may
// be a link to somewhere else.
func (e environment) privatePaths() ([]string, error) {
	library := filepath.Join(e.home(), "Library")
	// macOS shows the home a second time on its data volume, with no symlink.
	paths := []string{library, "/System/Volumes/Data" + library}
	for _, r := range Runtimes {
		paths = append(paths, e.configDir(r))
	}
	entries, err := os.ReadDir(e.home())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Config.Errorf("cannot list the home folder: %w; check its permissions", err)
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, filepath.Join(e.home(), entry.Name()))
		}
	}
	return paths, nil
}

// places returns where a path leads, and where each symlink on the way is:
// replacing a link is as good as replacing its target.
func places(path string) []string {
	if path == "" {
		return nil
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil // the working folder is gone, and this path with it
	}
	found := []string{resolve(path)}
	for queue := []string{path}; len(queue) > 0 && len(found) < 256; queue = queue[1:] {
		for p := queue[0]; p != filepath.Dir(p); p = filepath.Dir(p) {
			target, err := os.Readlink(p)
			if err != nil {
				continue
			}
			parent := resolve(filepath.Dir(p))
			if !filepath.IsAbs(target) {
				target = filepath.Join(parent, target)
			}
			found, queue = append(found, filepath.Join(parent, filepath.Base(p))), append(queue, target)
			if _, err := os.Lstat(target); err != nil {
				found = append(found, resolve(target)) // a turn could create it
			}
		}
	}
	return found
}

// resolve follows the symlinks in as much of a path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if filepath.Dir(path) == path {
		return path
	}
	return filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
}

// contains reports whether inner is outer or lies within it. It compares files,
// not names, because a disk may ignore case and the form of accents.
func contains(outer, inner string) bool {
	want, err := os.Lstat(outer)
	if err != nil {
		return false
	}
	for ; ; inner = filepath.Dir(inner) {
		if info, err := os.Lstat(inner); err == nil && os.SameFile(want, info) {
			return true
		}
		if inner == filepath.Dir(inner) {
			return false
		}
	}
}

// settleFolder checks the folder anew, since links can change between turns.
func (l *launch) settleFolder() (err error) {
	if l.Folder != "" || l.Level != policy.Chat {
		programs := []string{l.Path, l.Node}
		if l.Tools != nil && filepath.IsAbs(l.Tools.Command) {
			programs = append(programs, l.Tools.Command)
		}
		if l.Folder, err = l.env.checkFolder(l.Folder, slices.Concat(l.Protected, programs)); err != nil {
			return err
		}
		if l.Grants.FolderInstructions && l.confined() {
			if err := l.addFolderInstructions(); err != nil {
				return err
			}
		}
	}
	if l.Level == policy.Chat {
		l.Folder = filepath.Join(resolve(l.scratch), "empty")
		if err := os.Mkdir(l.Folder, 0o700); err != nil {
			return fault.Unavailable.Errorf("cannot make a folder for the turn: %w; check the disk", err)
		}
	}
	return nil
}

// addFolderInstructions reads the file itself: a runtime would also load the
// parent folders' files, follow links and imports, or load the folder's hooks.
func (l *launch) addFolderInstructions() error {
	names := []string{"AGENTS.md", "CLAUDE.md"}
	if l.Runtime == Claude {
		slices.Reverse(names)
	}
	for _, name := range names {
		text, err := readWithin(l.Folder, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil || len(text) > maxFolderInstructions {
			return failure(ErrFolder, "cannot use %s; make it a plain file of at most %d KiB inside its folder", filepath.Join(l.Folder, name), maxFolderInstructions>>10)
		}
		l.Instructions += "\n\nThe folder's " + name + " says:\n\n" + strings.ToValidUTF8(string(text), "\uFFFD")
		break
	}
	return nil
}

func readWithin(folder, name string) ([]byte, error) {
	info, err := os.Stat(filepath.Join(folder, name))
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fs.ErrInvalid // opening a pipe would wait for ever
	}
	f, err := os.OpenInRoot(folder, name)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(f, maxFolderInstructions+1))
	return text, errors.Join(err, f.Close())
}
