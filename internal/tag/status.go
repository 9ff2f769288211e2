package tag

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
)

// Status is how the tags stand. It names nobody, and holds no words.
type Status struct {
	Tags  []Standing `json:"tags,omitempty"`
	Chats []Chat     `json:"chats,omitempty"`
}

// Tally is what came of some turns in the last eight days.
type Tally struct {
	Turns    map[State]int `json:"turns"`
	LatestAt time.Time     `json:"latest_at,omitzero"`
	// Trouble is what went wrong with the latest turn that ended, if anything did.
	Trouble string `json:"trouble,omitempty"`
}

// Standing is one tag's turns.
type Standing struct {
	Name string `json:"name"`
	Tally
}

// Chat is one chat's turns, under a key that `forget` takes.
type Chat struct {
	Key        string `json:"key"`
	Remembered bool   `json:"remembered"`
	Tally
}

// Status counts each tag's turns, and each chat's, the latest first.
func (s *Service) Status(ctx context.Context) (status Status, _ error) {
	tags, chats := map[string]*Tally{}, map[string]*Tally{}
	var remembered []string
	if s.used() {
		type row struct {
			chat, tag, cause string
			state            State
			at               int64
		}
		rows, err := collect(ctx, s, func(r *row) []any { return []any{&r.chat, &r.tag, &r.state, &r.cause, &r.at} },
			`SELECT chat, tag, state, cause, at FROM turns WHERE at >= $1 ORDER BY seq`, s.Gate.Now().Add(-journalLasts).UnixMilli())
		if err != nil {
			return status, err
		}
		for _, r := range rows {
			for _, t := range []*Tally{tallyOf(tags, r.tag), tallyOf(chats, r.chat)} {
				t.Turns[r.state]++
				if t.LatestAt = time.UnixMilli(r.at).UTC(); r.state == Delivered || r.cause != "" {
					t.Trouble = r.cause
				}
			}
		}
		if remembered, err = collect(ctx, s, func(chat *string) []any { return []any{chat} }, `SELECT DISTINCT chat FROM memories`); err != nil {
			return status, err
		}
	}
	for _, name := range s.Names() {
		status.Tags = append(status.Tags, Standing{name, *tallyOf(tags, name)})
	}
	for _, key := range remembered {
		tallyOf(chats, key)
	}
	for key, t := range chats {
		status.Chats = append(status.Chats, Chat{key, slices.Contains(remembered, key), *t})
	}
	slices.SortFunc(status.Chats, func(a, b Chat) int { return b.LatestAt.Compare(a.LatestAt) })
	return status, nil
}

func tallyOf(all map[string]*Tally, name string) *Tally {
	if all[name] == nil {
		all[name] = &Tally{Turns: map[State]int{}}
	}
	return all[name]
}

// String lists the counts that are not zero.
func (t Tally) String() string {
	var counts []string
	for _, state := range states {
		if n := t.Turns[state]; n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, state))
		}
	}
	return cmp.Or(strings.Join(counts, ", "), "no turns")
}

// Forget ends a chat's turns, and erases all that any tag remembers of it. Once
// the key is known to be right, record is called, and nothing is done if it fails.
func (s *Service) Forget(ctx context.Context, key string, record func() error) error {
	status, err := s.Status(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(status.Chats, func(c Chat) bool { return c.Key == key }) {
		return fault.NotFound.Errorf("no chat has the key %.64q; `whogoes status --chats` lists them", key)
	}
	if err := record(); err != nil {
		return err
	}
	s.keeping.Lock()
	defer s.keeping.Unlock()
	s.queues.end(errForgotten, func(j *job) bool { return j.chat == key })
	return s.erase(ctx, key, "")
}
