package mcp

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/terminal"
	"github.com/whogoes/whogoes/internal/terminal/codex"
	"github.com/whogoes/whogoes/internal/terminal/link"
)

const queueTime = 45 * time.Second

// metaKey holds a call's _meta in its context.
type metaKey struct{}

type listening struct {
	Terminal string `json:"terminal" jsonschema:"this terminal's name"`
	Next     string `json:"next"`
}

// listen is a tool because Codex names its thread to a server only in a call.
func (t *Terminal) listen(ctx context.Context, _ struct{}) (listening, error) {
	meta, _ := ctx.Value(metaKey{}).(sdk.Meta)
	turn, _ := meta["x-codex-turn-metadata"].(map[string]any)
	thread, _ := turn["thread_id"].(string)
	if thread == "" {
		return listening{}, fault.Unsupported.Errorf("this client named no Codex thread; upgrade Codex, or for another client run `whogoes mcp` without --terminal codex")
	}
	if _, err := exec.LookPath("codex"); err != nil {
		return listening{}, fault.Config.Errorf("texts are delivered by `codex queue`, and codex is not on PATH; add it, and start Codex again")
	}
	t.mu.Lock()
	t.thread = thread
	a := t.attach(t.queue)
	t.mu.Unlock()
	answer, err := a.Access(ctx, terminal.Order{})
	return listening{answer.Status.Terminal.Name, "Tell the owner this name, and end your turn. Each text will come as a turn of its own."}, err
}

func (t *Terminal) queue(ctx context.Context, l *link.Link, e link.Event) {
	t.mu.Lock()
	thread := codex.Thread{Socket: os.Getenv(codex.SocketVariable), ID: t.thread}
	t.mu.Unlock()
	if e.Event.Event == terminal.Interrupt {
		if thread.Socket == "" {
			t.tellOwner(ctx, l, "This Codex cannot be interrupted by text, as one from a plain `whogoes terminal codex` can. If it is at work, press Esc in its window.")
		} else if err := thread.Interrupt(ctx); err != nil {
			t.tellOwner(ctx, l, fmt.Sprintf("Codex was not interrupted: %v. If it is at work, press Esc in its window.", err))
		}
	}
	if e.Message == nil || t.serving.Err() != nil {
		return
	}
	if err := giveToCodex(ctx, thread, strings.ReplaceAll(e.Prompt, "\x00", "")); err != nil {
		// Once the owner knows, it must not keep one of the terminal's places for ever.
		if !t.tellOwner(ctx, l, fmt.Sprintf("The message of %s may not have reached Codex: %v.", e.Message.Date, err)) {
			return
		}
	}
	t.warn("cannot acknowledge a message", l.Acknowledge(ctx, e.Message.ID))
}

func giveToCodex(ctx context.Context, thread codex.Thread, text string) error {
	if thread.Socket != "" {
		if tried, err := thread.Wake(ctx, text); tried {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, queueTime)
	defer cancel()
	cmd := exec.CommandContext(ctx, "codex", "queue", "--thread="+thread.ID, "--message="+text)
	cmd.WaitDelay = time.Second
	// What it prints may quote the message, so that is not logged.
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("`codex queue` failed (%w)", err)
	}
	return nil
}
