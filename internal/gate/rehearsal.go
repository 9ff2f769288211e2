package gate

import (
	"context"
	"time"

	"github.com/whogoes/whogoes/internal/hub"
)

const kindTest = "test"

// Rehearse files a request that does nothing, and tells the owner as for any other.
func (g *Gate) Rehearse(ctx context.Context) (RequestLink, error) {
	c, err := g.admit(ctx, LocalCaller(), kindTest, "")
	if err != nil {
		return RequestLink{}, err
	}
	card := hub.Card{Title: "Try a request", Draft: hub.Draft{Facts: []hub.Fact{{Name: "What it does", Value: "Nothing. It shows that requests reach you."}}}}
	r, err := c.file(ctx, proposal{kind: kindTest, payload: struct{}{}, card: card, lasts: 15 * time.Minute})
	if err != nil {
		return RequestLink{}, err
	}
	g.Settle(ctx)
	return linkTo(r), nil
}
