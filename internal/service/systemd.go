package service

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// systemd runs a unit of the user's own manager, or with system, of the machine's.
type systemd struct {
	name, dir string
	system    bool
	// client is the uid that may use the system unit's socket.
	client int
}

// It is restarted without limit, since its address may come up after it.
const serviceUnit = `[Unit]
Description=whogoes, the gate between your messages and your agents
StartLimitIntervalSec=0
%s
[Service]
ExecStart=%s
Restart=on-failure
RestartSec=5
KillMode=mixed
UMask=0077
%s
[Install]
WantedBy=%s
`

const ownUser = `User=` + systemAccount + `
Environment=WHOGOES_KEYRING=off
NoNewPrivileges=yes
ProtectSystem=full
`

// systemd makes the socket in a folder of root's, so that its one user can connect but not replace it.
const socketUnit = `[Unit]
Description=The socket of whogoes

[Socket]
ListenStream=%s
SocketUser=%d
SocketGroup=0
SocketMode=0600
RemoveOnStop=yes

[Install]
WantedBy=sockets.target
`

func (s systemd) names() Names {
	return Names{Manager: "systemd", Unit: filepath.Join(s.dir, s.name+".service")}
}

func (s systemd) files(command []string) ([]file, error) {
	if !s.system {
		return []file{{s.names().Unit, fmt.Appendf(nil, serviceUnit, "", execLine(command), "", "default.target")}}, nil
	}
	needs := fmt.Sprintf("Requires=%[1]s.socket\nWants=network-online.target\nAfter=%[1]s.socket network-online.target tailscaled.service\n", s.name)
	return []file{
		{s.names().Unit, fmt.Appendf(nil, serviceUnit, needs, execLine(command), ownUser, "multi-user.target")},
		{filepath.Join(s.dir, s.name+".socket"), fmt.Appendf(nil, socketUnit, SystemSocket(), s.client)},
	}, nil
}

// execLine quotes a command. Its leading ":" turns off the expansion of $.
func execLine(command []string) string {
	if strings.ContainsAny(command[0], `"'\*?[`) {
		// systemd refuses these in a program's path, however they are quoted.
		command = append([]string{"/bin/sh", "-c", `exec "$0" "$@"`}, command...)
	}
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `%`, `%%`)
	words := make([]string, len(command))
	for i, word := range command {
		words[i] = escape.Replace(word)
	}
	return `":` + strings.Join(words, `" "`) + `"`
}

func (s systemd) units() []string {
	if s.system {
		return []string{s.name + ".socket", s.name + ".service"}
	}
	return []string{s.name + ".service"}
}

func (s systemd) systemctl(ctx context.Context, args ...string) (string, error) {
	scope := "--user"
	if s.system {
		scope = "--system"
	}
	return run(ctx, slices.Concat([]string{"systemctl", scope}, args)...)
}

func (s systemd) start(ctx context.Context) error {
	if _, err := s.systemctl(ctx, "daemon-reload"); err != nil {
		return fmt.Errorf("%w; `whogoes start` needs systemd and a real login, not su", err)
	}
	_, err := s.systemctl(ctx, append([]string{"enable", "--now"}, s.units()...)...)
	return err
}

func (s systemd) stop(ctx context.Context) error {
	if !exists(s.names().Unit) {
		return nil
	}
	_, err := s.systemctl(ctx, append([]string{"disable", "--now"}, s.units()...)...)
	return err
}

func (s systemd) state(ctx context.Context) string {
	// It fails for every state but active, and still names it.
	state, _ := s.systemctl(ctx, "is-active", s.name+".service")
	return cmp.Or(state, "unknown")
}

func (s systemd) advice(ctx context.Context, _ string) []string {
	if s.system {
		return nil
	}
	if linger, _ := run(ctx, "loginctl", "show-user", strconv.Itoa(os.Getuid()), "--property=Linger"); linger == "Linger=yes" {
		return nil
	}
	return []string{"The service will stop when you log out. To keep it running, run `loginctl enable-linger`."}
}
