package main

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/policy"
)

// converse runs a command on a terminal, and types each answer once its question shows.
func (u user) converse(command string, dialogue ...string) (succeeded bool) {
	u.t.Helper()
	screen, device := openTerminal(u.t)
	cmd := u.Command(strings.Fields(command)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = device, device, device
	if err := cmd.Start(); err != nil {
		u.t.Fatal(err)
	}
	_ = device.Close()
	shown := bufio.NewReader(screen)
	for ; len(dialogue) > 0; dialogue = dialogue[2:] {
		for seen := []byte{}; !strings.HasSuffix(string(seen), dialogue[0]); {
			next, err := shown.ReadByte()
			if seen = append(seen, next); err != nil {
				u.t.Fatalf("%s ended without asking %q:\n%s", command, dialogue[0], seen)
			}
		}
		fmt.Fprintln(screen, dialogue[1])
	}
	_, _ = io.Copy(io.Discard, shown) // it ends with an error once the command has gone
	return cmd.Wait() == nil
}

func (u user) levelOf(subject string) policy.Level {
	rules, err := u.Account.Rules(u.t.Context(), config.IMessage)
	if err != nil {
		u.t.Fatal(err)
	}
	for _, rule := range rules {
		if string(rule.Subject) == subject {
			return rule.Rights.Command
		}
	}
	return ""
}

const askedPassword = "Owner's password: "

func TestConsentIsAskedForOnATerminal(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const guest, allow, asked = "+12025550160", "allow +12025550160 --command full", `type "full access": `
	if u.converse(allow, asked, "yes") || u.levelOf(guest) != "" {
		t.Error("a plain yes was taken for consent")
	}
	if !u.converse(allow, asked, " Full access", askedPassword, gatetest.Password) || u.levelOf(guest) != policy.Full {
		t.Error("the words did not give level full")
	}
	if !u.converse("access set --policy open", `type "open to anyone": `, hub.ConsentOpen, askedPassword, gatetest.Password) {
		t.Error("the words did not open the door")
	}
}

func TestLettingSomeoneInAsksWhichIsMeant(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Configure(func(cfg *config.Config) {
		cfg.Access.Doors = []config.Door{{Channel: config.IMessage, Policy: config.Pairing}}
	})
	u.Serve()
	for i, c := range []struct {
		typed string
		want  policy.Level
	}{{"", policy.Chat}, {hub.ConsentFull, policy.Full}} {
		guest := fmt.Sprint("+1202555016", i)
		u.Messages.Add(sim.Message{From: guest, Text: "hello"})
		u.Eventually("a code", func() bool { return len(u.Texts()) > i })
		words := strings.Fields(u.Texts()[i])
		u.converse("access pair "+words[len(words)-1], askedPassword, gatetest.Password, "[y/N] ", "y", "press Enter: ", c.typed)
		if got := u.levelOf(guest); got != c.want {
			t.Errorf("typing %q gave level %q, want %s", c.typed, got, c.want)
		}
	}
}
