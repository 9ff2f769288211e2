//go:build unix

package service_test

import (
	"bytes"
	"encoding/xml"
	"errors"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/service"
	"github.com/whogoes/whogoes/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

// awkward holds what means something to XML, systemd or a shell.
const awkward = `Zoë O'Brien & <Co> 100%h $HOME`

func TestDefinitionsMatchGoldenFiles(t *testing.T) {
	files, err := service.Definitions("/home/" + awkward)
	must(t, err)
	for name, content := range files {
		content, err := config.Text(content)
		must(t, err)
		golden := filepath.Join("testdata", name)
		if *update {
			must(t, os.WriteFile(golden, content, 0o644))
		}
		if want, _ := os.ReadFile(golden); !bytes.Equal(content, want) {
			t.Errorf("%s is now:\n%s", name, content)
		}
	}
}

func TestDefinitionsReadBackAsTheCommand(t *testing.T) {
	for _, state := range []string{"/plain", "/" + awkward, `/a "b" \c\ ; ${X} ]]>`} {
		files, err := service.Definitions(state)
		must(t, err)
		want := []string{state + "/bin/whogoes", "serve", "--service", state}
		if _, got, err := readPlist(files["agent.plist"]); err != nil || !slices.Equal(got, want) {
			t.Errorf("the plist runs %q, %v", got, err)
		}
		if got := execStart(readUnit(files["user.service"])); !slices.Equal(got[len(got)-len(want):], want) {
			t.Errorf("the unit runs %q", got)
		}
	}
	if _, err := service.Definitions(`C:\%TEMP%`); err == nil {
		t.Error("a task took a path that Windows would expand")
	}
}

func TestSystemdItselfAcceptsTheUnits(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("systemd is Linux's")
	}
	analyze := testenv.Program(t, "systemd-analyze")
	for _, name := range []string{"with space 100%h $HOME", awkward, `a "b" \c`} {
		dir := t.TempDir()
		state := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Join(state, "bin"), 0o700))
		must(t, os.WriteFile(filepath.Join(state, "bin", "whogoes"), nil, 0o700))
		files, err := service.Definitions(state)
		must(t, err)
		verify := exec.Command(analyze, "verify", "--man=no")
		for _, unit := range []string{"user.service", "system.service", "system.socket"} {
			must(t, os.WriteFile(filepath.Join(dir, unit), files[unit], 0o644))
			verify.Args = append(verify.Args, filepath.Join(dir, unit))
		}
		if out, err := verify.CombinedOutput(); err != nil || bytes.Contains(out, []byte(dir)) {
			t.Errorf("in %q: %v\n%s", name, err, out)
		}
	}
}

func readPlist(raw []byte) (label string, command []string, _ error) {
	var plist struct {
		Keys    []string `xml:"dict>key"`
		Strings []string `xml:"dict>string"`
		Command []string `xml:"dict>array>string"`
	}
	if err := xml.Unmarshal(raw, &plist); err != nil {
		return "", nil, err
	}
	if len(plist.Keys) < 2 || plist.Keys[0] != "Label" || plist.Keys[1] != "ProgramArguments" || !slices.Contains(plist.Keys, "RunAtLoad") {
		return "", nil, errors.New("it is not a job that runs at load")
	}
	return plist.Strings[0], plist.Command, nil
}

func readUnit(raw []byte) map[string]string {
	unit := map[string]string{}
	for line := range strings.Lines(string(raw)) {
		if key, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok {
			unit[key] = value
		}
	}
	return unit
}

// execStart follows systemd.service(5): quotes, escapes, specifiers, and variables unless ":" leads.
func execStart(unit map[string]string) (words []string) {
	var word []byte
	quoted, line := false, unit["ExecStart"]+" "
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\', c == '%' && line[i+1] == '%':
			i++
			word = append(word, line[i])
		case c == '%':
			word = append(word, "(a specifier)"...)
		case c == '"':
			quoted = !quoted
		case c == ' ' && !quoted:
			words, word = append(words, string(word)), nil
		default:
			word = append(word, c)
		}
	}
	var literal bool
	if words[0], literal = strings.CutPrefix(words[0], ":"); !literal {
		for i := range words {
			words[i] = os.Expand(words[i], func(string) string { return "" })
		}
	}
	return words
}

func readTask(raw []byte) ([]string, error) {
	if !bytes.HasPrefix(raw, []byte{0xff, 0xfe}) {
		return nil, errors.New("unable to switch the encoding")
	}
	text, err := config.Text(raw)
	if err != nil {
		return nil, err
	}
	var task struct {
		Command   string `xml:"Actions>Exec>Command"`
		Arguments string `xml:"Actions>Exec>Arguments"`
	}
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	err = decoder.Decode(&task)
	return strings.Split(strings.Trim(task.Command+" "+task.Arguments, `"`), `" "`), err
}
