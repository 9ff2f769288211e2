package tag

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/store"
)

// reach is how much a turn could get at.
type reach struct {
	Level policy.Level `json:"level"`
	// Granted means that it had the tag's MCP servers or its folder's instructions.
	Granted bool `json:"granted,omitempty"`
}

// covers reports whether a turn may be told what was learnt with another reach.
func (r reach) covers(other reach) bool {
	return !other.Level.Exceeds(r.Level) && (r.Granted || !other.Granted)
}

// memory is what one tag keeps of one chat.
type memory struct {
	// Folder is the owner's choice, if they made one.
	Folder string `json:"folder,omitempty"`
	// Offers are the folders that were suggested in the owner's last turn.
	Offers    []string   `json:"offers,omitempty"`
	OfferedAt time.Time  `json:"offered_at,omitzero"`
	Exchanges []exchange `json:"exchanges,omitempty"`
	// Summaries has at most one for each reach, the latest last.
	Summaries []summary `json:"summaries,omitempty"`

	grounds gate.Grounds
}

type exchange struct {
	reach
	spoken
}

type spoken struct {
	From    string `json:"from"`
	Request string `json:"request"`
	Reply   string `json:"reply"`
}

type summary struct {
	reach
	Text string `json:"text"`
}

// summaryFor is the latest that a turn may be told.
func (m *memory) summaryFor(r reach) string {
	for _, s := range slices.Backward(m.Summaries) {
		if r.covers(s.reach) {
			return s.Text
		}
	}
	return ""
}

func (m *memory) learn(e exchange, summarised string) {
	e.Request, e.Reply = clip(e.Request, maxRemembered), clip(e.Reply, maxRemembered)
	m.Exchanges = append(m.Exchanges, e)
	m.Exchanges = m.Exchanges[max(0, len(m.Exchanges)-maxExchanges):]
	if summarised != "" {
		m.Summaries = slices.DeleteFunc(m.Summaries, func(s summary) bool { return s.reach == e.reach })
		m.Summaries = append(m.Summaries, summary{e.reach, clip(summarised, maxSummary)})
	}
}

// recall returns a memory only if its grounds still stand.
func (s *Service) recall(ctx context.Context, chat, tag string) (m memory, _ error) {
	type row struct{ grounds, body []byte }
	rows, err := collect(ctx, s, func(r *row) []any { return []any{&r.grounds, &r.body} },
		`SELECT grounds, body FROM memories WHERE chat = $1 AND tag = $2`, chat, tag)
	if err != nil || len(rows) == 0 {
		return m, err
	}
	if json.Unmarshal(rows[0].body, &m) == nil && json.Unmarshal(rows[0].grounds, &m.grounds) == nil {
		if stand, err := s.Gate.Stand(ctx, m.grounds); stand || err != nil {
			return m, err
		}
	}
	return memory{}, s.erase(ctx, chat, tag)
}

// deliver marks a turn delivered and saves what it leaves, both or neither.
func (s *Service) deliver(ctx context.Context, e *entry, m memory, setback string) error {
	body, bodyErr := json.Marshal(m)
	grounds, groundsErr := json.Marshal(m.grounds)
	db, err := s.database(ctx)
	if err = errors.Join(bodyErr, groundsErr, err); err != nil {
		return err
	}
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return unavailable(err)
	}
	if _, err = tx.ExecContext(ctx, moveTurn, e.channel, e.message, string(Delivered), setback); err == nil {
		_, err = tx.ExecContext(ctx, `INSERT OR REPLACE INTO memories (chat, tag, grounds, body) VALUES ($1, $2, $3, $4)`,
			e.chat, e.tag, string(grounds), store.Erasable(body))
	}
	if err == nil {
		_, err = tx.ExecContext(ctx, `DELETE FROM turns WHERE at < $1`, s.Gate.Now().Add(-journalLasts).UnixMilli())
	}
	if err != nil {
		return unavailable(errors.Join(err, tx.Rollback()))
	}
	return unavailable(tx.Commit())
}

// erase removes a tag's memory of a chat from the disk, or with no tag, every tag's.
func (s *Service) erase(ctx context.Context, chat, tag string) error {
	if _, err := s.exec(ctx, `DELETE FROM memories WHERE chat = $1 AND $2 IN ('', tag)`, chat, tag); err != nil {
		return err
	}
	return s.scrub(ctx)
}

// scrub leaves a note if it fails, so that the next sweep tries again.
func (s *Service) scrub(ctx context.Context) error {
	db, err := s.database(ctx)
	if err == nil {
		err = unavailable(store.Scrub(ctx, db))
	}
	s.unscrubbed.Store(err != nil)
	return err
}

// sweep erases each memory whose grounds have fallen or whose tag is gone.
func (s *Service) sweep(ctx context.Context) error {
	s.keeping.Lock()
	defer s.keeping.Unlock()
	cfg, err := s.Gate.Home.Load()
	if err != nil {
		return err
	}
	type row struct {
		chat, tag string
		grounds   []byte
	}
	rows, err := collect(ctx, s, func(r *row) []any { return []any{&r.chat, &r.tag, &r.grounds} }, `SELECT chat, tag, grounds FROM memories`)
	if err != nil {
		return err
	}
	for _, r := range rows {
		var grounds gate.Grounds
		_, stand := config.Find(cfg.Tags, r.tag)
		if stand = stand && json.Unmarshal(r.grounds, &grounds) == nil; stand {
			if stand, err = s.Gate.Stand(ctx, grounds); err != nil {
				return err
			}
		}
		if !stand {
			if err := s.erase(ctx, r.chat, r.tag); err != nil {
				return err
			}
		}
	}
	if s.unscrubbed.Load() {
		return s.scrub(ctx)
	}
	return nil
}
