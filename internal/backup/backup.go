// Package backup copies what a gate cannot make again: its settings, rules,
// audit trail and logins.
//
// A backup is a zip file encrypted with age, under the owner's password. It holds
// no draft, no cursor and no tag's memory, so that it neither outlives what was
// erased nor makes a restored gate answer old messages again.
package backup

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/secret"
)

// Files is a backup's contents by name, in the clear.
type Files map[string][]byte

const secretsDir = config.SecretsDir + "/"

// Collect reads a gate that may be running. Own is nil if its hub is elsewhere.
func Collect(ctx context.Context, home *config.Home, own *hub.Hub) (Files, error) {
	secrets, err := secret.Open(home.Dir).Export()
	if err != nil {
		return nil, err
	}
	files := Files{}
	for name, value := range secrets {
		files[secretsDir+name] = []byte(value)
	}
	for _, name := range []string{config.SettingsFile, config.KeyFile} {
		if data, err := os.ReadFile(home.Path(name)); err == nil {
			files[name] = data
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	if own != nil {
		files[config.HubFile], err = own.Snapshot(ctx)
	}
	return files, err
}

// CheckUnused refuses a folder that holds a gate. Restoring over one would lose
// its rules, and replace its password without asking for it.
func CheckUnused(home *config.Home) error {
	for _, name := range []string{config.SettingsFile, config.HubFile, config.HubFile + "-wal"} {
		if _, err := os.Lstat(home.Path(name)); !errors.Is(err, fs.ErrNotExist) {
			return fault.Conflict.Errorf("%s is in use; run `whogoes stop`, move that folder aside, and restore again", home.Dir)
		}
	}
	return nil
}

// Restore fills an unused folder. The settings come last, since they make it a gate.
func (f Files) Restore(home *config.Home) error {
	if f[config.SettingsFile] == nil {
		return fault.Invalid.Errorf("the backup has no %s, so whogoes did not make it", config.SettingsFile)
	}
	for name := range f {
		if name != config.SettingsFile && name != config.HubFile && name != config.KeyFile && !strings.HasPrefix(name, secretsDir) {
			return fault.Invalid.Errorf("the backup holds %q, which this whogoes does not know; upgrade whogoes", name)
		}
	}
	if err := CheckUnused(home); err != nil {
		return err
	}
	if err := home.Create(); err != nil {
		return err
	}
	secrets := secret.Open(home.Dir)
	for name, value := range f {
		if file, ok := strings.CutPrefix(name, secretsDir); ok {
			if err := secrets.Import(file, string(value)); err != nil {
				return err
			}
		}
	}
	for _, name := range []string{config.KeyFile, config.HubFile, config.SettingsFile} {
		if data, ok := f[name]; ok {
			if err := config.WriteFile(home.Path(name), data, 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}
