//go:build unix

package service_test

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
)

const needsPassword = `"code":"password_required"`

func TestLifeOfAService(t *testing.T) {
	for goos, manager := range map[string]string{"darwin": "launchd", "linux": "systemd", "windows": "schtasks"} {
		t.Run(manager, func(t *testing.T) {
			m := newMachine(t, goos, os.Getuid())
			m.want(2, "start", "whogoes init")
			m.setUp()
			m.want(0, "stop", `"was_installed":false`)
			m.want(1, "start", needsPassword)
			if exists(m.state, "bin") {
				t.Fatal("a program was installed without the password")
			}

			m.want(0, "start --password-stdin", `"manager":"`+manager, `"running":true`, `"port":`+m.port)
			first := m.pid()
			m.want(0, "status", `"installed":true`, `"healthy":true`, `"port":`+m.port)
			m.want(0, "logs", "whogoes is serving")
			moved := freePort(t)
			m.want(1, "start --port "+moved, needsPassword)
			if m.want(0, "start"); m.pid() != first || first == 0 {
				t.Errorf("process %d became %d without a restart", first, m.pid())
			}
			if m.want(0, "restart", `"stopped_first":true`); m.pid() == first {
				t.Error("restart left the old process")
			}
			m.want(0, "start --password-stdin --port "+moved, `"port":`+moved)

			if m.want(0, "stop", `"was_installed":true`); m.pid() != 0 && goos != "windows" {
				t.Error("it still runs")
			}
			m.want(0, "status", `"healthy":false`)
			m.want(0, "start", `"port":`+moved)

			m.want(1, "uninstall --purge", needsPassword)
			must(t, os.WriteFile(filepath.Join(m.state, "notes.txt"), nil, 0o600))
			m.want(0, "uninstall --purge --password-stdin", "notes.txt")
			must(t, filepath.WalkDir(m.home, func(path string, entry os.DirEntry, err error) error {
				if err == nil && !entry.IsDir() && entry.Name() != "notes.txt" {
					t.Errorf("%s was left behind", path)
				}
				return err
			}))
			if !exists(m.state, "notes.txt") {
				t.Error("the purge deleted a file that was not ours")
			}
		})
	}
}

func TestOnlyThePasswordChangesWhatTheServiceRuns(t *testing.T) {
	m := newMachine(t, "linux", os.Getuid())
	m.setUp()
	m.want(0, "serve --install-daemon --password-stdin", `.service"`)
	if m.pid() != 0 {
		t.Error("--install-daemon started it")
	}
	program := filepath.Join(m.state, "bin", "whogoes")
	read := func(path string) string {
		raw, err := os.ReadFile(path)
		must(t, err)
		return string(raw)
	}
	older := read(program) + "another build"
	must(t, os.WriteFile(program, []byte(older), 0o700))

	m.env = []string{"PATH=" + bin + ":/agents/own:relative"}
	m.want(0, "start", "another build", "enable-linger")
	m.want(1, "start --reinstall", needsPassword)
	m.want(1, "serve --install-daemon", needsPassword)
	m.want(0, "doctor", "another build", `"check":"program","status":"open"`)
	if read(program) != older || strings.Contains(read(filepath.Join(m.state, "service.json")), "/agents/own") {
		t.Error("the program or its PATH changed without the password")
	}

	m.mu.Lock()
	m.lingers = true
	m.mu.Unlock()
	m.want(0, "start --password-stdin", `"notes":[]`)
	if path := read(filepath.Join(m.state, "service.json")); read(program) == older || !strings.Contains(path, "/agents/own") || strings.Contains(path, "relative") {
		t.Errorf("the owner's start did not install this program and PATH: %s", path)
	}
}

func TestStartNamesWhyTheServiceCannotRun(t *testing.T) {
	m := newMachine(t, "linux", os.Getuid())
	m.setUp()
	m.want(2, "start --password-stdin --bind 0.0.0.0", "all interfaces")
	taken, err := net.Listen("tcp", "127.0.0.1:"+m.port)
	must(t, err)
	m.want(0, "init --serve --password-stdin", "address already in use", "--port")
	m.want(0, "logs", "address already in use")
	must(t, taken.Close())
	m.want(0, "init --serve --password-stdin", `"running":true`, "!whogoes start")

	must(t, os.WriteFile(filepath.Join(m.state, "config.json"), []byte("{"), 0o600))
	m.want(0, "stop")
	m.env = []string{"PATH=/nowhere"}
	m.state += "2"
	m.setUp()
	m.want(2, "start --password-stdin", "cannot run systemctl", "whogoes serve")
}

func TestOnAMacCommandsStartTheServiceAndStoppingItOpensNothing(t *testing.T) {
	m := newMachine(t, "darwin", os.Getuid())
	m.setUp()
	messages := filepath.Join(m.home, "Library", "Messages")
	must(t, os.MkdirAll(messages, 0o700))
	db, err := sim.Create(filepath.Join(messages, "chat.db"))
	must(t, err)
	db.Add(sim.Message{From: "+12025550100", Text: "a stranger's words"})
	must(t, db.Close())
	m.want(0, "channels add imessage --password-stdin --db "+filepath.Join(messages, "absent.db"))
	m.want(0, "init --password-stdin", `"running":true`, "Full Disk Access", filepath.Join(m.state, "bin", "whogoes"))
	m.want(0, "channels add imessage --password-stdin --db "+db.Path())
	m.want(0, "start", "!Full Disk Access")

	m.want(0, "stop", "starts the service again")
	if m.want(0, "status"); m.pid() != 0 {
		t.Error("status started the service")
	}
	if m.want(1, "read +12025550100", "No messages for you"); m.pid() == 0 {
		t.Error("a command did not start the service")
	}

	m.want(0, "init --no-service --password-stdin")
	m.want(0, "stop", "!starts the service again")
	m.want(1, "read +12025550100", "No messages for you")
	m.want(1, "allow +12025550100", needsPassword)
	m.want(1, "serve --url https://elsewhere.example.com", needsPassword)
	if m.pid() != 0 {
		t.Error("a command started the service after --no-service")
	}
}

func TestASystemGateKeepsItsStateFromItsUser(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("changing user takes root")
	}
	m := newMachine(t, "linux", userUID)
	m.setUp()
	vault := filepath.Join(m.root, "vault")
	must(t, os.Mkdir(vault, 0o700))
	db, err := sim.Create(filepath.Join(vault, "chat.db"))
	must(t, err)
	db.Add(sim.Message{From: "+12025550100", Text: "Lunch?"})
	db.Add(sim.Message{From: "+12025550101", Text: "a stranger's words"})
	must(t, errors.Join(db.Close(), os.Chown(vault, gateUID, gateUID), os.Chown(db.Path(), gateUID, gateUID)))
	m.want(0, "channels add imessage --password-stdin --db "+db.Path(), "cannot be read yet")
	m.want(0, "allow +12025550100 --password-stdin")
	m.want(0, "doctor", `"check":"state","status":"open"`, "start --system")
	m.want(1, "start --system", needsPassword)

	state := filepath.Join(m.root, "var", "lib", "whogoes")
	taken, err := net.Listen("tcp", "127.0.0.1:"+m.port)
	must(t, err)
	m.want(1, "start --system --password-stdin", "address already in use")
	if must(t, taken.Close()); exists(state) || !exists(m.state, "hub.db") {
		t.Fatal("a failed move did not leave the state where it was")
	}

	m.want(0, "start --system --password-stdin", `"running":true`)
	if entries, _ := os.ReadDir(m.state); len(entries) != 1 {
		t.Errorf("the user's folder still holds %v", entries)
	}
	m.want(0, "read +12025550100", "Lunch?")
	m.want(1, "read +12025550101", "No messages for you")
	m.want(1, "allow +12025550101", needsPassword)
	m.want(1, "init-agent --url 127.0.0.1:1 --token t", needsPassword)
	m.want(0, "doctor", `!"status":"open"`, `"check":"state","status":"ok"`, `"check":"program","status":"ok"`, `"check":"messages","status":"ok"`, `"available":true`)
	m.want(0, "logs", "whogoes is serving")

	// Pointed at the gate's own folder, the user's command cannot open it.
	m.env = []string{"WHOGOES_HOME=" + state}
	m.want(2, "rules", "permission denied")
	// Another user with the same settings cannot use the socket.
	other := filepath.Join(m.root, "other")
	settings, err := os.ReadFile(filepath.Join(m.state, "config.json"))
	must(t, errors.Join(err, os.Mkdir(other, 0o755), os.WriteFile(filepath.Join(other, "config.json"), settings, 0o644)))
	m.env = []string{"WHOGOES_HOME=" + other}
	if out, _ := m.command(otherUID, "read", "+12025550100").Output(); !strings.Contains(string(out), "permission denied") {
		t.Errorf("another user got %s", out)
	}
	m.env = nil

	m.want(0, "stop")
	m.want(1, "read +12025550100", "cannot use the gate")
	m.want(1, "init --yes", "cannot use the gate")
	moved := freePort(t)
	m.want(0, "start --password-stdin --port "+moved, `"port":`+moved)
	if m.want(0, "uninstall --purge"); exists(state) || exists(m.state) || m.pid() != 0 {
		t.Error("the purge left something")
	}
}
