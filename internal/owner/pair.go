package owner

import (
	"context"
	"time"

	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
)

// Pairing is a link that signs one browser in.
type Pairing struct {
	OK        bool      `json:"ok"`
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
	// PhoneCanOpen is false if the link means something only on this machine.
	PhoneCanOpen bool `json:"phone_can_open"`
	// OnHub means that it leads to a hub on a server, whether or not the gate runs.
	OnHub bool `json:"on_hub,omitempty"`
}

// Pair makes a pairing link, for the password.
func (c *Console) Pair(ctx context.Context, by hub.Owner, _ struct{}) (Pairing, error) {
	expires := c.Gate.Now().Add(hub.TicketLasts).UTC().Truncate(time.Second)
	link, err := c.Account.PairingLink(ctx, by)
	if err != nil {
		return Pairing{}, err
	}
	return Pairing{true, link, expires, gate.PhoneCanOpen(link), c.Gate.Joined.Joined()}, nil
}
