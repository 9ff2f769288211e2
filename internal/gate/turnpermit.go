package gate

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
)

const (
	kindTurnTool = "tag tool"
	// permitLasts is as long as any turn.
	permitLasts = 10 * time.Minute
	// maxToolInput is as much as an owner can be expected to read.
	maxToolInput = 20_000
	// maxPermits keeps one turn from wearing the owner down.
	maxPermits = 20
)

// ToolCall is a call that a turn's level does not cover.
type ToolCall struct {
	Tool  string                     `json:"tool_name"`
	Input map[string]json.RawMessage `json:"input"`
}

// Permit puts one call to the owner, and returns nil only if they approve it
// while the turn waits. No answer outlasts the call.
func (t *Turn) Permit(ctx context.Context, call ToolCall) error {
	v, err := t.view(ctx, kindTurnTool)
	if err != nil {
		return err
	}
	if t.asked.Add(1) > maxPermits {
		return fault.Throttled.Errorf("a turn may ask the owner %d times; answer with what you have", maxPermits)
	}
	card, err := t.toolCard(ctx, v, call)
	if err != nil {
		return err
	}
	// The ticket makes each asking a request of its own, which only this process can honour.
	ticket := hub.NewID()
	t.gate.permits.Store(ticket, nil)
	defer t.gate.permits.Delete(ticket)
	r, err := v.file(ctx, proposal{kind: kindTurnTool, channel: v.spec.ID, payload: permitting{ticket, call}, card: card, why: card.Why, lasts: permitLasts})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.ctx, cancel)()
	for version := int64(0); ; version = t.gate.pause(ctx, version, time.Second) {
		now, err := t.gate.Hub.Request(ctx, r.ID)
		if err != nil {
			t.gate.finish(context.WithoutCancel(ctx), r, nil, errNobodyWaits)
			return err
		}
		if r = now; r.Status.Ended() {
			break
		}
	}
	if r.Status != hub.Done {
		return &Unfinished{r}
	}
	return t.Check(ctx)
}

type permitting struct {
	Ticket string   `json:"ticket"`
	Call   ToolCall `json:"call"`
}

var errNobodyWaits = fault.Refused.Errorf("the turn that asked has ended, so nothing was run")

// runPermit only confirms that the turn still waits: its runtime makes the call.
func (g *Gate) runPermit(_ context.Context, _ hub.Request, p permitting) (struct{}, error) {
	if _, waits := g.permits.Load(p.Ticket); !waits {
		return struct{}{}, errNobodyWaits
	}
	return struct{}{}, nil
}

// toolCard shows every part of the input. The model's own description stands apart.
func (t *Turn) toolCard(ctx context.Context, v *view, call ToolCall) (card hub.Card, err error) {
	card.Title = fmt.Sprintf("Let %s use a tool beyond its level, once", v.agent.Name)
	if call.Tool == "Bash" {
		card.Title = fmt.Sprintf("Let %s run a command, once", v.agent.Name)
	}
	card.Warnings = []string{"This runs unconfined: it can do all that your account can, and can read all of Messages if the service can."}
	card.Facts = []hub.Fact{{Name: "Tool", Value: call.Tool}, {Name: "Folder", Value: t.spec.Folder}}
	size := len(call.Tool)
	for _, name := range slices.Sorted(maps.Keys(call.Input)) {
		var value string
		if json.Unmarshal(call.Input[name], &value) != nil {
			value = string(call.Input[name])
		}
		if size += len(name) + len(value); size > maxToolInput {
			return card, fault.TooLarge.Errorf("this call is over %d bytes, which is too much to put to the owner; make it shorter", maxToolInput)
		}
		if name == "description" && utf8.RuneCountInString(value) <= maxWhy {
			card.Why = value
		} else {
			card.Facts = append(card.Facts, hub.Fact{Name: name, Value: value})
		}
	}
	if card.Parties, err = v.parties(ctx, "In", []address.Address{t.chat()}); err != nil || t.spec.Owner {
		return card, err
	}
	guest, err := v.parties(ctx, "For", []address.Address{t.spec.Envelope.Author})
	card.Parties = append(guest, card.Parties...)
	card.Warnings = append(card.Warnings, "Someone else summoned this turn, not you.")
	return card, err
}
