package service

import (
	"context"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"

	"github.com/whogoes/whogoes/internal/fault"
)

// launchd runs a LaunchAgent in the user's GUI session, where Messages is. Such
// a job answers for its own permissions, and lends none to a terminal.
type launchd struct{ label, dir string }

const plist = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key><string>%s</string>
	<key>ProgramArguments</key>
	<array>
%s	</array>
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><true/>
	<key>LimitLoadToSessionType</key><string>Aqua</string>
	<key>ProcessType</key><string>Interactive</string>
	<key>ExitTimeOut</key><integer>60</integer>
	<key>Umask</key><integer>63</integer>
</dict>
</plist>
`

func (l launchd) names() Names {
	return Names{Manager: "launchd", Label: l.label, Plist: filepath.Join(l.dir, l.label+".plist")}
}

func (l launchd) files(command []string) ([]file, error) {
	var arguments strings.Builder
	for _, argument := range command {
		fmt.Fprintf(&arguments, "\t\t<string>%s</string>\n", html.EscapeString(argument))
	}
	return []file{{l.names().Plist, fmt.Appendf(nil, plist, l.label, &arguments)}}, nil
}

func (launchd) domain() string { return fmt.Sprintf("gui/%d", os.Getuid()) }

func (l launchd) target() string { return l.domain() + "/" + l.label }

func (l launchd) loaded(ctx context.Context) bool {
	_, err := run(ctx, "launchctl", "print", l.target())
	return err == nil
}

func (l launchd) start(ctx context.Context) error {
	if l.loaded(ctx) {
		_, err := run(ctx, "launchctl", "kickstart", l.target())
		return err
	}
	// A job that was once disabled cannot be loaded.
	_, err := run(ctx, "launchctl", "enable", l.target())
	if err == nil {
		_, err = run(ctx, "launchctl", "bootstrap", l.domain(), l.names().Plist)
	}
	switch {
	case err == nil || l.loaded(ctx): // another command may have loaded it meanwhile
		return nil
	case fault.KindOf(err) == fault.Unavailable:
		return fmt.Errorf("%w; you must be logged in at the Mac's own screen, with whogoes allowed under System Settings > General > Login Items", err)
	}
	return err
}

func (l launchd) stop(ctx context.Context) error {
	if !l.loaded(ctx) {
		return nil
	}
	// It can return, even with an error, while the job is still going; loading it again then fails.
	_, err := run(ctx, "launchctl", "bootout", l.target())
	if await(ctx, func() bool { return !l.loaded(ctx) }) {
		return nil
	} else if err != nil {
		return err
	}
	return fault.Unavailable.Errorf("launchd has not let go of %s yet; run this again in a minute", l.label)
}

func (l launchd) state(ctx context.Context) string {
	if l.loaded(ctx) {
		return "loaded"
	}
	return "not loaded"
}

func (launchd) advice(_ context.Context, program string) []string {
	return append(DiskAccessSteps(program), "Then run `whogoes restart`. At the first send, macOS asks whether whogoes may control Messages. Allow that.")
}

// DiskAccessSteps says how to let the service's program read Messages.
func DiskAccessSteps(program string) []string {
	return []string{
		"To read Messages, the service needs Full Disk Access. Do not give it to your terminal: an agent there could then read round the gate.",
		"1. Open System Settings > Privacy & Security > Full Disk Access.",
		"2. If whogoes is listed from before an upgrade, remove it with the - button.",
		"3. Click +, press Command-Shift-G, and enter: " + program,
		"4. Switch it on.",
	}
}
