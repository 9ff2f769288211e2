package tag

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/hub"
	"github.com/whogoes/whogoes/internal/router"
)

// staleAfter is the age past which a message is no longer a request.
const staleAfter = 15 * time.Minute

func (s *Service) stale(o gate.Origin) bool { return s.Gate.Now().Sub(o.Envelope.Time) > staleAfter }

func (s *Service) entryOf(name string, o gate.Origin) (entry, error) {
	chat, err := s.Gate.ChatKey(o)
	return entry{channel: o.Channel, message: o.Envelope.ID, chat: chat, tag: name}, err
}

// Summon journals a message and gives it its place, unless it has had one.
func (s *Service) Summon(ctx context.Context, summons router.Summons) error {
	e, err := s.entryOf(summons.Name, summons.Origin)
	if err != nil {
		return err
	}
	s.queues.admitting.Lock()
	defer s.queues.admitting.Unlock()
	if s.queues.holds(e) {
		return nil
	}
	granted, err := s.collectGuest(ctx, e)
	if err != nil {
		return err
	}
	var cause string
	switch e.state = Waiting; {
	case s.stale(summons.Origin) && !granted:
		e.state, cause = Stale, fmt.Sprintf("it was over %.0f minutes old when whogoes saw it; send it again if it still matters", staleAfter.Minutes())
	case s.queues.full(e.chat):
		e.state, cause = Busy, fmt.Sprintf("%d turns may wait in one chat, and %d in all; send it again later", maxTurnsPerChat, maxTurns)
	}
	if fresh, err := s.enter(ctx, e, cause); !fresh {
		return err
	}
	if e.state == Waiting {
		s.enqueue(&job{entry: e, Summons: summons})
		return nil
	}
	s.Router.Warn(e.channel, fmt.Sprintf("@%s did not run a message %s: %s.", e.tag, where(summons.Origin), cause))
	if e.state == Busy && !summons.Owner {
		s.sayBusy(e.chat, summons)
	}
	return nil
}

// sayBusy answers once a minute at most, so that a flood does not use up the chat's replies.
func (s *Service) sayBusy(chat string, to router.Summons) {
	q, now := &s.queues, s.Gate.Now()
	q.mu.Lock()
	defer q.mu.Unlock()
	maps.DeleteFunc(q.toldBusy, func(_ string, at time.Time) bool { return now.Sub(at) > time.Minute })
	if _, told := q.toldBusy[chat]; told || !q.running {
		return
	}
	if q.toldBusy == nil {
		q.toldBusy = map[string]time.Time{}
	}
	q.toldBusy[chat] = now
	q.work.Go(func() { s.sayLine(to, busyLine) })
}

// resume routes again what the last run left waiting, and parks what it had begun.
func (s *Service) resume(ctx context.Context) error {
	left, err := s.unfinished(ctx)
	if err != nil {
		return err
	}
	for _, e := range left {
		about := gate.Origin{Channel: e.channel}
		if a, err := s.Gate.Recall(ctx, e.channel, e.message); err == nil {
			about.Envelope = a.Envelope
		}
		to, cause := Parked, "whogoes stopped while it was running, so it may have acted"
		switch e.state {
		case Sending:
			cause = "whogoes stopped while sending the answer, which may or may not have gone"
		case Waiting:
			// If it comes back to Summon, it leaves this state or joins a queue.
			if err := s.Router.Again(ctx, e.channel, e.message); ctx.Err() != nil {
				return err
			}
			if s.queues.holds(e) {
				continue
			}
			to, cause = Revoked, "whogoes stopped before it ran, and now it may not run"
		}
		moved, err := s.exec(ctx, moveTurn+` AND state = $5`, e.channel, e.message, string(to), cause, string(e.state))
		if err != nil {
			return err
		}
		if moved > 0 {
			s.tellEnd(about, e.tag, to, cause)
		}
	}
	return nil
}

// TurnedAway asks the owner about a guest, whose latest message then waits for the answer.
func (s *Service) TurnedAway(ctx context.Context, name string, o gate.Origin) error {
	e, err := s.entryOf(name, o)
	if err != nil || s.stale(o) {
		return err
	}
	if waits, err := s.guestWaits(ctx, e); waits || err != nil {
		return err
	}
	r, err := s.Gate.AskToCommand(ctx, name, o)
	if err != nil || r.Status.Ended() {
		return err
	}
	// An earlier message may be on its way round again, and must not take back its place.
	if noted, err := s.exec(ctx, `INSERT INTO guests (request, channel, message, written) VALUES ($1, $2, $3, $4)
		ON CONFLICT (request) DO UPDATE SET message = $3, written = $4 WHERE $4 > written`,
		r.ID, e.channel, e.message, o.Envelope.Time.UnixNano()); noted == 0 {
		return err
	}
	// The owner may have answered before the message was noted.
	if r, err = s.Gate.Hub.Request(ctx, r.ID); err != nil || !r.Status.Ended() {
		return err
	}
	return s.admitGuests(ctx)
}

func (s *Service) guestWaits(ctx context.Context, e entry) (bool, error) {
	found, err := collect(ctx, s, func(request *string) []any { return []any{request} },
		`SELECT request FROM guests WHERE channel = $1 AND message = $2`, e.channel, e.message)
	return len(found) > 0, err
}

// collectGuest reports whether a message has waited for the owner, and ends its wait.
func (s *Service) collectGuest(ctx context.Context, e entry) (bool, error) {
	waits, err := s.guestWaits(ctx, e)
	if waits {
		_, err = s.exec(ctx, `DELETE FROM guests WHERE channel = $1 AND message = $2`, e.channel, e.message)
	}
	return waits, err
}

// admitGuests routes again each message that waits for a right, which a card or
// any other rule may have given, and drops those whose card has ended.
func (s *Service) admitGuests(ctx context.Context) error {
	type guest struct{ request, channel, message string }
	guests, err := collect(ctx, s, func(g *guest) []any { return []any{&g.request, &g.channel, &g.message} }, `SELECT request, channel, message FROM guests`)
	if err != nil || len(guests) == 0 {
		return err
	}
	if paused, err := s.Gate.Paused(ctx); paused || err != nil {
		return err
	}
	var failures error
	for _, g := range guests {
		r, err := s.Gate.Hub.Request(ctx, g.request)
		if err == nil && (r.Status == hub.Pending || r.Status == hub.Done) {
			err = s.Router.Again(ctx, g.channel, g.message)
		}
		if fault.KindOf(err) == fault.NotFound || err == nil && r.Status.Ended() {
			_, err = s.exec(ctx, `DELETE FROM guests WHERE request = $1 AND message = $2`, g.request, g.message)
		}
		failures = errors.Join(failures, err)
	}
	return failures
}
