package gate

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"

	"github.com/whogoes/whogoes/internal/fault"
)

// loadCursor reads a saved position into value, which stays as it is if there is none.
func (g *Gate) loadCursor(ctx context.Context, agent, name string, value any) error {
	db, err := g.database(ctx)
	if err != nil {
		return err
	}
	var position []byte
	err = db.QueryRowContext(ctx, `SELECT position FROM cursors WHERE agent = $1 AND name = $2`, agent, name).Scan(&position)
	if err == nil {
		err = json.Unmarshal(position, value)
	}
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return fault.Unavailable.Errorf("cannot read the position of %s: %w", name, err)
	}
	return nil
}

func (g *Gate) saveCursor(ctx context.Context, agent, name string, value any) error {
	db, err := g.database(ctx)
	if err != nil {
		return err
	}
	position, err := json.Marshal(value)
	if err == nil {
		_, err = db.ExecContext(ctx, `INSERT INTO cursors (agent, name, position) VALUES ($1, $2, $3)
			ON CONFLICT (agent, name) DO UPDATE SET position = $3`, agent, name, string(position))
	}
	if err != nil {
		return fault.Unavailable.Errorf("cannot save the position of %s: %w", name, err)
	}
	return nil
}
