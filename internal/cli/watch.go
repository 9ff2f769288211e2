package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/whogoes/whogoes/internal/api"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
)

const (
	// The wait before connecting again doubles between these.
	firstReconnect = 100 * time.Millisecond
	lastReconnect  = 2 * time.Second
	// lastEvent is how long the event in hand may take once watch is told to stop.
	lastEvent = 2 * time.Second
)

func (s *session) watchCommands() []*cobra.Command {
	var q gate.WatchQuery
	cmd := s.command("watch", "Print each event as it happens, one JSON line each", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		// Catching SIGPIPE makes a closed pipe an ordinary end.
		ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
		defer stop()
		err := s.watch(ctx, q)
		if err == nil || ctx.Err() != nil || errors.Is(err, errPipeClosed) {
			return nil
		}
		// An error is a line like any other, so that its reader can parse it.
		kind := fault.KindOf(err)
		if s.printLine(ctx, gate.WatchEvent{Event: gate.EventError, Error: err.Error(), Code: kind}) != nil {
			fmt.Fprintln(s.stderr, "whogoes:", err)
		}
		if kind == fault.Invalid || kind == fault.Config {
			return exitCode(exitUsage)
		}
		return exitCode(exitFailure)
	}, "watch", "watch --channel imessage --cursor inbox")
	cmd.Flags().StringVar(&q.Channel, "channel", "", "the channel's `id` (default all of this agent's)")
	cmd.Flags().StringVar(&q.Cursor, "cursor", "", "go on from the last event printed under this `name`; a new one starts now")
	return []*cobra.Command{cmd}
}

// watch outlasts a gate that restarts, once it has been reached.
func (s *session) watch(ctx context.Context, q gate.WatchQuery) error {
	client, err := s.agentClient(ctx)
	if err != nil {
		return err
	}
	for wait := firstReconnect; ctx.Err() == nil; wait = min(2*wait, lastReconnect) {
		before := q.After
		if err := s.printEvents(ctx, client, &q); fault.KindOf(err) != fault.Unavailable || q.After == "" {
			return err
		} else if q.After != before {
			wait = firstReconnect
			fmt.Fprintf(s.stderr, "whogoes: %v; watch will catch up when it is back\n", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
	return nil
}

// printEvents prints one connection's events. Each is acknowledged after it is
// printed and before the next is, so a kill repeats at most one.
func (s *session) printEvents(ctx context.Context, client *api.Client, q *gate.WatchQuery) error {
	for e, err := range client.Watch(ctx, *q) {
		if err != nil || ctx.Err() != nil {
			return err
		}
		if err := s.printLine(ctx, e); err != nil {
			return err
		}
		if q.After = e.ID; q.Cursor != "" {
			saving, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*lastEvent)
			_, err := api.Acknowledge.Call(saving, client, gate.Acknowledgement{Cursor: q.Cursor, ID: e.ID})
			if cancel(); err != nil {
				return err
			}
		}
	}
	return nil
}

var errPipeClosed = errors.New("nobody reads the output")

// printLine gives up on a reader that has stalled, once ctx has ended.
func (s *session) printLine(ctx context.Context, e gate.WatchEvent) error {
	printed := make(chan error, 1)
	go func() {
		encoder := json.NewEncoder(s.stdout)
		encoder.SetEscapeHTML(false)
		printed <- encoder.Encode(e)
	}()
	var err error
	select {
	case err = <-printed:
	case <-ctx.Done():
		select {
		case err = <-printed:
		case <-time.After(lastEvent):
			err = errPipeClosed
		}
	}
	if errors.Is(err, syscall.EPIPE) {
		return errPipeClosed
	}
	return err
}
