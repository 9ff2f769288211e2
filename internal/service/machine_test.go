//go:build unix

package service_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/cli"
	"github.com/whogoes/whogoes/internal/service"
	"github.com/whogoes/whogoes/internal/testenv"
)

const (
	password    = "correct horse battery"
	noRaceSleep = "GORACE=atexit_sleep_ms=0"
	// These uids belong to no account.
	userUID, gateUID, otherUID = 61001, 61002, 61003
)

var fakes = []string{"launchctl", "systemctl", "loginctl", "schtasks", "sudo", "id", "useradd"}

// bin holds the test binary under the name of each program that it plays.
var bin string

// call is a fake program's command line, which the test's process answers.
type call struct {
	Args []string
	Root bool
}

type answer struct {
	Out, Err string
	Failed   bool
}

func TestMain(m *testing.M) {
	sim.Main()
	switch name := filepath.Base(os.Args[0]); {
	case strings.HasPrefix(name, "whogoes"):
		service.Pretend(os.Getenv("FAKE_OS"), os.Getenv("FAKE_ROOT"))
		cli.Exec()
	case name == "caffeinate":
		_ = os.WriteFile(filepath.Join(os.Getenv("FAKE_ROOT"), "caffeinated"), []byte(strings.Join(os.Args[1:], " ")), 0o600)
		return
	case slices.Contains(fakes, name):
		var a answer
		conn, err := net.Dial("unix", filepath.Join(os.Getenv("FAKE_ROOT"), "fakes"))
		if err != nil || json.NewEncoder(conn).Encode(call{append([]string{name}, os.Args[1:]...), os.Getuid() == 0}) != nil || json.NewDecoder(conn).Decode(&a) != nil {
			os.Exit(2)
		}
		fmt.Print(a.Out)
		if fmt.Fprint(os.Stderr, a.Err); a.Failed {
			os.Exit(1)
		}
		return
	}
	self, err := os.ReadFile(os.Args[0])
	if err == nil {
		bin, err = os.MkdirTemp("/tmp", "whogoes-bin-")
	}
	if err != nil {
		panic(err)
	}
	err = errors.Join(os.Chmod(bin, 0o755), os.WriteFile(filepath.Join(bin, "whogoes"), self, 0o755))
	for _, name := range fakes {
		err = errors.Join(err, os.Symlink("whogoes", filepath.Join(bin, name)))
	}
	if err != nil {
		panic(err)
	}
	m.Run()
	if err := os.RemoveAll(bin); err != nil {
		panic(err)
	}
}

var must = testenv.Check

// machine is a scratch computer whose PATH holds only fakes.
type machine struct {
	t                       *testing.T
	goos, root, home, state string
	uid                     int
	port                    string
	env                     []string

	mu               sync.Mutex
	jobs             map[string]*job
	enabled          map[string]bool
	units            map[string]map[string]string
	leaving, lingers bool
	account          string
}

func newMachine(t *testing.T, goos string, uid int) *machine {
	t.Parallel()
	root, err := os.MkdirTemp("/tmp", "wg")
	must(t, err)
	m := &machine{t: t, goos: goos, root: root, home: filepath.Join(root, "home"), uid: uid, port: freePort(t),
		jobs: map[string]*job{}, enabled: map[string]bool{}, units: map[string]map[string]string{}}
	m.state = filepath.Join(m.home, awkward)
	must(t, errors.Join(os.Chmod(root, 0o755), os.Mkdir(filepath.Join(root, "run"), 0o755), os.Mkdir(m.home, 0o700), os.Chown(m.home, uid, -1)))
	listener, err := net.Listen("unix", filepath.Join(root, "fakes"))
	must(t, errors.Join(err, os.Chown(filepath.Join(root, "fakes"), uid, -1)))
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				var c call
				if json.NewDecoder(conn).Decode(&c) == nil {
					_ = json.NewEncoder(conn).Encode(m.answer(c))
				}
				_ = conn.Close()
			}()
		}
	}()
	t.Cleanup(func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, j := range m.jobs {
			j.end(syscall.SIGKILL)
		}
		must(t, errors.Join(listener.Close(), os.RemoveAll(root)))
	})
	return m
}

func freePort(t *testing.T) string { return strconv.Itoa(testenv.FreePort(t)) }

func (m *machine) answer(c call) answer {
	args := c.Args[1:]
	if c.Args[0] == "sudo" {
		if len(args) < 2 || args[1] != "as-root" {
			return answer{Err: "a password is required", Failed: true}
		}
		out, err := m.command(0, args[1:]...).Output()
		return answer{Out: string(out), Failed: err != nil}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	var out string
	var err error
	switch c.Args[0] {
	case "launchctl":
		out, err = m.launchctl(args)
	case "systemctl":
		out, err = m.systemctl(args, c.Root)
	case "schtasks":
		out, err = m.schtasks(args)
	case "loginctl":
		out = map[bool]string{true: "Linger=yes", false: "Linger=no"}[m.lingers]
	case "useradd":
		if m.account != "" || !c.Root {
			err = errors.New("cannot add the user")
		}
		m.account = args[len(args)-1]
	case "id":
		if out = strconv.Itoa(gateUID); args[1] != m.account {
			out, err = "", errors.New("no such user")
		}
	}
	if err != nil {
		return answer{out, err.Error(), true}
	}
	return answer{Out: out}
}

// pid returns the running service's process, or 0.
func (m *machine) pid() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, j := range m.jobs {
		if j.running() {
			return j.process.Process.Pid
		}
	}
	return 0
}

func as(uid int) *syscall.SysProcAttr {
	if uid == os.Getuid() {
		return nil
	}
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid)}}
}

func (m *machine) command(uid int, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(bin, "whogoes"), args...)
	cmd.Env = append([]string{"PATH=" + bin, "HOME=" + m.home, "WHOGOES_HOME=" + m.state, "WHOGOES_KEYRING=off", "FAKE_OS=" + m.goos, "FAKE_ROOT=" + m.root, noRaceSleep}, m.env...)
	cmd.Dir, cmd.SysProcAttr, cmd.Stdin = m.root, as(uid), strings.NewReader(password+"\n")
	return cmd
}

// want runs a command as the machine's user, and checks its exit code and what its compact output holds.
func (m *machine) want(code int, line string, fragments ...string) string {
	m.t.Helper()
	cmd := m.command(m.uid, strings.Fields(line)...)
	cmd.Stderr = m.t.Output()
	raw, _ := cmd.Output()
	var out bytes.Buffer
	if err := json.Compact(&out, raw); err != nil || cmd.ProcessState.ExitCode() != code {
		m.t.Fatalf("%s: exit %d, want %d\n%s", line, cmd.ProcessState.ExitCode(), code, raw)
	}
	for _, fragment := range fragments {
		if absent, not := strings.CutPrefix(fragment, "!"); strings.Contains(out.String(), absent) == not {
			m.t.Errorf("%s: want %s in\n%s", line, fragment, raw)
		}
	}
	return out.String()
}

// setUp makes a gate that listens on a free loopback port.
func (m *machine) setUp() {
	m.t.Helper()
	m.want(0, "init --password-stdin --serve=false")
	settings := fmt.Appendf(nil, `{"serve": {"bind": "127.0.0.1", "port": %s}}`, m.port)
	must(m.t, os.WriteFile(filepath.Join(m.state, "config.json"), settings, 0o600))
}

func exists(path ...string) bool {
	_, err := os.Lstat(filepath.Join(path...))
	return err == nil
}
