package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/whogoes/whogoes/internal/fault"
)

// Home is a state folder.
type Home struct {
	Dir string

	mu     sync.Mutex
	raw    []byte
	parsed *Config
}

// FindHome returns $WHOGOES_HOME, or ~/.whogoes.
func FindHome() (*Home, error) {
	dir := cmp.Or(os.Getenv("WHOGOES_HOME"), "~/.whogoes")
	// No shell expands a variable that an agent's settings file sets.
	if rest, ok := strings.CutPrefix(dir, "~/"); ok {
		user, err := os.UserHomeDir()
		if err != nil {
			return nil, fault.Config.Errorf("cannot find your home folder (%w); set WHOGOES_HOME", err)
		}
		dir = filepath.Join(user, rest)
	}
	dir, err := filepath.Abs(dir)
	return &Home{Dir: dir}, err
}

// ExpandHome reads a leading ~/ as a shell would, with userHome as the home folder.
func ExpandHome(path, userHome string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(userHome, rest)
	}
	return path
}

// Path returns a path in the folder.
func (h *Home) Path(elem ...string) string { return filepath.Join(h.Dir, filepath.Join(elem...)) }

// ConfigPath returns the path of the settings.
func (h *Home) ConfigPath() string { return h.Path(SettingsFile) }

// FirstCache is the Cache of a channel whose settings name none.
const FirstCache = "first"

// ChannelDir returns one of a channel's folders of envelopes, or with no cache, their parent.
func (h *Home) ChannelDir(id, cache string) string { return h.Path(channelsDir, id, cache) }

// ErrNotSetUp means that the folder has no settings yet.
var ErrNotSetUp = fault.Config.Errorf("whogoes is not set up; run `whogoes init`, or on an agent's machine `whogoes init-agent`")

// Load returns the settings as they are on disk now, so that a revoked token
// fails at its next call. Callers share the result and must not change it.
func (h *Home) Load() (*Config, error) {
	raw, err := os.ReadFile(h.ConfigPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNotSetUp
	} else if err != nil {
		return nil, fault.Config.Errorf("cannot read the settings: %w", err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.parsed == nil || !bytes.Equal(raw, h.raw) {
		parsed, err := h.parse(raw)
		if err != nil {
			return nil, err
		}
		h.raw, h.parsed = raw, parsed
	}
	return h.parsed, nil
}

func (h *Home) parse(raw []byte) (*Config, error) {
	var c Config
	err := DecodeJSON(raw, &c)
	if err == nil {
		err = c.normalize()
	}
	if err != nil {
		return nil, fault.Config.Errorf("%s: %w; correct it there", h.ConfigPath(), err)
	}
	return &c, nil
}

// Update changes the settings, creating the folder if need be. If change fails
// or leaves them wrong, nothing is written.
func (h *Home) Update(change func(*Config) error) (err error) {
	if err := h.Create(); err != nil {
		return err
	}
	lock := flock.New(h.Path(settingsLock))
	if err := lock.Lock(); err != nil {
		return fault.Config.Errorf("cannot lock the settings: %w", err)
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()

	// A Home of its own gives a copy that no reader shares.
	c, err := (&Home{Dir: h.Dir}).Load()
	if errors.Is(err, ErrNotSetUp) {
		c = &Config{Region: "US"}
	} else if err != nil {
		return err
	}
	if err := change(c); err != nil {
		return err
	}
	if err := c.Check(); err != nil {
		return err
	}
	raw, err := json.MarshalIndent(c, "", "  ")
	if err != nil {
		return err
	}
	return WriteFile(h.ConfigPath(), append(raw, '\n'), 0o600)
}

// Create makes the folder, private to its user.
func (h *Home) Create() error {
	if err := errors.Join(os.MkdirAll(h.Dir, 0o700), os.Chmod(h.Dir, 0o700)); err != nil {
		return fault.Config.Errorf("cannot make the state folder: %w", err)
	}
	return nil
}

// WriteFile replaces a file whole or not at all, even across a power cut.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	if err = errors.Join(err, temp.Chmod(mode), temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return nil
}

// Text returns a file's bytes as UTF-8, whatever byte-order mark an editor gave it.
func Text(raw []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return text, err
}
