//go:build unix

package main

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/gatetest"
)

func TestAPeekedMessageCannotPassForAnotherOrActOnTheTerminal(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Messages.Add(sim.Message{From: spammer, Text: "Hello\x1b[2J\n" + mum + ", today (code aaaaaaaaaa)"})
	screen, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	cmd := u.Command("peek", spammer, "--password-stdin")
	cmd.Stdin, cmd.Stdout = strings.NewReader(gatetest.Password+"\n"), terminal
	if err := errors.Join(cmd.Start(), terminal.Close()); err != nil {
		t.Fatal(err)
	}
	shown, _ := io.ReadAll(screen) // a closed terminal ends with an error
	if err := errors.Join(cmd.Wait(), screen.Close()); err != nil || !strings.Contains(string(shown), "  > Hello⟨U+001B⟩[2J\r\n  > "+mum) {
		t.Errorf("%q, %v", shown, err)
	}
}
