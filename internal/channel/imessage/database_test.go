package imessage_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/channel/imessage"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/fault"
)

func writeDB(t *testing.T, path, text string) {
	t.Helper()
	db, err := sim.Create(path)
	check(t, err)
	db.Add(sim.Message{From: ann, Text: text, GUID: sim.GUID(text)})
	check(t, db.Close())
}

func TestEachBadDatabaseGetsItsOwnError(t *testing.T) {
	for says, spoil := range map[string]func(t *testing.T, path string){
		"there is no Messages database": func(t *testing.T, path string) { check(t, os.Remove(path)) },
		"not a database file": func(t *testing.T, path string) {
			check(t, os.WriteFile(path, bytes.Repeat([]byte("text "), 1000), 0o600))
		},
		"is a folder": func(t *testing.T, path string) {
			check(t, os.Remove(path))
			check(t, os.Mkdir(path, 0o700))
		},
		"`whogoes channels add archive --type": func(t *testing.T, path string) { check(t, os.Truncate(path, 0)) },
		"is damaged; restore":                  func(t *testing.T, path string) { check(t, os.Truncate(path, 8192)) },
		"not a Messages database": func(t *testing.T, path string) {
			check(t, os.Remove(path))
			db, err := sim.CreateFrom(path, "CREATE TABLE message (body)")
			check(t, err)
			check(t, db.Close())
		},
		"is locked": func(t *testing.T, path string) {
			db, err := sim.Open(path)
			check(t, err)
			db.Exec("PRAGMA locking_mode = exclusive")
			db.Exec("BEGIN EXCLUSIVE")
			t.Cleanup(func() { check(t, db.Close()) })
		},
		"Full Disk Access": func(t *testing.T, path string) {
			if os.Geteuid() <= 0 {
				t.Skip("file modes do not stop this user")
			}
			check(t, os.Chmod(path, 0))
		},
	} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), "chat.db")
			writeDB(t, path, "x")
			spoil(t, path)
			ch := imessage.New(imessage.Options{ID: "archive", DB: path})
			if err := ch.Probe(t.Context()); fault.KindOf(err) != fault.Upstream || !strings.Contains(err.Error(), says) {
				t.Errorf("got %v", err)
			}
			check(t, ch.Close())
		})
	}
}

func TestAReplacedDatabaseIsNoticed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be replaced on Windows")
	}
	path, restored := filepath.Join(t.TempDir(), "chat.db"), filepath.Join(t.TempDir(), "chat.db")
	writeDB(t, path, "before")
	writeDB(t, restored, "after")
	ch := imessage.New(imessage.Options{DB: path})
	read := func(e channel.Envelope) channel.Content {
		contents, err := ch.Contents(t.Context(), []channel.Envelope{e}, notStranger)
		check(t, err)
		return contents[0]
	}
	old, err := ch.Envelope(t.Context(), sim.GUID("before"))
	check(t, err)
	check(t, os.Rename(restored, path))
	fresh, err := ch.Envelope(t.Context(), sim.GUID("after"))
	check(t, err)
	equal(t, read(fresh).Text, "after")
	equal(t, read(old), channel.Content{Unreadable: true}) // not the message that now has its ROWID
	check(t, ch.Close())
}

func TestAttachmentsAreConfinedToTheMessagesFolder(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	m := newMac(t, "")
	folder := filepath.Dir(m.Path())
	outside := filepath.Join(folder, "..", "private")
	check(t, os.WriteFile(outside, []byte("private"), 0o600))
	open := func(f sim.File) (string, error) {
		m.Add(sim.Message{From: ann, Files: []sim.File{f}})
		_, file, err := m.ch.Attachment(t.Context(), m.envelopes(channel.Query{})[0], 0)
		if err != nil {
			return "", err
		}
		defer file.Close()
		data, err := io.ReadAll(file)
		return string(data), err
	}
	data, err := open(sim.File{Name: "../a.png", Data: []byte("pixels")})
	check(t, err)
	equal(t, data, "pixels")

	paths := map[string]fault.Kind{
		"": fault.NotFound, "~/Library/Messages/Attachments/private": fault.NotFound,
		outside: fault.Refused, "~/Library/Messages/../private": fault.Refused, "~/Library/Messages/Attachments": fault.Refused,
		"~/Library/Messages/chat.db": fault.Refused, m.Path() + "-wal": fault.Refused,
	}
	if runtime.GOOS != "windows" {
		check(t, os.Symlink(outside, filepath.Join(folder, "Attachments", "link")))
		paths["~/Library/Messages/Attachments/link"] = fault.Refused
	}
	for path, kind := range paths {
		_, err := open(sim.File{Name: "a", Columns: sim.Columns{"filename": path}})
		if fault.KindOf(err) != kind || strings.Contains(err.Error(), "private") {
			t.Errorf("%s: got %v, want %s", path, err, kind)
		}
	}
}
