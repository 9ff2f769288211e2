package runner

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
)

// To keep a missing name read-only, Codex's Linux sandbox mounts over an empty
// file or folder that it makes for each command. One command's clearing up then
// breaks another that starts beside it, and a stop leaves them there, where an
// empty .mcp.json or .git breaks the user's other tools. So they are made once
// for the turn, as folders, which git does not list.
var placeholders struct {
	sync.Mutex
	byFolder map[string]*folderWatch
}

type folderWatch struct {
	turns   int
	missing []string
}

// watchPlaceholders returns a function to call when the turn has ended. The last
// turn in a folder clears up, since removing a placeholder also lifts its mount.
func watchPlaceholders(folder string) (done func()) {
	placeholders.Lock()
	defer placeholders.Unlock()
	watch := placeholders.byFolder[folder]
	if watch == nil {
		watch = &folderWatch{}
		for _, name := range toolSettings {
			path := filepath.Join(folder, name)
			if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
				watch.missing = append(watch.missing, path)
				if runtime.GOOS == "linux" {
					_ = os.Mkdir(path, 0o700) // failing that, Codex makes its own
				}
			}
		}
		if placeholders.byFolder == nil {
			placeholders.byFolder = map[string]*folderWatch{}
		}
		placeholders.byFolder[folder] = watch
	}
	watch.turns++
	return func() {
		placeholders.Lock()
		defer placeholders.Unlock()
		if watch.turns--; watch.turns > 0 {
			return
		}
		delete(placeholders.byFolder, folder)
		for _, path := range watch.missing {
			if info, err := os.Lstat(path); err == nil && (info.IsDir() || info.Size() == 0) {
				_ = os.Remove(path) // fails, as it should, on a folder that someone has filled
			}
		}
	}
}
