package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
)

const kindTerminalTool = "terminal tool"

// Prompt is a permission prompt that is open in a terminal, as Claude Code relays it.
type Prompt struct {
	Tool    string `json:"tool_name"`
	Preview string `json:"input_preview" jsonschema:"the tool's input, as a JSON object in a string"`
}

// Verdict is what is known of a relayed prompt.
type Verdict struct {
	Status  hub.Status   `json:"status" jsonschema:"pending, and then done if the owner allows the call, or denied"`
	Request *RequestLink `json:"request,omitempty"`
}

// PermitTerminal puts a terminal's prompt to the owner, for as long as ctx lasts.
// It tells of the request, and then of the owner's decision; any other end is an error.
func (g *Gate) PermitTerminal(ctx context.Context, caller Caller, name, channelID string, p Prompt, tell func(Verdict) error) error {
	v, err := g.view(ctx, caller, kindTerminalTool, config.Terminal, channelID)
	if err != nil {
		return err
	}
	call := ToolCall{Tool: p.Tool}
	// These stand where Claude Code has left something out, which the owner would approve unseen.
	gaps := []string{"code points elided", "[REDACTED]", "(value unserializable)"}
	if p.Tool == "" || json.Unmarshal([]byte(p.Preview), &call.Input) != nil || call.Input == nil ||
		slices.ContainsFunc(gaps, func(gap string) bool { return strings.Contains(p.Preview, gap) }) {
		return fault.Invalid.Errorf("the call cannot be shown in full, so it can be answered only at the keyboard")
	}
	card, err := callCard("@"+name, "use a tool", call, hub.Fact{Name: "Terminal", Value: "@" + name})
	if err != nil {
		return err
	}
	card.Warnings = []string{"It can do all that this terminal can. Claude Code shows each run of spaces and line breaks as one space, so what looks like one command may be several."}
	err = v.awaitPermit(ctx, kindTerminalTool, call, card, func(r hub.Request) error { return tell(Verdict{hub.Pending, new(linkTo(r))}) })
	if ended, ok := errors.AsType[*Unfinished](err); ok && ended.Request.Status == hub.Denied {
		return tell(Verdict{Status: hub.Denied})
	}
	if err == nil {
		// A pause or a revocation may have come meanwhile.
		_, err = g.view(ctx, caller, kindTerminalTool, config.Terminal, channelID)
	}
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return tell(Verdict{Status: hub.Done})
}
