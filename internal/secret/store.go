// Package secret keeps a state folder's credentials.
//
// Each secret is one 0600 file, replaced atomically. Where the OS has a
// keyring, the files are encrypted with a key that only the keyring holds.
// The keyring cannot hold the secrets themselves: Windows takes 2,560 bytes
// and macOS about 3,000, less than one Microsoft login.
//
// A folder that has used the keyring never falls back to plain files by
// itself. Setting WHOGOES_KEYRING=off keeps the keyring out of it.
package secret

import (
	"bytes"
	"context"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
)

// A file's first line says how the rest is kept.
const (
	plainHeader  = "plain\n"
	sealedHeader = "sealed\n"
)

// hashedName is how many bytes of a name's hash name its file.
const hashedName = 16

// ErrNotFound means that no secret has this name.
var ErrNotFound = errors.New("no such secret")

// Store is safe for use by several goroutines and processes.
type Store struct {
	dir     string
	keyring *keyring // nil where there is none

	mu   sync.Mutex
	aead cipher.AEAD
}

// Open returns the store of a state folder. It does no I/O.
func Open(stateDir string) *Store {
	s := OpenPlain(stateDir)
	s.keyring = systemKeyring()
	return s
}

// OpenPlain is Open with the keyring off.
func OpenPlain(stateDir string) *Store {
	return &Store{dir: filepath.Join(stateDir, config.SecretsDir)}
}

// Get returns a secret, or an error that wraps ErrNotFound.
func (s *Store) Get(name string) (string, error) { return s.read(s.path(name), name) }

// read opens a secret's file. A sealed value is bound to the file's name.
func (s *Store) read(path, name string) (string, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fault.Config.Errorf("%w: %s", ErrNotFound, name)
	} else if err != nil {
		return "", fault.Config.Errorf("reading the secret %s: %w", name, err)
	}
	if value, ok := bytes.CutPrefix(data, []byte(plainHeader)); ok {
		return string(value), nil
	}
	if sealed, ok := bytes.CutPrefix(data, []byte(sealedHeader)); ok {
		aead, err := s.key(false)
		if err != nil {
			return "", err
		}
		if value, err := aead.Open(nil, nil, sealed, []byte(filepath.Base(path))); err == nil {
			return string(value), nil
		}
	}
	return "", fault.Config.Errorf("the secret %s is damaged; enter it or log in again", name)
}

// Set saves a secret of any size, durably.
func (s *Store) Set(name, value string) error { return s.write(s.path(name), name, value) }

func (s *Store) write(path, name, value string) error {
	data := []byte(plainHeader + value)
	if s.keyring != nil {
		aead, err := s.key(true)
		if err == nil {
			data = aead.Seal([]byte(sealedHeader), nil, []byte(value), []byte(filepath.Base(path)))
		} else if !errors.Is(err, errNoKeyring) {
			return err
		}
	}
	if err := s.replace(path, data); err != nil {
		return fault.Config.Errorf("saving the secret %s: %w", name, err)
	}
	return nil
}

// Delete removes a secret, if there is one.
func (s *Store) Delete(name string) error {
	if err := os.Remove(s.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fault.Config.Errorf("deleting the secret %s: %w", name, err)
	}
	return nil
}

// Locked runs update while no other goroutine or process runs one for this name.
func (s *Store) Locked(ctx context.Context, name string, update func() error) error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return fault.Config.Errorf("making the folder for secrets: %w", err)
	}
	lock := flock.New(s.path(name)+".lock", flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fault.Unavailable.Errorf("locking the secret %s: %w", name, err)
	}
	return errors.Join(update(), lock.Unlock())
}

// path hashes the name, so that any name is safe and none collide by case.
func (s *Store) path(name string) string {
	sum := sha256.Sum256([]byte(name))
	return filepath.Join(s.dir, hex.EncodeToString(sum[:hashedName]))
}

func (s *Store) replace(path string, data []byte) error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	return config.WriteFile(path, data, 0o600)
}
