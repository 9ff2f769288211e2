package main

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/channel/channeltest/fakemail"
	"github.com/whogoes/whogoes/internal/channel/gmail"
	"github.com/whogoes/whogoes/internal/channel/gmail/gmailtest"
	"github.com/whogoes/whogoes/internal/channel/imap/imaptest"
	"github.com/whogoes/whogoes/internal/channel/outlook"
	"github.com/whogoes/whogoes/internal/channel/outlook/outlooktest"
	"github.com/whogoes/whogoes/internal/mail/mailbox"
)

// latency is added to every call to a provider.
const latency = 50 * time.Millisecond

// provider is a mail service on loopback.
type provider struct {
	// flags add it as a channel.
	flags   []string
	deliver func(raw []byte, at time.Time)
	// takeCalls counts the calls since it was last asked.
	takeCalls func() int
	// quota, if there is one, returns the units spent and the calls refused.
	quota func() (units, refusals int)
}

func oauthFlags(apiURL, tokenURL, refreshToken string) []string {
	return []string{"--api-url", apiURL, "--token-url", tokenURL,
		"--client-id", fakemail.ClientID, "--client-secret", fakemail.ClientSecret, "--refresh-token", refreshToken}
}

func startGmail(tb testing.TB) provider {
	s := gmailtest.New(tb)
	s.SetLatency(latency)
	return provider{
		flags:     oauthFlags(s.URL, s.URL+gmailtest.TokenPath, s.Grant(gmail.Scopes(mailbox.Send)...)),
		deliver:   func(raw []byte, at time.Time) { s.Deliver(raw, at, fakemail.Pass) },
		takeCalls: func() int { return len(s.TakeCalls()) },
		quota:     s.Quota,
	}
}

func startOutlook(tb testing.TB) provider {
	s := outlooktest.New(tb)
	s.SetLatency(latency)
	return provider{
		flags:     oauthFlags(s.URL+outlooktest.APIPath, s.URL+outlooktest.TokenPath, s.Grant(outlook.Scopes(mailbox.Send)...)),
		deliver:   func(raw []byte, at time.Time) { s.Deliver(raw, at, fakemail.Pass) },
		takeCalls: func() int { return len(s.TakeCalls()) },
	}
}

// startIMAP counts every command as a call, logging in too.
func startIMAP(tb testing.TB) provider {
	servers := imaptest.Start(tb)
	account := servers.Account(tb, fakemail.Owner)
	front, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = front.Close() })
	var commands atomic.Int64
	go func() {
		for client, err := front.Accept(); err == nil; client, err = front.Accept() {
			go relayCommands(client, servers.IMAP, &commands)
		}
	}()
	return provider{
		flags: []string{"--imap", front.Addr().String(), "--smtp", servers.SMTP, "--user", fakemail.Owner,
			"--client-secret", imaptest.Password, "--trust", imaptest.AuthservID},
		deliver:   func(raw []byte, at time.Time) { account.Deliver(raw, at, fakemail.Pass) },
		takeCalls: func() int { return int(commands.Swap(0)) },
	}
}

// relayCommands delays and counts a client's commands. A failure reaches the client as a hang-up.
func relayCommands(client net.Conn, address string, commands *atomic.Int64) {
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	go func() { _, _ = io.Copy(client, server) }()
	for lines := bufio.NewReader(client); err == nil; {
		var line []byte
		// The client's tags are T1, T2 and so on. Other lines are the data of a command.
		if line, err = lines.ReadBytes('\n'); isTagged(line) {
			commands.Add(1)
			time.Sleep(latency)
		}
		if err == nil {
			_, err = server.Write(line)
		}
	}
}

func isTagged(line []byte) bool {
	tag, _, spaced := bytes.Cut(line, []byte(" "))
	return spaced && string(bytes.TrimRight(tag, "0123456789")) == "T"
}
