package demo_test

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/whogoes/whogoes/internal/demo"
	"github.com/whogoes/whogoes/internal/gatetest"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/web/visitor"
)

func TestMain(m *testing.M) { gatetest.Main(m) }

func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestOnceTellsTheStoryAndLeavesNothing(t *testing.T) {
	g, scratch := gatetest.New(t), t.TempDir()
	var out bytes.Buffer
	cmd := g.Command("demo", "--once")
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, "TMPDIR="+scratch), &out, t.Output()
	if err := cmd.Run(); err != nil {
		t.Fatal(err, out.String())
	}
	rest := out.String()
	for _, scene := range []string{"1 withheld", "refused", "pending", "done", "tap is leaking again", "[code hidden]", "nothing is sent yet", "done"} {
		var found bool
		if _, rest, found = strings.Cut(rest, scene); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", scene, &out)
		}
	}
	for _, secret := range []string{"previous instructions", "482913"} {
		if strings.Contains(out.String(), secret) {
			t.Errorf("the agent saw %q", secret)
		}
	}
	wantEmpty(t, scratch)
	if entries, err := g.Account.Audit(t.Context(), hub.AuditQuery{Limit: 1}); err != nil || len(entries) > 0 {
		t.Errorf("the user's own gate was used: %v, %v", entries, err)
	}
}

func TestTheOwnerMaySayNo(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	reader, writer := io.Pipe()
	go func() {
		writer.CloseWithError(demo.Run(ctx, demo.Options{Out: writer, Log: slog.New(slog.DiscardHandler)}))
	}()
	var browser visitor.Visitor
	var told strings.Builder
	lines := bufio.NewScanner(reader)
	for lines.Scan() {
		var err error
		line := strings.TrimSpace(lines.Text())
		told.WriteString(line + "\n")
		if base, _, isPairing := strings.Cut(line, "/pair#"); isPairing {
			browser.Base = base
			if err = browser.Pair(ctx, line); err == nil {
				_, err = browser.Tap(ctx, "/", "Block")
			}
		} else if strings.Contains(line, "/decide?") {
			_, err = browser.Tap(ctx, line, "Deny")
		} else if strings.Contains(line, "Ctrl-C") {
			interrupt()
		}
		if err != nil {
			t.Error(err)
			interrupt()
		}
	}
	if lines.Err() != nil || strings.Count(told.String(), "\ndenied\n") != 2 || strings.Contains(told.String(), "leaking again") {
		t.Errorf("%v after:\n%s", lines.Err(), &told)
	}
	wantEmpty(t, scratch)
}
