package gate

import (
	"context"
	"maps"
	"slices"

	"github.com/whogoes/whogoes/internal/config"
)

// Listing is how far a channel has come in fetching envelopes.
type Listing struct {
	Channel string `json:"channel"`
	Done    int    `json:"done"`
	Total   int    `json:"total" jsonschema:"how many are known of so far"`
}

// Progress is the listings under way.
type Progress struct {
	Listings []Listing `json:"listings"`
}

// Report hears from a channel that is fetching envelopes. A total of 0 is the end.
func (g *Gate) Report(channelID string, done, total int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if remember(&g.progress, channelID, Listing{channelID, done, total}); total == 0 {
		delete(g.progress, channelID)
	}
}

// Progress lets a caller who waits for a first listing show how far it has come.
func (g *Gate) Progress(ctx context.Context, caller Caller, _ struct{}) (Progress, error) {
	c, err := g.identify(caller, "progress")
	if err != nil {
		return Progress{}, err
	}
	if err := c.need(ctx, config.Read); err != nil {
		return Progress{}, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	all := Progress{[]Listing{}}
	for _, id := range slices.Sorted(maps.Keys(g.progress)) {
		if c.agent.Reaches(id) {
			all.Listings = append(all.Listings, g.progress[id])
		}
	}
	return all, nil
}
