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
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.ctx, cancel)()
	if err := v.awaitPermit(ctx, kindTurnTool, call, card, func(hub.Request) error { return nil }); err != nil {
		return err
	}
	return t.Check(ctx)
}

// awaitPermit files a call, and returns nil only if the owner approves it before ctx ends.
func (v *view) awaitPermit(ctx context.Context, kind string, call ToolCall, card hub.Card, filed func(hub.Request) error) error {
	// The ticket makes each asking a request of its own, which only this process can honour.
	ticket := hub.NewID()
	v.permits.Store(ticket, nil)
	defer v.permits.Delete(ticket)
	r, err := v.file(ctx, proposal{kind: kind, channel: v.spec.ID, payload: permitting{ticket, call}, card: card, why: card.Why, lasts: permitLasts})
	if err != nil {
		return err
	}
	err = filed(r)
	for version := int64(0); err == nil && !r.Status.Ended(); {
		version = v.pause(ctx, version, time.Second)
		var now hub.Request
		if now, err = v.Hub.Request(ctx, r.ID); err == nil {
			r = now
		}
	}
	if err != nil {
		v.finish(context.WithoutCancel(ctx), r, nil, errNobodyWaits)
		return err
	}
	if r.Status != hub.Done {
		return &Unfinished{r}
	}
	return nil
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

func (t *Turn) toolCard(ctx context.Context, v *view, call ToolCall) (hub.Card, error) {
	card, err := callCard(v.agent.Name, "use a tool beyond its level", call, hub.Fact{Name: "Folder", Value: t.spec.Folder})
	if err != nil {
		return card, err
	}
	card.Warnings = []string{"This runs unconfined: it can do all that your account can, and can read all of Messages if the service can."}
	if card.Parties, err = v.parties(ctx, "In", []address.Address{t.chat()}); err != nil || t.spec.Owner {
		return card, err
	}
	guest, err := v.parties(ctx, "For", []address.Address{t.spec.Envelope.Author})
	card.Parties = append(guest, card.Parties...)
	card.Warnings = append(card.Warnings, "Someone else summoned this turn, not you.")
	return card, err
}

// callCard shows every part of the input. The model's own description stands apart.
func callCard(who, does string, call ToolCall, where hub.Fact) (card hub.Card, _ error) {
	if call.Tool == "Bash" {
		does = "run a command"
	}
	card.Title = fmt.Sprintf("Let %s %s, once", who, does)
	card.Facts = []hub.Fact{{Name: "Tool", Value: call.Tool}, where}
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
	return card, nil
}
