// Package imaptest starts a real Dovecot and a real Mailpit on loopback, and
// plays the rest of a mail provider: it delivers mail, and reports what was sent.
package imaptest

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/whogoes/whogoes/internal/testenv"
)

const (
	// Password lets any user in.
	Password = "test-app-password"
	// AuthservID signs the verdicts of Deliver. It is the value for a channel's Trust.
	AuthservID = "mx.example.com"
)

// The folders of every account. Only its special use gives Sent away.
const (
	Inbox  = "INBOX"
	Sent   = "Gesendet"
	Drafts = "Drafts"
	Junk   = "Junk"
	Trash  = "Trash"
)

// Servers is a provider that runs until the test ends.
type Servers struct {
	// IMAP and SMTP are HOST:PORT.
	IMAP, SMTP string
	api        string
}

// Start starts both servers. Settings are added to Dovecot's configuration.
func Start(tb testing.TB, settings ...string) *Servers {
	tb.Helper()
	dovecot, mailpit := testenv.Program(tb, "dovecot", "/usr/sbin/dovecot"), testenv.Tool(tb, "bin/mailpit")
	// Not tb.TempDir: a socket's path must be short, and Dovecot's other users must reach it.
	dir, err := os.MkdirTemp("", "imaptest")
	testenv.Check(tb, err)
	tb.Cleanup(func() { testenv.Check(tb, os.RemoveAll(dir)) })
	testenv.Check(tb, os.Chmod(dir, 0o755))
	testenv.Check(tb, os.Mkdir(filepath.Join(dir, "mail"), 0o700))
	testenv.Check(tb, os.Chmod(filepath.Join(dir, "mail"), 0o777))

	free := freeAddresses(tb, 3)
	s := &Servers{IMAP: free[0], SMTP: free[1], api: free[2]}
	config := filepath.Join(dir, "dovecot.conf")
	testenv.Check(tb, os.WriteFile(config, []byte(dovecotConfig(tb, dir, s.IMAP)+strings.Join(settings, "\n")+"\n"), 0o644))
	awaitDovecot := run(tb, dovecot, "-F", "-c", config)
	awaitMailpit := run(tb, mailpit, "--smtp", s.SMTP, "--listen", s.api, "--database", filepath.Join(dir, "mailpit.db"), "--quiet",
		"--disable-version-check", "--smtp-disable-rdns", "--smtp-auth-accept-any", "--smtp-auth-allow-insecure")
	awaitDovecot(s.IMAP)
	awaitMailpit(s.SMTP)
	awaitMailpit(s.api)
	return s
}

func freeAddresses(tb testing.TB, n int) []string {
	var free []string
	for range n {
		free = append(free, fmt.Sprint("127.0.0.1:", testenv.FreePort(tb)))
	}
	return free
}

// run starts a server, and returns a function that waits for it to listen.
func run(tb testing.TB, program string, args ...string) (await func(address string)) {
	var output bytes.Buffer
	cmd := exec.CommandContext(tb.Context(), program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{}, &output, &output
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 5 * time.Second
	testenv.Check(tb, cmd.Start())
	var exit error
	ended := make(chan struct{})
	go func() {
		exit = cmd.Wait()
		close(ended)
	}()
	tb.Cleanup(func() { <-ended })
	return func(address string) {
		for deadline := time.After(30 * time.Second); ; {
			if conn, err := net.Dial("tcp", address); err == nil {
				testenv.Check(tb, conn.Close())
				return
			}
			select {
			case <-ended:
				tb.Fatalf("%s ended: %v\n%s", program, exit, &output)
			case <-deadline:
				tb.Fatalf("%s does not listen on %s", program, address)
			case <-time.After(10 * time.Millisecond):
			}
		}
	}
}

// dovecotConfig is in the syntax of Dovecot 2.3.
func dovecotConfig(tb testing.TB, dir, address string) string {
	owner, err := user.Current()
	testenv.Check(tb, err)
	users := ""
	if owner.Uid == "0" { // Dovecot will not keep mail as root
		owner, err = user.Lookup("nobody")
		testenv.Check(tb, err)
	} else {
		group, err := user.LookupGroupId(owner.Gid)
		testenv.Check(tb, err)
		users = fmt.Sprintf("default_internal_user = %s\ndefault_login_user = %[1]s\ndefault_internal_group = %s\n", owner.Username, group.Name)
	}
	_, port, err := net.SplitHostPort(address)
	testenv.Check(tb, err)
	return users + strings.NewReplacer("DIR", dir, "PORT", port, "UID", owner.Uid, "GID", owner.Gid, "PASSWORD", Password).Replace(`
base_dir = DIR/run
state_dir = DIR/state
log_path = DIR/log
protocols = imap
listen = 127.0.0.1
ssl = no
disable_plaintext_auth = no
auth_failure_delay = 0
first_valid_uid = 1
mail_location = maildir:~/Maildir
mail_fsync = never
mail_max_userip_connections = 100
passdb {
  driver = static
  args = password=PASSWORD nodelay=y
}
userdb {
  driver = static
  args = uid=UID gid=GID home=DIR/mail/%u
}
service anvil {
  chroot =
  unix_listener anvil-auth-penalty {
    mode = 0
  }
}
service imap-login {
  chroot =
  inet_listener imap {
    port = PORT
  }
  inet_listener imaps {
    port = 0
  }
}
namespace inbox {
  inbox = yes
  mailbox `+Sent+` {
    special_use = \Sent
    auto = create
  }
  mailbox `+Drafts+` {
    special_use = \Drafts
    auto = create
  }
  mailbox `+Junk+` {
    auto = create
  }
  mailbox `+Trash+` {
    special_use = \Trash
    auto = create
  }
}
`)
}
