package imessage

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/whogoes/whogoes/internal/channel"
)

// stage is how far Messages has come in writing a row, which it does in several commits.
type stage struct {
	position
	guid     string
	author   int64 // its handle's ROWID, or -1 for the owner
	revision int64
	flags    int64
}

const (
	stageMessage = 1 << iota
	stageUnjoined
	stageScheduled
	stageLacksFiles
)

func (st stage) is(flag int64) bool { return st.flags&flag != 0 }

// stages returns a page of rows in the order of writing.
func (db *database) stages(ctx context.Context, where string, arg any) (all []stage, err error) {
	const files = `SELECT 1 FROM message_attachment_join f CROSS JOIN attachment a ON a.ROWID = f.attachment_id WHERE f.message_id = m.ROWID`
	var st stage
	err = db.each(ctx, `SELECT m.ROWID, CAST(ifnull(m.date, 0) AS INTEGER), m.guid, iif(m.is_from_me IS 1, -1, ifnull(m.handle_id, 0)), `+db.revision()+`,
		((`+isMessage+`) IS 1) + 2 * (NOT EXISTS (SELECT 1 FROM chat_message_join WHERE message_id = m.ROWID))
		+ 4 * (`+db.column("schedule_type")+` IS 2)
		+ 8 * (m.balloon_bundle_id ISNULL
			AND (m.cache_has_attachments IS 1 OR ifnull(instr(m.attributedBody, CAST('__kIMFileTransferGUID' AS BLOB)), 0) > 0)
			AND (NOT EXISTS (`+files+`) OR EXISTS (`+files+` AND a.filename ISNULL AND +a.hide_attachment IS NOT 1 AND +a.transfer_state IS NOT 6)))
		FROM message m WHERE `+where+` ORDER BY m.ROWID`,
		[]any{arg}, []any{&st.id, &st.date, &st.guid, &st.author, &st.revision, &st.flags}, func() bool {
			all = append(all, st)
			return len(all) < changesPage
		})
	return all, err
}

// judge makes a change of a new row, or lets it wait, or passes over it. R is
// nil if the row is in no visible chat.
func (s *sweep) judge(ctx context.Context, st stage, r *row, since int64) error {
	if r == nil {
		if st.is(stageUnjoined) {
			s.unjoined = append(s.unjoined, st)
		}
		if st.is(stageUnjoined) && s.now < since+int64(patience) || st.is(stageScheduled) && s.now < st.date+int64(patience) {
			s.mark.Waiting[st.id] = since
		}
		return nil
	}
	if repeat, err := s.isRepeat(ctx, r); err != nil || repeat {
		return err
	}
	if !st.is(stageMessage) {
		return s.response(ctx, r)
	}
	head, err := s.db.head(ctx, r)
	if err != nil {
		return err
	}
	if head.id != r.id {
		return s.further(ctx, r, head)
	}

	var wordsFrom []*row
	if r.self && r.sent {
		_, copies, err := s.db.tail(ctx, r, false)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(copies, s.mark.told) {
			return nil // its copy was written first
		}
		if blank, err := s.isBlank(ctx, st, r); err != nil {
			return err
		} else if blank && len(copies) == 0 {
			if s.now < since+int64(patience) {
				s.mark.Waiting[st.id] = since
			}
			return nil
		} else if blank {
			wordsFrom = copies
		}
	}
	incomplete := st.is(stageLacksFiles) && st.revision == 0 && s.reader.Released(r.envelope()) || s.mayFollowUnjoined(st, r)
	if ends := since + int64(hold); incomplete && s.now < ends {
		s.mark.Waiting[st.id] = since
		s.dueAt(ends)
		return nil
	}
	s.mark.passDate(r.date, s.now)
	// A copy that gave the note its words may be passed only in a later sweep, and is no edit then.
	for _, told := range append(wordsFrom, r) {
		s.mark.remember(told)
	}
	s.fresh[r.id] = true
	s.add(channel.Change{Kind: channel.Arrived, Message: r.envelope(), Self: r.self})
	return nil
}

// isBlank reports whether a note to self says nothing, as when its words are on its copy.
func (s *sweep) isBlank(ctx context.Context, st stage, note *row) (bool, error) {
	if st.revision != 0 || st.is(stageLacksFiles) {
		return false, nil
	}
	bodies, err := s.db.bodies(ctx, []*row{note})
	return err == nil && bodies[0].isEmpty() && bodies[0].Subject == "" && bodies[0].poll == nil && bodies[0].Link == nil && !bodies[0].Unreadable, err
}

// mayFollowUnjoined reports whether a preview or a copy may belong to a row that has no chat yet.
func (s *sweep) mayFollowUnjoined(st stage, r *row) bool {
	return slices.ContainsFunc(s.unjoined, func(first stage) bool {
		gap := time.Duration(st.date - first.date)
		return r.link && first.author == st.author && gap >= 0 && gap <= namedPreviewGap || r.isCopy() && first.author < 0 && gap.Abs() <= mirrorGap
	})
}

// isRepeat recognises a message that iCloud has written again, under the same
// GUID or a new one. It goes by author and time, never by words.
func (s *sweep) isRepeat(ctx context.Context, r *row) (bool, error) {
	if s.mark.told(r) {
		return true, nil
	}
	age := time.Duration(s.now - r.date)
	// Rows that come together may share a date, so only a row that is out of its time is in doubt.
	if r.date > s.mark.Newest || r.date == s.mark.Newest && (age < time.Minute || s.reader.CatchingUp && len(s.fresh) > 0) {
		return false, nil
	}
	leeway := time.Duration(0)
	if r.self && age > liveSlack && r.date < s.mark.Newest {
		leeway = mirrorGap
	}
	near, err := s.db.rows(ctx, maxNeighbours, s.db.selectRows(byDate, "m.date BETWEEN ?1 - ?2 AND ?1 + ?2 AND +m.ROWID < ?3"), r.date, int64(leeway), r.id)
	return slices.ContainsFunc(near, func(twin *row) bool {
		return twin.sameChat(r) && twin.sent == r.sent && twin.handle == r.handle && twin.kind == r.kind && twin.link == r.link
	}), err
}

// further handles a later row of a message: a link's preview, or a note's copy.
func (s *sweep) further(ctx context.Context, r, head *row) error {
	if _, waits := s.mark.Waiting[head.id]; waits {
		s.dueAt(s.now) // this row may be what it waits for
	}
	if r.isCopy() {
		bodies, err := s.db.bodies(ctx, []*row{r})
		if err != nil {
			return err
		}
		if repeats, err := s.db.repeats(ctx, bodies[0]); err != nil || repeats {
			return err
		}
	}
	s.edited(head, r.link)
	return nil
}

// response handles a reaction, a vote or a poll's new options.
func (s *sweep) response(ctx context.Context, r *row) error {
	if r.target == "" {
		return nil // a notice
	}
	if r.isCopy() {
		others, err := s.db.responses(ctx, []string{r.target})
		if err != nil || slices.ContainsFunc(others, func(sent *row) bool {
			return sent.self && sent.sent && sent.kind == r.kind && time.Duration(sent.date-r.date).Abs() <= mirrorGap
		}) {
			return err
		}
	}
	guid := strings.TrimPrefix(r.target[strings.IndexByte(r.target, '/')+1:], "bp:")
	target, err := s.db.message(ctx, "m.guid", guid)
	if target == nil || !target.sameChat(r) {
		return err
	}
	kind := channel.Edited
	if isTapback(r.kind-firstTapback) || isTapback(r.kind-firstRemoval) || r.kind == placedSticker {
		kind = channel.Reacted
	}
	s.add(channel.Change{Kind: kind, Message: target.envelope(), By: new(r.envelope()), Self: target.self})
	return nil
}
