package secret

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	gokeyring "github.com/zalando/go-keyring"
)

// fakeKeyring has Windows's size limit.
type fakeKeyring struct {
	entries map[string]string
	broken  error
}

func (k *fakeKeyring) open(dir string) *Store {
	s := OpenPlain(dir)
	s.keyring = &keyring{
		get: func(service, account string) (string, error) {
			if value, ok := k.entries[service+"|"+account]; ok || k.broken != nil {
				return value, k.broken
			}
			return "", gokeyring.ErrNotFound
		},
		set: func(service, account, value string) error {
			if len(value) > 2560 {
				return gokeyring.ErrSetDataTooBig
			} else if k.broken == nil {
				k.entries[service+"|"+account] = value
			}
			return k.broken
		},
		delete: func(service, account string) error {
			delete(k.entries, service+"|"+account)
			return nil
		},
	}
	return s
}

func roundTrip(t *testing.T, write, read *Store, name, value string) {
	t.Helper()
	if err := write.Set(name, value); err != nil {
		t.Fatal(err)
	}
	if got, err := read.Get(name); got != value || err != nil {
		t.Fatalf("got %d bytes, %v", len(got), err)
	}
}

func TestFilesArePrivate(t *testing.T) {
	t.Setenv("WHOGOES_KEYRING", "off")
	s := Open(t.TempDir())
	roundTrip(t, s, s, "../a", "sealed\nvalue")
	if info, err := os.Stat(s.path("../a")); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 || s.InKeyring() {
		t.Errorf("got %v, %v", info, err)
	}
	if err := errors.Join(s.Delete("../a"), s.Delete("../a")); err != nil {
		t.Error(err)
	}
	if _, err := s.Get("../a"); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestTheKeyringSealsSecretsOfAnySize(t *testing.T) {
	k, dir := &fakeKeyring{entries: map[string]string{}}, filepath.Join(t.TempDir(), "a")
	value := strings.Repeat("token", 4000)
	roundTrip(t, k.open(dir), k.open(dir), "login", value)
	if data, err := os.ReadFile(k.open(dir).path("login")); err != nil || strings.Contains(string(data), "token") {
		t.Errorf("the file is readable: %v", err)
	}
	if err := os.Rename(dir, dir+"2"); err != nil {
		t.Fatal(err)
	}
	dir += "2"
	if got, err := k.open(dir).Get("login"); got != value {
		t.Errorf("after moving the folder: %v", err)
	}
	k.broken = errors.New("locked")
	_, getErr := k.open(dir).Get("login")
	if setErr := k.open(dir).Set("login", "new"); setErr == nil || getErr == nil || errors.Is(getErr, ErrNotFound) {
		t.Errorf("a locked keyring gave %v and %v", getErr, setErr)
	}
	k.broken = nil
	clear(k.entries)
	roundTrip(t, k.open(dir), k.open(dir), "login", "after the key was lost")
	if err := k.open(dir).Purge(); err != nil || len(k.entries) != 0 {
		t.Errorf("purging left %d entries, %v", len(k.entries), err)
	}
}

func TestSealedSecretsMoveToAMachineWithAnotherKeyringOrNone(t *testing.T) {
	from, other := &fakeKeyring{entries: map[string]string{}}, &fakeKeyring{entries: map[string]string{}}
	source := from.open(t.TempDir())
	roundTrip(t, source, source, "login", "value")
	all, err := source.Export()
	if err != nil || len(all) != 1 {
		t.Fatalf("got %d secrets, %v", len(all), err)
	}
	for _, to := range []*Store{other.open(t.TempDir()), OpenPlain(t.TempDir())} {
		for file, value := range all {
			err = to.Import(file, value)
		}
		if got, getErr := to.Get("login"); got != "value" || to.Import("../config.json", "") == nil {
			t.Errorf("got %q, %v, %v", got, err, getErr)
		}
	}
}

func TestAKeyringThatNeverWorkedMeansFiles(t *testing.T) {
	k, dir := &fakeKeyring{broken: errors.New("no service")}, t.TempDir()
	roundTrip(t, k.open(dir), OpenPlain(dir), "login", "value")
}

func TestFindsSnazisSchwabLogin(t *testing.T) {
	for _, entries := range []map[string]string{
		{"gofer-schwab-client_id|goferchip": "i", "gofer-schwab-client_secret|goferchip": "s", "gofer-schwab-refresh_token|goferchip": "r"},
		{"snazi-schwab-client-id|snazi": "i", "snazi-schwab-client-secret|snazi": "s", "snazi-schwab-refresh-token|snazi": "r"},
	} {
		if got, err := (&fakeKeyring{entries: entries}).open(t.TempDir()).SnaziSchwab(); got != (SchwabLogin{"i", "s", "r"}) {
			t.Errorf("got %v, %v", got, err)
		}
	}
	if _, err := new(fakeKeyring).open(t.TempDir()).SnaziSchwab(); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v", err)
	}
}
