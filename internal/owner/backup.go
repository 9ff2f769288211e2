package owner

import (
	"context"

	"github.com/whogoes/whogoes/internal/backup"
	"github.com/whogoes/whogoes/internal/hub"
)

// Backup returns the gate's lasting state, logins included, for the caller to encrypt.
func (c *Console) Backup(ctx context.Context, by hub.Owner, _ struct{}) (backup.Files, error) {
	if _, err := c.Permit(ctx, by, Act{What: "making a backup"}); err != nil {
		return nil, err
	}
	return backup.Collect(ctx, c.Home, c.OwnHub)
}
