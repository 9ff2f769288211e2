package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/api"
)

// progressEvery is long enough that a quick command never asks.
const progressEvery = 400 * time.Millisecond

// listsMailboxes reports whether a call may have to wait for a first listing.
func listsMailboxes(r api.Route) bool {
	return slices.Contains([]string{api.ListNew.Path, api.Brief.Path, api.Chats.Path, api.Ask.Path}, r.Path)
}

// showProgress keeps one line on a terminal up to date, until stop erases it.
func showProgress(ctx context.Context, client *api.Client, terminal io.Writer) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	erased := make(chan struct{})
	go func() {
		defer close(erased)
		var shown string
		show := func(line string) {
			if line != shown {
				// Spaces, since not every terminal knows the code that clears a line.
				fmt.Fprintf(terminal, "\r%*s\r%s", len(shown), "", line)
				shown = line
			}
		}
		defer show("")
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(progressEvery):
			}
			progress, err := api.Progress.Call(ctx, client, struct{}{})
			if err != nil {
				return // the command's own call says what is wrong
			}
			var parts []string
			for _, l := range progress.Listings {
				part := fmt.Sprintf("Listing %+q: %d", l.Channel, l.Done)
				if l.Total > l.Done {
					part += fmt.Sprintf(" of %d", l.Total)
				}
				parts = append(parts, part+" messages...")
			}
			show(strings.Join(parts, " "))
		}
	}()
	return func() {
		cancel()
		<-erased
	}
}
