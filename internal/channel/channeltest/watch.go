package channeltest

import (
	"context"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/channel"
)

// changes watches until the first wake, and returns the texts of all that arrived
// after a position, each with the position after it, and last the final position.
func (a *account) changes(from channel.Position) (texts []string, after []channel.Position) {
	a.Helper()
	watcher := a.channel.(channel.Watcher)
	ctx, stop := context.WithCancel(a.Context())
	defer stop()
	a.must(watcher.Watch(ctx, stop))
	for more := true; more; {
		batch, err := watcher.Changes(a.Context(), channel.Reader{Position: from, Released: releaseAll})
		a.must(err)
		for _, c := range batch.Changes {
			if c.Kind != channel.Arrived {
				a.Fatalf("got %+v, want only arrivals", c)
			}
			texts, after = append(texts, strings.TrimSpace(a.read(c.Message)[0].Text)), append(after, c.Position)
		}
		from, more = batch.Position, batch.More
	}
	return texts, append(after, from)
}

func watching(a *account) {
	expect := func(from channel.Position, want ...string) []channel.Position {
		a.Helper()
		got, after := a.changes(from)
		if !slices.Equal(got, want) {
			a.Fatalf("got %q, want %q", got, want)
		}
		return after
	}
	a.converse()
	start := expect("")[0]
	a.Add(Message{Peer: ann, Time: a.ago(2), Text: "one"})
	a.Add(Message{Peer: bob, Time: a.ago(600), Text: "imported"})
	a.Add(Message{Peer: ann, Time: a.ago(1), Text: "two", FromMe: true})
	after := expect(start, "one", "two")
	expect(after[2])

	a.Add(Message{Peer: bob, Time: a.ago(3), Text: "delayed"})
	a.reopen()
	expect(after[0], "two", "delayed")
	expect(after[2], "delayed")
}
