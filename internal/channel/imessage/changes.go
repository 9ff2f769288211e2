package imessage

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/whogoes/whogoes/internal/channel"
)

const (
	changesPage = 200
	// maxWaiting bounds a position's size.
	maxWaiting = 200
	// patience is how long a row may go without a chat, or a note to self without words.
	patience = 10 * time.Minute
	// hold is how long a message waits for its files' details, or for a row that may be its first.
	hold = 3 * time.Second
)

// Changes returns what happened after a position.
func (c *Channel) Changes(ctx context.Context, from channel.Reader) (channel.Batch, error) {
	return use(ctx, c, func(db *database) (channel.Batch, error) {
		s := &sweep{db: db, reader: from, now: dateOf(time.Now()), fresh: map[int64]bool{}}
		err := s.run(ctx)
		s.mark.forgetOldEdits()
		s.Position = s.mark.position()
		return s.Batch, err
	})
}

// sweep moves a bookmark over the rows. After each row the bookmark is whole,
// so a reader can go on from any change.
type sweep struct {
	channel.Batch
	db     *database
	reader channel.Reader
	mark   bookmark
	now    int64
	// fresh is the messages in this batch. They will be read as they now stand,
	// so an edit of one would say nothing.
	fresh map[int64]bool
	// unjoined is the rows met so far that have no chat yet.
	unjoined []stage
}

func (s *sweep) run(ctx context.Context) error {
	var known bool
	if s.mark, known = readBookmark(s.reader.Position); !known {
		s.mark.Newest = s.now
		return s.db.place(ctx, &s.mark, s.now)
	}
	same, err := s.db.holds(ctx, &s.mark)
	if err != nil {
		return err
	}
	if !same {
		s.mark.Floor, s.mark.Recent, s.More = s.mark.Newest, nil, true
		err := s.db.place(ctx, &s.mark, s.now+int64(liveSlack))
		s.missed(s.mark.Floor-int64(liveSlack), s.now, "the Messages database was replaced, so edits and messages that came out of order may be missing")
		return err
	}
	if err := s.edits(ctx); err != nil {
		return err
	}
	if len(s.mark.Waiting) > 0 {
		waiting, err := s.db.stages(ctx, "m.ROWID IN (SELECT value FROM json_each(?))", jsonList(slices.Collect(maps.Keys(s.mark.Waiting))))
		if err != nil {
			return err
		}
		maps.DeleteFunc(s.mark.Waiting, func(id, _ int64) bool {
			return !slices.ContainsFunc(waiting, func(st stage) bool { return st.id == id })
		})
		if err := s.pass(ctx, waiting); err != nil {
			return err
		}
	}
	added, err := s.db.stages(ctx, "m.ROWID > ?", s.mark.High)
	if err != nil {
		return err
	}
	s.More = len(added) == changesPage
	return s.pass(ctx, added)
}

func (s *sweep) add(c channel.Change) {
	c.Position = s.mark.position()
	s.Changes = append(s.Changes, c)
}

func (s *sweep) missed(since, until int64, cause string) {
	s.add(channel.Change{Kind: channel.Missed, Gap: channel.Gap{Since: timeOf(since), Until: timeOf(until), Cause: cause}})
}

func (s *sweep) edited(head *row, grown bool) {
	if _, waits := s.mark.Waiting[head.id]; !waits && !s.fresh[head.id] && head.id <= s.mark.High {
		s.fresh[head.id] = true
		s.add(channel.Change{Kind: channel.Edited, Message: head.envelope(), Self: head.self, Grown: grown})
	}
}

func (s *sweep) edits(ctx context.Context) error {
	revisions, err := s.db.revisions(ctx, s.mark.High)
	if err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(revisions)) {
		if s.mark.Edits[id] == revisions[id] {
			continue
		}
		s.mark.Edits[id] = revisions[id]
		head, err := s.db.message(ctx, "m.ROWID", id)
		if err != nil {
			return err
		}
		if head != nil {
			s.edited(head, false)
		}
	}
	return nil
}

func (s *sweep) pass(ctx context.Context, stages []stage) error {
	if len(stages) == 0 {
		return nil
	}
	// A row that was written since the sweep began must not seem to come from the future.
	s.now = dateOf(time.Now())
	ids := make([]int64, len(stages))
	for i, st := range stages {
		ids[i] = st.id
	}
	found, err := s.db.rows(ctx, 0, s.db.selectRows("json_each(?) list CROSS JOIN "+byDate, "m.ROWID = list.value"), jsonList(ids))
	if err != nil {
		return err
	}
	visible := map[int64]*row{}
	for _, r := range slices.Backward(found) {
		visible[r.id] = r
	}
	for _, st := range stages {
		since, waited := s.mark.Waiting[st.id]
		if !waited {
			if !s.makeRoom() {
				s.More = false
				return nil
			}
			news := s.isNews(st)
			if s.mark.High, s.mark.Anchor, since = st.id, sum(st.guid), s.now; st.revision != 0 {
				s.mark.Edits[st.id] = st.revision
			}
			if !news {
				continue
			}
		}
		delete(s.mark.Waiting, st.id)
		if err := s.judge(ctx, st, visible[st.id], since); err != nil {
			return err
		}
	}
	return nil
}

// makeRoom gives up the row that has waited longest, if too many wait and it has had its time.
func (s *sweep) makeRoom() bool {
	if len(s.mark.Waiting) < maxWaiting {
		return true
	}
	oldest := slices.Min(slices.Collect(maps.Keys(s.mark.Waiting)))
	if ends := s.mark.Waiting[oldest] + int64(hold); s.now < ends {
		s.dueAt(ends)
		return false
	}
	delete(s.mark.Waiting, oldest)
	return true
}

func (s *sweep) dueAt(date int64) {
	if due := timeOf(date); s.Due.IsZero() || due.Before(s.Due) {
		s.Due = due
	}
}

func (s *sweep) isNews(st stage) bool {
	slack := liveSlack
	if s.reader.CatchingUp {
		slack = catchUpSlack
	}
	if s.mark.isHistory(st.date, s.now, slack) {
		return false
	}
	if reach := s.now - int64(channel.CatchUpReach); st.date < reach {
		since := min(s.mark.Newest, st.date)
		s.mark.Floor = reach
		s.missed(since, s.mark.Floor, "a position catches up on at most 7 days")
		return false
	}
	return true
}
