//go:build unix

package service_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/testenv"
)

// screen is a command on a real terminal.
type screen struct {
	t    *testing.T
	keys io.Writer

	shown testenv.Output
	read  int
}

func onScreen(t *testing.T, cmd *exec.Cmd) *screen {
	terminal, err := pty.Start(cmd)
	must(t, err)
	s := &screen{t: t, keys: terminal}
	go io.Copy(&s.shown, terminal) //nolint:errcheck // it ends with the terminal
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), terminal.Close() })
	return s
}

// expect waits for a pattern to appear after the last one, and returns its last group.
func (s *screen) expect(pattern string) string {
	s.t.Helper()
	wanted := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
		shown := s.shown.String()
		if at := wanted.FindStringSubmatchIndex(shown[s.read:]); at != nil {
			found := shown[s.read:][at[len(at)-2]:at[len(at)-1]]
			s.read += at[1]
			return found
		} else if time.Now().After(deadline) {
			s.t.Fatalf("%s never came:\n%s", pattern, shown)
		}
	}
}

func (s *screen) answer(question, line string) {
	s.t.Helper()
	s.expect(question)
	_, err := fmt.Fprintln(s.keys, line)
	must(s.t, err)
}

func TestInitGuidesAMacFromNothingToAnAnsweredRequest(t *testing.T) {
	m := newMachine(t, "darwin", os.Getuid())
	messages, programs := filepath.Join(m.home, "Library", "Messages"), filepath.Join(m.root, "usr", "bin")
	// Until it is replaced below, this database cannot be read, as without Full Disk Access.
	must(t, errors.Join(os.MkdirAll(messages, 0o700), os.WriteFile(filepath.Join(messages, "chat.db"), []byte(strings.Repeat("x", 200)), 0o600),
		os.MkdirAll(programs, 0o755), os.Symlink(filepath.Join(bin, "whogoes"), filepath.Join(programs, "caffeinate")),
		os.Mkdir(m.state, 0o700)))
	for _, agent := range []string{"claude", "codex", "pi"} {
		must(t, os.WriteFile(filepath.Join(programs, agent), nil, 0o755))
	}
	db, err := sim.Create(filepath.Join(messages, "real.db"))
	must(t, err)
	db.Add(sim.Message{To: "+12025550100", Text: "Lunch?"})
	must(t, db.Close())
	osascript, err := sim.Install(filepath.Join(messages, "chat.db"))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(m.state, "config.json"), fmt.Appendf(nil,
		`{"serve": {"bind": "127.0.0.1", "port": %s}, "channels": [{"id": "imessage", "type": "imessage", "db": %q, "osascript": %q}]}`, m.port, filepath.Join(messages, "chat.db"), osascript), 0o600))

	cmd := m.command(m.uid, "init")
	cmd.Env, cmd.Stdin = append(cmd.Env, "PATH="+bin+":"+programs), nil
	s := onScreen(t, cmd)

	s.answer("Choose the owner's password", password)
	s.answer("Type it again", password)
	s.expect("Your recovery code")
	s.answer("Run whogoes in the background", "")
	s.answer("Keep it awake", "y")
	s.answer(`(?s)Full Disk Access.*bin/whogoes.*switched on`, "")
	s.expect("cannot read imessage")
	must(t, os.Rename(db.Path(), filepath.Join(messages, "chat.db")))
	s.answer("switched on", "")
	s.expect("can read imessage")
	for range 2 {
		s.answer(`Is \S+ yours\?`, "")
	}
	s.expect("answer by text")
	s.answer(`Connect Claude Code\?`, "n")
	s.answer(`Connect Codex\?`, "No")
	s.answer(`Connect Pi\?`, "")
	s.answer("request that does nothing", "")
	s.expect("Waiting for your answer")

	if db, err = sim.Open(filepath.Join(messages, "chat.db")); err != nil {
		t.Fatal(err)
	}
	db.NoteToSelf(sim.SentAndCopy, sim.Message{Text: "Yes " + textedCode(t, db.Path())})
	must(t, db.Close())
	s.expect("(?s)came through.*All set")
	must(t, cmd.Wait())
	t.Log(s.shown.String())

	held, _ := os.ReadFile(filepath.Join(m.root, "caffeinated"))
	if string(held) != fmt.Sprint("-s -w ", m.pid()) || !exists(m.home, ".pi", "agent", "mcp.json") || exists(m.home, ".codex") {
		t.Errorf("caffeinate got %q for the process %d, or the wrong agents are connected", held, m.pid())
	}
}

// textedCode waits for a notice, and returns its code.
func textedCode(t *testing.T, db string) string {
	for range 3000 {
		calls, _ := sim.Calls(db)
		for _, call := range calls {
			if code := regexp.MustCompile(`Reply yes (\w+)`).FindStringSubmatch(call.Text); code != nil {
				return code[1]
			}
		}
		time.Sleep(20 * time.Millisecond)
	}
	t.Fatal("no notice came")
	return ""
}
