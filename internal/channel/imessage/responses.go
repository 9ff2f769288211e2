package imessage

import (
	"context"
	"slices"
	"strings"

	"github.com/whogoes/whogoes/internal/channel"
)

// Values of associated_message_type.
const (
	placedSticker = 1000
	firstTapback  = 2000
	emojiTapback  = 2006
	firstRemoval  = 3000
	pollVote      = 4000
)

var tapbacks = [...]string{"love", "like", "dislike", "laugh", "emphasize", "question", "emoji", "sticker"}

// responses returns the rows that name one of the targets, oldest first.
func (db *database) responses(ctx context.Context, targets []string) ([]*row, error) {
	rows, err := db.rows(ctx, 0, db.selectRows("json_each(?) list CROSS JOIN "+byDate, "m.associated_message_guid = list.value"), jsonList(targets))
	slices.SortStableFunc(rows, func(a, b *row) int { return a.compare(b.position) })
	return rows, err
}

// addResponses gives messages their reactions, and polls their options and votes.
func (db *database) addResponses(ctx context.Context, messages []*body, released channel.Released) error {
	var targets []string
	for _, m := range messages {
		targets = append(targets, m.targets...)
	}
	rows, err := db.responses(ctx, targets)
	if err != nil {
		return err
	}
	byTarget := map[string][]*row{}
	for _, r := range rows {
		byTarget[r.target] = append(byTarget[r.target], r)
	}
	for _, m := range messages {
		var own []*row
		for _, target := range m.targets {
			for _, r := range byTarget[target] {
				if r.sameChat(m.row) && r.id != m.row.id {
					own = append(own, r)
				}
			}
		}
		slices.SortStableFunc(own, func(a, b *row) int { return a.compare(b.position) })
		if m.Reactions, err = db.reactions(ctx, own, released); err != nil {
			return err
		}
		if m.poll != nil {
			if m.Poll, err = db.tally(ctx, m, own, released); err != nil {
				return err
			}
		}
	}
	return nil
}

// reactions keeps each person's latest tapback on each part. It never reads a
// tapback's text, which quotes its target.
func (db *database) reactions(ctx context.Context, rows []*row, released channel.Released) ([]channel.Reaction, error) {
	var current []*row
	for _, r := range rows {
		added, removed := isTapback(r.kind-firstTapback), isTapback(r.kind-firstRemoval)
		if !added && !removed && r.kind != placedSticker || !released(r.envelope()) {
			continue
		}
		if r.kind != placedSticker {
			current = slices.DeleteFunc(current, func(old *row) bool {
				return old.kind != placedSticker && partOf(old.target) == partOf(r.target) && old.envelope().Author == r.envelope().Author
			})
		}
		if !removed {
			current = append(current, r)
		}
	}
	var reactions []channel.Reaction
	for _, r := range current {
		reaction := channel.Reaction{Author: r.envelope().Author, Kind: "sticker"}
		if r.kind != placedSticker {
			reaction.Kind = tapbacks[r.kind-firstTapback]
		}
		if r.kind == emojiTapback {
			err := db.each(ctx, "SELECT ifnull("+db.column("associated_message_emoji")+", '') FROM message m WHERE ROWID = ?",
				[]any{r.id}, []any{&reaction.Emoji}, func() bool { return false })
			if err != nil {
				return nil, err
			}
		}
		if !slices.Contains(reactions, reaction) {
			reactions = append(reactions, reaction)
		}
	}
	return reactions, nil
}

func isTapback(offset int64) bool { return offset >= 0 && offset < int64(len(tapbacks)) }

// partOf reads a target: "p:2/GUID", or for the first part also "bp:GUID" or the bare GUID.
func partOf(target string) string {
	if prefix, _, ok := strings.Cut(target, "/"); ok {
		return prefix
	}
	return "p:0"
}
