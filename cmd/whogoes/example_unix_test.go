//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/testenv"
)

// exampleBlocks returns the code blocks of a section of a page in docs.
func exampleBlocks(t *testing.T, page, heading string) (blocks []string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", page))
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(text), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for i, part := range strings.Split(section, "```") {
		if _, block, _ := strings.Cut(part, "\n"); i%2 == 1 {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

// argumentsOf returns those that a shell would give the whogoes command in a block.
func argumentsOf(t *testing.T, block string) []string {
	t.Helper()
	_, command, _ := strings.Cut(block, "whogoes ")
	out, err := exec.Command("/bin/sh", "-c", `printf '%s\n' `+command).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestTheManualsProgramPaysABill(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "curl")
	blocks := exampleBlocks(t, "capabilities.md", "A program of your own")
	if len(blocks) != 4 {
		t.Fatalf("%d blocks, want the program, its schema, adding it and asking for it", len(blocks))
	}
	bills := make(chan string, 3)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		bill, _ := io.ReadAll(r.Body)
		if bills <- r.URL.Path + " " + string(bill); len(bills) > 1 {
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, `{"receipt":"r1"}`)
	}))
	defer hook.Close()

	u := newUser(t)
	u.file("pay-bill", blocks[0])
	u.file("pay-bill.json", blocks[1])
	u.file("bills-url.txt", hook.URL+"/hook-key\n")
	u.owner(argumentsOf(t, blocks[2])...).has(`"ready": true`)
	propose := argumentsOf(t, blocks[3])
	u.owner("approve", u.run(3, propose...).request(), "--always", "--total", "100").has(`"receipt": "r1"`)
	u.run(1, propose...).has(`"status": "unknown"`)
	if got, want := <-bills, `/hook-key {"amount":41.20,"payee":"water"}`+"\n"; got != want {
		t.Errorf("the hook got %q, want %q", got, want)
	}

	hook.Close()
	u.run(1, "approve", u.run(3, propose...).request(), "--password-stdin").has(`"status": "failed"`).lacks("hook-key")
	u.run(0, "grants").has(`"spent": "82.4"`)
}
