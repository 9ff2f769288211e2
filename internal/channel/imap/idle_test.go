package imap

import (
	"context"
	"time"

	"github.com/whogoes/whogoes/internal/channel"
)

// idling has less time than a poll takes, so only IDLE can pass it.
func idling(f *fixture) {
	c := f.open()
	ctx, stop := context.WithTimeout(f.Context(), poll*2/3)
	woken, ended := make(chan struct{}, 100), make(chan error)
	go func() { ended <- c.Watch(ctx, func() { woken <- struct{}{} }) }()
	defer func() {
		stop()
		<-ended
	}()
	var at channel.Position
	wakes := 0
	next := func() []channel.Change {
		select {
		case <-woken:
			wakes++
		case <-ctx.Done():
			f.Fatalf("not woken after %d wakes", wakes)
		}
		batch := must(c.Changes(ctx, channel.Reader{Position: at}))
		at = batch.Position
		return batch.Changes
	}
	arrival := func() (changes []channel.Change) {
		for len(changes) == 0 {
			changes = next()
		}
		return changes
	}
	next()
	next() // IDLE has begun
	f.receive("first")
	first := arrival()
	if len(first) != 1 || first[0].Message.Author != ann {
		f.Fatalf("got %+v, want Ann's mail", first)
	}

	must(c.Apply(ctx, channel.Archive, []string{first[0].Message.ID}))
	time.Sleep(time.Second) // IMAP's times are whole seconds
	f.receive("second")
	if second := arrival(); len(second) != 1 || !second[0].Message.Time.After(first[0].Message.Time) {
		f.Errorf("got %+v; a moved message is not new", second)
	}
}
