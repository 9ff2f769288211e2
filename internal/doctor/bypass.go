package doctor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/owner"
	"github.com/whogoes/whogoes/internal/service"
	"github.com/whogoes/whogoes/internal/snazi"
)

const revokeDiskAccess = "Take Full Disk Access from this terminal or app in System Settings > Privacy & Security, and give it only to the service of `whogoes start`."

// confine is the fix for whatever the gate's own OS account can do.
func confine() string {
	const elsewhere = "un the agent in a sandbox, as another user or on another machine (`whogoes init-agent`)."
	if runtime.GOOS == "linux" {
		return "Move the gate to a user of its own with `whogoes start --system`, or r" + elsewhere
	}
	return "R" + elsewhere
}

func canOpen(path string, flag int) bool {
	file, err := os.OpenFile(path, flag, 0)
	return err == nil && file.Close() == nil
}

// canWriteIn tries it, since a sandbox can refuse what the modes allow.
func canWriteIn(dir string) bool {
	file, err := os.CreateTemp(dir, ".doctor-")
	return err == nil && errors.Join(file.Close(), os.Remove(file.Name())) == nil
}

func (s *Scene) library(elem ...string) string {
	return filepath.Join(s.UserHome, "Library", filepath.Join(elem...))
}

// messagesReadable also tries this user's own database, which needs no channel to be read.
func messagesReadable(_ context.Context, s *Scene) (found []Finding) {
	own := s.library("Messages", "chat.db")
	paths, gated := []string{own}, false
	for _, c := range s.sources() {
		if path := config.ExpandHome(cmp.Or(c.DB, own), s.UserHome); c.Type == config.IMessage {
			// Only a database that the gate can read is known to be there.
			gated = gated || slices.ContainsFunc(s.Probes.Channels, func(p owner.Probe) bool { return p.Name == c.ID && p.Failure == "" })
			if !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	for _, path := range paths {
		if canOpen(path, os.O_RDONLY) {
			found = append(found, Open.because("Every message in %s can be read from here.", path).fix("%s", s.shield(path)))
		}
	}
	if len(found) == 0 && gated {
		return only(OK.because("Messages cannot be read from here, except through the gate."))
	}
	return found
}

func (s *Scene) shield(path string) string {
	if service.OnMac() && strings.HasPrefix(path, s.library()) {
		return revokeDiskAccess
	} else if s.System {
		return "Make it readable only by the user whogoes."
	}
	return confine()
}

func contactsReadable(_ context.Context, s *Scene) []Finding {
	dir := s.library("Application Support", "AddressBook")
	if s.Gate != nil {
		dir = cmp.Or(s.Gate.ContactsDir, dir)
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) == 0 {
		return nil
	}
	return only(Open.because("All of Contacts, in %s, can be read from here.", dir).fix("%s", s.shield(dir)))
}

// osascriptRuns does not try to drive Messages: macOS would ask the owner to allow just that.
func osascriptRuns(_ context.Context, s *Scene) []Finding {
	for _, c := range s.sources() {
		if path, err := exec.LookPath(cmp.Or(c.Osascript, "/usr/bin/osascript")); c.Type == config.IMessage && err == nil {
			return only(Open.because("%s can be run from here. If this terminal or app may control Messages, it can send as you.", path).
				fix("Switch Messages off for it in System Settings > Privacy & Security > Automation, and refuse if macOS asks."))
		}
	}
	return nil
}

func stateReachable(_ context.Context, s *Scene) (found []Finding) {
	dirs := []string{s.Home.Dir}
	if s.Gate != nil && s.Gate.StateDir != s.Home.Dir {
		dirs = append(dirs, s.Gate.StateDir)
	}
	fix := confine()
	if s.System {
		fix = "Run the agent as a user other than root and whogoes."
	}
	for _, dir := range dirs {
		rules := filepath.Join(dir, config.HubFile)
		if s.Gate != nil && s.Gate.Hub != nil && dir == s.Gate.StateDir {
			// Whoever can change the settings chooses the hub.
			rules = filepath.Join(dir, config.SettingsFile)
		}
		switch _, err := os.Stat(rules); {
		case err == nil && (canOpen(rules, os.O_WRONLY) || canWriteIn(dir)):
			found = append(found, Open.because("The rules, settings and logins in %s can be read and changed from here.", dir).fix("%s", fix))
		case canOpen(rules, os.O_RDONLY):
			found = append(found, Open.because("The rules, drafts and logins in %s can be read from here.", dir).fix("%s", fix))
		case canOpen(filepath.Join(dir, config.SecretsDir), os.O_RDONLY):
			found = append(found, Open.because("Logins were left in %s.", filepath.Join(dir, config.SecretsDir)).fix("Once the gate has its own, delete that folder."))
		}
	}
	if len(found) == 0 && s.Gate != nil {
		return only(OK.because("The gate's state, in %s, is out of reach from here.", s.Gate.StateDir))
	}
	return found
}

func programReplaceable(_ context.Context, s *Scene) []Finding {
	if s.Service == nil || !s.Service.Installed() {
		return nil
	}
	if path := s.Service.Program; canOpen(path, os.O_WRONLY) || canWriteIn(filepath.Dir(path)) {
		return only(Open.because("The service's program, %s, can be replaced from here by one that would run with its access.", path).fix("%s", confine()))
	}
	return only(OK.because("The service's program cannot be replaced from here."))
}

// sudoIsFree asks only where the user is known to have sudo, which reports anyone else who tries it.
func sudoIsFree(ctx context.Context, s *Scene) []Finding {
	if !s.System || exec.CommandContext(ctx, "sudo", "-n", "true").Run() != nil {
		return nil
	}
	return only(Open.because("sudo asks for no password here, so the gate's own user is no barrier.").
		fix("Run `sudo -k`. If this stays, take NOPASSWD out of sudoers, or run the agent as a user without sudo."))
}

func openChannels(_ context.Context, s *Scene) (found []Finding) {
	for _, c := range s.sources() {
		if c.Open {
			found = append(found, Open.because("Channel %s is open: agents write to anyone who is not blocked, without asking.", c.ID).
				fix("Run `whogoes channels add %s --open=false`.", c.ID))
		}
	}
	return found
}

func snaziRemains(_ context.Context, s *Scene) (found []Finding) {
	if path := snazi.ServiceFile(s.UserHome); path != "" {
		found = only(Open.because("snazi's service is still installed, in %s, and sends without asking.", path).
			fix("Run `snazi stop`. On a Mac, also take Full Disk Access from node."))
	}
	dir := snazi.Dir(s.UserHome)
	if cfg, err := snazi.Read(dir); err == nil && cfg.HoldsSecrets() || err != nil && canOpen(snazi.ConfigPath(dir), os.O_RDONLY) {
		found = append(found, Open.because("snazi's tokens and logins can be read from here, in %s.", snazi.ConfigPath(dir)).
			fix("Run `whogoes import snazi`, then delete that folder and rotate the read token on snazi's Account page."))
	}
	return found
}
