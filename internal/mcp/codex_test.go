//go:build unix

package mcp_test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheOwnerHearsOfAFailingCodexQueue(t *testing.T) {
	g := inbox(t)
	g.AllowTerminals()
	g.Serve()
	bin := t.TempDir()
	check(t, os.WriteFile(filepath.Join(bin, "codex"), []byte("#!/bin/sh\necho \"$@\" >&2\nexit 7\n"), 0o700))
	cmd := g.Command("mcp", "--terminal", "codex")
	cmd.Env, cmd.Stderr = append(cmd.Env, "PATH="+bin), t.Output()
	in, err := cmd.StdinPipe()
	check(t, err)
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	answers := bufio.NewScanner(out)
	for id, call := range []string{
		`"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"0"}}`,
		`"tools/call","params":{"name":"imessage_listen","arguments":{},"_meta":{"x-codex-turn-metadata":{"thread_id":"t1"}}}`,
	} {
		_, err := fmt.Fprintf(in, `{"jsonrpc":"2.0","id":%d,"method":%s}`+"\n", id+1, call)
		if check(t, err); !answers.Scan() || strings.Contains(answers.Text(), "rror") {
			t.Fatalf("got %s", answers.Text())
		}
	}

	row := g.Note("the secret plan")
	g.Told("`codex queue` failed (exit status 7)")
	g.Eventually("the message to stop waiting", func() bool {
		raw, err := os.ReadFile(g.Home.Path("terminals.json"))
		return err == nil && strings.Contains(string(raw), row.GUID) && !strings.Contains(string(raw), `"waiting"`)
	})
	if told := strings.Join(g.Texts(), ""); strings.Contains(told, "secret plan") {
		t.Errorf("what Codex printed was passed on: %s", told)
	}
}
