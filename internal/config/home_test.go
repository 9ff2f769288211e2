package config

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestSettingsReadTheSameHoweverAnEditorSavedThem(t *testing.T) {
	const plain = "{\n  \"region\": \"uk\",\n  \"me\": [\"07700 900123\"]\n}\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []string{plain, "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"), wide} {
		home := &Home{Dir: t.TempDir()}
		if err := os.WriteFile(home.ConfigPath(), []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if c, err := home.Load(); err != nil || !c.IsMe("+447700900123") {
			t.Errorf("%q gave %+v, %v", saved, c, err)
		}
	}
}

func TestSimultaneousUpdatesAreAllKept(t *testing.T) {
	dir := t.TempDir() + "/state"
	var all sync.WaitGroup
	for i := range 20 {
		all.Go(func() {
			if err := (&Home{Dir: dir}).Update(func(c *Config) error {
				c.Agents = Put(c.Agents, Agent{Name: fmt.Sprint("agent", i)})
				return nil
			}); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	home := &Home{Dir: dir}
	if c, err := home.Load(); err != nil || len(c.Agents) != 20 {
		t.Fatalf("got %+v, %v", c, err)
	}
	for path, want := range map[string]os.FileMode{dir: 0o700, home.ConfigPath(): 0o600} {
		if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v; want mode %v", path, info, err, want)
		}
	}
}
