package mcp_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/channel/imessage/sim"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/mcp"
	"github.com/whogoes/whogoes/internal/mcp/mcptest"
)

func TestAttachmentsComeAsWhatTheyAre(t *testing.T) {
	g := inbox(t)
	png, pdf := []byte("\x89PNG\r\n\x1a\n...."), []byte("%PDF-1.7\x00")
	row := g.Messages.Add(sim.Message{From: ann, Files: []sim.File{
		{Name: "a.png", Type: "image/png", Data: png}, {Name: "b.txt", Type: "text/plain", Data: []byte("Soup")},
		{Name: "c.png", Type: "image/png", Data: pdf}, {Name: "d.mov", Data: make([]byte, mcp.MaxInline+1)},
	}})
	hidden := g.Messages.Add(sim.Message{From: stranger, Files: []sim.File{{Name: "e.png", Data: png}}})
	s := mcptest.InProcess(t, g.Agent)
	get := func(n string) sdk.Content { return s.Call("attachment", args{"id": row.GUID + n}).Content[1] }
	if image := get("/1").(*sdk.ImageContent); image.MIMEType != "image/png" || !bytes.Equal(image.Data, png) {
		t.Errorf("the picture is %+v", image)
	}
	if text := get("/2").(*sdk.EmbeddedResource).Resource; text.Text != "Soup" {
		t.Errorf("the text is %+v", text)
	}
	if other := get("/3").(*sdk.EmbeddedResource).Resource; other.MIMEType != "application/pdf" || !bytes.Equal(other.Blob, pdf) {
		t.Errorf("the false picture is %+v", other)
	}
	expect(t, s, "attachment", args{"id": row.GUID + "/4"}, true, "up to 5 MB")
	expect(t, s, "attachment", args{"id": hidden.GUID + "/1"}, true, "not_found")
}

func sendFile(file args) args { return args{"recipient": stranger, "files": []args{file}} }

// expectHeld checks that a send waits with exactly this file.
func expectHeld(t *testing.T, g *gatetest.Gate, s *mcptest.Session, file args, name string, data []byte) {
	t.Helper()
	held := decode[api.Problem](t, expect(t, s, "send", sendFile(file), true, "NOT DONE"))
	if held.Request == nil {
		return
	}
	r, err := g.Account.Request(t.Context(), held.Request.ID)
	check(t, err)
	payload, err := os.ReadFile(g.Home.Path("outbox", r.PayloadRef, "payload.json"))
	check(t, err)
	if !bytes.Contains(payload, []byte(name)) || !bytes.Contains(payload, fmt.Appendf(nil, "%x", sha256.Sum256(data))) {
		t.Errorf("%s is held as %s", name, payload)
	}
}

func TestOverHTTPFilesComeOnlyInline(t *testing.T) {
	g := inbox(t)
	s := mcptest.HTTP(t, g.Serve(), g.AddAgent("bot"))
	largest := bytes.Repeat([]byte{0xfe}, mcp.MaxInline)
	expectHeld(t, g, s, args{"name": "a.bin", "base64": base64.StdEncoding.EncodeToString(largest)}, "a.bin", largest)
	expectHeld(t, g, s, args{"name": "b.txt", "text": "Café"}, "b.txt", []byte("Café"))
	expect(t, s, "send", sendFile(args{"name": "c", "text": strings.Repeat("x", mcp.MaxInline+1)}), true, "at most 5 MB")
	expect(t, s, "send", sendFile(args{"name": "c", "base64": "not base64"}), true, "illegal base64")
	expect(t, s, "send", sendFile(args{"name": "c"}), true, "exactly one")
	expect(t, s, "send", sendFile(args{"path": g.Messages.Path()}), true, "opens no path")
	if validate(t, s.List()["send"].InputSchema, sendFile(args{"path": "/a"})) == nil {
		t.Error("the schema offers a path")
	}
}

func TestOnStdioAPathCannotReachWhatTheGateGuards(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("links take a privilege")
	}
	g := inbox(t)
	in := func(path string) string { return filepath.Join(g.Dir, path) }
	for _, path := range []string{"plain.txt", "state-notes/plain.txt", "Library/Messages/Attachments/ab/photo.jpg", "AddressBook/Sources/a/cards"} {
		check(t, os.MkdirAll(filepath.Dir(in(path)), 0o700))
		check(t, os.WriteFile(in(path), []byte(path), 0o600))
	}
	check(t, os.Symlink(g.Home.ConfigPath(), in("link")))
	check(t, os.Symlink(in("Library/Messages/Attachments/ab"), in("folder")))
	check(t, os.Link(g.Home.ConfigPath(), in("hard")))
	s := mcptest.Stdio(t, g.Command("mcp"))

	expectHeld(t, g, s, args{"path": in("plain.txt")}, "plain.txt", []byte("plain.txt"))
	expectHeld(t, g, s, args{"path": in("state-notes/plain.txt"), "name": "notes.txt"}, "notes.txt", []byte("state-notes/plain.txt"))
	for _, path := range []string{
		"state/config.json", "state-notes/../state/hub.db", "chat.db", "Library/Messages/Attachments/ab/photo.jpg", "Library/Messages/absent",
		"AddressBook/Sources/a/cards", "link", "folder/photo.jpg", "folder/absent", "hard",
	} {
		expect(t, s, "send", sendFile(args{"path": g.Dir + "/" + path}), true, "cannot be attached")
	}
	expect(t, s, "send", sendFile(args{"path": "plain.txt"}), true, "not an absolute path")
	expect(t, s, "send", sendFile(args{"path": g.Dir}), true, "not a file")
}
