package tag

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/whogoes/whogoes/internal/config"
	"github.com/whogoes/whogoes/internal/fault"
	"github.com/whogoes/whogoes/internal/gate"
	"github.com/whogoes/whogoes/internal/policy"
	"github.com/whogoes/whogoes/internal/router"
	"github.com/whogoes/whogoes/internal/runner"
)

// All that anyone but the owner hears of a turn that gave no answer.
const (
	failedLine = "Sorry, I could not answer that."
	busyLine   = "I am busy. Please ask again in a few minutes."
)

// plan is a turn that is ready to run.
type plan struct {
	runner.Turn
	memory memory
}

// take sees a job through to its end in the journal.
func (s *Service) take(j *job) {
	// The journal must hear of an end that the job's own context brought about.
	lasting := context.WithoutCancel(j.ctx)
	end, err := s.answer(j)
	if end == Delivered {
		s.logFailure("cannot note a delivered turn", err)
		return
	}
	if why := context.Cause(j.ctx); why != nil && j.state != Sending {
		if errors.Is(why, errShutdown) {
			return // the next run finds it as it is
		}
		end, err = Revoked, why
	}
	ran := j.state == Running
	if err := s.move(lasting, &j.entry, end, err.Error()); err != nil {
		s.logFailure("cannot note the end of a turn", err)
	}
	if !errors.Is(err, errStopped) || ran {
		s.tellEnd(j.Origin, j.Name, end, err.Error())
	}
	if !j.Owner && end != Revoked && !j.sent {
		s.sayLine(j.Summons, failedLine)
	}
}

// answer returns the state in which the turn ends, and why unless it is Delivered.
func (s *Service) answer(j *job) (State, error) {
	p, err := s.prepare(j)
	if err == nil {
		err = s.move(j.ctx, &j.entry, Running, "")
	}
	if err != nil {
		return refusedOr(Failed, err)
	}
	result, setback, err := s.run(j, p.Turn)
	switch {
	case err != nil && result.NoToolActed:
		return Failed, err
	case err != nil:
		return Parked, err
	}

	if err = s.stillAllowed(j.ctx, j); err != nil {
		return Revoked, err
	}
	var list string
	if j.Owner {
		p.memory.Offers, p.memory.OfferedAt = usableFolders(result.Folders, p.Turn), s.Gate.Now()
		list = offerList(j.Name, p.memory.Offers)
		s.queues.mu.Lock()
		j.offers = p.memory.Offers
		s.queues.mu.Unlock()
	}
	reply := clip(result.Reply, maxReply)
	if err = s.move(j.ctx, &j.entry, Sending, ""); err != nil {
		return Parked, err
	}
	// A send that is cut off has an unknown outcome, so it is let finish.
	lasting := context.WithoutCancel(j.ctx)
	text := j.Name + "\n" + reply
	if j.SelfChat && list != "" {
		text, list = text+"\n\n"+list, ""
	}
	j.sent = true
	if _, err = s.Gate.Reply(lasting, j.Name, j.Origin, text); err != nil {
		if fault.KindOf(err) == fault.Uncertain || !result.NoToolActed {
			return refusedOr(Parked, err)
		}
		return refusedOr(Failed, err)
	}
	if list != "" {
		s.Router.Tell(j.Origin, fmt.Sprintf("For the chat %s: %s", with(j.Origin), list))
	}
	p.memory.learn(exchange{j.reach, spoken{speaker(j.Message.Sender), j.Message.Text, reply}}, result.Summary)
	return Delivered, s.keep(lasting, j, p.memory, setback)
}

func refusedOr(otherwise State, err error) (State, error) {
	if fault.KindOf(err) == fault.Refused || errors.Is(err, errChanged) || errors.Is(err, errTakenBack) {
		return Revoked, err
	}
	return otherwise, err
}

// keep ends a delivered turn. Its memory is dropped if the chat was forgotten or narrowed meanwhile.
func (s *Service) keep(ctx context.Context, j *job, m memory, setback string) error {
	s.keeping.Lock()
	defer s.keeping.Unlock()
	m.grounds = j.turn.Grounds()
	stand, err := s.Gate.Stand(ctx, m.grounds)
	if why := context.Cause(j.ctx); !stand || why != nil && !errors.Is(why, errShutdown) && !errors.Is(why, errStopped) {
		return errors.Join(err, s.move(ctx, &j.entry, Delivered, setback))
	}
	return s.deliver(ctx, &j.entry, m, setback)
}

func grantsFor(tag config.Tag, owner bool) runner.Grants {
	if g := tag.Grants; owner || g.Guests {
		return runner.Grants{WebSearch: g.WebSearch, Servers: g.Servers, FolderInstructions: g.FolderInstructions}
	}
	return runner.Grants{}
}

// prepare gathers all that a turn is given, under the settings and rules of this moment.
func (s *Service) prepare(j *job) (p plan, err error) {
	cfg, err := s.Gate.Home.Load()
	if err != nil {
		return p, err
	}
	tag, exists := config.Find(cfg.Tags, j.Name)
	if !exists {
		return p, errChanged
	}
	if j.waited {
		// Its author may have edited it since, or unsent it.
		now, err := s.Gate.HearAgain(j.ctx, j.Origin)
		if fault.KindOf(err) == fault.NotFound {
			err = errTakenBack
		}
		if err != nil {
			return p, err
		}
		j.Message = now.Message
	}
	if p.Turn, err = s.baseTurn(cfg, tag, j.Owner); err != nil {
		return p, err
	}
	if tag.Level.Exceeds(j.Level) {
		p.Level = j.Level
	}
	if p.memory, err = s.recall(j.ctx, j.chat, j.Name); err != nil {
		return p, err
	}
	switched, err := s.settleFolder(j, &p)
	if err != nil {
		return p, err
	}

	turn := s.Gate.Turn(j.ctx, gate.TurnSpec{Origin: j.Origin, Tag: j.Name, Summons: j.Message, Folder: p.Folder}, p.memory.grounds)
	s.queues.mu.Lock()
	j.turn, j.spec = turn, tag
	j.reach = reach{p.Level, p.Level == policy.Full || len(p.Grants.Servers) > 0 || p.Grants.FolderInstructions}
	s.queues.mu.Unlock()
	history, err := turn.History(j.ctx, gate.HistoryQuery{Limit: maxMessages})
	if err != nil {
		return p, err
	}
	if history.Withheld > 0 && j.Owner {
		s.logFailure("cannot ask the owner about withheld messages", s.askToRead(j, history))
	}
	p.Instructions = instructions(tag, p.Level)
	p.Prompt = prompt(j.Message, history, p.memory, j.reach, turn.Names(j.ctx, senders(j.Message, history)), switched)
	return p, nil
}

func (s *Service) askToRead(j *job, history gate.History) error {
	earlier, err := collect(j.ctx, s, func(id *string) []any { return []any{id} },
		`SELECT message FROM turns WHERE chat = $1 ORDER BY seq DESC LIMIT 200`, j.chat)
	if err != nil {
		return err
	}
	return j.turn.AskToRead(j.ctx, history, earlier)
}

// run tries the fallback only if it is certain that nothing would happen twice.
// Setback is what the first runtime failed with, if the fallback then answered.
func (s *Service) run(j *job, t runner.Turn) (result runner.Result, setback string, err error) {
	deadline := time.Now().Add(t.Timeout)
	result, err = s.attempt(j.ctx, j.turn, t, j.spec.Runtime)
	t.Timeout = time.Until(deadline).Round(time.Second)
	if err == nil || !result.NoToolActed || j.spec.Fallback.Name == "" || j.ctx.Err() != nil || errors.Is(err, runner.ErrFolder) || t.Timeout <= 0 {
		return result, "", err
	}
	first := err
	if result, err = s.attempt(j.ctx, j.turn, t, j.spec.Fallback); err != nil {
		return result, "", fmt.Errorf("%w; and the fallback: %w", first, err)
	}
	return result, "the fallback answered, because " + first.Error(), nil
}

func (s *Service) attempt(ctx context.Context, turn *gate.Turn, t runner.Turn, r config.Runtime) (runner.Result, error) {
	t.Program = programOf(r)
	tools, stop, err := s.offerTools(ctx, turn, runner.Asks(t.Runtime, t.Level))
	if err != nil {
		return runner.Result{NoToolActed: true}, err
	}
	defer stop()
	t.Tools = tools
	return s.Respond(ctx, t)
}

func (s *Service) sayLine(to router.Summons, line string) {
	_, err := s.Gate.Reply(context.Background(), to.Name, to.Origin, to.Name+"\n"+line)
	s.logFailure("cannot tell a guest that there is no answer", err)
}

func (s *Service) tellEnd(o gate.Origin, tag string, end State, cause string) {
	text := fmt.Sprintf("@%s did not answer %s: %s.", tag, where(o), cause)
	if end == Parked {
		text = fmt.Sprintf("@%s's turn %s is parked: %s. It will not run again by itself; see what was done before you ask again.", tag, where(o), cause)
	}
	s.Router.Tell(o, text)
}

func where(o gate.Origin) string { return "in the chat " + with(o) }

func with(o gate.Origin) string {
	switch {
	case o.SelfChat:
		return "with yourself"
	case o.Envelope.Chat == "":
		return "on " + o.Channel
	}
	return "with " + string(o.Envelope.Chat.Public())
}
