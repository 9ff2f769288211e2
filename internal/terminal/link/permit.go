package link

import (
	"context"

	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/terminal"
)

// Permit waits for the owner's decision on a permission prompt. With an error, there is none.
func (l *Link) Permit(ctx context.Context, p gate.Prompt) (allowed bool, _ error) {
	client, err := l.attached(ctx)
	if err != nil {
		return false, err
	}
	return client.TerminalPermit(ctx, terminal.OpenPrompt{Session: l.hello.Session, Prompt: p})
}
