package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/backup"
	"github.com/whogoes/whogoes/internal/gatetest"
)

func TestABackupRestoresTheGateButRunsNothingAgain(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.AddMailbox("gmail")
	u.owner("allow", "+12025550100", "--label", "Ann", "--channel", "imessage")
	send := []string{"send", "+12025550142", "--channel", "imessage", "--text", "a draft in waiting", "--key", "k"}
	held := u.run(3, send...).request()

	u.run(1, "backup", "saved").has("password")
	u.owner("backup", "saved")
	u.run(2, "backup", "saved", "--password-stdin").has("new file")
	u.owner("approve", held)
	u.run(1, "restore", "saved", "--password-stdin").has("move that folder aside")

	sealed, err := os.ReadFile(filepath.Join(u.Dir, "saved"))
	if err != nil {
		t.Fatal(err)
	}
	files, err := backup.Unseal(bytes.NewReader(sealed), gatetest.Password)
	if err != nil || bytes.Contains(sealed, []byte("config.json")) || bytes.Contains(files["hub.db"], []byte("a draft in waiting")) {
		t.Errorf("the backup is not encrypted, or holds a draft: %v", err)
	}

	if err := os.Rename(u.Home.Dir, u.Home.Dir+".old"); err != nil {
		t.Fatal(err)
	}
	wrong := u.Command("restore", "saved", "--password-stdin")
	wrong.Stdin = strings.NewReader("another password\n")
	if out, err := wrong.Output(); err == nil || !bytes.Contains(out, []byte("does not open the backup")) {
		t.Errorf("with a wrong password: %v: %s", err, out)
	}
	u.run(2, "restore", u.file("cut", string(sealed[:len(sealed)-1])), "--password-stdin").has("cut short")
	u.owner("restore", "saved")

	u.run(1, "check", "+12025550100", "--channel", "imessage").has("paused")
	u.owner("resume")
	u.run(0, "check", "+12025550100", "--channel", "imessage").has(`"approved"`, "Ann")
	u.run(0, "list-new", "--channel", "gmail")
	u.run(1, send...).has(`"unknown"`)
	if sends := u.Sends(); len(sends) != 1 {
		t.Errorf("sent %d times", len(sends))
	}
}
