package gate

import (
	"context"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/mask"
)

const (
	maxSearchBytes = 512
	// searchBatch is how many candidates are held at once.
	searchBatch = 32
)

// SearchQuery looks for words in readable conversations.
type SearchQuery struct {
	Words   string `json:"words" jsonschema:"every word must occur, in any case and order"`
	Channel string `json:"channel,omitempty"`
	Sender  string `json:"sender,omitempty" jsonschema:"look in this conversation only"`
	Since   Span   `json:"since,omitempty" jsonschema:"how far back: minutes, or 2h, 3d; by default all history"`
	Limit   int    `json:"limit,omitempty" jsonschema:"100 by default, 500 at most"`
	Before  string `json:"before,omitempty" jsonschema:"a message's id, to get matches before it"`
}

// Found is the messages that match, newest first.
type Found struct {
	Channel   string    `json:"channel"`
	Messages  []Message `json:"messages"`
	Truncated bool      `json:"truncated" jsonschema:"there are earlier matches; pass the last id as before"`
}

// Search matches only released, masked words, so that no result, and no lack of
// one, says anything of the rest.
func (g *Gate) Search(ctx context.Context, caller Caller, q SearchQuery) (Found, error) {
	v, err := g.view(ctx, caller, "search", config.Read, q.Channel)
	if err != nil {
		return Found{}, err
	}
	p, err := v.page(ctx, q.Since, 0, q.Limit, q.Before)
	if err != nil {
		return Found{}, err
	}
	words := strings.Fields(strings.ReplaceAll(searchForm(q.Words), `"`, " "))
	// A channel compares letter for letter, and an apostrophe may be curled there.
	p.Words = strings.Fields(strings.ReplaceAll(strings.Join(words, " "), "'", " "))
	if len(p.Words) == 0 || len(q.Words) > maxSearchBytes {
		return Found{}, fault.Invalid.Errorf("give some words to search for, at most %d bytes", maxSearchBytes)
	}
	if q.Sender != "" {
		if p.Chat, err = v.readable(ctx, q.Sender); err != nil {
			return Found{}, err
		}
	}
	// The words are left out of the trail: they may be a message's own.
	if err := v.record(ctx, p.Chat, hub.Released, ""); err != nil {
		return Found{}, err
	}

	found := Found{Channel: v.spec.ID, Messages: []Message{}}
	var candidates []channel.Envelope
	left := g.roomFor(p.limit)
	sift := func() error {
		messages, err := v.open(ctx, candidates)
		candidates = candidates[:0]
		for _, m := range messages {
			// The channel narrowed by the hidden words, so even a match in the rest could tell of them.
			if m.ownersAlone || !containsAll(m.searchText(), words) {
				continue
			}
			if found.Truncated = !left.take(&m.Message); !found.Truncated {
				found.Messages = append(found.Messages, m.Message)
			}
		}
		return err
	}
	for e, err := range v.ch.Envelopes(ctx, p.Query) {
		if err != nil {
			return Found{}, err
		}
		if !v.set.Judge(e).Released {
			continue
		}
		if candidates = append(candidates, e); len(candidates) == min(searchBatch, p.limit+1-len(found.Messages)) {
			if err := sift(); err != nil {
				return Found{}, err
			}
			if found.Truncated {
				break
			}
		}
	}
	if err := sift(); err != nil {
		return Found{}, err
	}
	return found, nil
}

// searchText leaves out the marks of masking. A channel narrows by the unmasked
// words, so a match in a mark would tell which of its letters the secret has.
func (m *Message) searchText() string {
	text := strings.Join(m.parts(), "\n")
	if m.Masked {
		text = strings.NewReplacer(mask.HiddenCode, "\n", mask.HiddenLink, "\n").Replace(text)
	}
	return searchForm(text)
}

// searchForm gives what reads the same one spelling. A Mac's file names, for one, have their accents apart.
func searchForm(text string) string {
	return address.PlainQuotes(norm.NFC.String(strings.ToLower(text)))
}
