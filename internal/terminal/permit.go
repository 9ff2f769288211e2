package terminal

import (
	"context"

	"github.com/whogoes/whogoes/internal/gate"
)

// OpenPrompt is a terminal's permission prompt.
type OpenPrompt struct {
	Session
	gate.Prompt
	Channel string `json:"channel,omitempty"`
}

// Permit puts a prompt to the owner under the terminal's name, and withdraws it when ctx ends.
func (b *Board) Permit(ctx context.Context, caller gate.Caller, a OpenPrompt, tell func(gate.Verdict) error) error {
	if _, err := b.Gate.TerminalAgent(ctx, caller, a.Channel); err != nil {
		return err
	}
	var name string
	if err := b.with(ctx, caller, a.Session, func(t *record) error {
		name = t.Name
		return nil
	}); err != nil {
		return err
	}
	return b.Gate.PermitTerminal(ctx, caller, name, a.Channel, a.Prompt, tell)
}
