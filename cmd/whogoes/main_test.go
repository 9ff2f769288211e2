package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/testenv"
)

func TestMain(m *testing.M) { gatetest.Main(m) }

// user runs commands as a person or an agent would.
type user struct {
	*gatetest.Gate
	t *testing.T
}

func newUser(t *testing.T) user { return user{gatetest.New(t), t} }

// output is a command's JSON.
type output struct {
	t   *testing.T
	raw string
}

// run runs a command and checks its exit code.
func (u user) run(wantCode int, args ...string) output {
	u.t.Helper()
	out, code := u.Run(args...)
	if code != wantCode {
		u.t.Fatalf("whogoes %s: exit %d, want %d\n%s", strings.Join(args, " "), code, wantCode, out)
	}
	return output{u.t, out}
}

// owner runs a command with the password.
func (u user) owner(args ...string) output {
	u.t.Helper()
	return u.run(0, append(args, "--password-stdin")...)
}

// file writes a file in the commands' working folder.
func (u user) file(name, content string) string {
	u.t.Helper()
	if err := os.WriteFile(filepath.Join(u.Dir, name), []byte(content), 0o700); err != nil {
		u.t.Fatal(err)
	}
	return name
}

func (o output) has(texts ...string) output {
	o.t.Helper()
	testenv.Has(o.t, o.raw, texts...)
	return o
}

func (o output) lacks(texts ...string) output {
	o.t.Helper()
	testenv.Lacks(o.t, o.raw, texts...)
	return o
}

// get returns the string at a path of keys and indexes.
func (o output) get(path ...any) string {
	o.t.Helper()
	var value any
	if err := json.Unmarshal([]byte(o.raw), &value); err != nil {
		o.t.Fatalf("%v: %s", err, o.raw)
	}
	for _, step := range path {
		if key, ok := step.(string); ok {
			object, _ := value.(map[string]any)
			value = object[key]
		} else if list, _ := value.([]any); step.(int) < len(list) {
			value = list[step.(int)]
		}
	}
	text, ok := value.(string)
	if !ok {
		o.t.Fatalf("no string at %v in %s", path, o.raw)
	}
	return text
}

func (o output) request() string { return o.get("request", "id") }
