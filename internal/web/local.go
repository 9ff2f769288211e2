package web

import (
	"context"
	"errors"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/owner"
)

// Local is all that the pages take from a gate on the same machine: its
// settings, Contacts, and who knocked. With no Console they make do with the hub.
type Local struct{ Console *owner.Console }

// channelPatience is how long a part of a page waits for a channel.
const channelPatience = 45 * time.Second

func (l Local) settings() (*config.Config, error) {
	if l.Console == nil {
		return &config.Config{Region: "US"}, nil
	}
	return l.Console.Home.Load()
}

func (l Local) agents(ctx context.Context, by hub.Owner) ([]owner.Agent, error) {
	if l.Console == nil {
		return nil, nil
	}
	all, err := l.Console.Agents(ctx, by, struct{}{})
	return all.Agents, err
}

// names are for display only, so a page does without them if it must.
func (l Local) names(ctx context.Context, by hub.Owner, people []address.Address) map[address.Address]string {
	desk, err := l.desk(by)
	if err != nil {
		return nil
	}
	return desk.Names(ctx, people...)
}

func (l Local) setMe(ctx context.Context, by hub.Owner, me []string) error {
	if l.Console == nil {
		return errNoGate
	}
	_, err := l.Console.Configure(ctx, by, owner.Settings{Me: &me})
	return err
}

var errNoGate = fault.Unsupported.Errorf("only the gate's own pages can do that")

func (l Local) desk(by hub.Owner) (*gate.Desk, error) {
	if l.Console == nil {
		return nil, errNoGate
	}
	return l.Console.Gate.Desk(by)
}

// consult asks the gate's desk about the form's channel.
func consult[T any](v *visit, ask func(*gate.Desk, context.Context, string) ([]T, error)) ([]T, error) {
	desk, err := v.Local.desk(v.owner())
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(v.ctx, channelPatience)
	defer cancel()
	answer, err := ask(desk, ctx, v.form.Get("channel"))
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, fault.Upstream.Errorf("this channel is slow to answer, as a mailbox is the first time; reload in a minute")
	}
	return answer, err
}
