package gate

import (
	"fmt"
	"maps"

	"github.com/whogoes/whogoes/internal/channel"
)

// likeness is what stays of a message on IMAP when moving it changes its id.
func likeness(e channel.Envelope) string {
	return fmt.Sprint(e.Time.UnixMilli(), " ", e.Chat, " ", e.FromMe, " ", int(e.Trust))
}

// seenAmong returns the ids that an agent has had. A new id counts if one just
// like it has gone, so that archiving a brief's mail does not bring it back.
func (p briefPosition) seenAmong(listed []channel.Envelope) map[string]bool {
	seen, gone, moved := map[string]bool{}, maps.Clone(p.Like), map[string]int{}
	for _, id := range p.Seen {
		seen[id] = true
	}
	for _, e := range listed {
		delete(gone, e.ID)
	}
	for _, like := range gone {
		moved[like]++
	}
	for _, e := range listed {
		if len(moved) > 0 && !seen[e.ID] && moved[likeness(e)] > 0 {
			seen[e.ID] = true
			moved[likeness(e)]--
		}
	}
	return seen
}
