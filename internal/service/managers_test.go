//go:build unix

package service_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// job is a service that a fake manager knows.
type job struct {
	command []string
	process *exec.Cmd
	exited  chan struct{}
}

func (j *job) running() bool {
	if j == nil || j.process == nil {
		return false
	}
	select {
	case <-j.exited:
		return false
	default:
		return true
	}
}

// start gives the job as bare an environment as a real manager does.
func (j *job) start(prepare func(*exec.Cmd)) error {
	if j.running() {
		return nil
	}
	cmd, exited := exec.Command(j.command[0], j.command[1:]...), make(chan struct{})
	cmd.Env, cmd.Dir = []string{"PATH=/usr/bin:/bin", noRaceSleep}, "/"
	if prepare != nil {
		prepare(cmd)
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	j.process, j.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	return nil
}

func (j *job) signal(s syscall.Signal) {
	if j.running() {
		_ = j.process.Process.Signal(s)
	}
}

func (j *job) end(s syscall.Signal) {
	if j.signal(s); j != nil && j.process != nil {
		<-j.exited
	}
}

// launchctl follows launchctl(1): a loaded or disabled job cannot be loaded, and bootout does not wait.
func (m *machine) launchctl(args []string) (string, error) {
	domain := fmt.Sprintf("gui/%d", m.uid)
	if args[0] == "bootstrap" {
		raw, _ := os.ReadFile(args[2])
		label, command, err := readPlist(raw)
		if info, _ := os.Stat(args[2]); err != nil || args[1] != domain || info.Mode()&0o022 != 0 || m.jobs[label] != nil || !m.enabled[label] {
			return "", errors.New("Bootstrap failed: 5: Input/output error")
		}
		m.jobs[label] = &job{command: command}
		return "", m.jobs[label].start(m.asMac)
	}
	label, ok := strings.CutPrefix(args[1], domain+"/")
	if m.leaving && !m.jobs[label].running() {
		m.leaving = false
		delete(m.jobs, label)
	}
	switch j := m.jobs[label]; {
	case ok && args[0] == "enable":
		m.enabled[label] = true
	case !ok || j == nil:
		return "", errors.New("could not find service")
	case args[0] == "kickstart":
		return "", j.start(m.asMac)
	case args[0] == "bootout":
		m.leaving = true
		j.signal(syscall.SIGTERM)
	case args[0] != "print":
		return "", errors.New("unrecognized subcommand")
	}
	return "", nil
}

// systemctl knows only the units that it saw at the last daemon-reload.
func (m *machine) systemctl(args []string, asRoot bool) (string, error) {
	dir := filepath.Join(m.home, ".config", "systemd", "user")
	if args[0] == "--system" {
		if dir = filepath.Join(m.root, "etc", "systemd", "system"); !asRoot && args[1] != "is-active" {
			return "", errors.New("interactive authentication required")
		}
	}
	name := args[0] + args[len(args)-1]
	switch verb := args[1]; {
	case verb == "daemon-reload":
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			raw, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
			m.units[args[0]+entry.Name()] = readUnit(raw)
		}
		return "", nil
	case verb == "is-active" && m.jobs[name].running():
		return "active", nil
	case verb == "is-active":
		return "inactive", errors.New("")
	}
	if _, err := os.Stat(filepath.Join(dir, args[len(args)-1])); err != nil || m.units[name] == nil || args[2] != "--now" {
		return "", errors.New("unit file does not exist")
	}
	if args[1] == "disable" {
		m.jobs[name].end(syscall.SIGTERM)
		delete(m.jobs, name)
		return "", os.RemoveAll(m.units["--systemwhogoes.socket"]["ListenStream"])
	}
	if m.jobs[name].running() {
		return "", nil
	}
	m.jobs[name] = &job{command: execStart(m.units[name])}
	if args[0] == "--system" {
		return "", m.activate(m.jobs[name], m.units[name], m.units["--system"+m.units[name]["Requires"]])
	}
	return "", m.jobs[name].start(nil)
}

// activate follows systemd.socket(5) and sd_listen_fds(3), and really changes user.
func (m *machine) activate(j *job, unit, socket map[string]string) error {
	if unit["User"] != m.account {
		return errors.New("failed to determine user credentials")
	}
	path := socket["ListenStream"]
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return err
	}
	listener.SetUnlinkOnClose(false)
	file, err := listener.File()
	owner, _ := strconv.Atoi(socket["SocketUser"])
	mode, _ := strconv.ParseUint(socket["SocketMode"], 8, 32)
	if err := errors.Join(err, listener.Close(), os.Chown(path, owner, 0), os.Chmod(path, os.FileMode(mode))); err != nil {
		return err
	}
	j.command = append([]string{"/bin/sh", "-c", `LISTEN_PID=$$ LISTEN_FDS=1 exec "$0" "$@"`}, j.command...)
	return errors.Join(j.start(func(cmd *exec.Cmd) {
		cmd.ExtraFiles, cmd.Env, cmd.SysProcAttr = []*os.File{file}, append(cmd.Env, unit["Environment"]), as(gateUID)
	}), file.Close())
}

// schtasks replaces a task only with /F, and deleting one leaves its process running.
func (m *machine) schtasks(args []string) (string, error) {
	name := args[2]
	if args[0] == "/Create" {
		raw, _ := os.ReadFile(args[4])
		command, err := readTask(raw)
		if m.enabled[name] && !slices.Contains(args, "/F") {
			return "", errors.New("the task exists already")
		}
		if m.enabled[name] = err == nil; !m.jobs[name].running() {
			m.jobs[name] = &job{command: command}
		}
		return "", err
	}
	switch {
	case !m.enabled[name]:
		return "", errors.New("the system cannot find the file specified")
	case args[0] == "/Run":
		return "", m.jobs[name].start(nil)
	case args[0] == "/End":
		m.jobs[name].signal(syscall.SIGKILL)
	case args[0] == "/Delete" && slices.Contains(args, "/F"):
		m.enabled[name] = false
	case args[0] != "/Query":
		return "", errors.New("invalid argument")
	}
	return "", nil
}

// asMac has the service's own process take this machine for a Mac too.
func (m *machine) asMac(cmd *exec.Cmd) {
	cmd.Env = append(cmd.Env, "FAKE_OS=darwin", "FAKE_ROOT="+m.root)
}
