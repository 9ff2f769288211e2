package gate

import (
	"context"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/channel"
)

// habit is how many of a sender's latest messages show how they write.
const habit = 50

// Unverifiable returns those senders whose latest messages all came unverified,
// such as by SMS, so that a plain Allow would release none. It looks only at envelopes.
func (d *Desk) Unverifiable(ctx context.Context, channelID string, senders []address.Address) (map[address.Address]bool, error) {
	v, err := d.view(ctx, channelID)
	if err != nil {
		return nil, err
	}
	found := map[address.Address]bool{}
	for _, sender := range senders {
		seen := 0
		for e, err := range v.ch.Envelopes(ctx, channel.Query{Chat: sender, Incoming: true}) {
			if err != nil {
				return nil, err
			}
			found[sender] = e.Trust != channel.Verified
			if seen++; seen == habit || !found[sender] {
				break
			}
		}
	}
	return found, nil
}
