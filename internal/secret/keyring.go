package secret

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	gokeyring "github.com/zalando/go-keyring"

	"github.com/whogoes/whogoes/internal/fault"
)

const (
	service = "whogoes"
	// entryFile names the folder's keyring entry, so that the folder can move.
	entryFile = "keyring-entry"
	// keyringPatience leaves time to answer an unlock prompt. A service whose
	// prompt nobody sees must not hang for ever.
	keyringPatience = time.Minute
)

// errNoKeyring means that the keyring does not work, and this folder has never used it.
var errNoKeyring = errors.New("no keyring")

type keyring struct {
	get    func(service, account string) (string, error)
	set    func(service, account, value string) error
	delete func(service, account string) error
}

func systemKeyring() *keyring {
	needsBus := runtime.GOOS != "darwin" && runtime.GOOS != "windows"
	// Without an address, the D-Bus library would start a bus of its own.
	if os.Getenv("WHOGOES_KEYRING") == "off" || needsBus && os.Getenv("DBUS_SESSION_BUS_ADDRESS") == "" {
		return nil
	}
	return &keyring{get: gokeyring.Get, set: gokeyring.Set, delete: gokeyring.Delete}
}

func patiently(call func() (string, error)) (string, error) {
	type answer struct {
		value string
		err   error
	}
	done := make(chan answer, 1)
	go func() {
		value, err := call()
		done <- answer{value, err}
	}()
	select {
	case a := <-done:
		return a.value, a.err
	case <-time.After(keyringPatience):
		return "", errors.New("it did not answer")
	}
}

// InKeyring reports whether the keyring holds this folder's key.
func (s *Store) InKeyring() bool {
	_, err := os.Stat(filepath.Join(s.dir, entryFile))
	return err == nil
}

// Purge removes every secret, and the folder's key from the keyring.
func (s *Store) Purge() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.aead = nil
	if entry, err := os.ReadFile(filepath.Join(s.dir, entryFile)); err == nil && s.keyring != nil {
		_, err := patiently(func() (string, error) { return "", s.keyring.delete(service, string(entry)) })
		if err != nil && !errors.Is(err, gokeyring.ErrNotFound) {
			return fault.Config.Errorf("removing the key from the keyring: %w", err)
		}
	}
	return os.RemoveAll(s.dir)
}

// key returns the folder's cipher. With create, it makes a key if there is none.
func (s *Store) key(create bool) (cipher.AEAD, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.aead != nil {
		return s.aead, nil
	}
	if s.keyring == nil {
		return nil, fault.Config.Errorf("this folder's secrets are locked by the OS keyring, which is off or out of reach here; run this in the owner's desktop session, or enter them again with WHOGOES_KEYRING=off")
	}
	var key string
	err := s.Locked(context.Background(), entryFile, func() (err error) {
		key, err = s.readKey()
		if lost := errors.Is(err, fs.ErrNotExist) || errors.Is(err, gokeyring.ErrNotFound); lost && create {
			key, err = s.makeKey()
		} else if lost {
			return fault.Config.Errorf("the OS keyring no longer has the key to this folder's secrets; enter them or log in again")
		}
		if err != nil && !errors.Is(err, errNoKeyring) {
			return fault.Config.Errorf("the OS keyring cannot be used (%w); unlock it and try again", err)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256([]byte(key))
	block, err := aes.NewCipher(sum[:])
	if err != nil {
		return nil, err
	}
	s.aead, err = cipher.NewGCMWithRandomNonce(block)
	return s.aead, err
}

func (s *Store) readKey() (string, error) {
	entry, err := os.ReadFile(filepath.Join(s.dir, entryFile))
	if err != nil {
		return "", err
	}
	return patiently(func() (string, error) { return s.keyring.get(service, string(entry)) })
}

func (s *Store) makeKey() (string, error) {
	entry, key := filepath.Dir(s.dir)+" "+rand.Text()[:8], rand.Text()+rand.Text()
	_, err := patiently(func() (string, error) {
		if err := s.keyring.set(service, entry, key); err != nil {
			return "", err
		}
		// A key that cannot be read back would lose every secret sealed with it.
		return s.keyring.get(service, entry)
	})
	if err != nil && !s.InKeyring() {
		return "", errNoKeyring
	} else if err != nil {
		return "", err
	}
	return key, s.replace(filepath.Join(s.dir, entryFile), []byte(entry))
}
