package imessage

import (
	"context"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
)

// script never changes: all that varies is an argument, or in a file that one names.
const script = `on run argv
	set theKind to item 2 of argv
	set thePath to item 3 of argv
	set theRoute to item 4 of argv
	set theTarget to item 5 of argv
	set thePayload to (POSIX file thePath) as alias
	if theKind is "text" then set thePayload to read thePayload as «class utf8»
	tell application "Messages"
		if theRoute is "chat" then
			send thePayload to chat id theTarget
		else
			send thePayload to participant theTarget of (1st account whose service type = iMessage)
		end if
	end tell
end run
`

// AppleScript's error numbers. Its words are localised, and may quote the text.
const (
	errNotRunning   = -600
	errBadType      = -1700
	errNoSuchObject = -1728
	errNotPermitted = -1743
	errSyntax       = -2740
	errSyntaxEnd    = -2741
)

// ProbeSend checks that there is an osascript. Only a send shows whether it may control Messages.
func (c *Channel) ProbeSend() error {
	if _, err := exec.LookPath(c.opts.Osascript); err != nil {
		return fault.Upstream.Errorf("it cannot send, because there is no program %s; sending needs a Mac", c.opts.Osascript)
	}
	return nil
}

// ask hands a piece to Messages. It returns an error only if nothing can have
// been sent; otherwise the database has the last word, whatever osascript said.
func (c *Channel) ask(ctx context.Context, r route, p *piece) error {
	ctx, cancel := context.WithTimeout(ctx, c.opts.Timing.Script)
	defer cancel()
	number, err := errNoSuchObject, error(nil)
	if r.chat != "" {
		number, err = c.runScript(ctx, p, "chat", r.chat)
	}
	// Messages finds only the chats that it has loaded. A group has no second way.
	if number == errNoSuchObject && r.handle != "" {
		number, err = c.runScript(ctx, p, "participant", r.handle)
	}
	if err != nil {
		return fault.Upstream.Errorf("cannot run %s (%w), so nothing was sent; sending needs a Mac", c.opts.Osascript, withoutPath(err))
	}
	switch number {
	case errNotPermitted:
		return fault.Upstream.Errorf("whogoes may not control Messages (%d), so nothing was sent; allow it in System Settings > Privacy & Security > Automation", number)
	case errNoSuchObject:
		return fault.Upstream.Errorf("Messages cannot find that conversation or an iMessage account (%d), so nothing was sent; sign in to Messages and open the conversation once", number)
	case errNotRunning:
		return fault.Upstream.Errorf("Messages is not running (%d), so nothing was sent; log in on the Mac, open Messages and send again", number)
	case errBadType, errSyntax, errSyntaxEnd:
		return fault.Upstream.Errorf("this version of Messages refused our script (%d), so nothing was sent; update whogoes", number)
	}
	return nil
}

// runScript returns AppleScript's error number or 0, and an error if it could not start.
func (c *Channel) runScript(ctx context.Context, p *piece, via, target string) (int, error) {
	kind := "text"
	if p.text == "" {
		kind = "file"
	}
	// A fixed word comes first, so that nothing after it is read as an option.
	cmd := exec.CommandContext(ctx, c.opts.Osascript, "-", "whogoes", kind, p.path, via, target)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr, cmd.WaitDelay = strings.NewReader(script), &stderr, time.Second
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	if cmd.Wait() == nil {
		return 0, nil
	}
	return errorNumber(stderr.String()), nil
}

// errorNumber reads the end of "12:34: execution error: … (-1728)".
func errorNumber(stderr string) int {
	rest, closed := strings.CutSuffix(strings.TrimSpace(stderr), ")")
	number, err := strconv.Atoi(rest[strings.LastIndexByte(rest, '(')+1:])
	if !closed || err != nil {
		return 0
	}
	return number
}
