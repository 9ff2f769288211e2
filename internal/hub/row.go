package hub

import (
	"cmp"
	"time"

	"github.com/whogoes/whogoes/internal/address"
	"github.com/whogoes/whogoes/internal/policy"
)

// Row is a rule in the shape that snazi's clients read.
type Row struct {
	ID            string          `json:"id"`
	ChannelID     string          `json:"channel_id"`
	SenderAddress address.Address `json:"sender_address"`
	Label         *string         `json:"label"`
	Status        policy.Status   `json:"status"`
	DecidedAt     time.Time       `json:"decided_at"`
	DecidedBy     string          `json:"decided_by"`
}

// RowOf puts a rule in snazi's shape.
func RowOf(r policy.Rule) Row {
	row := Row{r.Channel + "/" + string(r.Subject), r.Channel, r.Subject, nil, r.Status, r.DecidedAt, r.DecidedBy}
	if label := cmp.Or(r.AgentLabel, r.Label); label != "" {
		row.Label = &label
	}
	return row
}
