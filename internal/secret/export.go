package secret

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/whogoes/whogoes/internal/fault"
)

// Export returns every secret in the clear, by the name of its file, so that
// they can go to a machine with another keyring.
func (s *Store) Export() (map[string]string, error) {
	entries, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Config.Errorf("listing the secrets: %w", err)
	}
	all := map[string]string{}
	for _, entry := range entries {
		if file := entry.Name(); holdsSecret(file) {
			if all[file], err = s.read(filepath.Join(s.dir, file), file); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

// Import saves one of the secrets that Export returned.
func (s *Store) Import(file, value string) error {
	if !holdsSecret(file) {
		return fault.Invalid.Errorf("%q does not name a secret", file)
	}
	return s.write(filepath.Join(s.dir, file), file, value)
}

func holdsSecret(file string) bool {
	sum, err := hex.DecodeString(file)
	return err == nil && len(sum) == hashedName
}
