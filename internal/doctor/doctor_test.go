package doctor_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/doctor"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/policy"
)

func TestMain(m *testing.M) { gatetest.Main(m) }

// shell runs commands with a home and a state folder.
type shell struct {
	*testing.T
	g           *gatetest.Gate
	home, state string
	stdin       string
}

func onGate(t *testing.T) shell {
	t.Parallel()
	g := gatetest.New(t)
	return shell{T: t, g: g, home: g.Dir, state: g.Home.Dir}
}

func (s shell) elsewhere() shell {
	s.home = s.TempDir()
	s.state = filepath.Join(s.home, ".whogoes")
	return s
}

func (s shell) want(code int, line string, fragments ...string) string {
	s.Helper()
	cmd := s.g.Command(strings.Fields(line)...)
	cmd.Env, cmd.Stdin = append(cmd.Env, "HOME="+s.home, "WHOGOES_HOME="+s.state), strings.NewReader(s.stdin)
	out, _ := cmd.Output()
	if cmd.ProcessState.ExitCode() != code || slices.ContainsFunc(fragments, func(f string) bool { return !strings.Contains(string(out), f) }) {
		s.Fatalf("%s: exit %d, want %d and %q in\n%s", line, cmd.ProcessState.ExitCode(), code, fragments, out)
	}
	return string(out)
}

// finds checks all that doctor reports as not OK, each as "check status".
func (s shell) finds(code int, want ...string) {
	s.Helper()
	var report struct{ Checks []doctor.Finding }
	if err := json.Unmarshal([]byte(s.want(code, "doctor")), &report); err != nil {
		s.Fatal(err)
	}
	var got []string
	for _, f := range report.Checks {
		if f.Status != doctor.OK {
			got = append(got, f.Check+" "+string(f.Status))
		}
		if f.Status == doctor.Open && f.Fix == "" {
			s.Errorf("%s has no fix", f.Check)
		}
	}
	if !slices.Equal(got, want) {
		s.Errorf("got %q, want %q\n%+v", got, want, report.Checks)
	}
}

func (s shell) write(text string, path ...string) {
	s.Helper()
	file := filepath.Join(s.home, filepath.Join(path...))
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		s.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		s.Fatal(err)
	}
}

func TestBeforeInitAndWithBadSettings(t *testing.T) {
	s := onGate(t).elsewhere()
	s.want(0, "status", `"role": "not set up"`, `"server_reachable": false`, `"channels": []`)
	s.finds(1, "config problem")
	if _, err := os.Stat(s.state); err == nil {
		t.Error("looking made a state folder")
	}
	s.write(`{"regoin": "GB"}`, ".whogoes", "config.json")
	s.want(2, "status", "regoin")
	s.want(1, "doctor", "regoin", `"present": true`, `"valid": false`)
}

func TestOnTheGatesMachine(t *testing.T) {
	s := onGate(t)
	s.finds(0, "service warning", "notices warning", "messages open", "osascript open", "state open")

	url := s.g.Serve()
	s.g.Allow("imessage", "+12025550100", policy.Plain)
	s.g.Block("imessage", "+12025550101")
	s.want(0, "ask +12025550102")
	s.want(0, "pause")
	s.want(0, "status", `"paused": true`, `"allowed": 1`, `"blocked": 1`, `"pending": 1`, `"healthy": true`, url)
	const topic = "a-secret-topic"
	s.g.Configure(func(cfg *config.Config) {
		cfg.Channels[0] = config.Channel{ID: "imessage", Type: config.IMessage, Open: true, DB: filepath.Join(s.home, "absent.db"), Osascript: filepath.Join(s.home, "absent")}
		cfg.Capabilities = []config.Capability{{Name: "deploy", Exec: filepath.Join(s.home, "absent")}}
		cfg.Notify = config.Notify{Ntfy: url + "/" + topic}
	})
	s.write("", "AddressBook", "AddressBook-v22.abcddb")
	s.write(`{"apiKey": "a token"}`, ".snazi", "config.json")
	s.write("", ".config", "systemd", "user", "snazi.service")
	s.finds(0, "gate warning", "channel warning", "capability warning", "pages warning", "contacts open", "state open", "open-channel open", "snazi open", "snazi open")
	if out := s.want(0, "doctor", "tailscale serve", "by ntfy", `"available": false`); strings.Contains(out, topic) || strings.Contains(out, "+1202") {
		t.Errorf("it shows a secret or an address:\n%s", out)
	} else if strings.Contains(out, `"check": "messages"`) {
		t.Error("a database that is missing was judged")
	}
	if err := os.Chmod(s.g.Home.ConfigPath(), 0o644); err != nil || runtime.GOOS == "windows" {
		t.Skip("there are no modes here")
	}
	s.want(0, "doctor", "not private to you: config.json")
}

func TestOnAnAgentsMachine(t *testing.T) {
	gate := onGate(t)
	gate.g.Messages.Add(sim.Message{From: "+12025550100", Text: "Lunch?"})
	gate.g.Allow("imessage", "+12025550100", policy.Plain)
	url, token := gate.g.Serve(), gate.g.AddAgent("laptop")
	bare := strings.TrimPrefix(url, "http://")

	s := gate.elsewhere()
	s.want(2, "init-agent --token "+token, "--url")
	s.want(2, "init-agent --url ftp://"+bare+" --token "+token, "--url")
	s.want(2, "init-agent --url "+bare, "token")
	s.want(0, "init-agent -y --read-token x --api-url x --token wrong --url "+bare, "not to this token")
	s.finds(1, "gate problem")

	s.stdin = "\ufeff" + token + " \r\n"
	if out := s.want(0, "init-agent --url "+bare+"/", `"remoteUrl": "`+url+`"`, `"reachable": true`, `"agent": "laptop"`); strings.Contains(out, token) {
		t.Error("it printed the token")
	}
	s.stdin = ""
	s.finds(0)
	s.want(0, "status", `"role": "agent machine"`, `"id": "imessage"`)
	s.want(0, "read +12025550100", "Lunch?")
	s.want(0, "remote-read +12025550100", "Lunch?")
	s.want(0, "remote-list-new", `"senders"`)
	s.want(0, "remote-status", url)
	s.want(2, "start", "agent's machine")
	s.write("", "Library", "Messages", "chat.db")
	s.finds(0, "messages open")

	// The saved token goes to no other gate.
	other := gatetest.New(t).Serve()
	s.want(2, "init-agent --url "+other, "token")
	s.want(0, "init-agent", `"agent": "laptop"`)

	gate.want(1, "init-agent --token t --url "+other, "password_required")
	gate.want(0, "whoami", `"agent": "local"`)
	gate.stdin = gatetest.Password + "\n" + token + "\n"
	gate.want(0, "init-agent --password-stdin --url "+url, `"agent": "laptop"`)
}

func TestAChannelThatReadsButCannotSend(t *testing.T) {
	s := onGate(t)
	s.want(0, "doctor", `"send_available": true`)
	s.g.Configure(func(cfg *config.Config) { cfg.Channels[0].Osascript = filepath.Join(s.home, "absent") })
	s.want(0, "doctor", `"available": true`, `"send_available": false`, "Channel imessage: it cannot send")
}
